package gate

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

const location = "db.db/t"

func want(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %v with %q", err, kind, text)
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSchema(columns string, options ...string) *meta.Schema {
	s := &meta.Schema{Version: meta.Version, Options: map[string]string{}}
	s.Fields, s.HighestFieldID = types.Number(must.Get(types.ParseFields(columns)), 1)
	for _, option := range options {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "key":
			s.PrimaryKeys = strings.Split(value, ",")
		case "partition":
			s.PartitionKeys = strings.Split(value, ",")
		default:
			s.Options[key] = value
		}
	}
	return s
}

// alter stores a schema as another engine would.
func alter(t *testing.T, s store.Store, id int64, schema *meta.Schema) {
	schema.ID = id
	ok(t, s.Put(t.Context(), location+"/"+meta.SchemaPath(id), must.Get(schema.Encode())))
}

// tree lists everything below dir, directories included.
func tree(t *testing.T, dir string) (names []string) {
	ok(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names[1:]
}

func TestFeaturesAreRefusedByName(t *testing.T) {
	const columns = "k INT, p INT, b BYTES"
	for _, tt := range []struct {
		schema   *meta.Schema
		readable bool
		names    string
	}{
		{newSchema(columns, "key=k", "bucket=-2"), true, "bucket"},
		{newSchema(columns, "bucket=-2"), false, "postponed"},
		{newSchema(columns, "key=k", "bucket=1", "merge-engine=aggregation", "fields.b.aggregate-function=hll_sketch"), false, "hll_sketch"},
		{newSchema("v ARRAY<ROW<a VARIANT>>"), false, "VARIANT"},
		{newSchema(columns, "key=k", "dynamic-bucket.target-row-num=0"), true, "dynamic buckets"},
		{newSchema(columns, "key=k", "partition=p", "bucket=1"), true, "cross-partition"},
		{newSchema(columns, "partition=b"), true, "partition.legacy-name"},
		{newSchema(columns, "bucket=2"), true, "bucket-key"},
		{newSchema(columns, "changelog-producer=full-compaction"), true, "changelog-producer"},
	} {
		s := store.Memory()
		_, err := New(s).PermitNew(t.Context(), location, tt.schema)
		want(t, err, errs.Unsupported, tt.names)
		alter(t, s, 0, tt.schema)
		_, err = New(s).Permit(t.Context(), location)
		want(t, err, errs.Unsupported, tt.names)
		if _, err = New(s).View(t.Context(), location); tt.readable {
			want(t, err, nil, "")
		} else {
			want(t, err, errs.Unsupported, tt.names)
		}
	}
}

func TestPublishedTablesThatWouldBeMisreadAreRefused(t *testing.T) {
	w := New(store.Disk(shareddata.Path(t, "paimon/warehouse")))
	for dir, option := range map[string]string{
		"append.db/fallback_branch": "scan.fallback-branch", "dataevolution.db/multi_blob": "BLOB",
		"orcmanifest.db/v10_append": "manifest.format",
	} {
		_, err := w.View(t.Context(), dir)
		want(t, err, errs.Unsupported, option)
	}
}

func TestOldSchemasPassTheGateToo(t *testing.T) {
	s := store.Memory()
	alter(t, s, 0, newSchema("a INT", "pk-clustering-override=true"))
	alter(t, s, 1, newSchema("a INT", "scan.fallback-branch=b"))
	alter(t, s, 2, newSchema("a INT"))
	v := must.Get(New(s).View(t.Context(), location))
	_, err := v.SchemaByID(t.Context(), 0)
	want(t, err, errs.Unsupported, "schema 0: option pk-clustering-override")
	_, err = v.SchemaByID(t.Context(), 1)
	want(t, err, nil, "")
	_, err = v.SchemaByID(t.Context(), 7)
	want(t, err, errs.Corrupt, "schema/schema-7")
}

func TestAPermitChecksAgain(t *testing.T) {
	ctx, s := t.Context(), store.Memory()
	alter(t, s, 0, newSchema("a INT"))
	p := must.Get(New(s).Permit(ctx, location))
	ok(t, p.CreateBytes(ctx, "f", nil))

	alter(t, s, 1, newSchema("a INT, b INT"))
	if v := must.Get(p.Recheck(ctx)); v.Schema.ID != 1 {
		t.Errorf("got schema %d, want 1", v.Schema.ID)
	}
	alter(t, s, 2, newSchema("a INT, b INT", "upsert-key=a"))
	want(t, p.Delete(ctx, "f"), errs.Unsupported, "upsert-key")

	ok(t, s.Delete(ctx, location+"/schema/schema-0", location+"/schema/schema-1", location+"/schema/schema-2"))
	want(t, p.Delete(ctx, "f"), errs.Conflict, "dropped")
	alter(t, s, 0, newSchema("other STRING"))
	want(t, p.Delete(ctx, "f"), errs.Conflict, "made again")
	_, err := p.Stat(ctx, "f")
	want(t, err, nil, "")
}

func TestNoNameLeavesItsTable(t *testing.T) {
	ctx, s := t.Context(), store.Memory()
	alter(t, s, 0, newSchema("a INT"))
	p := must.Get(New(s).Permit(ctx, location))
	for _, name := range []string{"", "..", "../u/f", "a/../../f", "/f", `..\f`} {
		_, err := p.Get(ctx, name)
		for _, err := range []error{err, p.CreateBytes(ctx, name, nil), p.Put(ctx, name, nil), p.Delete(ctx, name)} {
			want(t, err, errs.Corrupt, "not a path inside")
		}
		_, err = New(s).PermitNew(ctx, name, newSchema("a INT"))
		want(t, err, errs.Invalid, "inside the warehouse")
	}
	if _, writable := p.Reader.(store.Store); writable {
		t.Error("a view can be made writable")
	}
}

func TestOneOfTwoCreatorsWinsAndTheLoserRemovesOnlyItsOwn(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	w := New(store.Disk(dir))
	winner, loser := must.Get(w.PermitNew(ctx, location, newSchema("a INT"))), must.Get(w.PermitNew(ctx, location, newSchema("b INT")))
	ok(t, winner.CreateBytes(ctx, "bucket-0/won", nil))
	ok(t, loser.CreateBytes(ctx, "bucket-1/lost", nil))
	want(t, loser.CreateBytes(ctx, "bucket-0/won", nil), fs.ErrExist, "")
	_, err := w.View(ctx, location)
	want(t, err, errs.NotFound, "")

	ok(t, winner.Establish(ctx))
	ok(t, winner.Establish(ctx))
	want(t, loser.Establish(ctx), errs.Exists, location)
	ok(t, loser.Discard(ctx, "bucket-1/lost", "bucket-0/won", "schema/schema-0"))
	winner.Keep("bucket-0/won")
	ok(t, winner.Discard(ctx, "bucket-0/won"))
	left := []string{"bucket-0", "bucket-0/won", "schema", "schema/schema-0"}
	if got := tree(t, filepath.Join(dir, location)); !slices.Equal(got, left) {
		t.Errorf("got %q, want %q", got, left)
	}
	if got := must.Get(w.View(ctx, location)).Schema.Fields[0].Name; got != "a" {
		t.Errorf("the table has the column %s", got)
	}
}

func TestATableThatNeverAppearsLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	ok(t, os.Mkdir(filepath.Join(dir, "empty.db"), 0o755))
	for _, location := range []string{"new.db/t", "empty.db/t"} {
		ctx, cancel := context.WithCancel(t.Context())
		p := must.Get(New(store.Disk(dir)).PermitNew(ctx, location, newSchema("a INT")))
		ok(t, p.CreateBytes(ctx, "p=1/bucket-0/f", nil))
		unfinished := must.Get(p.Create(ctx, "p=2/bucket-0/f"))
		cancel()
		want(t, p.Establish(ctx), context.Canceled, "")
		unfinished.Abort()
		ok(t, p.Discard(ctx, "p=1/bucket-0/f"))
		if got := tree(t, dir); !slices.Equal(got, []string{"empty.db"}) {
			t.Errorf("%s leaves %q", location, got)
		}
	}
}

func TestANewTableAdoptsNoSnapshots(t *testing.T) {
	s := store.Memory()
	ok(t, s.Put(t.Context(), location+"/snapshot/snapshot-1", nil))
	_, err := New(s).PermitNew(t.Context(), location, newSchema("a INT"))
	want(t, err, errs.Exists, location)
}
