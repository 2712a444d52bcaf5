package merge

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestASorterKeepsEveryRowInStableOrder(t *testing.T) {
	fields := []types.Field{{Type: types.Type{Kind: types.BigInt}}, {Type: types.Type{Kind: types.VarChar}}, {Type: types.Type{Kind: types.BigInt}}}
	for _, key := range [][]int{{0}, {1}, nil} {
		for _, budget := range []int64{64 << 10, 64 << 20} {
			for _, shape := range [][2]int{{0, 0}, {10_000, 0}, {10_000, 6000}, {10_000, 10_000}} {
				rows, ordered := shape[0], shape[1]
				random, spill := rand.New(rand.NewPCG(1, 2)), &Spill{Dir: t.TempDir()}
				s := NewSorter(fields, key, budget, spill)
				var numbers, want []int64
				for len(numbers) < rows {
					from, texts := len(numbers), array.NewStringBuilder(memory.DefaultAllocator)
					for range 1000 {
						n := 1000 + random.Int64N(3000)
						if len(numbers) < ordered {
							n = 1000 + int64(len(numbers)/10)
						}
						texts.Append("a long prefix " + strconv.FormatInt(n, 10))
						numbers, want = append(numbers, n), append(want, int64(len(want)))
					}
					int64s := arrow.PrimitiveTypes.Int64
					b := column.Batch{Rows: 1000, Columns: []arrow.Array{column.FromValues(int64s, numbers[from:]), texts.NewArray(), column.FromValues(int64s, want[from:])}}
					if err := s.Add(t.Context(), b); err != nil {
						t.Fatal(err)
					}
				}
				if spilled := len(spill.files) > 0; spilled != (rows > 0 && budget < 1<<20) {
					t.Errorf("%d rows in %d bytes: spilled = %v", rows, budget, spilled)
				}
				if key != nil {
					slices.SortStableFunc(want, func(a, b int64) int { return cmp.Compare(numbers[a], numbers[b]) })
				}
				for range 2 {
					var got []int64
					run, err := s.Sorted(t.Context())
					if err == nil {
						err = Each(t.Context(), run, func(b column.Batch) error {
							got = append(got, column.Values[int64](b.Columns[2].Data())...)
							return nil
						})
					}
					if err != nil || !slices.Equal(got, want) {
						t.Errorf("key %v in %d bytes: %d rows of %d, or out of order (%v)", key, budget, len(got), len(want), err)
					}
				}
				if err := spill.Close(); err != nil {
					t.Error(err)
				}
			}
		}
	}
}
