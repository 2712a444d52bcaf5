package datafile

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// newDecoder returns a decoder of the leaf n that gives values of type t. Writers other than Java
// choose other physical forms for the same Paimon type.
func newDecoder(t types.Type, n *fileNode) (decoder, error) {
	if scale, ok := n.decimalScale(); ok && (t.Kind != types.Decimal || scale != t.Scale) {
		return nil, fmt.Errorf("%q is a decimal of scale %d, not %s", n.Name, scale, t)
	}
	var d decoder
	switch physical := n.Type.V; {
	case physical == format.Boolean && t.Kind == types.Boolean:
		d = &wordDecoder[int32]{boolean: true, convert: narrow[int8, int32](t, 0, 1)}
	case physical == format.Float && t.Kind == types.Float:
		d = &wordDecoder[int32]{}
	case physical == format.Double && t.Kind == types.Double:
		d = &wordDecoder[int64]{}
	case physical == format.Float && t.Kind == types.Double:
		d = &wordDecoder[int32]{convert: convertFloats[float64, int32]}
	case physical == format.Double && t.Kind == types.Float:
		d = &wordDecoder[int64]{convert: convertFloats[float32, int64]}
	case physical == format.Int32:
		d = integerDecoder[int32](t, n)
	case physical == format.Int64:
		d = integerDecoder[int64](t, n)
	case physical == format.Int96 && t.IsTimestamp():
		d = &bytesDecoder{width: 12, convert: fromInt96(t)}
	case physical == format.ByteArray:
		d = binaryDecoder(t, 0)
	case physical == format.FixedLenByteArray && n.Length > 0:
		d = binaryDecoder(t, int(n.Length))
	}
	if d == nil {
		return nil, mismatch(t, n)
	}
	return d, nil
}

func (n *fileNode) decimalScale() (scale int, isDecimal bool) {
	if d, ok := n.Logical.Value.(*format.DecimalType); ok {
		return int(d.Scale), true
	}
	return int(n.Scale.V), n.Converted.Valid && n.Converted.V == deprecated.Decimal
}

func (n *fileNode) unsigned() bool {
	if i, ok := n.Logical.Value.(*format.IntType); ok {
		return !i.IsSigned
	}
	return n.Converted.Valid && n.Converted.V >= deprecated.Uint8 && n.Converted.V <= deprecated.Uint64
}

// unit returns what a time or a timestamp counts, or zero if the file does not say.
func (n *fileNode) unit() time.Duration {
	var unit format.TimeUnit
	switch logical := n.Logical.Value.(type) {
	case *format.TimestampType:
		unit = logical.Unit
	case *format.TimeType:
		unit = logical.Unit
	}
	switch converted := n.Converted.V; {
	case unit.Value != nil:
		return unit.Value.Duration()
	case converted == deprecated.TimeMillis || converted == deprecated.TimestampMillis:
		return time.Millisecond
	case converted == deprecated.TimeMicros || converted == deprecated.TimestampMicros:
		return time.Microsecond
	default:
		return 0
	}
}

// integerDecoder returns nil if integers cannot hold t.
func integerDecoder[T pack.Word](t types.Type, n *fileNode) decoder {
	d := &wordDecoder[T]{}
	// An unsigned value with its top bit set reads as negative, and fits only in a wider type.
	least := func(signed int64) int64 {
		if n.unsigned() {
			return 0
		}
		return signed
	}
	switch wide, stored := sizeOf[T]() == 8, n.unit(); {
	case t.Kind == types.Decimal:
		d.convert = decimalsOf[T](n.unsigned())
	case t.Kind == types.Time && stored != 0 && stored != time.Millisecond:
		d.convert = rescale[int32, T](t, stored, time.Millisecond)
	case t.IsTimestamp() && wide && stored != 0 && stored != t.Unit().Multiplier():
		d.convert = rescale[int64, T](t, stored, t.Unit().Multiplier())
	case t.IsTimestamp() && wide && (stored != 0 || t.Precision <= 6): // else the unit is anyone's guess
	case t.Kind == types.TinyInt:
		d.convert = narrow[int8, T](t, least(math.MinInt8), math.MaxInt8)
	case t.Kind == types.SmallInt:
		d.convert = narrow[int16, T](t, least(math.MinInt16), math.MaxInt16)
	case t.Kind == types.Int || t.Kind == types.Date || t.Kind == types.Time:
		if wide || n.unsigned() {
			d.convert = narrow[int32, T](t, least(math.MinInt32), math.MaxInt32)
		}
	case t.Kind == types.BigInt && !wide && n.unsigned():
		d.convert = func(values []T) (dense, error) {
			return mapValues(values, func(v T) int64 { return int64(uint32(v)) }), nil
		}
	case t.Kind == types.BigInt:
		if !wide || n.unsigned() {
			d.convert = narrow[int64, T](t, least(math.MinInt64), math.MaxInt64)
		}
	default:
		return nil
	}
	return d
}

