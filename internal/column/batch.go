// Package column holds the batch that flows through the engine, and the kernels that move rows
// between batches.
//
// Arrays made inside Tarn live on the Go heap and never change once built, so the engine leaves
// them to the garbage collector and does not count references. The exception is a batch in an
// Arena, which is only lent: whoever hands it over says for how long.
package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Batch is a run of rows, an array for each column. Every array has the canonical Arrow type of
// its Paimon type, and may be a slice of a longer one. Rows counts even when there is no column.
type Batch struct {
	Columns []arrow.Array
	Rows    int
}

// Slice returns rows [from, to) without copying.
func (b Batch) Slice(from, to int) Batch {
	if from == 0 && to == b.Rows {
		return b
	}
	columns := make([]arrow.Array, len(b.Columns))
	for i, c := range b.Columns {
		columns[i] = array.NewSlice(c, int64(from), int64(to))
	}
	return Batch{Columns: columns, Rows: to - from}
}

// Select returns the columns at the given positions without copying.
func (b Batch) Select(positions []int) Batch {
	columns := make([]arrow.Array, len(positions))
	for i, p := range positions {
		columns[i] = b.Columns[p]
	}
	return Batch{Columns: columns, Rows: b.Rows}
}

// Clone returns the rows in memory of their own.
func (b Batch) Clone() Batch { return CopyBatch([]Batch{b}, []Span{{Len: int32(b.Rows)}}) }
