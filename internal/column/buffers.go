package column

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Values returns the values of a fixed-width array as any T of that width, without copying.
func Values[T any](data arrow.ArrayData) []T {
	if data.Len() == 0 {
		return nil
	}
	return viewAs[T](bytesOf(data, 1))[data.Offset():][:data.Len()]
}

// Offsets returns the Len+1 offsets of a non-empty array of text, bytes, lists or maps.
func Offsets(data arrow.ArrayData) []int32 {
	if data.Len() == 0 {
		return nil
	}
	return viewAs[int32](bytesOf(data, 1))[data.Offset():][:data.Len()+1]
}

// Strings returns the offsets of an array of text or bytes, and the memory that they index.
func Strings(data arrow.ArrayData) (offsets []int32, values []byte) {
	return Offsets(data), bytesOf(data, 2)
}

// FromValues wraps fixed-width values, without copying, as an array that has no nulls.
func FromValues[T any](dataType arrow.DataType, values []T) arrow.Array {
	buffers := []*memory.Buffer{nil, bufferOf(values)}
	return array.MakeFromData(array.NewData(dataType, len(values), buffers, nil, 0, 0))
}

func bytesOf(data arrow.ArrayData, buffer int) []byte {
	if b := data.Buffers()[buffer]; b != nil {
		return b.Bytes()
	}
	return nil
}

func bufferOf[T any](values []T) *memory.Buffer {
	return memory.NewBufferBytes(viewAs[byte](values))
}

func viewAs[To, From any](values []From) []To {
	var from From
	var to To
	n := uintptr(len(values)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), n)
}
