package merge

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// BenchmarkBuffer sorts two million rows with random keys into four groups.
func BenchmarkBuffer(b *testing.B) {
	const batchRows, batches = 25_000, 80
	rng := rand.New(rand.NewPCG(1, 1))
	input, groups := make([]column.Batch, batches), make([]int32, batchRows)
	for i := range input {
		input[i].Rows = batchRows
		for range 3 {
			numbers, text := make([]int64, batchRows), array.NewStringBuilder(memory.DefaultAllocator)
			for row := range numbers {
				numbers[row], groups[row] = rng.Int64(), rng.Int32N(4)
				text.Append(strconv.FormatInt(numbers[row], 16))
			}
			input[i].Columns = append(input[i].Columns, column.FromValues(arrow.PrimitiveTypes.Int64, numbers), text.NewArray())
		}
	}
	for key, name := range []string{"integer", "text"} {
		layout := Layout{Fields: []types.Field{{Type: types.Type{Kind: types.BigInt}}, {Type: types.String}}, Key: []int{key}}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				buffer := NewBuffer(layout)
				for _, batch := range input {
					buffer.Add(batch, groups)
				}
				for _, run := range buffer.Lend(2 << 20) {
					if err := Each(b.Context(), run, func(column.Batch) error { return nil }); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
