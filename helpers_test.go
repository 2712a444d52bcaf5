package tarn_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
	"github.com/tarnlake/tarn/store"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err, kind error, mentions string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mentions) {
		t.Errorf("got %v, want %q that mentions %q", err, kind, mentions)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// define takes the lists of columns and options separated by spaces.
func define(columns, key, partitionBy, options string) tarn.Definition {
	def := tarn.Definition{Columns: must(tarn.ParseColumns(columns)), Key: strings.Fields(key), PartitionBy: strings.Fields(partitionBy), Options: map[string]string{}}
	for _, option := range strings.Fields(options) {
		name, value, _ := strings.Cut(option, "=")
		def.Options[name] = value
	}
	return def
}

// fixture is the table db.t, whose rows are written as JSON arrays and compared as text.
type fixture struct {
	*tarn.Table
	t       *testing.T
	ctx     context.Context
	store   store.Store
	catalog *tarn.Catalog
}

func create(t *testing.T, def tarn.Definition) fixture { return createIn(t, store.Memory(), nil, def) }

func createIn(t *testing.T, s store.Store, opts *tarn.Options, def tarn.Definition) fixture {
	cat := must(tarn.Open(t.Context(), s, opts))
	return fixture{must(cat.Create(t.Context(), "db.t", def)), t, t.Context(), s, cat}
}

// through returns the table as another process would see it through s.
func (f fixture) through(s store.Store) fixture {
	f.store, f.catalog = s, must(tarn.Open(f.ctx, s, nil))
	f.Table = must(f.catalog.Table(f.ctx, f.Name()))
	return f
}

// batchOf reads rows such as `1, "a"`, each of which may begin with a kind such as -D.
func batchOf(schema *arrow.Schema, rows ...string) arrow.RecordBatch {
	fields := append(schema.Fields(), arrow.Field{Name: tarn.RowKindColumn, Type: arrow.BinaryTypes.String})
	objects := make([]map[string]json.RawMessage, len(rows))
	for i, row := range rows {
		kind := "+I"
		if first, rest, _ := strings.Cut(row, " "); slices.Contains([]string{"-U", "+U", "-D"}, first) {
			kind, row = first, rest
		}
		var cells []json.RawMessage
		check(json.Unmarshal([]byte("["+row+"]"), &cells))
		objects[i] = map[string]json.RawMessage{tarn.RowKindColumn: must(json.Marshal(kind))}
		for c, cell := range cells {
			objects[i][fields[c].Name] = cell
		}
	}
	for i := range fields {
		fields[i].Nullable = true
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), bytes.NewReader(must(json.Marshal(objects))))
	return must(batch, err)
}

// writer returns a writer that has taken the rows.
func (f fixture) writer(opts *tarn.WriteOptions, rows ...string) *tarn.Writer {
	w := must(f.NewWriter(f.ctx, opts))
	f.t.Cleanup(func() { check(w.Close()) })
	check(w.Write(f.ctx, batchOf(w.Schema(), rows...)))
	return w
}

var overwrite = &tarn.WriteOptions{Overwrite: true}

func (f fixture) commit(rows ...string) tarn.Snapshot {
	return must(f.writer(nil, rows...).Commit(f.ctx, nil))
}

func (f fixture) want(opts *tarn.ScanOptions, rows ...string) {
	f.t.Helper()
	wantRows(f.t, must(f.Scan(f.ctx, opts)), rows...)
}

func (f fixture) wantMetadata(what, columns string, rows ...string) {
	f.t.Helper()
	wantRows(f.t, must(f.Metadata(f.ctx, what, &tarn.ScanOptions{Columns: strings.Fields(columns)})), rows...)
}

func where(sql string, args ...any) *tarn.ScanOptions {
	return &tarn.ScanOptions{Filter: tarn.Where(sql, args...)}
}

func quoted(column string) string { return `"` + strings.ReplaceAll(column, `"`, `""`) + `"` }

func isNull(column string) tarn.Filter { return tarn.Where(quoted(column) + " IS NULL") }

