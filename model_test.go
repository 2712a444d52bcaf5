package tarn_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

var seeds = flag.Uint64("seeds", 16, "how many random tables TestAgainstAModel tries")

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is mostly so small that the collector would run all the time
	debug.SetMemoryLimit(1 << 30)
	if flag.Parse(); testing.Short() {
		*seeds = 4
	}
	m.Run()
}

// TestAgainstAModel applies random commits to a table of a random shape and to a map, and asks both
// the same random questions.
func TestAgainstAModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, rand.New(rand.NewPCG(seed, 0)))
			for range 6 {
				m.commit()
				for range 3 {
					if m.query(); t.Failed() {
						t.Fatalf("in the table %+v", m.def)
					}
				}
			}
			wantFiles(t, m.tempDir, nil)
		})
	}
}

// The random tables are small; this one has many pages, row groups, files and spills.
func TestLargeUpsertsAgainstAMap(t *testing.T) {
	type row struct {
		ID   int64
		Note *string
		Tags []int32
		Kind tarn.RowKind `tarn:"_row_kind"`
	}
	def := define("id BIGINT, note STRING, tags ARRAY<INT>", "id", "", "bucket=2 target-file-size=128kb parquet.block.size=32768")
	f := createIn(t, store.Memory(), &tarn.Options{Memory: 512 << 10, TempDir: t.TempDir()}, def)
	rng, want := rand.New(rand.NewPCG(1, 2)), map[int64]row{}
	for _, n := range []int{60_000, 20_000, 100} {
		rows := make([]row, n)
		for i := range rows {
			rows[i] = row{ID: rng.Int64N(50_000), Note: oneOf(rng, nil, new(fmt.Sprint(rng.Uint64()))), Tags: oneOf(rng, nil, []int32{}, []int32{int32(i), 1})}
			if want[rows[i].ID] = rows[i]; rng.IntN(8) == 0 {
				rows[i].Kind = tarn.Delete
				delete(want, rows[i].ID)
			}
		}
		upsert(f.ctx, f.Table, rows...)
	}
	for _, ids := range [][2]int64{{0, 50_000}, {20_000, 21_000}} {
		got := must(collect[row](f.ctx, must(f.Scan(f.ctx, where("id BETWEEN ? AND ?", ids[0], ids[1])))))
		slices.SortFunc(got, func(a, b row) int { return cmp.Compare(a.ID, b.ID) })
		var inRange []row
		for id := ids[0]; id <= ids[1]; id++ {
			if r, ok := want[id]; ok {
				inRange = append(inRange, r)
			}
		}
		if !reflect.DeepEqual(got, inRange) {
			t.Errorf("ids %v: the table's %d rows are not the map's %d", ids, len(got), len(inRange))
		}
	}
}

type modelRow struct {
	cells  []string
	values []types.Value // NULL for a nested type
}

