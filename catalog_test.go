package tarn_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tarnlake/tarn"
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
