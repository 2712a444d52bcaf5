package column

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Repeat returns an array with v in every row. Only NULL can be repeated in a nested type.
func Repeat(t types.Type, v types.Value, rows int) arrow.Array {
	dataType := t.Arrow()
	if v.IsNull() {
		builder := array.NewBuilder(memory.DefaultAllocator, dataType)
		builder.AppendNulls(rows)
		return builder.NewArray()
	}
	switch t.Kind {
	case types.Boolean:
		bits := bytes.Repeat([]byte{byte(-v.Int())}, (rows+7)/8)
		return array.NewBoolean(rows, bufferOf(bits), nil, 0)
	case types.TinyInt:
		return FromValues(dataType, slices.Repeat([]int8{int8(v.Int())}, rows))
	case types.SmallInt:
		return FromValues(dataType, slices.Repeat([]int16{int16(v.Int())}, rows))
	case types.Int, types.Date, types.Time:
		return FromValues(dataType, slices.Repeat([]int32{int32(v.Int())}, rows))
	case types.BigInt, types.Timestamp, types.TimestampLTZ:
		return FromValues(dataType, slices.Repeat([]int64{v.Int()}, rows))
	case types.Float:
		return FromValues(dataType, slices.Repeat([]float32{float32(v.Float())}, rows))
	case types.Double:
		return FromValues(dataType, slices.Repeat([]float64{v.Float()}, rows))
	case types.Decimal:
		return FromValues(dataType, slices.Repeat([]decimal128.Num{v.Decimal()}, rows))
	default:
		offsets := make([]int32, rows+1)
		for i := range offsets {
			offsets[i] = int32(i * len(v.Bytes()))
		}
		buffers := []*memory.Buffer{nil, bufferOf(offsets), bufferOf(bytes.Repeat(v.Bytes(), rows))}
		return array.MakeFromData(array.NewData(dataType, rows, buffers, nil, 0, 0))
	}
}

// Constant hands out arrays of one value, which share their memory. It is for one goroutine.
type Constant struct {
	Type  types.Type
	Value types.Value

	longest arrow.Array
}

// Array returns the value in each of the given number of rows.
func (c *Constant) Array(rows int) arrow.Array {
	if c.longest == nil || c.longest.Len() < rows {
		c.longest = Repeat(c.Type, c.Value, rows)
	}
	return array.NewSlice(c.longest, 0, int64(rows))
}
