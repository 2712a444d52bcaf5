package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// modelRow is a row as the slow, plain model holds it. Its serial number stands for its values.
type modelRow struct {
	key      []types.Value
	sequence int64
	kind     int8
	serial   int64
}

func compareRows(a, b modelRow) int { return slices.CompareFunc(a.key, b.key, types.Compare) }

// winners takes rows oldest first.
func winners(rows []modelRow, dropRetractions bool) []int64 {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, compareRows)
	var serials []int64
	for len(rows) > 0 {
		best, n := rows[0], 1
		for ; n < len(rows) && compareRows(rows[n], best) == 0; n++ {
			if rows[n].sequence >= best.sequence {
				best = rows[n]
			}
		}
		if !dropRetractions || !IsRetraction(best.kind) {
			serials = append(serials, best.serial)
		}
		rows = rows[n:]
	}
	return serials
}

// generator makes batches of key columns, then sequence, kind and serial number.
type generator struct {
	rng    *rand.Rand
	layout Layout
	pool   column.Batch // keys are drawn from it, so that they repeat
	serial int64
}

func newGenerator(rng *rand.Rand) *generator {
	scalars := slices.DeleteFunc(columntest.AllTypes(), func(f types.Field) bool { return !f.Type.Scalar() })
	g := &generator{rng: rng}
	for i := range 1 + rng.IntN(3) {
		f := scalars[rng.IntN(len(scalars))]
		f.Type = f.Type.Required()
		g.layout.Fields, g.layout.Key = append(g.layout.Fields, f), append(g.layout.Key, i)
	}
	g.pool = columntest.Random(rng, g.layout.Fields, 1+rng.IntN(600))
	g.layout.Sequence, g.layout.Kind = len(g.layout.Key), len(g.layout.Key)+1
	return g
}

func (g *generator) batch(rows int, sequence int64) (column.Batch, []modelRow) {
	spans := make([]column.Span, rows)
	model := make([]modelRow, rows)
	sequences, kinds, serials := make([]int64, rows), make([]int8, rows), make([]int64, rows)
	for i := range spans {
		spans[i] = column.Span{Row: int32(g.rng.IntN(g.pool.Rows)), Len: 1}
		g.serial++
		sequences[i], kinds[i], serials[i] = sequence, int8(g.rng.IntN(4)), g.serial
		model[i] = modelRow{sequence: sequence, kind: kinds[i], serial: g.serial}
		for _, c := range g.pool.Columns {
			model[i].key = append(model[i].key, types.ValueAt(c, int(spans[i].Row)))
		}
	}
	b := column.GatherBatch([]column.Batch{g.pool}, spans)
	b.Columns = slices.Concat(b.Columns, []arrow.Array{
		column.FromValues(arrow.PrimitiveTypes.Int64, sequences),
		column.FromValues(arrow.PrimitiveTypes.Int8, kinds),
		column.FromValues(arrow.PrimitiveTypes.Int64, serials),
	})
	return b, model
}

