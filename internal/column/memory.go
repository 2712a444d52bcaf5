package column

import (
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// DefaultMemory is the budget, in bytes, of an operation that was given none.
const DefaultMemory = 512 << 20

// BytesPerArray is what Arrow takes to describe a column, which in a very wide batch outweighs the values.
const BytesPerArray = 400

// Workers returns how many goroutines can work on batches within a budget: at least one, and at
// most one for each core.
func Workers(memory int64) int {
	const memoryPerWorker = 64 << 20
	return int(min(max(memory/memoryPerWorker, 1), int64(runtime.GOMAXPROCS(0))))
}

// Bytes returns the memory that b's rows take, not counting the rest of arrays that it slices.
func (b Batch) Bytes() int64 { return b.bytesBetween(0, b.Rows) }

// Fit returns how many rows, from the given one on, take at most limit bytes: at least one.
func (b Batch) Fit(from int, limit int64) int {
	rows := b.Rows - from
	for rows > 1 {
		size := b.bytesBetween(from, from+rows)
		if size <= limit {
			break
		}
		rows = max(1, min(int(float64(rows)*float64(limit)/float64(size)), rows*7/8))
	}
	return rows
}

// RowEnds returns, for each count of rows from 0 to all, about the memory that so many take.
func (b Batch) RowEnds(dst []int64) []int64 {
	ends := slices.Grow(dst[:0], b.Rows+1)[:b.Rows+1]
	clear(ends)
	var fixed int64
	for _, c := range b.Columns {
		switch data := c.Data(); t := data.DataType().(type) {
		case *arrow.StringType, *arrow.BinaryType:
			offsets := Offsets(data)
			for row, offset := range offsets {
				ends[row] += int64(offset - offsets[0])
			}
			fixed += 4
		case arrow.FixedWidthDataType:
			fixed += int64(t.Bytes())
		default:
			for row := range ends {
				ends[row] += bytesBetween(data, 0, row)
			}
		}
	}
	for row := range ends {
		ends[row] += int64(row) * (fixed + 1)
	}
	return ends
}

func (b Batch) bytesBetween(from, to int) int64 {
	var size int64
	for _, c := range b.Columns {
		size += bytesBetween(c.Data(), from, to)
	}
	return size
}

func bytesBetween(data arrow.ArrayData, from, to int) int64 {
	rows := int64(to - from)
	if rows == 0 {
		return 0
	}
	size := (rows + 7) / 8
	switch t := data.DataType().(type) {
	case *arrow.StringType, *arrow.BinaryType:
		offsets := Offsets(data)
		size += 4*rows + int64(offsets[to]-offsets[from])
	case *arrow.ListType, *arrow.MapType:
		offsets := Offsets(data)
		size += 4*rows + bytesBetween(data.Children()[0], int(offsets[from]), int(offsets[to]))
	case *arrow.FixedSizeListType:
		n := int(t.Len())
		size += bytesBetween(data.Children()[0], (data.Offset()+from)*n, (data.Offset()+to)*n)
	case *arrow.StructType:
		for _, child := range data.Children() {
			size += bytesBetween(child, data.Offset()+from, data.Offset()+to)
		}
	case arrow.FixedWidthDataType:
		size += rows * int64(t.BitWidth()) / 8
	}
	return size
}
