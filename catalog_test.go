package tarn_test

import (
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func TestHandlesFollowARenameAndNeverReachASuccessor(t *testing.T) {
	for _, drop := range []bool{true, false} {
		f := create(t, flaggedTable)
		w := f.writer(nil, "1, 1")
		check(f.catalog.Rename(f.ctx, "db.t", "db.u"))
		must(w.Commit(f.ctx, nil))
		renamed := must(f.catalog.Table(f.ctx, "db.u"))
		wantRows(t, must(renamed.Scan(f.ctx, nil)), "1 1")

		check(w.Write(f.ctx, batchOf(w.Schema(), "2, 2")))
		if drop {
			must(f.catalog.Drop(f.ctx, "db.u", nil))
		} else {
			must(f.catalog.Deregister(f.ctx, "db.u"))
		}
		successor := must(f.catalog.Create(f.ctx, "db.t", flaggedTable))
		wantEqual(t, "the successor has the directory", successor.Location() == f.Location(), drop)
		wantError(t, errorOf(w.Commit(f.ctx, nil)), tarn.ErrConflict, "dropped")
		wantError(t, errorOf(f.NewWriter(f.ctx, nil)), tarn.ErrNotFound, "dropped")
		wantError(t, errorOf(f.Scan(f.ctx, nil)), tarn.ErrNotFound, "dropped")
		wantRows(t, must(successor.Scan(f.ctx, nil)))
	}
}

func TestDropDeletesNothingOutsideItsTable(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	f := createIn(t, store.Disk(dir), nil, flaggedTable)
	f.commit("1, 1")
	check(os.WriteFile(filepath.Join(outside, "precious"), nil, 0o644))
	check(os.Symlink(outside, filepath.Join(dir, f.Location(), "bucket-0", "link")))
	must(f.catalog.Create(f.ctx, "db.t2", flaggedTable))

	before := filesIn(dir)
	planned := must(f.catalog.Drop(f.ctx, "db.t", &tarn.DropOptions{DryRun: true}))
	wantFiles(t, dir, before)
	wantEqual(t, "report", must(f.catalog.Drop(f.ctx, "db.t", nil)), planned)
	wantFiles(t, outside, []string{"precious"})
	wantFiles(t, filepath.Join(dir, "db.db"), []string{"t2/schema/schema-0"})
	wantEqual(t, "directories", len(must(os.ReadDir(filepath.Join(dir, "db.db")))), 1)
}

func TestNothingChangesBehindASymbolicLink(t *testing.T) {
	outside := t.TempDir()
	createIn(t, store.Disk(outside), nil, flaggedTable).commit("1, 1")
	before := contentsOf(outside)

	dir := filepath.Join(t.TempDir(), "link") // the warehouse itself may be one
	check(os.Symlink(t.TempDir(), dir))
	f := createIn(t, store.Disk(dir), nil, flaggedTable)
	for link, target := range map[string]string{
		"far.db": "db.db", "elsewhere": "db.db", "db.db/linked": "db.db/t", "db.db/t/bucket-0": "db.db/t/bucket-0",
	} {
		check(os.Symlink(filepath.Join(outside, target), filepath.Join(dir, link)))
	}
	far, linked := must(f.catalog.Table(f.ctx, "far.t")), must(f.catalog.Table(f.ctx, "db.linked"))
	for _, err := range []error{
		errorOf(f.catalog.Drop(f.ctx, "far.t", nil)),
		errorOf(f.catalog.Create(f.ctx, "far.u", flaggedTable)),
		f.catalog.Register(f.ctx, "db.u", "elsewhere/t"),
		errorOf(far.NewWriter(f.ctx, nil)),
		errorOf(linked.Expire(f.ctx, &tarn.ExpireOptions{Keep: 1})),
		errorOf(f.writer(nil, "2, 2").Commit(f.ctx, nil)),
		f.store.Delete(f.ctx, "db.db/t/missing", "far.db/t/schema/schema-0"),
	} {
		wantError(t, err, tarn.ErrInvalid, "symbolic link")
	}
	wantRows(t, must(far.Scan(f.ctx, nil)), "1 1")
	must(f.catalog.Drop(f.ctx, "db.linked", nil))
	must(f.catalog.Drop(f.ctx, "db.t", nil))
	wantEqual(t, "entries left", len(must(os.ReadDir(filepath.Join(dir, "db.db")))), 0)
	wantEqual(t, "the outside is as it was", maps.Equal(contentsOf(outside), before), true)
}

func TestCreateIfNotExists(t *testing.T) {
	ctx, s := t.Context(), store.Memory()
	var raced sync.Once
	cat := must(tarn.Open(ctx, storetest.Watch(s, func(op storetest.Op) error {
		if op.Method == "Create" { // by now this catalog has found no table
			raced.Do(func() { createIn(t, s, nil, flaggedTable).commit("1, 1") })
		}
		return nil
	}), nil))
	for range 2 {
		rivals := must(cat.CreateIfNotExists(ctx, "db.t", define("other STRING", "", "", "")))
		wantRows(t, must(rivals.Scan(ctx, nil)), "1 1")
	}

	wantEqual(t, "a new table", must(cat.CreateIfNotExists(ctx, "db.u", flaggedTable)).Name(), "db.u")
	check(cat.CreateNamespace(ctx, "db.inner", nil))
	wantError(t, errorOf(cat.CreateIfNotExists(ctx, "db.inner", flaggedTable)), tarn.ErrExists, "as a namespace")
	location := must(cat.Declare(ctx, "db.declared"))
	wantEqual(t, "a declared table", must(cat.CreateIfNotExists(ctx, "db.declared", flaggedTable)).Location(), location)
}

func TestANewTableDoesNotIgnoreColumnsToAdd(t *testing.T) {
	f, opts := create(t, flaggedTable), &tarn.WriteOptions{AddColumns: []tarn.Column{{Name: "more", Type: "INT"}}}
	wantError(t, errorOf(f.catalog.CreateOnCommit(f.ctx, "db.u", flaggedTable, opts)), tarn.ErrInvalid, "its definition")
}
