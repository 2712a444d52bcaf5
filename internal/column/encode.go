package column

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Encoder appends a row's value as bytes that are equal just where the values are. NULL equals
// NULL and NaN equals NaN, the two zeros differ, and the order of a map's entries counts.
type Encoder func(dst []byte, row int) []byte

// Encoder returns the Encoder of whole rows.
func (b Batch) Encoder() Encoder {
	columns := make([]Encoder, len(b.Columns))
	for i, a := range b.Columns {
		columns[i] = encoderOf(a)
	}
	return func(dst []byte, row int) []byte {
		for _, encode := range columns {
			dst = encode(dst, row)
		}
		return dst
	}
}

func encoderOf(a arrow.Array) Encoder {
	value, nullable := valueEncoder(a), a.NullN() > 0
	return func(dst []byte, row int) []byte {
		if nullable && a.IsNull(row) {
			return append(dst, 0)
		}
		return value(append(dst, 1), row)
	}
}

func valueEncoder(a arrow.Array) Encoder {
	switch a := a.(type) {
	case *array.Boolean:
		return func(dst []byte, row int) []byte {
			if a.Value(row) {
				return append(dst, 1)
			}
			return append(dst, 0)
		}
	case *array.Float32:
		return floatEncoder(a.Float32Values())
	case *array.Float64:
		return floatEncoder(a.Float64Values())
	case *array.String, *array.Binary:
		offsets, values := Strings(a.Data())
		return func(dst []byte, row int) []byte {
			value := values[offsets[row]:offsets[row+1]]
			return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
		}
	case *array.Struct:
		members := Batch{Columns: make([]arrow.Array, a.NumField())}
		for i := range members.Columns {
			members.Columns[i] = a.Field(i)
		}
		return members.Encoder()
	case array.ListLike:
		element := encoderOf(a.ListValues())
		return func(dst []byte, row int) []byte {
			from, to := a.ValueOffsets(row)
			for dst = binary.AppendUvarint(dst, uint64(to-from)); from < to; from++ {
				dst = element(dst, int(from))
			}
			return dst
		}
	}
	width := a.DataType().(arrow.FixedWidthDataType).Bytes()
	var values []byte
	if a.Len() > 0 {
		values = a.Data().Buffers()[1].Bytes()[a.Data().Offset()*width:]
	}
	return func(dst []byte, row int) []byte { return append(dst, values[row*width:(row+1)*width]...) }
}

func floatEncoder[T float32 | float64](values []T) Encoder {
	return func(dst []byte, row int) []byte {
		return binary.LittleEndian.AppendUint64(dst, types.FloatOrder(float64(values[row])))
	}
}