// mapValues keeps the capacity of values, which has room for the batch's nulls.
func mapValues[To, From any](values []From, f func(From) To) dense {
	out := make([]To, len(values), cap(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return denseOf(out)
}

func narrow[To int8 | int16 | int32 | int64, T pack.Word](t types.Type, least, greatest int64) func([]T) (dense, error) {
	return func(values []T) (dense, error) {
		out := make([]To, len(values), cap(values))
		if len(values) > 0 && isConstant(values) {
			fill(out, To(values[0]))
			values = values[:1]
		}
		for i, v := range values {
			if int64(v) < least || int64(v) > greatest {
				return dense{}, fmt.Errorf("a value is out of range for %s", t)
			}
			out[i] = To(v)
		}
		return denseOf(out), nil
	}
}

func convertFloats[To float32 | float64, T pack.Word](bits []T) (dense, error) {
	return mapValues(bits, func(v T) To { return To(floatOf(v)) }), nil
}

func decimalsOf[T pack.Word](unsigned bool) func([]T) (dense, error) {
	return func(values []T) (dense, error) {
		if unsigned {
			mask := uint64(math.MaxUint64) >> (64 - 8*sizeOf[T]())
			return mapValues(values, func(v T) decimal128.Num { return decimal128.FromU64(uint64(v) & mask) }), nil
		}
		out := column.Uninitialized[decimal128.Num](cap(values))[:len(values)]
		for i, v := range values {
			out[i] = decimal128.New(int64(v)>>63, uint64(v))
		}
		return denseOf(out), nil
	}
}

func errTimeRange(t types.Type) error {
	return errs.New(errs.Unsupported, "a value of %s lies beyond what 64 bits of %s can count", t, t.Unit())
}

// rescale changes the unit of times. It rounds down, as Java does when it writes a coarser unit.
func rescale[To, T pack.Word](t types.Type, from, to time.Duration) func([]T) (dense, error) {
	up, down := int64(max(from/to, 1)), int64(max(to/from, 1))
	return func(values []T) (dense, error) {
		out := make([]To, len(values), cap(values))
		for i, v := range values {
			scaled := floorDiv(int64(v), down) * up
			if out[i] = To(scaled); int64(out[i]) != scaled || up > 1 && scaled/up != int64(v) {
				return dense{}, errTimeRange(t)
			}
		}
		return denseOf(out), nil
	}
}

func floorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// fromInt96 reads the nanoseconds as signed: before 1970 Java stores the next day and counts back.
func fromInt96(t types.Type) func(*byteValues) (dense, error) {
	unit := int64(t.Unit().Multiplier())
	perDay := decimal128.FromI64(nanosPerDay / unit)
	return func(values *byteValues) (dense, error) {
		out := make([]int64, values.len(), cap(values.offsets))
		for i := range out {
			v := values.data[12*i : 12*i+12]
			day := int64(int32(binary.LittleEndian.Uint32(v[8:]))) - epochJulianDay
			within := floorDiv(int64(binary.LittleEndian.Uint64(v)), unit)
			sum := decimal128.FromI64(day).Mul(perDay).Add(decimal128.FromI64(within))
			if out[i] = int64(sum.LowBits()); out[i]>>63 != sum.HighBits() {
				return dense{}, errTimeRange(t)
			}
		}
		return denseOf(out), nil
	}
}

// binaryDecoder returns nil if byte arrays cannot hold t.
func binaryDecoder(t types.Type, width int) decoder {
	switch {
	case t.IsText() || t.IsBytes():
		return &bytesDecoder{width: width}
	case t.Kind == types.Decimal:
		return &bytesDecoder{width: width, convert: fromBigEndian}
	default:
		return nil
	}
}

func fromBigEndian(values *byteValues) (dense, error) {
	out := make([]decimal128.Num, values.len(), cap(values.offsets))
	for i := range out {
		v := values.at(i)
		for len(v) > 16 && v[0] == byte(int8(v[1])>>7) { // sign extension
			v = v[1:]
		}
		if len(v) == 0 || len(v) > 16 {
			return dense{}, fmt.Errorf("a decimal has %d bytes", len(v))
		}
		// Load 16 bytes, for which there is spare capacity, and shift out those that follow v.
		hi, lo := int64(binary.BigEndian.Uint64(v[:8])), binary.BigEndian.Uint64(v[8:16:16])
		if shift := 8 * uint(16-len(v)); shift < 64 {
			out[i] = decimal128.New(hi>>shift, lo>>shift|uint64(hi)<<(64-shift))
		} else {
			out[i] = decimal128.New(hi>>63, uint64(hi>>(shift-64)))
		}
	}
	return denseOf(out), nil
}
