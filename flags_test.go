package tarn_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// refusal is a set of the four feature flags.
type refusal uint8

const (
	catalogReader refusal = 1 << iota
	catalogWriter
	tableReader
	tableWriter

	readsCatalog   = catalogReader
	changesCatalog = catalogReader | catalogWriter
	readsTable     = catalogReader | tableReader
	writesTable    = readsTable | tableWriter
	changesBoth    = changesCatalog | writesTable
)

// flagged is a warehouse, and handles that were all opened before any flag was set.
type flagged struct {
	fixture
	filled, empty, first *tarn.Writer
	prepared             tarn.Prepared
	split                tarn.Split
	scan                 *tarn.Scan
}

func firstError[T any](seq iter.Seq2[T, error]) error {
	for _, err := range seq {
		if err != nil {
			return err
		}
	}
	return nil
}

var flaggedTable = define("id INT, v INT", "id", "", "bucket=1")

// guarded has a call of each method that reaches the store, and the flags that must refuse it. Under
// the others it must succeed. Words after a method's name tell its cases apart.
var guarded = map[string]struct {
	by   refusal
	call func(f flagged) error
}{
	"Catalog.Table":               {readsCatalog, func(f flagged) error { return errorOf(f.catalog.Table(f.ctx, "db.t")) }},
	"Catalog.List":                {readsCatalog, func(f flagged) error { return errorOf(f.catalog.List(f.ctx, "db")) }},
	"Catalog.FeatureFlags":        {readsCatalog, func(f flagged) error { return errorOf(f.catalog.FeatureFlags(f.ctx)) }},
	"Catalog.NamespaceProperties": {readsCatalog, func(f flagged) error { return errorOf(f.catalog.NamespaceProperties(f.ctx, "db")) }},

	"Catalog.Create":                        {changesCatalog, func(f flagged) error { return errorOf(f.catalog.Create(f.ctx, "db.u", flaggedTable)) }},
	"Catalog.CreateOnCommit":                {changesCatalog, func(f flagged) error { return errorOf(f.catalog.CreateOnCommit(f.ctx, "db.u", flaggedTable, nil)) }},
	"Catalog.CreateIfNotExists":             {changesCatalog, func(f flagged) error { return errorOf(f.catalog.CreateIfNotExists(f.ctx, "db.u", flaggedTable)) }},
	"Catalog.CreateIfNotExists that exists": {readsCatalog, func(f flagged) error { return errorOf(f.catalog.CreateIfNotExists(f.ctx, "db.t", flaggedTable)) }},
	"Catalog.CreateAndSync": {changesCatalog, func(f flagged) error {
		return errorOf(f.catalog.CreateAndSync(f.ctx, "db.u", flaggedTable, inputOf("id INT", 1, "7")))
	}},
	"Catalog.CreateNamespace":      {changesCatalog, func(f flagged) error { return f.catalog.CreateNamespace(f.ctx, "new", nil) }},
	"Catalog.AlterNamespace":       {changesCatalog, func(f flagged) error { return f.catalog.AlterNamespace(f.ctx, "db", nil, nil) }},
	"Catalog.DropNamespace":        {changesCatalog, func(f flagged) error { return f.catalog.DropNamespace(f.ctx, "empty") }},
	"Catalog.Declare":              {changesCatalog, func(f flagged) error { return errorOf(f.catalog.Declare(f.ctx, "db.u")) }},
	"Catalog.Register":             {changesCatalog, func(f flagged) error { return f.catalog.Register(f.ctx, "db.u", "db.db/loose") }},
	"Catalog.Migrate":              {changesCatalog, func(f flagged) error { return errorOf(f.catalog.Migrate(f.ctx)) }},
	"Writer.Commit of a new table": {changesCatalog, func(f flagged) error { return errorOf(f.first.Commit(f.ctx, nil)) }},

	"Catalog.Drop":       {changesBoth, func(f flagged) error { return errorOf(f.catalog.Drop(f.ctx, "db.t", nil)) }},
	"Catalog.Rename":     {changesBoth, func(f flagged) error { return f.catalog.Rename(f.ctx, "db.t", "db.u") }},
	"Catalog.Deregister": {changesBoth, func(f flagged) error { return errorOf(f.catalog.Deregister(f.ctx, "db.t")) }},

	"Table.Definition":     {readsTable, func(f flagged) error { return errorOf(f.Definition(f.ctx)) }},
	"Table.Scan":           {readsTable, func(f flagged) error { return errorOf(f.Scan(f.ctx, nil)) }},
	"Table.ScanSplit":      {readsTable, func(f flagged) error { return errorOf(f.ScanSplit(f.ctx, f.split)) }},
	"Table.Metadata":       {readsTable, func(f flagged) error { return errorOf(f.Metadata(f.ctx, "files", nil)) }},
	"Table.Summary":        {readsTable, func(f flagged) error { return errorOf(f.Summary(f.ctx, tarn.TimeRange{}, nil)) }},
	"Table.FileHistory":    {readsTable, func(f flagged) error { return errorOf(f.FileHistory(f.ctx, []string{"data-0"}, tarn.TimeRange{}, nil)) }},
	"Table.Changes":        {readsTable, func(f flagged) error { return errorOf(f.Changes(f.ctx, nil)) }},
	"Table.Verify":         {readsTable, func(f flagged) error { return errorOf(f.Verify(f.ctx, nil)) }},
	"Table.Space":          {readsTable, func(f flagged) error { return errorOf(f.Space(f.ctx)) }},
	"Table.IcebergStatus":  {readsTable, func(f flagged) error { return errorOf(f.IcebergStatus(f.ctx)) }},
	"Table.LastCheckpoint": {readsTable, func(f flagged) error { return errorOf(f.LastCheckpoint(f.ctx, "nobody")) }},

	"Scan.Batches":     {readsTable, func(f flagged) error { return firstError(f.scan.Batches(f.ctx)) }},
	"Scan.Splits":      {readsTable, func(f flagged) error { return firstError(f.scan.Splits(f.ctx)) }},
	"Scan.Get":         {readsTable, func(f flagged) error { return firstError(f.scan.Get(f.ctx, keysOf("id INT", "1"))) }},
	"Scan.Count":       {readsTable, func(f flagged) error { return errorOf(f.scan.Count(f.ctx)) }},
	"Scan.Explain":     {readsTable, func(f flagged) error { return errorOf(f.scan.Explain(f.ctx, nil)) }},
	"Scan.ExportLance": {readsTable, func(f flagged) error { return errorOf(f.scan.ExportLance(f.ctx, store.Memory(), "t")) }},

	"Table.NewWriter":                 {writesTable, func(f flagged) error { return errorOf(f.NewWriter(f.ctx, nil)) }},
	"Table.CommitPrepared":            {writesTable, func(f flagged) error { return errorOf(f.CommitPrepared(f.ctx, []tarn.Prepared{f.prepared}, nil)) }},
	"Table.CommitPrepared of nothing": {writesTable, func(f flagged) error { return errorOf(f.CommitPrepared(f.ctx, nil, nil)) }},
	"Table.Alter":                     {writesTable, func(f flagged) error { return f.Alter(f.ctx, tarn.SetOption("owner", "x")) }},
	"Table.Delete":                    {writesTable, func(f flagged) error { return errorOf(f.Delete(f.ctx, tarn.Eq("id", 1))) }},
	"Table.Update":                    {writesTable, func(f flagged) error { return errorOf(f.Update(f.ctx, map[string]any{"v": 5}, tarn.Eq("id", 1))) }},
	"Table.Merge":                     {writesTable, func(f flagged) error { return f.mergeWithoutLineage() }},
	"Table.Sync":                      {writesTable, func(f flagged) error { return errorOf(f.Sync(f.ctx, inputOf("id INT", 1, "7"))) }},
	"Table.Compact":                   {writesTable, func(f flagged) error { return errorOf(f.Compact(f.ctx, nil)) }},
	"Table.Expire":                    {writesTable, func(f flagged) error { return errorOf(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: 1})) }},
	"Table.SetConsumer":               {writesTable, func(f flagged) error { return f.SetConsumer(f.ctx, "c", 0) }},
	"Table.DeleteConsumer":            {writesTable, func(f flagged) error { return f.DeleteConsumer(f.ctx, "reader") }},
	"Table.Clean":                     {writesTable, func(f flagged) error { return errorOf(f.Clean(f.ctx, nil)) }},
	"Table.CreateTag":                 {writesTable, func(f flagged) error { return errorOf(f.CreateTag(f.ctx, "new", &tarn.CreateTagOptions{Snapshot: 1})) }},
	"Table.DeleteTag":                 {writesTable, func(f flagged) error { return errorOf(f.DeleteTag(f.ctx, "old", nil)) }},
	"Table.Rollback":                  {writesTable, func(f flagged) error { return errorOf(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 1})) }},
	"Table.PublishIceberg":            {writesTable, func(f flagged) error { return errorOf(f.PublishIceberg(f.ctx)) }},
	"Writer.Prepare":                  {writesTable, func(f flagged) error { return errorOf(f.filled.Prepare(f.ctx)) }},
	"Writer.Commit":                   {writesTable, func(f flagged) error { return errorOf(f.filled.Commit(f.ctx, nil)) }},
	"Writer.Commit of nothing":        {writesTable, func(f flagged) error { return errorOf(f.empty.Commit(f.ctx, nil)) }},
}

