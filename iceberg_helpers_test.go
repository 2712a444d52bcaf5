package tarn_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/iceberg/icebergtest"
)

var icebergModes = []string{"position-deletes", "deletion-vectors", "no-deletes"}

const withView = "tarn.iceberg.mode=position-deletes "

func (f fixture) icebergView() *icebergtest.Table {
	return must(icebergtest.Open(f.ctx, f.store, f.Location()+"/iceberg"))
}

// wantShown compares a snapshot of the view, or its present for 0, with a scan.
func (f fixture) wantShown(view *icebergtest.Table, id int64, opts *tarn.ScanOptions) {
	f.t.Helper()
	want := must(rowsOf(f.ctx, must(f.Scan(f.ctx, opts))))
	if got, err := view.Rows(f.ctx, id); err != nil || !slices.Equal(got, want) {
		f.t.Errorf("snapshot %d of the view: error %v, and the rows\n%q\nwant\n%q", id, err, got, want)
	}
}

// wantExactView checks that the view is current, and has the rows of a scan.
func (f fixture) wantExactView() {
	f.t.Helper()
	if status := must(f.IcebergStatus(f.ctx)); status.Stale || status.Lag != 0 || status.FilesGone {
		f.t.Errorf("the view is stale: %t, lags by %d, has lost files: %t", status.Stale, status.Lag, status.FilesGone)
	}
	f.wantShown(f.icebergView(), 0, nil)
}

// wantExactHistory checks the view's tags and earlier snapshots, and that it has no file to spare.
func (f fixture) wantExactHistory() {
	f.t.Helper()
	view, spare := f.icebergView(), f.stored()
	tagOf := map[int64]string{}
	for _, tag := range f.listed("tags", "name", tarn.ScanOptions{}) {
		tagOf[view.Refs[tag].SnapshotID] = tag
		f.wantShown(view, view.Refs[tag].SnapshotID, &tarn.ScanOptions{Tag: tag})
	}
	for _, s := range view.Snapshots {
		if tagOf[s.ID] == "" && fmt.Sprint(s.ID) == s.Summary["tarn.snapshot-id"] {
			f.wantShown(view, s.ID, &tarn.ScanOptions{Snapshot: s.ID})
		}
		needed := []string{s.List}
		for _, m := range must(view.Manifests(f.ctx, s.ID)) {
			needed = append(needed, m.Path)
			for _, e := range m.Entries {
				needed = append(needed, e.File.Path, e.File.Path+".hidden")
			}
		}
		for _, url := range needed {
			delete(spare, strings.TrimPrefix(view.Name(url), f.Location()+"/"))
		}
	}
	maps.DeleteFunc(spare, func(name string, _ int64) bool {
		return !strings.HasPrefix(name, "iceberg/") || strings.HasPrefix(name, "iceberg/metadata/v")
	})
	if len(spare) > 0 {
		f.t.Errorf("no snapshot of the view needs %q", slices.Sorted(maps.Keys(spare)))
	}
}

// viewFiles counts the current files of the view: those of the table, its own with rows, and deletes.
func (f fixture) viewFiles() string {
	var shared, own, deletes int
	view := f.icebergView()
	for _, m := range must(view.Manifests(f.ctx, view.CurrentID)) {
		for _, e := range m.Entries {
			switch {
			case e.File.Content != 0:
				deletes++
			case strings.Contains(e.File.Path, "/iceberg/"):
				own++
			default:
				shared++
			}
		}
	}
	return fmt.Sprintf("%d shared, %d own, %d deletes", shared, own, deletes)
}
