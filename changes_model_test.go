package tarn_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

// feedTable is a table under a random script.
type feedTable struct {
	fixture
	rng             *rand.Rand
	keyed, lineage  bool
	fixedBuckets    bool
	ids             int // the rows' ids are below it
	columns, script []string
	latest          int64
	rescaled        int64 // no rollback goes further
}

var feedKinds = map[string]func() tarn.Definition{
	"keyed":        func() tarn.Definition { return define(feedColumns, "id", "", "bucket=2") },
	"compound key": func() tarn.Definition { return define(feedColumns, "p id", "", "bucket=1 write-only=true") },
	"partitioned":  func() tarn.Definition { return define(feedColumns, "p id", "p", "bucket=2") },
	"append":       func() tarn.Definition { return define(feedColumns, "", "p", "") },
	"bucketed":     func() tarn.Definition { return define(feedColumns, "", "", "bucket=2 bucket-key=id") },
	"vectors":      func() tarn.Definition { return define(feedColumns, "", "p", "deletion-vectors.enabled=true") },
	"lineage":      func() tarn.Definition { return withLineage(define(feedColumns, "", "", "")) },
	"lineage by p": func() tarn.Definition { return withLineage(define(feedColumns, "", "p", "")) },
	"sequence":     func() tarn.Definition { return define(feedColumns, "id", "", "bucket=1 sequence.field=b") },
	"sum": func() tarn.Definition {
		return define(feedColumns, "id", "", "bucket=1 merge-engine=aggregation fields.b.aggregate-function=sum")
	},
	"partial update": func() tarn.Definition {
		return define(feedColumns, "id", "", "bucket=1 merge-engine=partial-update partial-update.remove-record-on-delete=true")
	},
	"dynamic": func() tarn.Definition {
		return define(feedColumns, "id", "", "bucket=-1 dynamic-bucket.target-row-num=30")
	},
	"keyed vectors": func() tarn.Definition { return define(feedColumns, "id", "", "bucket=2 deletion-vectors.enabled=true") },
	"first row": func() tarn.Definition {
		return define(feedColumns, "id", "", "bucket=1 merge-engine=first-row ignore-delete=true")
	},
	"lookup": func() tarn.Definition { return define(feedColumns, "id", "", "bucket=1 changelog-producer=lookup") },
}

const feedColumns = "id INT, p INT, a STRING, b INT"

// TestTheFeedIsTheDifferenceOfTwoStates compares every feed with one worked out from two scans,
// first with the whole history, and then between tags whose snapshots have expired.
func TestTheFeedIsTheDifferenceOfTwoStates(t *testing.T) {
	for name, kind := range feedKinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range max(*seeds/8, 1) {
				def := kind()
				// Keys are listed ahead only where a budget has room for them.
				opts := &tarn.Options{Memory: []int64{0, 64 << 10}[seed%2], TempDir: t.TempDir()}
				m := &feedTable{
					fixture: createIn(t, store.Memory(), opts, def), rng: rand.New(rand.NewPCG(seed, uint64(len(name)))),
					keyed: len(def.Key) > 0, lineage: def.Lineage, rescaled: 1, columns: strings.Fields("id p a b"),
				}
				m.fixedBuckets = m.keyed && def.Options["bucket"] != "-1"
				if m.lineage {
					m.columns = lineageOf("id p a b").Columns
				}
				m.play(seed)
			}
		})
	}
}

func (m *feedTable) play(seed uint64) {
	m.write(nil, 80)
	for m.latest < 10 {
		m.step()
		m.latest = must(m.Scan(m.ctx, nil)).Snapshot().ID
	}
	states := [][]string{nil}
	for id := int64(1); id <= m.latest; id++ {
		states = append(states, must(rowsOf(m.ctx, must(m.Scan(m.ctx, &tarn.ScanOptions{Snapshot: id, Columns: m.columns})))))
		if id%3 == 1 {
			must(m.CreateTag(m.ctx, fmt.Sprint("v", id), &tarn.CreateTagOptions{Snapshot: id}))
		}
	}
	try := func(a, b int64, opts tarn.ChangeOptions) {
		if opts.Columns = m.columns; m.rng.IntN(4) == 0 {
			opts.Changed = []string{"b"}
		}
		got, want := m.feed(opts), m.difference(states[a], states[b], opts.Changed != nil)
		if !slices.Equal(got, want) {
			m.t.Fatalf("seed %d, %+v after %q:\ngot  %q\nwant %q", seed, opts, m.script, got, want)
		}
	}
	for b := int64(1); b <= m.latest; b++ {
		for a := range b + 1 {
			try(a, b, tarn.ChangeOptions{From: a, To: b})
		}
	}
	must(m.Expire(m.ctx, &tarn.ExpireOptions{Keep: 1}))
	for b := int64(1); b <= m.latest; b += 3 {
		for a := int64(1); a < b; a += 3 {
			try(a, b, tarn.ChangeOptions{FromTag: fmt.Sprint("v", a), ToTag: fmt.Sprint("v", b)})
		}
	}
}