func lastColumn(t *testing.T, run Run) []int64 {
	t.Helper()
	var values []int64
	err := Each(t.Context(), run, func(b column.Batch) error {
		values = append(values, column.Values[int64](b.Columns[len(b.Columns)-1].Data())...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestBufferKeepsTheLastRowOfEachKeyInEachGroup(t *testing.T) {
	for seed := range uint64(150) {
		g := newGenerator(rand.New(rand.NewPCG(seed, 1)))
		buffer := NewBuffer(g.layout)
		model := make([][]modelRow, 3)
		for range 1 + g.rng.IntN(5) {
			b, rows := g.batch(1+g.rng.IntN(400), 0)
			groups := make([]int32, b.Rows)
			for i, row := range rows {
				groups[i] = int32(g.rng.IntN(len(model)))
				model[groups[i]] = append(model[groups[i]], row)
			}
			buffer.Add(b, groups)
		}
		for group, run := range buffer.runs(1<<g.rng.IntN(16), false) {
			var got []int64
			if run != nil {
				got = lastColumn(t, run)
			}
			if want := winners(model[group], false); !slices.Equal(got, want) {
				t.Fatalf("seed %d, key %s: got rows %v, want %v", seed, types.FormatFields(g.layout.Fields), got, want)
			}
		}
	}
}

func TestMergeAgreesWithAModelAtAnyBudget(t *testing.T) {
	for seed := range uint64(150) {
		g := newGenerator(rand.New(rand.NewPCG(seed, 2)))
		var inputs []Input
		var model []modelRow
		for range 1 + g.rng.IntN(9) {
			b, rows := g.batch(1+g.rng.IntN(300), g.rng.Int64N(3))
			buffer := NewBuffer(g.layout)
			buffer.Add(b, make([]int32, b.Rows))
			inputs = append(inputs, Input{Run: buffer.runs(1<<(6+g.rng.IntN(10)), false)[0], Bytes: 1 << 14})
			model = append(model, rows...)
		}
		opts := Options{Columns: []int{g.layout.Kind + 1}, DropRetractions: seed%2 == 0, BatchBytes: 1 << (6 + g.rng.IntN(10))}
		spill := &Spill{Dir: t.TempDir()}
		run, err := Bounded(t.Context(), g.layout, inputs, opts, 1<<(14+g.rng.IntN(5)), spill)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := lastColumn(t, run), winners(model, opts.DropRetractions); !slices.Equal(got, want) {
			t.Fatalf("seed %d, key %s: got rows %v, want %v", seed, types.FormatFields(g.layout.Fields), got, want)
		}
		if err := spill.Close(); err != nil {
			t.Fatal(err)
		}
		if left, _ := os.ReadDir(spill.Dir); len(left) > 0 {
			t.Fatalf("the spill left %s", left[0].Name())
		}
	}
}

func sortedSerials(t *testing.T, key types.Type, keys arrow.Array) []int64 {
	serials := make([]int64, keys.Len())
	for i := range serials {
		serials[i] = int64(i)
	}
	buffer := NewBuffer(Layout{Fields: []types.Field{{Type: key}}, Key: []int{0}})
	columns := []arrow.Array{keys, column.FromValues(arrow.PrimitiveTypes.Int64, serials)}
	buffer.Add(column.Batch{Columns: columns, Rows: len(serials)}, make([]int32, len(serials)))
	return lastColumn(t, buffer.runs(1<<20, false)[0])
}

func TestFloatKeysHaveJavasOrder(t *testing.T) {
	keys := []float64{math.NaN(), 0, math.Inf(1), math.Copysign(0, -1), math.Float64frombits(0xfff8000000000000), math.Inf(-1)}
	got := sortedSerials(t, types.Type{Kind: types.Double}, column.FromValues(arrow.PrimitiveTypes.Float64, keys))
	if want := []int64{5, 3, 1, 2, 4}; !slices.Equal(got, want) {
		t.Errorf("got rows %v, want %v", got, want)
	}
}

func TestTextKeysSortByUnsignedBytesWithPrefixesFirst(t *testing.T) {
	long := strings.Repeat("k", 40)
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues([]string{"é", "a\x00", "a", "", "a\x00\x00", "a\x01", long + "b", long, long + "a", "z"}, nil)
	got := sortedSerials(t, types.String, builder.NewArray())
	if want := []int64{3, 2, 1, 4, 5, 7, 8, 6, 9, 0}; !slices.Equal(got, want) {
		t.Errorf("got rows %v, want %v", got, want)
	}
}

type sliceRun struct {
	batches []column.Batch
	end     error
}

func (r *sliceRun) String() string { return "data-1.parquet" }

func (r *sliceRun) Next() (column.Batch, error) {
	if len(r.batches) == 0 {
		return column.Batch{}, r.end
	}
	b := r.batches[0]
	r.batches = r.batches[1:]
	return b, nil
}

func integerRun(end error, batches ...[]int64) Run {
	run := &sliceRun{end: end}
	for _, keys := range batches {
		columns := []arrow.Array{column.FromValues(arrow.PrimitiveTypes.Int64, keys)}
		run.batches = append(run.batches, column.Batch{Columns: columns, Rows: len(keys)})
	}
	return run
}

func drainIntegers(ctx context.Context, runs ...Run) error {
	layout := Layout{Fields: []types.Field{{Type: types.Type{Kind: types.BigInt}}}, Key: []int{0}, Sequence: None, Kind: None}
	return Each(ctx, Merge(layout, runs, Options{BatchBytes: 1 << 20}), func(column.Batch) error { return nil })
}

func TestRowsOutOfOrderAreDamage(t *testing.T) {
	for _, batches := range [][][]int64{{{1, 3, 2}}, {{1, 5}, {4, 6}}} {
		err := drainIntegers(t.Context(), integerRun(io.EOF, batches...), integerRun(io.EOF, []int64{0, 9}))
		if !errors.Is(err, errs.Corrupt) || !strings.Contains(err.Error(), "data-1.parquet") {
			t.Errorf("%v: got %v", batches, err)
		}
	}
}

func TestAFailureThatWrapsEOFIsNotTheEnd(t *testing.T) {
	dropped := fmt.Errorf("connection dropped: %w", io.EOF)
	if err := drainIntegers(t.Context(), Concat([]Run{integerRun(dropped, []int64{1}), integerRun(io.EOF)})); !errors.Is(err, dropped) {
		t.Errorf("got %v", err)
	}
}

func TestSpillKeepsEveryTypeAndNoticesDamage(t *testing.T) {
	want := columntest.Random(rand.New(rand.NewPCG(3, 3)), columntest.AllTypes(), 200)
	spill := &Spill{Dir: t.TempDir()}
	defer func() { _ = spill.Close() }()
	run, err := spill.Write(t.Context(), &sliceRun{batches: []column.Batch{want, want}, end: io.EOF})
	if err != nil {
		t.Fatal(err)
	}
	got, err := run.Next()
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range want.Columns {
		if !array.Equal(got.Columns[i], c) {
			t.Errorf("column of %s: got %v, want %v", c.DataType(), got.Columns[i], c)
		}
	}
	if _, err := spill.files[0].WriteAt([]byte("damage"), spill.files[0].size-100); err != nil {
		t.Fatal(err)
	}
	if _, err := run.Next(); err == nil || !strings.Contains(err.Error(), "changed on disk") {
		t.Errorf("got %v", err)
	}
}

func TestLargeRowsThatSortTogetherStayWithinTheBatchSize(t *testing.T) {
	const large, limit = 64 << 10, 256 << 10
	layout := Layout{Fields: []types.Field{{Type: types.Type{Kind: types.BigInt}}}, Key: []int{0}, Sequence: None, Kind: None}
	buffer := NewBuffer(layout)
	var runs []Run
	for i := range int64(40) {
		keys, text := []int64{i}, array.NewStringBuilder(memory.DefaultAllocator)
		text.Append(strings.Repeat("x", large))
		for row := range int64(1000) {
			keys = append(keys, 1000*(i+1)+row)
			text.Append("")
		}
		b := column.Batch{Columns: []arrow.Array{column.FromValues(arrow.PrimitiveTypes.Int64, keys), text.NewArray()}, Rows: len(keys)}
		buffer.Add(b, make([]int32, b.Rows))
		runs = append(runs, &sliceRun{batches: []column.Batch{b}, end: io.EOF})
	}
	for _, run := range []Run{buffer.runs(limit, false)[0], Merge(layout, runs, Options{BatchBytes: limit})} {
		err := Each(t.Context(), run, func(b column.Batch) error {
			if b.Bytes() > limit+2*large {
				return fmt.Errorf("%s: a batch of %d bytes", run, b.Bytes())
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}
