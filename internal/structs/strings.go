package structs

import (
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// stringBytes returns the string at p as bytes that must not be changed.
func stringBytes(p unsafe.Pointer) []byte {
	s := *(*string)(p)
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

// bytesCodec pairs a string, or a slice or array of bytes, with a column of text or bytes.
func bytesCodec(g reflect.Type) codec {
	view := stringBytes
	if g.Kind() != reflect.String {
		elements := elementsOf(g)
		view = func(p unsafe.Pointer) []byte {
			first, n := elements(p)
			return unsafe.Slice((*byte)(first), n)
		}
	}
	encode := func(at []unsafe.Pointer) (arrow.Array, error) {
		offsets, total, err := measure(at, func(p unsafe.Pointer) int { return len(view(p)) })
		if err != nil {
			return nil, err
		}
		data := make([]byte, 0, total)
		for _, p := range at {
			if p != nil {
				data = append(data, view(p)...)
			}
		}
		return newArray(arrow.BinaryTypes.Binary, at, nil, arrow.GetBytes(offsets), data), nil
	}
	decode := func(a arrow.Array, at []unsafe.Pointer) error {
		offsets := arrow.GetOffsets[int32](a.Data(), 1)
		data := a.(array.BinaryLike).ValueBytes()
		if g.Kind() == reflect.String {
			storeStrings(at, offsets, string(data))
			return nil
		}
		block := unsafe.Pointer(unsafe.SliceData(append([]byte{}, data...)))
		for i, p := range at {
			if p == nil {
				continue
			}
			if err := storeElements(g, p, block, int(offsets[i]-offsets[0]), int(offsets[i+1]-offsets[0]), i); err != nil {
				return err
			}
		}
		return nil
	}
	return codec{encode, decode}
}

func storeStrings[Offset int | int32](at []unsafe.Pointer, offsets []Offset, data string) {
	for i, p := range at {
		if p != nil {
			*(*string)(p) = data[offsets[i]-offsets[0] : offsets[i+1]-offsets[0]]
		}
	}
}

// spelledCodec pairs a string with any other scalar type, spelled as in a text file.
func spelledCodec(t types.Type) codec {
	encode := func(at []unsafe.Pointer) (arrow.Array, error) {
		dataType := t.Arrow()
		buffer := make([]byte, bitutil.BytesForBits(int64(len(at)*dataType.(arrow.FixedWidthDataType).BitWidth())))
		store := valueStore(t, buffer)
		for i, p := range at {
			if p == nil {
				continue
			}
			v, err := text.Parse(t, stringBytes(p))
			if err != nil {
				return nil, conform.NewValueError(i, *(*string)(p), err)
			}
			store(i, v)
		}
		return newArray(dataType, at, nil, buffer), nil
	}
	decode := func(a arrow.Array, at []unsafe.Pointer) error {
		offsets := make([]int, len(at)+1)
		var data []byte
		for i := range at {
			data = text.Append(data, t, types.ValueAt(a, i))
			offsets[i+1] = len(data)
		}
		storeStrings(at, offsets, string(data))
		return nil
	}
	return codec{encode, decode}
}

// valueStore returns a function that sets one value in the buffer of a fixed-width array.
func valueStore(t types.Type, buffer []byte) func(i int, v types.Value) {
	switch t.Kind {
	case types.Boolean:
		return func(i int, v types.Value) { bitutil.SetBitTo(buffer, i, v.Int() != 0) }
	case types.TinyInt:
		return numberStore[int8](buffer, types.Value.Int)
	case types.SmallInt:
		return numberStore[int16](buffer, types.Value.Int)
	case types.Int, types.Date, types.Time:
		return numberStore[int32](buffer, types.Value.Int)
	case types.Float:
		return numberStore[float32](buffer, types.Value.Float)
	case types.Double:
		return numberStore[float64](buffer, types.Value.Float)
	case types.Decimal:
		values := arrow.GetData[decimal128.Num](buffer)
		return func(i int, v types.Value) { values[i] = v.Decimal() }
	default:
		return numberStore[int64](buffer, types.Value.Int)
	}
}

func numberStore[T integer | float32 | float64, Wide int64 | float64](buffer []byte, take func(types.Value) Wide) func(int, types.Value) {
	values := arrow.GetData[T](buffer)
	return func(i int, v types.Value) { values[i] = T(take(v)) }
}
