package merge

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// keyColumns returns columns that sort as the numbers do, in each of the forms that keys take.
func keyColumns(form int, numbers []int64) ([]types.Field, []arrow.Array) {
	high, low := make([]int64, len(numbers)), make([]int64, len(numbers))
	text := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
	for i, n := range numbers {
		high[i], low[i] = n>>2, n&3-2
		text.Append(append(binary.BigEndian.AppendUint64([]byte("ab"), uint64(n>>2)), bytes.Repeat([]byte{0}, int(n&3)*4)...))
	}
	integer, binary := types.Field{Type: types.Type{Kind: types.BigInt}}, types.Field{Type: types.Type{Kind: types.VarBinary}}
	int64s := func(values []int64) arrow.Array { return column.FromValues(arrow.PrimitiveTypes.Int64, values) }
	switch form {
	case 0:
		return []types.Field{integer}, []arrow.Array{int64s(numbers)}
	case 1:
		return []types.Field{integer, integer}, []arrow.Array{int64s(high), int64s(low)}
	case 2:
		return []types.Field{binary}, []arrow.Array{text.NewArray()}
	default:
		return []types.Field{binary, integer}, []arrow.Array{text.NewArray(), int64s(low)}
	}
}

// weaveAll passes rows with these keys through a buffer of two groups that spills now and then, and
// returns the positions of those that come out of each group.
func weaveAll(t *testing.T, rng *rand.Rand, form int, keepAll bool, numbers []int64) (got [2][]int64) {
	fields, columns := keyColumns(form, numbers)
	layout := Layout{Fields: fields, Key: []int{0, 1}[:len(fields)], Sequence: None, Kind: None, KeepAll: keepAll}
	serials, groups := make([]int64, len(numbers)), make([]int32, len(numbers))
	for i, n := range numbers {
		serials[i], groups[i] = int64(i), groupOf(n)
	}
	all := column.Batch{Columns: append(columns, column.FromValues(arrow.PrimitiveTypes.Int64, serials)), Rows: len(numbers)}
	buffer, spill := NewBuffer(layout), &Spill{Dir: t.TempDir()}
	defer func() { _ = spill.Close() }()
	buffer.Workers = 2
	batchBytes, fill := int64(1)<<(14+2*rng.IntN(4)), 1<<(13+2*rng.IntN(3))
	var runs [2][]Run
	for from, held := 0, 0; from < all.Rows; {
		to := min(from+1+rng.IntN(1<<rng.IntN(17)), all.Rows)
		buffer.Add(all.Slice(from, to), groups[from:to])
		if from, held = to, held+to-from; held < fill && to < all.Rows {
			continue
		}
		held = 0
		for group, run := range buffer.Lend(batchBytes) {
			var err error
			if run != nil && to < all.Rows {
				run, err = spill.Write(t.Context(), run)
			}
			if err != nil {
				t.Fatal(err)
			} else if run != nil {
				runs[group] = append(runs[group], run)
			}
		}
	}
	for group := range runs {
		run, err := Weave(t.Context(), layout, runs[group], batchBytes, batchBytes<<(2+rng.IntN(5)), spill)
		if err != nil {
			t.Fatal(err)
		}
		got[group] = lastColumn(t, run)
	}
	return got
}

func groupOf(n int64) int32 { return int32(n % 7 / 6) }

func TestWeavingAgreesWithAStableSort(t *testing.T) {
	const rows = 3 * sortRows
	rng := rand.New(rand.NewPCG(5, 5))
	for shape, key := range []func(row int64) int64{
		func(int64) int64 { return rng.Int64() },
		func(int64) int64 { return rng.Int64N(rows / 2) },
		func(int64) int64 { return rng.Int64N(3) },
		func(int64) int64 { return rng.Int64() >> rng.IntN(63) },
		func(row int64) int64 { return row },
		func(row int64) int64 { return row / 3 },
		func(row int64) int64 { return row + rng.Int64N(500) },
		func(row int64) int64 { return rows - row },
	} {
		numbers, sorted := make([]int64, rows), make([]int64, rows)
		for row := range int64(rows) {
			numbers[row], sorted[row] = key(row), row
		}
		slices.SortFunc(sorted, func(a, b int64) int { return cmp.Or(cmp.Compare(numbers[a], numbers[b]), cmp.Compare(a, b)) })
		for variant := range 4 {
			form, keepAll := variant/2*2+shape%2, variant%2 == 0
			t.Run(fmt.Sprint(shape, form, keepAll), func(t *testing.T) {
				var want [2][]int64
				for i, row := range sorted {
					if n := numbers[row]; keepAll || i == rows-1 || numbers[sorted[i+1]] != n {
						want[groupOf(n)] = append(want[groupOf(n)], row)
					}
				}
				for group, got := range weaveAll(t, rng, form, keepAll, numbers) {
					if !slices.Equal(got, want[group]) {
						t.Errorf("group %d: %d rows of %d, or others", group, len(got), len(want[group]))
					}
				}
			})
		}
	}
}
