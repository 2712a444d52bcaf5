package output

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// A cell appends one row of the array that it was made for. It is chosen once for a batch, so
// the loop over rows decides nothing about types. It belongs to one goroutine.
type cell func(dst []byte, row int) []byte

// plainCell writes values as unquoted text, and nested ones as JSON. It must not be given a NULL.
func plainCell(t types.Type, a arrow.Array) cell {
	if !t.Scalar() {
		return jsonCell(t, a)
	}
	switch a := a.(type) {
	case *array.Int32:
		return integerCell(a.Int32Values())
	case *array.Int64:
		return integerCell(a.Int64Values())
	case *array.String:
		return func(dst []byte, row int) []byte { return append(dst, a.Value(row)...) }
	default:
		return func(dst []byte, row int) []byte { return text.Append(dst, t, types.ValueAt(a, row)) }
	}
}

func integerCell[T int32 | int64](values []T) cell {
	return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, int64(values[row]), 10) }
}

// orNull writes null in place of c for the rows of a that are NULL.
func orNull(a arrow.Array, null string, c cell) cell {
	if a.NullN() == 0 {
		return c
	}
	bitmap, offset := a.NullBitmapBytes(), a.Data().Offset()
	return func(dst []byte, row int) []byte {
		if i := offset + row; bitmap[i>>3]&(1<<(i&7)) == 0 {
			return append(dst, null...)
		}
		return c(dst, row)
	}
}

// quoted passes what c writes through quote.
func quoted(c cell, quote func(dst, s []byte) []byte) cell {
	var scratch []byte
	return func(dst []byte, row int) []byte {
		scratch = c(scratch[:0], row)
		return quote(dst, scratch)
	}
}

// stringCell passes the values of a through quote, straight from the array's memory.
func stringCell(a *array.String, quote func(dst, s []byte) []byte) cell {
	if a.Len() == 0 {
		return nil // an empty array may have no offsets, and has no row to ask for
	}
	offsets, data := a.ValueOffsets(), a.ValueBytes()
	return func(dst []byte, row int) []byte {
		return quote(dst, data[offsets[row]-offsets[0]:offsets[row+1]-offsets[0]])
	}
}