// editJSON copies one of the table's JSON files with changes, as another engine would write it.
func (f fixture) editJSON(from, to string, edit func(map[string]any)) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(must(f.store.Get(f.ctx, f.Location()+"/"+from))))
	decoder.UseNumber()
	check(decoder.Decode(&object))
	edit(object)
	check(f.store.Put(f.ctx, f.Location()+"/"+to, must(json.Marshal(object))))
}

// alter writes schema id as the one before it with the members of a JSON object replaced.
func (f fixture) alter(id int, members string) {
	f.editJSON(fmt.Sprint("schema/schema-", id-1), fmt.Sprint("schema/schema-", id), func(schema map[string]any) {
		check(json.Unmarshal([]byte(members), &schema))
		schema["id"] = id
	})
}

func wantRows(t *testing.T, scan *tarn.Scan, want ...string) {
	t.Helper()
	got, err := rowsOf(t.Context(), scan)
	if want = slices.Sorted(slices.Values(want)); err != nil || !slices.Equal(got, want) {
		for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
			got, want = got[1:], want[1:]
		}
		t.Errorf("error %v; from the first difference on, got %d rows and want %d:\n%q\n%q", err, len(got), len(want), got[:min(len(got), 4)], want[:min(len(want), 4)])
	} else if n, err := scan.Count(t.Context()); err != nil || n != int64(len(want)) {
		t.Errorf("counted %d rows, %v; want %d", n, err, len(want))
	}
}

func typesOf(columns []tarn.Column) (all []types.Type) {
	for _, c := range columns {
		all = append(all, must(types.Parse(c.Type)))
	}
	return all
}

// rowsOf returns a scan's rows, sorted, with spaces between their cells. It looks at no batch until
// it has them all, which shows any that was reused.
func rowsOf(ctx context.Context, scan *tarn.Scan) (rows []string, err error) {
	var batches []arrow.RecordBatch
	for batch, err := range scan.Batches(ctx) {
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch)
	}
	columns := typesOf(scan.Columns())
	for _, batch := range batches {
		for i := range int(batch.NumRows()) {
			cells := make([]string, len(columns))
			for c, t := range columns {
				cells[c] = cell(batch.Column(c), t, i)
			}
			rows = append(rows, strings.Join(cells, " "))
		}
		batch.Release()
	}
	slices.Sort(rows)
	return rows, nil
}

func cell(a arrow.Array, t types.Type, i int) string {
	var parts []string
	switch {
	case a.IsNull(i):
		return "NULL"
	case t.Scalar():
		return string(text.Append(nil, t, types.ValueAt(a, i)))
	case t.Kind == types.Row:
		for c, f := range t.Fields {
			parts = append(parts, cell(a.(*array.Struct).Field(c), f.Type, i))
		}
	default:
		list := a.(array.ListLike)
		for from, to := list.ValueOffsets(i); from < to; from++ {
			parts = append(parts, cell(list.ListValues(), elementOf(t), int(from)))
		}
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func elementOf(t types.Type) types.Type {
	if t.Key == nil {
		return *t.Elem
	}
	return types.Type{Kind: types.Row, Fields: []types.Field{{Type: *t.Key}, {Type: *t.Elem}}}
}

// filesIn lists the files below a directory.
func filesIn(dir string) (names []string) {
	check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, filepath.ToSlash(name))
		}
		return err
	}))
	return names
}

func wantFiles(t *testing.T, dir string, want []string) {
	t.Helper()
	if got := filesIn(dir); !slices.Equal(got, want) {
		t.Errorf("the directory holds %q, want %q", got, want)
	}
}

// wantNoNewGoroutines waits, since a goroutine may still be returning from its last deferred call.
func wantNoNewGoroutines(t *testing.T, before int) {
	for start := time.Now(); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			stacks := make([]byte, 1<<16)
			t.Fatalf("goroutines were left:\n%s", stacks[:runtime.Stack(stacks, true)])
		}
	}
}

// numbered formats the numbers from 1 to n.
func numbered(n int, format string) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(format, i+1)
	}
	return rows
}
