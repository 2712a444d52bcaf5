package plan_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

// TestTablesOfOtherWriters plans each snapshot of every public table that passes the gate.
func TestTablesOfOtherWriters(t *testing.T) {
	root := shareddata.Path(t, "paimon/warehouse")
	warehouse, planned := gate.New(store.Disk(root)), 0
	for _, dir := range must.Get(filepath.Glob(filepath.Join(root, "*.db", "*"))) {
		location := filepath.ToSlash(must.Get(filepath.Rel(root, dir)))
		t.Run(location, func(t *testing.T) {
			v, err := warehouse.View(t.Context(), location)
			if errors.Is(err, errs.Unsupported) {
				return
			}
			must.Do(err)
			for _, id := range must.Get(meta.SnapshotIDs(t.Context(), v)) {
				s, err := meta.ReadSnapshot(t.Context(), v, id)
				must.Do(err)
				splits, err := collect(plan.Splits(t.Context(), v, plan.Request{Snapshot: s, MinLevel: manifest.Some[int32](0)})) // even where reads skip level 0
				must.Do(err)
				checkFiles(t, v, s, splits)
			}
			checkRowsSurvivePruning(t, v)
			planned++
		})
	}
	if planned != 32 {
		t.Errorf("only %d tables were planned", planned)
	}
}

func checkFiles(t *testing.T, v *gate.View, s *meta.Snapshot, splits []plan.Split) {
	var rows int64
	for _, split := range splits {
		for _, f := range split.Files {
			path := must.Get(meta.DataPath(v.Schema, v.Options, split.Partition, split.Bucket, f.Name))
			wantEqual(t, path, must.Get(v.Stat(t.Context(), path)).Size, f.Size)
			rows += f.Rows
		}
	}
	if s.TotalRecordCount != 0 { // the oldest snapshots have no count
		wantEqual(t, "rows in "+meta.SnapshotPath(s.ID), rows, s.TotalRecordCount)
	}
}

// checkRowsSurvivePruning looks for published rows, each by the values of all its plain columns.
func checkRowsSurvivePruning(t *testing.T, v *gate.View) {
	var expected struct {
		Columns   []string
		Latest    json.Number `json:"latest_snapshot"`
		Snapshots map[json.Number]struct{ Rows [][]any }
	}
	name := "paimon/expected/" + strings.Replace(v.Location, ".db/", ".", 1) + ".json"
	decoder := json.NewDecoder(bytes.NewReader(must.Get(os.ReadFile(shareddata.Path(t, name)))))
	decoder.UseNumber()
	must.Do(decoder.Decode(&expected))
	s, schema, err := plan.Resolve(t.Context(), v, plan.At{})
	must.Do(err)
	rows := expected.Snapshots[expected.Latest].Rows
	for _, cells := range rows[:min(len(rows), 30)] {
		var terms []expr.Expr
		for i, name := range expected.Columns {
			switch kind := schema.Fields[types.IndexOf(schema.Fields, name)].Type; {
			case cells[i] == nil:
				terms = append(terms, expr.IsNull(name))
			case kind.Scalar() && !kind.IsBytes():
				terms = append(terms, expr.Compare(expr.Eq, name, cells[i]))
			}
		}
		req := plan.Request{Snapshot: s, Schema: schema, Filter: must.Get(expr.Bind(expr.And(terms...), schema.Fields))}
		if len(must.Get(collect(plan.Splits(t.Context(), v, req)))) == 0 {
			t.Errorf("no file is left for the row %v", cells)
		}
	}
}