type model struct {
	fixture
	rng     *rand.Rand
	def     tarn.Definition
	fields  []types.Field
	tempDir string

	keys     column.Batch // the values that keys and partitions are drawn from
	appended int
	rows     map[string]modelRow
	history  []map[string]modelRow // by snapshot id less one
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func newModel(t *testing.T, rng *rand.Rand) *model {
	m := &model{rng: rng, tempDir: t.TempDir(), rows: map[string]modelRow{}}
	all := columntest.AllTypes()
	all[types.IndexOf(all, "embedding")].Type.Elem.NotNull = true
	rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	m.fields = all[:oneOf(rng, 2, 6, 6, len(all))]

	var key, partitions []string
	options := oneOf(rng, "", "target-file-size=4kb", "manifest.merge-min-count=2 manifest.target-file-size=1kb", "metadata.stats-mode=truncate(2)")
	keyed := rng.IntN(4) > 0
	add := func(name string, t types.Type) string {
		t.NotNull = keyed
		m.fields = slices.Insert(slices.Clone(m.fields), rng.IntN(len(m.fields)+1), types.Field{Name: name, Type: t})
		return name
	}
	scalars := slices.DeleteFunc(slices.Clone(all), func(f types.Field) bool { return !f.Type.Scalar() })
	key = append(key, add("k1", oneOf(rng, scalars...).Type))
	if rng.IntN(2) == 0 {
		key = append(key, add("k2", oneOf(rng, scalars...).Type))
	}
	for i := range oneOf(rng, 0, 0, 1, 2) {
		partitions = append(partitions, add(fmt.Sprint("p", i), must(types.Parse(oneOf(rng, "INT", "STRING", "DATE", "BOOLEAN", "DECIMAL(9,2)")))))
	}
	if keyed || rng.IntN(2) == 0 {
		options += fmt.Sprint(" bucket=", oneOf(rng, 1, 2, 5))
		if !keyed || rng.IntN(3) == 0 {
			options += " bucket-key=k1"
		}
	}
	if key = append(key, partitions...); !keyed {
		key = nil
	}
	rng.Shuffle(len(key), func(i, j int) { key[i], key[j] = key[j], key[i] })

	m.def = define(types.FormatFields(m.fields), strings.Join(key, " "), strings.Join(partitions, " "), options)
	m.fixture = createIn(t, store.Memory(), &tarn.Options{Memory: oneOf[int64](rng, 0, 1, 16<<10, 128<<10), TempDir: m.tempDir}, m.def)
	m.keys = columntest.Random(rng, m.fields, 40)
	return m
}

func (m *model) project(row modelRow, names []string) string {
	cells := make([]string, len(names))
	for i, name := range names {
		cells[i] = row.cells[types.IndexOf(m.fields, name)]
	}
	return strings.Join(cells, " ")
}

func (m *model) identity(row modelRow, names []string) (id string) {
	for _, name := range names {
		id += fmt.Sprintf("%q %t", m.project(row, []string{name}), row.values[types.IndexOf(m.fields, name)].IsNull())
	}
	return id
}

// write gives the writer one random batch, and returns its rows and their kinds.
func (m *model) write(w *tarn.Writer) ([]modelRow, []int8) {
	b := columntest.Random(m.rng, m.fields, oneOf(m.rng, 1, 5, 40, 150))
	for c, f := range m.fields {
		if distinct := map[string]int32{"k1": 40, "k2": 3, "p0": 3, "p1": 2}[f.Name]; distinct > 0 {
			spans := make([]column.Span, b.Rows)
			for i := range spans {
				spans[i] = column.Span{Row: m.rng.Int32N(distinct), Len: 1}
			}
			b.Columns[c] = column.Gather(m.keys.Columns[c:c+1], spans)
		}
	}
	rows, kinds := make([]modelRow, b.Rows), make([]int8, b.Rows)
	retracting := len(m.def.Key) > 0 && m.rng.IntN(2) == 0
	for i := range rows {
		for c, f := range m.fields {
			var value types.Value
			if f.Type.Scalar() {
				value = types.ValueAt(b.Columns[c], i)
			}
			rows[i].cells, rows[i].values = append(rows[i].cells, cell(b.Columns[c], f.Type, i)), append(rows[i].values, value)
		}
		if retracting {
			kinds[i] = int8(m.rng.IntN(4))
		}
	}
	fields := append(w.Schema().Fields(), arrow.Field{Name: tarn.RowKindColumn, Type: arrow.PrimitiveTypes.Int8})
	columns := append(b.Columns, column.FromValues(arrow.PrimitiveTypes.Int8, kinds))
	check(w.Write(m.ctx, array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(b.Rows))))
	return rows, kinds
}

// commit makes one snapshot, from one writer or from the prepared parts of several.
func (m *model) commit() {
	var (
		opts     = &tarn.WriteOptions{Overwrite: m.rng.IntN(5) == 0}
		writers  = oneOf(m.rng, 1, 1, 3)
		rows     []modelRow
		kinds    []int8
		parts    []tarn.Prepared
		snapshot tarn.Snapshot
	)
	for range writers {
		w := must(m.NewWriter(m.ctx, opts))
		for range 1 + m.rng.IntN(4/writers) {
			r, k := m.write(w)
			rows, kinds = append(rows, r...), append(kinds, k...)
		}
		if writers == 1 {
			snapshot = must(w.Commit(m.ctx, nil))
		} else {
			parts = append(parts, must(w.Prepare(m.ctx)))
		}
		check(w.Close())
	}
	if parts != nil {
		snapshot = must(m.CommitPrepared(m.ctx, parts, nil))
	}

	if opts.Overwrite {
		touched := map[string]bool{}
		for _, row := range rows {
			touched[m.identity(row, m.def.PartitionBy)] = true
		}
		maps.DeleteFunc(m.rows, func(_ string, row modelRow) bool { return touched[m.identity(row, m.def.PartitionBy)] })
	}
	for i, row := range rows {
		switch kind := tarn.RowKind(kinds[i]); {
		case len(m.def.Key) == 0:
			m.appended++
			m.rows[fmt.Sprint(m.appended)] = row
		case kind == tarn.Delete || kind == tarn.UpdateBefore:
			delete(m.rows, m.identity(row, m.def.Key))
		default:
			m.rows[m.identity(row, m.def.Key)] = row
		}
	}
	if n := len(m.history); n > 0 && snapshot.ID == int64(n+2) { // a compaction followed the last commit
		m.history = append(m.history, m.history[n-1])
	}
	m.history = append(m.history, maps.Clone(m.rows))
	wantEqual(m.t, "snapshot", snapshot.ID, int64(len(m.history)))
}