// values come from so few that rows are often written again as they were.
func (m *feedTable) values() string {
	return []string{`"x"`, `""`, "null"}[m.rng.IntN(3)] + ", " + []string{"0", "1", "null"}[m.rng.IntN(3)]
}

func (m *feedTable) write(opts *tarn.WriteOptions, count int) {
	rows, first := make([]string, count), m.rng.IntN(60)
	for i := range rows {
		id := first + m.rng.IntN(2*count)
		m.ids = max(m.ids, id+1)
		if rows[i] = fmt.Sprintf("%d, %d, %s", id, m.rng.IntN(3), m.values()); m.keyed && opts == nil && m.rng.IntN(5) == 0 {
			rows[i] = "-D " + rows[i]
		}
	}
	m.latest = must(m.writer(opts, rows...).Commit(m.ctx, nil)).ID
}

func (m *feedTable) step() {
	low := m.rng.IntN(m.ids)
	some := tarn.Where("id BETWEEN ? AND ?", low, low+m.rng.IntN(20))
	step := []string{"write", "write", "overwrite", "update", "update", "delete", "compact", "compact", "rollback", "special"}[m.rng.IntN(10)]
	m.script = append(m.script, fmt.Sprint(m.latest+1, ":", step))
	switch {
	case step == "overwrite":
		m.write(overwrite, 1+m.rng.IntN(60))
	case step == "update":
		must(m.Update(m.ctx, []map[string]any{{"a": "x"}, {"b": 1}, {"a": nil, "b": 2}}[m.rng.IntN(3)], some))
	case step == "delete":
		must(m.Delete(m.ctx, some))
	case step == "compact":
		must(m.Compact(m.ctx, &tarn.CompactOptions{Full: m.rng.IntN(4) > 0}))
	case step == "rollback":
		must(m.Rollback(m.ctx, &tarn.RollbackOptions{Snapshot: m.rescaled + m.rng.Int64N(m.latest-m.rescaled+1)}))
	case step == "special" && m.lineage:
		m.merge()
	case step == "special" && m.fixedBuckets:
		must(m.Compact(m.ctx, &tarn.CompactOptions{Buckets: 1 + m.rng.IntN(3)}))
		m.rescaled = must(m.Scan(m.ctx, nil)).Snapshot().ID
	default:
		m.write(nil, 1+m.rng.IntN(6))
	}
}

func (m *feedTable) merge() {
	type identified struct {
		RowID int64 `tarn:"_row_id"`
	}
	var rows []string
	for row, err := range tarn.Rows[identified](m.ctx, must(m.Scan(m.ctx, &tarn.ScanOptions{Columns: m.columns}))) {
		if check(err); m.rng.IntN(8) == 0 {
			rows = append(rows, fmt.Sprint(row.RowID, ", ", m.rng.IntN(2)))
		}
	}
	if len(rows) == 0 {
		return
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "_row_id", Type: arrow.PrimitiveTypes.Int64}, {Name: "b", Type: arrow.PrimitiveTypes.Int32}}, nil)
	wide := batchOf(schema, rows...)
	input := func(yield func(arrow.RecordBatch, error) bool) { yield(firstColumns(wide, 2), nil) }
	must(m.Merge(m.ctx, input, &tarn.MergeOptions{On: []string{"_row_id"}}))
}

func firstColumns(b arrow.RecordBatch, n int) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema(b.Schema().Fields()[:n], nil), b.Columns()[:n], b.NumRows())
}

// feed returns the changes, sorted, with the two rows of an update on one line.
func (m *feedTable) feed(opts tarn.ChangeOptions) (changes []string) {
	scan := must(m.Changes(m.ctx, &opts))
	columns := typesOf(scan.Columns())
	for batch, err := range scan.Batches(m.ctx) {
		check(err)
		for i := range int(batch.NumRows()) {
			cells := make([]string, len(columns))
			for c, t := range columns {
				cells[c] = cell(batch.Column(c), t, i)
			}
			if row := strings.Join(cells, " "); i > 0 && strings.HasSuffix(row, "update_after") {
				changes[len(changes)-1] += " " + row
			} else {
				changes = append(changes, row)
			}
		}
	}
	slices.Sort(changes)
	return changes
}

// difference is what feed should return.
func (m *feedTable) difference(before, after []string, onlyB bool) (changes []string) {
	key := must(m.Definition(m.ctx)).Key
	identity := func(row string) string {
		switch cells := strings.Split(row, " "); {
		case m.lineage:
			return cells[4]
		case m.keyed:
			return fmt.Sprint(cells[:len(key)])
		}
		return row
	}
	left := map[string][]string{}
	for _, row := range before {
		left[identity(row)] = append(left[identity(row)], row)
	}
	for _, row := range after {
		id := identity(row)
		if len(left[id]) == 0 {
			changes = append(changes, row+" insert")
			continue
		}
		old := left[id][0]
		if left[id] = left[id][1:]; old != row && (!onlyB || strings.Split(old, " ")[3] != strings.Split(row, " ")[3]) {
			changes = append(changes, old+" update_before "+row+" update_after")
		}
	}
	for _, rows := range left {
		for _, row := range rows {
			changes = append(changes, row+" delete")
		}
	}
	slices.Sort(changes)
	return changes
}