// unguarded are the methods that no flag concerns.
var unguarded = strings.Fields(strings.Join([]string{
	"Table.Name Table.Location Writer.Definition Writer.Schema Scan.Columns Scan.Schema Scan.Snapshot", // these reach no store
	"ValueError.Error ValueError.Unwrap RowKind.String",
	"Writer.Write Writer.Close", // only add or remove files that nothing refers to
}, " "))

// Reflection finds the methods of a type, but only the source tells which types there are.
func TestEveryPublicMethodIsClassified(t *testing.T) {
	methods := map[string]bool{}
	for _, handle := range []any{&tarn.Catalog{}, &tarn.Table{}, &tarn.Writer{}, &tarn.Scan{}} {
		for m := range reflect.TypeOf(handle).Methods() {
			methods[reflect.TypeOf(handle).Elem().Name()+"."+m.Name] = true
		}
	}
	for _, name := range must(filepath.Glob("*.go")) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), name, nil, 0)).Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv != nil && f.Name.IsExported() && !strings.HasSuffix(name, "_test.go") {
				for node := range ast.Preorder(f.Recv.List[0].Type) {
					if receiver, ok := node.(*ast.Ident); ok && receiver.IsExported() {
						methods[receiver.Name+"."+f.Name.Name] = true
					}
				}
			}
		}
	}
	classified := map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Clone(unguarded), maps.Keys(guarded)) {
		method := strings.Fields(name)[0]
		if classified[method] = true; !methods[method] {
			t.Errorf("there is no method %s", method)
		}
	}
	for method := range methods {
		if !classified[method] {
			t.Errorf("%s is in neither guarded nor unguarded: say which feature flags must refuse it", method)
		}
	}
}

