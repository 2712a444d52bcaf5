package tarn_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

// copyOfPublished returns a published table in a store that can be written.
func copyOfPublished(t *testing.T, name string) fixture {
	s, dir := store.Memory(), strings.Replace(name, ".", ".db/", 1)
	warehouse := os.DirFS(shareddata.Path(t, "paimon/warehouse"))
	check(fs.WalkDir(warehouse, dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return s.Put(t.Context(), path, must(fs.ReadFile(warehouse, path)))
	}))
	cat := must(tarn.Open(t.Context(), s, nil))
	return fixture{must(cat.Table(t.Context(), name)), t, t.Context(), s, cat}
}

// double writes each row of the table once more.
func (f fixture) double() {
	w := must(f.NewWriter(f.ctx, nil))
	for b, err := range must(f.Scan(f.ctx, nil)).Batches(f.ctx) {
		check(w.Write(f.ctx, must(b, err)))
	}
	must(w.Commit(f.ctx, nil))
}

func (f fixture) latestSnapshotFile() *meta.Snapshot {
	return new(f.snapshotFile(meta.SnapshotPath(must(f.Scan(f.ctx, nil)).Snapshot().ID)))
}

// foreignIndexes returns the files of global and file indexes.
func (f fixture) foreignIndexes() (names []string) {
	for name := range f.stored() {
		if strings.HasPrefix(name, "index/") || strings.HasSuffix(name, ".index") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func TestGlobalIndexesAndStatisticsAreCarriedForward(t *testing.T) {
	for name, column := range map[string]string{"index.global_bitmap": "f0", "index.global_btree": "col_string"} {
		t.Run(name, func(t *testing.T) {
			f := copyOfPublished(t, name)
			latest := f.latestSnapshotFile()
			f.save("statistics/stat-1", []byte("{}"))
			f.editSnapshot(latest.ID, map[string]any{"statistics": "stat-1"})
			describe := func() string {
				s := f.latestSnapshotFile()
				indexes := must(manifest.DecodeIndex(f.load(meta.ManifestPath(s.IndexManifest))))
				return fmt.Sprint(indexes, f.foreignIndexes(), string(f.load("statistics/"+s.Statistics)))
			}
			// A global index finds a row by its id.
			indexed := where(fmt.Sprint("_row_id < ", *latest.NextRowID))
			indexed.Columns = []string{"_row_id"}
			for _, c := range must(f.Definition(f.ctx)).Columns {
				indexed.Columns = append(indexed.Columns, c.Name)
			}
			before, rows := describe(), must(rowsOf(f.ctx, must(f.Scan(f.ctx, indexed))))

			f.double()
			set := map[string]any{column: "new"}
			must(f.Update(f.ctx, set, tarn.Where("_row_id >= ?", *latest.NextRowID)))
			wantError(t, errorOf(f.Update(f.ctx, set, indexed.Filter)), tarn.ErrUnsupported, "global index")
			wantError(t, f.Alter(f.ctx, tarn.SetType(column, "VARCHAR(100)")), tarn.ErrUnsupported, "global index")
			files := len(f.liveFiles())
			must(f.Compact(f.ctx, fully))
			wantEqual(t, "files were merged", len(f.liveFiles()) < files, true)
			f.expire(1)
			f.clean()
			wantEqual(t, "indexes and statistics", describe(), before)
			f.want(indexed, rows...)
			must(f.Verify(f.ctx, thorough))
		})
	}
}

func TestFileIndexesLiveAsLongAsTheirFiles(t *testing.T) {
	f := copyOfPublished(t, "index.bitmap_sidecar")
	sidecars := f.foreignIndexes()
	wantEqual(t, "sidecars", len(sidecars), 1)
	f.double()
	f.expire(1)
	f.clean()
	wantEqual(t, "sidecars after a commit", fmt.Sprint(f.foreignIndexes()), fmt.Sprint(sidecars))

	must(f.Compact(f.ctx, fully))
	f.expire(1)
	wantEqual(t, "sidecars after their file was rewritten", len(f.foreignIndexes()), 0)
	f.wantTidy()
}

func TestIndexesOfAKeyedTableStopWrites(t *testing.T) {
	f := copyOfPublished(t, "pk.v2_btree_2000_rows")
	wantError(t, errorOf(f.NewWriter(f.ctx, nil)), tarn.ErrUnsupported, "pk-btree.index.columns")
	wantError(t, errorOf(f.Compact(f.ctx, fully)), tarn.ErrUnsupported, "pk-btree.index.columns")
	wantError(t, errorOf(f.Expire(f.ctx, keepOne)), tarn.ErrUnsupported, "pk-btree.index.columns")
	wantError(t, errorOf(f.Clean(f.ctx, anyAge)), tarn.ErrUnsupported, "pk-btree.index.columns")
}
