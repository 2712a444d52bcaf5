package probe_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/probe"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// A number n stands for the key (n/10, n%10).
var key = []types.Field{{ID: 1, Type: types.Type{Kind: types.BigInt}}, {ID: 2, Type: types.Type{Kind: types.SmallInt}}}

func rangeOf(numbers []int) binrow.Range {
	values := func(n int) []types.Value {
		return []types.Value{types.IntValue(int64(n / 10)), types.IntValue(int64(n % 10))}
	}
	return binrow.Range{Min: values(numbers[0]), Max: values(numbers[len(numbers)-1])}
}

// sourceOf applies its filter exactly, so one that is too narrow loses rows.
func sourceOf(numbers []int, batchRows int) probe.Source {
	return func(filter *expr.Predicate) iter.Seq2[column.Batch, error] {
		return func(yield func(column.Batch, error) bool) {
			for from := 0; from < len(numbers); from += batchRows {
				var tens, positions []int64
				var units []int16
				for i, n := range numbers[from:min(from+batchRows, len(numbers))] {
					tens, units, positions = append(tens, int64(n/10)), append(units, int16(n%10)), append(positions, int64(from+i))
				}
				b := column.Batch{Rows: len(tens), Columns: []arrow.Array{
					column.FromValues(arrow.PrimitiveTypes.Int64, tens), column.FromValues(arrow.PrimitiveTypes.Int16, units),
					column.FromValues(arrow.PrimitiveTypes.Int64, positions),
				}}
				if b = b.Filter(filter.Select(b.Rows, func(id int) arrow.Array { return b.Columns[id-1] })); b.Rows > 0 && !yield(b, nil) {
					return
				}
			}
		}
	}
}

func TestFind(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		draw := func(n int) []int {
			numbers, from := make([]int, n), rng.IntN(3000)
			for i := range numbers {
				numbers[i] = from + rng.IntN(9000)
			}
			return slices.Sorted(slices.Values(numbers))
		}
		wanted, stored := draw([]int{1, 2, 50, 4000}[seed%4]), slices.Compact(draw([]int{1, 300, 9000}[seed%3]))
		var want []uint32
		for position, n := range stored {
			if _, ok := slices.BinarySearch(wanted, n); ok {
				want = append(want, uint32(position))
			}
		}
		for _, memory := range []int64{1, 1 << 20} {
			keys := probe.New(key, []binrow.Range{rangeOf(wanted)}, memory, sourceOf(wanted, 1+rng.IntN(500)))
			for _, within := range []binrow.Range{rangeOf(stored), {}} {
				found, err := keys.Find(t.Context(), within, int64(len(stored)), sourceOf(stored, 1+rng.IntN(500)))
				if err != nil || fmt.Sprint(found.ToArray()) != fmt.Sprint(want) {
					t.Fatalf("seed %d, memory %d: got %v, %v; want %v", seed, memory, found, err, want)
				}
			}
		}
	}
}
