package tarn_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

func TestTheFeedLeadsFromStateToStateInTablesOfOtherWriters(t *testing.T) {
	cat := must(tarn.Open(t.Context(), store.Disk(shareddata.Path(t, "paimon/warehouse")), nil))
	pairs := 0
	for _, path := range must(filepath.Glob(filepath.Join(shareddata.Path(t, "paimon/expected"), "*.json"))) {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		if refusalOf(name) != "" {
			continue
		}
		table := must(cat.Table(t.Context(), name))
		type version struct {
			ID     int64 `tarn:"id"`
			Schema int64 `tarn:"schema_id"`
		}
		var versions []version
		states := map[int64][]string{}
		for v, err := range tarn.Rows[version](t.Context(), must(table.Metadata(t.Context(), "snapshots", nil))) {
			versions = append(versions, must(v, err))
			states[v.ID] = must(rowsOf(t.Context(), must(table.Scan(t.Context(), &tarn.ScanOptions{Snapshot: v.ID}))))
		}
		for _, a := range versions {
			for _, b := range versions {
				if a.ID >= b.ID || a.Schema != b.Schema {
					continue
				}
				pairs++
				left, right := slices.Clone(states[a.ID]), slices.Clone(states[b.ID])
				for _, change := range must(rowsOf(t.Context(), must(table.Changes(t.Context(), &tarn.ChangeOptions{From: a.ID, To: b.ID})))) {
					cut := strings.LastIndexByte(change, ' ')
					if kind := change[cut+1:]; kind == "insert" || kind == "update_after" {
						left = append(left, change[:cut])
					} else {
						right = append(right, change[:cut])
					}
				}
				slices.Sort(left)
				if slices.Sort(right); !slices.Equal(left, right) {
					t.Errorf("%s from %d to %d: the start and what came are %q, and the end and what went are %q", name, a.ID, b.ID, left, right)
				}
			}
		}
	}
	if pairs < 30 {
		t.Errorf("only %d pairs of snapshots were compared", pairs)
	}
}
