package lance_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
)

var seeds = flag.Int("seeds", 3, "how many random scripts to run")

// step is one operation on a table of integers, which both Tarn and the driver can apply.
type step struct {
	Op      string              `json:"op"`
	Columns map[string][]*int64 `json:"columns,omitempty"`
	Column  string              `json:"column"`
	Value   int64               `json:"value"`
	Where   string              `json:"where"`
}

type row map[string]*int64

func (r row) String() string { return string(must(json.Marshal(r))) }

// state is a table after a step.
type state struct {
	Version int64
	Rows    []row
}

// columnsOf returns rows with the given ids. Values are few, so that some writes change nothing.
func columnsOf(ids []int64, names ...string) map[string][]*int64 {
	rng := rand.New(rand.NewPCG(uint64(ids[0]), uint64(len(ids))))
	columns := map[string][]*int64{}
	for _, id := range ids {
		columns["id"] = append(columns["id"], &id)
		for _, name := range names {
			columns[name] = append(columns[name], []*int64{nil, new(int64(1)), new(int64(2)), new(int64(3))}[rng.IntN(4)])
		}
	}
	return columns
}

func (s step) batch() arrow.RecordBatch {
	var fields []arrow.Field
	var columns []arrow.Array
	for _, name := range slices.Sorted(maps.Keys(s.Columns)) {
		b := array.NewInt64Builder(memory.DefaultAllocator)
		check(b.UnmarshalJSON(must(json.Marshal(s.Columns[name]))))
		fields, columns = append(fields, arrow.Field{Name: name, Type: b.Type(), Nullable: true}), append(columns, b.NewArray())
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(s.Columns["id"])))
}

func (s step) apply(t *testing.T, table *tarn.Table) {
	switch ctx := t.Context(); s.Op {
	case "append":
		load(t, table, s.batch())
	case "merge", "upsert", "backfill":
		must(table.Merge(ctx, only(s.batch()), &tarn.MergeOptions{On: []string{"id"}, Insert: s.Op == "upsert"}))
	case "update":
		must(table.Update(ctx, map[string]any{s.Column: s.Value}, tarn.Where(s.Where)))
	case "delete":
		must(table.Delete(ctx, tarn.Where(s.Where)))
	case "compact":
		must(table.Compact(ctx, &tarn.CompactOptions{Full: true}))
	default:
		t.Fatalf("no operation %s", s.Op)
	}
}

func stateOf(t *testing.T, table *tarn.Table) state {
	scan := withLineage(t, table, 0)
	s := state{Version: scan.Snapshot().ID}
	for batch, err := range scan.Batches(t.Context()) {
		var rows []row
		check(json.Unmarshal(must(must(batch, err).MarshalJSON()), &rows))
		s.Rows = append(s.Rows, rows...)
	}
	return s
}

func randomScript(rng *rand.Rand, length int) (steps []step) {
	var live, deleted []int64
	next, columns := 0, []string{"a", "b"}
	insert := func() []int64 {
		ids := sequence(next, 1+rng.IntN(25))
		if next += len(ids); len(deleted) > 0 { // a key that comes back is a new row
			ids, deleted = append(ids, deleted[0]), deleted[1:]
		}
		live = append(live, ids...)
		return ids
	}
	some := func(n int) []int64 {
		rng.Shuffle(len(live), func(i, j int) { live[i], live[j] = live[j], live[i] })
		return slices.Clone(live[:min(n, len(live))])
	}
	for len(steps) < length {
		from := rng.Int64N(int64(next + 1))
		to, column := from+rng.Int64N(20), columns[rng.IntN(len(columns))]
		written := [][]string{{column}, columns}[rng.IntN(2)]
		between := fmt.Sprintf("id >= %d AND id < %d", from, to)
		var s step
		switch n := rng.IntN(20); {
		case n < 3 || len(live) == 0:
			s = step{Op: "append", Columns: columnsOf(insert(), columns...)}
		case n < 7:
			s = step{Op: "merge", Columns: columnsOf(some(1+rng.IntN(15)), written...)}
		case n < 9:
			matched := some(rng.IntN(15))
			s = step{Op: "upsert", Columns: columnsOf(append(matched, insert()...), written...)}
		case n < 13:
			where := []string{between, between + " AND a <> 2", between + " AND b IS NULL"}[rng.IntN(3)]
			s = step{Op: "update", Column: column, Value: rng.Int64N(4), Where: where}
		case n < 16:
			s = step{Op: "delete", Where: between}
			live = slices.DeleteFunc(live, func(id int64) bool {
				if from <= id && id < to {
					deleted = append(deleted, id)
				}
				return from <= id && id < to
			})
		case n < 19 || len(columns) == 4:
			s = step{Op: "compact"}
		default:
			columns = append(columns, string(rune('a'+len(columns))))
			s = step{Op: "backfill", Columns: columnsOf(some(len(live)), columns[len(columns)-1])}
		}
		steps = append(steps, s)
	}
	return steps
}

// byStep returns the rows after the last of the states, by key. Engines count versions differently,
// so each version gives way to the step that made it. They also number the rows that one merge inserts
// in different orders, so each row id gives way to the key and step that first had it.
func byStep(states []state) map[int64]string {
	births := map[int64]string{}
	for i, s := range slices.Backward(states) {
		for _, r := range s.Rows {
			births[*r["_row_id"]] = fmt.Sprintf("the id of key %d from step %d", *r["id"], i)
		}
	}
	rows := map[int64]string{}
	for _, r := range states[len(states)-1].Rows {
		r = maps.Clone(r)
		for _, name := range lineageColumns[1:] {
			r[name] = new(int64(slices.IndexFunc(states, func(s state) bool { return s.Version >= *r[name] })))
		}
		birth := births[*r["_row_id"]]
		delete(r, "_row_id")
		rows[*r["id"]] += fmt.Sprintf("%s with %s", r, birth)
	}
	return rows
}

func TestVersionsAgreeWithLance(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			steps := randomScript(rand.New(rand.NewPCG(uint64(seed), 5)), 60)
			theirs := pylance[[]state](t, "script", filepath.Join(t.TempDir(), "t.lance"), args{"steps": steps, "create": []string{"id", "a", "b"}})
			table := create(t, "id BIGINT, a BIGINT, b BIGINT", tarn.Definition{Lineage: true})
			var ours []state
			for i, s := range steps {
				s.apply(t, table)
				ours = append(ours, stateOf(t, table))
				got, want := byStep(ours), byStep(theirs[:i+1])
				for id := range want {
					if got[id] != want[id] {
						t.Fatalf("after step %d, %s:\nTarn  %s\nLance %s", i, must(json.Marshal(s)), got[id], want[id])
					}
				}
				if len(got) != len(want) {
					t.Fatalf("after step %d, %s: Tarn has %d rows and Lance %d", i, s.Op, len(got), len(want))
				}
			}
			scan := withLineage(t, table, 0)
			want := description{Version: scan.Snapshot().ID, Stable: true, Fragments: 1}
			wantDataset(t, export(t, table, nil), want, scan.Schema(), scan.Batches(t.Context()))
		})
	}
}
