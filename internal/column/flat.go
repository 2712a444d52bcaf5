package column

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// AppendFlat appends the batch's buffers as they are in memory, each after its size and padded to
// eight bytes. The result is for FromFlat in the same process, and names no types.
func (b Batch) AppendFlat(dst []byte) []byte {
	for _, c := range b.Columns {
		dst = appendFlat(dst, c.Data(), 0, b.Rows)
	}
	return dst
}

func appendFlat(dst []byte, data arrow.ArrayData, from, to int) []byte {
	first, rows := data.Offset()+from, to-from
	if rows == 0 {
		return dst
	}
	if mayHaveNulls(data) {
		dst = appendBits(dst, bytesOf(data, 0), first, rows)
	} else {
		dst = appendBuffer(dst, nil)
	}
	switch t := data.DataType().(type) {
	case *arrow.BooleanType:
		return appendBits(dst, bytesOf(data, 1), first, rows)
	case *arrow.StringType, *arrow.BinaryType:
		offsets := Offsets(data)[from : to+1]
		return appendBuffer(appendOffsets(dst, offsets), bytesOf(data, 2)[offsets[0]:offsets[rows]])
	case *arrow.ListType, *arrow.MapType:
		offsets := Offsets(data)[from : to+1]
		return appendFlat(appendOffsets(dst, offsets), data.Children()[0], int(offsets[0]), int(offsets[rows]))
	case *arrow.FixedSizeListType:
		return appendFlat(dst, data.Children()[0], first*int(t.Len()), (first+rows)*int(t.Len()))
	case *arrow.StructType:
		for _, child := range data.Children() {
			dst = appendFlat(dst, child, first, first+rows)
		}
		return dst
	default:
		width := bitWidth(t) / 8
		return appendBuffer(dst, bytesOf(data, 1)[first*width:][:rows*width])
	}
}

func padded(size int) int { return (size + 7) &^ 7 }

// reserve appends a buffer of any content.
func reserve(dst []byte, size int) (extended, buffer []byte) {
	dst = slices.Grow(binary.NativeEndian.AppendUint64(dst, uint64(size)), padded(size))
	return dst[:len(dst)+padded(size)], dst[len(dst):][:size]
}

func appendBuffer(dst, content []byte) []byte {
	dst, buffer := reserve(dst, len(content))
	copy(buffer, content)
	return dst
}

func appendBits(dst, bits []byte, first, rows int) []byte {
	dst, buffer := reserve(dst, (rows+7)/8)
	bitutil.CopyBitmap(bits, first, rows, buffer, 0)
	return dst
}

func appendOffsets(dst []byte, offsets []int32) []byte {
	base := offsets[0]
	if base == 0 {
		return appendBuffer(dst, viewAs[byte](offsets))
	}
	dst, buffer := reserve(dst, 4*len(offsets))
	rebased := viewAs[int32](buffer)[:len(offsets)]
	for i, offset := range offsets {
		rebased[i] = offset - base
	}
	return dst
}

// FromFlat returns, without copying, the batch that AppendFlat made these very bytes of.
func FromFlat(flat []byte, dataTypes []arrow.DataType, rows int) Batch {
	r, b := flatReader(flat), Batch{Columns: make([]arrow.Array, len(dataTypes)), Rows: rows}
	for i, t := range dataTypes {
		b.Columns[i] = array.MakeFromData(r.array(t, rows))
	}
	return b
}

type flatReader []byte

// buffer returns the next buffer. An array without rows has stored none.
func (r *flatReader) buffer(rows int) *memory.Buffer {
	if rows == 0 {
		return memory.NewBufferBytes(make([]byte, arrow.Decimal128SizeBytes)) // Arrow points at a first value of any width
	}
	size := int(binary.NativeEndian.Uint64(*r))
	content := (*r)[8:][:size:size]
	*r = (*r)[8+padded(size):]
	return memory.NewBufferBytes(content)
}

func (r *flatReader) array(dataType arrow.DataType, rows int) arrow.ArrayData {
	buffers, nulls := make([]*memory.Buffer, 1, 3), 0
	if bits := r.buffer(rows).Bytes(); len(bits) > 0 {
		buffers[0], nulls = validity(bits, rows)
	}
	var children []arrow.ArrayData
	switch t := dataType.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		buffers = append(buffers, r.buffer(rows), r.buffer(rows))
	case *arrow.FixedSizeListType:
		children = append(children, r.array(t.Elem(), rows*int(t.Len())))
	case arrow.ListLikeType:
		buffers = append(buffers, r.buffer(rows))
		children = append(children, r.array(t.Elem(), int(viewAs[int32](buffers[1].Bytes())[rows])))
	case *arrow.StructType:
		for i := range t.NumFields() {
			children = append(children, r.array(t.Field(i).Type, rows))
		}
	default:
		buffers = append(buffers, r.buffer(rows))
	}
	return array.NewData(dataType, rows, buffers, children, nulls, 0)
}
