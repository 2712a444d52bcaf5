package binrow

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Hash returns what Java's hashCode does for a row.
func Hash(row []byte) int32 { return hashRow(row) }

// AppendHashes appends the Hash of each row of the columns, which replace those of Reset.
func (e *Encoder) AppendHashes(dst []int32, columns []arrow.Array) []int32 {
	rows := columns[0].Len()
	dst = slices.Grow(dst, rows)
	if len(columns) == 1 && columns[0].NullN() == 0 && rows > 0 {
		switch column := columns[0].(type) {
		case *array.Int32:
			for _, v := range column.Int32Values() {
				dst = append(dst, hashSlot(uint64(uint32(v))))
			}
			return dst
		case *array.Int64:
			for _, v := range column.Int64Values() {
				dst = append(dst, hashSlot(uint64(v)))
			}
			return dst
		case *array.String:
			offsets, text := column.ValueOffsets(), column.ValueBytes()
			for i := range rows {
				dst = append(dst, hashBytes(text[offsets[i]-offsets[0]:offsets[i+1]-offsets[0]]))
			}
			return dst
		}
	}
	e.Reset(columns)
	for i := range rows {
		dst = append(dst, hashRow(e.Row(i)))
	}
	return dst
}