func contentsOf(dir string) map[string]string {
	contents := map[string]string{}
	for _, name := range filesIn(dir) {
		contents[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
	}
	return contents
}

// setFlag commits a mask as a later Tarn would.
func (f fixture) setFlag(s store.Store, flag refusal, mask string) (key string) {
	key = map[refusal]string{
		catalogReader: "tarn.catalog.reader-feature-flags", catalogWriter: "tarn.catalog.writer-feature-flags",
		tableReader: "tarn.reader-feature-flags", tableWriter: "tarn.writer-feature-flags",
	}[flag]
	if flag&(tableReader|tableWriter) != 0 {
		f.store = s
		f.alter(1, fmt.Sprintf(`{"options": {"bucket": "1", %q: %q}}`, key, mask))
		return key
	}
	var snapshot meta.Snapshot
	latest := must(s.Get(f.ctx, "__manifest/"+meta.LatestHint))
	check(json.Unmarshal(must(s.Get(f.ctx, "__manifest/snapshot/snapshot-"+string(latest))), &snapshot))
	snapshot.ID, snapshot.Properties[key] = snapshot.ID+1, mask
	check(s.Put(f.ctx, "__manifest/"+meta.SnapshotPath(snapshot.ID), must(snapshot.Encode())))
	return key
}

func TestFlagsRefuseTheRightCallsAndLeaveStorageAlone(t *testing.T) {
	dir := t.TempDir()
	f := createIn(t, store.Disk(dir), nil, flaggedTable)
	f.commit("1, 1")
	f.commit("1, 2")
	must(f.CreateTag(f.ctx, "old", &tarn.CreateTagOptions{Snapshot: 1}))
	check(f.SetConsumer(f.ctx, "reader", 1))
	check(f.catalog.CreateNamespace(f.ctx, "empty", nil))
	must(f.catalog.Create(f.ctx, "db.loose", flaggedTable))
	must(f.catalog.Deregister(f.ctx, "db.loose"))
	handles := flagged{prepared: must(f.writer(nil, "2, 2").Prepare(f.ctx))}
	for split, err := range must(f.Scan(f.ctx, nil)).Splits(f.ctx) {
		handles.split = must(split, err)
	}
	contents := contentsOf(dir)

	for name, method := range guarded {
		for flag := catalogReader; flag <= tableWriter; flag <<= 1 {
			for _, mask := range []string{"9223372036854775808", "-1"} {
				refused := method.by&flag != 0
				if !refused && mask == "-1" {
					continue
				}
				s := store.Memory()
				for name, data := range contents {
					check(s.Put(f.ctx, name, []byte(data)))
				}
				var written []string
				h := handles
				h.fixture = f.through(storetest.Watch(s, func(op storetest.Op) error {
					if refused && !op.Done && (op.Method == "Create" || op.Method == "Put" || op.Method == "Delete") {
						written = append(written, op.Name)
					}
					return nil
				}))
				h.filled, h.empty = h.writer(nil, "3, 3"), must(h.NewWriter(f.ctx, nil))
				h.scan = must(h.Scan(f.ctx, nil))
				h.first = must(h.catalog.CreateOnCommit(f.ctx, "db.first", flaggedTable, nil))
				check(h.first.Write(f.ctx, batchOf(h.first.Schema(), "1, 1")))
				key := f.setFlag(s, flag, mask)
				before := storedIn(f, s, ".")

				err := method.call(h)
				check(errors.Join(h.filled.Close(), h.first.Close()))
				switch {
				case !refused && err != nil:
					t.Errorf("%s under %s: %v", name, key, err)
				case !refused:
				case !errors.Is(err, tarn.ErrIncompatible) || !errors.Is(err, tarn.ErrUnsupported) ||
					!strings.Contains(err.Error(), key) || !strings.Contains(err.Error(), mask) || !strings.Contains(err.Error(), "upgrade"):
					t.Errorf("%s under %s=%s: got %v", name, key, mask, err)
				case !maps.Equal(storedIn(f, s, "."), before):
					t.Errorf("%s under %s changed the store", name, key)
				case len(written) > 0 && name != "Writer.Commit": // which has its data files written first, and removes them
					t.Errorf("%s under %s touched %q", name, key, written)
				}
			}
		}
	}
}

func storedIn(f fixture, s store.Store, dir string) map[string]string {
	contents := map[string]string{}
	for info, err := range s.List(f.ctx, dir) {
		if name := strings.TrimPrefix(dir+"/"+must(info, err).Name, "./"); info.IsDir {
			maps.Copy(contents, storedIn(f, s, name))
		} else {
			contents[name] = string(must(s.Get(f.ctx, name)))
		}
	}
	return contents
}

func TestFlagsComeBeforeValidation(t *testing.T) {
	f := create(t, flaggedTable)
	f.setFlag(f.store, catalogWriter, "6")
	wantEqual(t, "flags", must(f.catalog.FeatureFlags(f.ctx)), tarn.FeatureFlags{Writer: 6})
	for _, err := range []error{
		errorOf(f.catalog.Create(f.ctx, "db.t", flaggedTable)),
		errorOf(f.catalog.Create(f.ctx, "a/b", flaggedTable)),
		errorOf(f.catalog.Create(f.ctx, "u", tarn.Definition{Columns: []tarn.Column{{Name: "a", Type: "NOVEL"}}})),
		errorOf(f.catalog.Drop(f.ctx, "missing", nil)),
		f.catalog.Rename(f.ctx, "db.t", ".."),
		f.catalog.Register(f.ctx, "u", "../x"),
		f.catalog.DropNamespace(f.ctx, "db"),
	} {
		wantError(t, err, tarn.ErrIncompatible, "found 6, known 0")
	}
}

func TestUsersCannotTouchTableFlags(t *testing.T) {
	f := create(t, flaggedTable)
	f.setFlag(f.store, tableWriter, "0")
	for _, key := range []string{"tarn.reader-feature-flags", "tarn.writer-feature-flags"} {
		wantError(t, f.Alter(f.ctx, tarn.SetOption(key, "1")), tarn.ErrInvalid, key)
		wantError(t, f.Alter(f.ctx, tarn.UnsetOption(key)), tarn.ErrInvalid, key)
		wantError(t, errorOf(f.catalog.Create(f.ctx, "u", define("a INT", "", "", key+"=0"))), tarn.ErrInvalid, key)
	}
}
