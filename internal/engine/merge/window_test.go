package merge

import (
	"cmp"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// sortedRun returns rows whose keys may repeat, within and across batches of any length.
func (g *generator) sortedRun(rows int, order func(a, b modelRow) int) (Run, []modelRow) {
	b, model := g.batch(rows, 0)
	sequences := column.Values[int64](b.Columns[g.layout.Sequence].Data())
	kinds, inserts := column.Values[int8](b.Columns[g.layout.Kind].Data()), g.rng.IntN(2) == 0
	for i := range model {
		if sequences[i] = g.rng.Int64N(3); inserts {
			kinds[i] = Insert
		}
		model[i].sequence, model[i].kind = sequences[i], kinds[i]
	}
	first := model[0].serial
	slices.SortStableFunc(model, order)
	run := &sliceRun{end: io.EOF}
	for part := range slices.Chunk(model, 1+g.rng.IntN(1<<g.rng.IntN(13))) {
		picks := make([]column.Pick, len(part))
		for i, row := range part {
			picks[i].Row = int32(row.serial - first)
		}
		run.batches = append(run.batches, column.Take(nil, []column.Batch{b}, picks))
	}
	return run, model
}

func TestWindowsAgreeWithAModelWhereKeysRepeat(t *testing.T) {
	for seed := range uint64(120) {
		g := newGenerator(rand.New(rand.NewPCG(seed, 4)))
		order := compareRows
		if g.layout.KeepAll = seed%3 == 0; g.layout.KeepAll {
			order = func(a, b modelRow) int { return cmp.Or(compareRows(a, b), cmp.Compare(a.sequence, b.sequence)) }
		}
		if seed%4 == 0 {
			g.pool = columntest.Random(g.rng, g.layout.Fields, 5000)
		}
		var runs []Run
		var model []modelRow
		for range 1 + g.rng.IntN(7) {
			run, rows := g.sortedRun(1+g.rng.IntN(1<<g.rng.IntN(14)), order)
			runs, model = append(runs, run), append(model, rows...)
		}
		opts := Options{DropRetractions: seed%3 == 1, BatchBytes: 1 << (8 + g.rng.IntN(14))}
		want := winners(model, opts.DropRetractions)
		if g.layout.KeepAll {
			slices.SortStableFunc(model, order)
			want = want[:0]
			for _, row := range model {
				want = append(want, row.serial)
			}
		}
		if got := lastColumn(t, Merge(g.layout, runs, opts)); !slices.Equal(got, want) {
			t.Fatalf("seed %d, key %s: the %d rows are not the model's %d", seed, types.FormatFields(g.layout.Fields), len(got), len(want))
		}
	}
}

func TestABatchWithoutARivalIsPassedOnButForAKeyThatGoesOn(t *testing.T) {
	span := func(from, to int64) (keys []int64) {
		for key := from; key < to; key++ {
			keys = append(keys, key)
		}
		return keys
	}
	layout := Layout{Fields: []types.Field{{Type: types.Type{Kind: types.BigInt}}}, Key: []int{0}, Sequence: None, Kind: None}
	alone := span(2000, 4000)
	merged := func() Run {
		old := integerRun(io.EOF, span(0, 2000), alone, span(4000, 6000), span(5999, 8000))
		return Merge(layout, []Run{old, integerRun(io.EOF, []int64{5, 7000, 8000})}, Options{BatchBytes: 1 << 20})
	}
	if got := lastColumn(t, merged()); !slices.Equal(got, span(0, 8001)) {
		t.Errorf("got %d rows, or not in order", len(got))
	}
	shared := false
	err := Each(t.Context(), merged(), func(b column.Batch) error {
		shared = shared || &column.Values[int64](b.Columns[0].Data())[0] == &alone[0]
		return nil
	})
	if err != nil || !shared {
		t.Errorf("the batch was copied, or: %v", err)
	}
}
