package structs

import (
	"fmt"
	"math"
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

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// scalarCodec returns a zero codec if the types do not go together.
func scalarCodec(g reflect.Type, t types.Type) codec {
	kind := g.Kind()
	switch {
	case (kind == reflect.String || isBytes(g)) && (t.IsText() || t.IsBytes()):
		return bytesCodec(g)
	case kind == reflect.String:
		return spelledCodec(t)
	case isTime(g) && (t.Kind == types.Date || t.IsTimestamp()):
		return timeCodec(t)
	case g == durationType && t.Kind == types.Time:
		return timeOfDayCodec
	case kind == reflect.Bool && t.Kind == types.Boolean:
		return boolCodec
	case kind == reflect.Float32 && t.IsFloat():
		return floatCodec[float32](g, t)
	case kind == reflect.Float64 && t.IsFloat():
		return floatCodec[float64](g, t)
	case t.IsInteger(), t.Kind == types.Decimal && t.Scale == 0:
		signed := kind >= reflect.Int && kind <= reflect.Int64
		if signed || kind >= reflect.Uint && kind <= reflect.Uint64 {
			return integerCodecs[integerShape{signed, g.Bits()}](g, t)
		}
	}
	return codec{}
}

type integerShape struct {
	signed bool
	bits   int
}

var integerCodecs = map[integerShape]func(reflect.Type, types.Type) codec{
	{true, 8}: integerCodec[int8], {true, 16}: integerCodec[int16],
	{true, 32}: integerCodec[int32], {true, 64}: integerCodec[int64],
	{false, 8}: integerCodec[uint8], {false, 16}: integerCodec[uint16],
	{false, 32}: integerCodec[uint32], {false, 64}: integerCodec[uint64],
}

func doesNotFit(g reflect.Type) error { return fmt.Errorf("does not fit in a Go %s", g) }

// gather returns an encode function for values that Arrow lays out as Go does.
func gather[T arrow.FixedWidthType](t arrow.DataType) func([]unsafe.Pointer) (arrow.Array, error) {
	return func(at []unsafe.Pointer) (arrow.Array, error) {
		values := make([]T, len(at))
		for i, p := range at {
			if p != nil {
				values[i] = *(*T)(p)
			}
		}
		return newArray(t, at, nil, arrow.GetBytes(values)), nil
	}
}

// scatter stores each value as convert makes it, and returns the first row where that fails, or -1.
func scatter[To any, From arrow.FixedWidthType](a arrow.Array, at []unsafe.Pointer, convert func(From) (To, bool)) int {
	values := arrow.GetValues[From](a.Data(), 1)
	for i, p := range at {
		if p == nil {
			continue
		}
		v, ok := convert(values[i])
		if !ok {
			return i
		}
		*(*To)(p) = v
	}
	return -1
}

// misfit is the error for a row that scatter could not store, if any.
func misfit(a arrow.Array, row int, g reflect.Type, t types.Type) error {
	if row < 0 {
		return nil
	}
	return conform.NewValueError(row, string(text.Append(nil, t, types.ValueAt(a, row))), doesNotFit(g))
}

func exact[To, From integer](v From) (To, bool) {
	w := To(v)
	return w, From(w) == v && (w < 0) == (v < 0)
}

func exactDecimal[To integer](v decimal128.Num) (To, bool) {
	if v.HighBits() == 0 {
		return exact[To](v.LowBits())
	}
	w, ok := exact[To](int64(v.LowBits()))
	return w, ok && w < 0 && v.HighBits() == -1
}

func integerCodec[T integer](g reflect.Type, t types.Type) codec {
	return codec{gather[T](arrow.GetDataType[T]()), func(a arrow.Array, at []unsafe.Pointer) error {
		var row int
		switch t.Kind {
		case types.TinyInt:
			row = scatter(a, at, exact[T, int8])
		case types.SmallInt:
			row = scatter(a, at, exact[T, int16])
		case types.Int:
			row = scatter(a, at, exact[T, int32])
		case types.BigInt:
			row = scatter(a, at, exact[T, int64])
		default:
			row = scatter(a, at, exactDecimal[T])
		}
		return misfit(a, row, g, t)
	}}
}

func exactFloat[To, From float32 | float64](v From) (To, bool) {
	return To(v), From(To(v)) == v || math.IsNaN(float64(v))
}

func floatCodec[T float32 | float64](g reflect.Type, t types.Type) codec {
	return codec{gather[T](arrow.GetDataType[T]()), func(a arrow.Array, at []unsafe.Pointer) error {
		if t.Kind == types.Float {
			return misfit(a, scatter(a, at, exactFloat[T, float32]), g, t)
		}
		return misfit(a, scatter(a, at, exactFloat[T, float64]), g, t)
	}}
}

var boolCodec = codec{
	encode: func(at []unsafe.Pointer) (arrow.Array, error) {
		bits := make([]byte, (len(at)+7)/8)
		for i, p := range at {
			bitutil.SetBitTo(bits, i, p != nil && *(*bool)(p))
		}
		return newArray(arrow.FixedWidthTypes.Boolean, at, nil, bits), nil
	},
	decode: func(a arrow.Array, at []unsafe.Pointer) error {
		values := a.(*array.Boolean)
		for i, p := range at {
			if p != nil {
				*(*bool)(p) = values.Value(i)
			}
		}
		return nil
	},
}