// truth is SQL's three values, ordered so that AND is min, OR is max and NOT is negation.
type truth int

func truthOf(b bool) truth { return map[bool]truth{false: -1, true: 1}[b] }

// filter returns a random filter on the values of rows of any version, and its meaning.
func (m *model) filter(samples []modelRow, depth int) (tarn.Filter, func(modelRow) truth) {
	if depth > 0 && m.rng.IntN(2) == 0 {
		a, inA := m.filter(samples, depth-1)
		b, inB := m.filter(samples, depth-1)
		switch m.rng.IntN(3) {
		case 0:
			return tarn.And(a, b), func(r modelRow) truth { return min(inA(r), inB(r)) }
		case 1:
			return tarn.Or(a, b), func(r modelRow) truth { return max(inA(r), inB(r)) }
		}
		return tarn.Not(a), func(r modelRow) truth { return -inA(r) }
	}
	c := oneOf(m.rng, m.rng.IntN(len(m.fields)), types.IndexOf(m.fields, "k1"))
	f, sample := m.fields[c], oneOf(m.rng, samples...)
	if sample.values[c].IsNull() {
		return isNull(f.Name), func(r modelRow) truth { return truthOf(r.values[c].IsNull() && r.cells[c] == "NULL") }
	}
	operators := []string{"<", "=", "<=", ">", "<>", ">="}
	orders := oneOf(m.rng, 2, 1+m.rng.IntN(6)) // a bit each for less, equal and greater
	return tarn.Where(quoted(f.Name)+operators[orders-1]+"?", sample.cells[c]), func(r modelRow) truth {
		if r.values[c].IsNull() {
			return 0
		}
		order := types.Compare(r.values[c], sample.values[c])
		if (f.Type.Kind == types.Float || f.Type.Kind == types.Double) && r.values[c].Float() == sample.values[c].Float() {
			order = 0 // zeros of either sign
		}
		return truthOf(orders>>(order+1)&1 == 1)
	}
}

func (m *model) query() {
	var opts tarn.ScanOptions
	rows, names := m.rows, types.Names(m.fields)
	if m.rng.IntN(3) == 0 {
		opts.Snapshot = 1 + m.rng.Int64N(int64(len(m.history)))
		rows = m.history[opts.Snapshot-1]
	}
	if m.rng.IntN(2) == 0 {
		m.rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		names = names[:1+m.rng.IntN(3)]
		opts.Columns = names
	}
	holds := func(modelRow) truth { return 1 }
	if version := oneOf(m.rng, m.history...); len(version) > 0 && m.rng.IntN(4) > 0 {
		var samples []modelRow
		for _, id := range slices.Sorted(maps.Keys(version)) {
			samples = append(samples, version[id])
		}
		opts.Filter, holds = m.filter(samples, 2)
	}
	var want []string
	for _, row := range rows {
		if holds(row) == 1 {
			want = append(want, m.project(row, names))
		}
	}
	switch m.rng.IntN(4) {
	case 0:
		opts.Limit = 1 + m.rng.Int64N(int64(len(want)+2))
		m.wantSome(must(m.Scan(m.ctx, &opts)), min(opts.Limit, int64(len(want))), want)
	case 1:
		var got []string
		for split, err := range must(m.Scan(m.ctx, &opts)).Splits(m.ctx) {
			got = append(got, must(rowsOf(m.ctx, must(m.ScanSplit(m.ctx, must(split, err)))))...)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			m.t.Errorf("the %d rows of the splits are not the model's %d", len(got), len(want))
		}
	default:
		m.want(&opts, want...)
	}
}

func (m *model) wantSome(scan *tarn.Scan, n int64, among []string) {
	got := must(rowsOf(m.ctx, scan))
	wantEqual(m.t, "rows within the limit", int64(len(got)), n)
	wantEqual(m.t, "count within the limit", must(scan.Count(m.ctx)), n)
	for _, row := range got {
		i := slices.Index(among, row)
		if i < 0 {
			m.t.Errorf("the model lacks the row %q", row)
			return
		}
		among = slices.Delete(among, i, i+1)
	}
}
