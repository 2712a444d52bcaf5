package conform

import (
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// decimals converts any numeric array to the unscaled values of t.
func decimals(s source, t types.Type) ([]decimal128.Num, error) {
	if from, ok := s.array.DataType().(arrow.DecimalType); ok && int(from.GetScale()) != t.Scale {
		s.borrow = false
	}
	values, scale, ok := unscaled(s)
	shift := t.Scale - scale
	if !ok || shift > t.Precision || shift < -text.MaxDecimalDigits {
		return throughText(s, t, types.Value.Decimal)
	}
	if shift < 0 {
		for i, v := range values {
			if values[i], ok = dropZeros(v, -shift); !ok {
				return nil, s.refuse(i, doesNotFit(t))
			}
		}
		shift = 0
	}
	above := decimal128.GetScaleMultiplier(t.Precision - shift)
	if shift == 0 && wellWithin(values, above) {
		return values, nil
	}
	below, factor := above.Negate(), decimal128.GetScaleMultiplier(shift)
	for i, v := range values {
		if !v.Less(above) || !below.Less(v) {
			return nil, s.refuse(i, doesNotFit(t))
		}
		if shift > 0 {
			values[i] = v.Mul(factor)
		}
	}
	return values, nil
}

// wellWithin is a quick proof, without branches, that all values are nearer to zero than limit. It
// fails for some that are.
func wellWithin(values []decimal128.Num, limit decimal128.Num) bool {
	var high, low uint64 // the bits that differ from a value's sign
	for _, v := range values {
		sign := uint64(v.HighBits() >> 63)
		high, low = high|(uint64(v.HighBits())^sign), low|(v.LowBits()^sign)
	}
	return decimal128.New(int64(high), low).Less(limit.Sub(decimal128.FromU64(1)))
}

// unscaled picks an array of integers, or of decimals of up to 128 bits.
func unscaled(s source) (values []decimal128.Num, scale int, ok bool) {
	from := s.array.DataType()
	if d, isDecimal := from.(arrow.DecimalType); isDecimal {
		scale = int(d.GetScale())
	}
	switch from.ID() {
	case arrow.DECIMAL128:
		return pick[decimal128.Num](s), scale, true
	case arrow.DECIMAL64:
		return each(pick[int64](s), decimal128.FromI64), scale, true
	case arrow.DECIMAL32:
		return each(pick[int32](s), func(v int32) decimal128.Num { return decimal128.FromI64(int64(v)) }), scale, true
	case arrow.UINT64:
		return each(pick[uint64](s), decimal128.FromU64), 0, true
	}
	if !arrow.IsInteger(from.ID()) {
		return nil, 0, false
	}
	integers, err := numbers[int64](s, types.Type{Kind: types.BigInt})
	return each(integers, decimal128.FromI64), 0, err == nil
}

// dropZeros divides by a power of ten, and reports whether that was exact.
func dropZeros(v decimal128.Num, digits int) (decimal128.Num, bool) {
	const digitsPerWord = 19
	hi, lo := uint64(v.Abs().HighBits()), v.Abs().LowBits()
	for ; digits > 0; digits -= digitsPerWord {
		divisor := decimal128.GetScaleMultiplier(min(digits, digitsPerWord)).LowBits()
		var rest uint64
		lo, rest = bits.Div64(hi%divisor, lo, divisor)
		if hi /= divisor; rest != 0 {
			return v, false
		}
	}
	if v.Sign() < 0 {
		return decimal128.New(int64(hi), lo).Negate(), true
	}
	return decimal128.New(int64(hi), lo), true
}

// throughText converts each value by its numeral, as if it had come from a text file. That is how
// decimals and floats meet: 19.99 is the same number in both, though no float is exactly 19.99.
func throughText[T any](s source, t types.Type, take func(types.Value) T) ([]T, error) {
	numeral := numerals(s.array)
	if numeral == nil {
		return nil, mismatch(s, t)
	}
	out := make([]T, s.n)
	var scratch []byte
	for i := range out {
		if !s.has(i) {
			continue
		}
		scratch = numeral(scratch[:0], s.position(i))
		v, err := text.Parse(t, scratch)
		if err != nil {
			return nil, s.refuse(i, err)
		}
		out[i] = take(v)
	}
	return out, nil
}

// numerals returns a function that spells the values of a numeric array exactly, or else nil.
func numerals(a arrow.Array) func(dst []byte, position int) []byte {
	switch a := a.(type) {
	case *array.Float16:
		return func(dst []byte, p int) []byte { return text.AppendFloat(dst, float64(a.Value(p).Float32()), 32) }
	case *array.Float32:
		return func(dst []byte, p int) []byte { return text.AppendFloat(dst, float64(a.Value(p)), 32) }
	case *array.Float64:
		return func(dst []byte, p int) []byte { return text.AppendFloat(dst, a.Value(p), 64) }
	case *array.Decimal32:
		return scaled(a, func(p int) decimal128.Num { return decimal128.FromI64(int64(a.Value(p))) })
	case *array.Decimal64:
		return scaled(a, func(p int) decimal128.Num { return decimal128.FromI64(int64(a.Value(p))) })
	case *array.Decimal128:
		return scaled(a, a.Value)
	case *array.Decimal256:
		return func(dst []byte, p int) []byte { return appendExponent(a.Value(p).BigInt().Append(dst, 10), scaleOf(a)) }
	}
	if arrow.IsInteger(a.DataType().ID()) {
		return func(dst []byte, p int) []byte { return append(dst, a.ValueStr(p)...) }
	}
	return nil
}

func scaleOf(a arrow.Array) int { return int(a.DataType().(arrow.DecimalType).GetScale()) }

func scaled(a arrow.Array, value func(position int) decimal128.Num) func([]byte, int) []byte {
	scale := scaleOf(a)
	if scale < 0 || scale > text.MaxDecimalDigits {
		return func(dst []byte, p int) []byte { return appendExponent(text.AppendDecimal(dst, value(p), 0), scale) }
	}
	return func(dst []byte, p int) []byte { return text.AppendDecimal(dst, value(p), scale) }
}

func appendExponent(digits []byte, scale int) []byte {
	return strconv.AppendInt(append(digits, 'e'), int64(-scale), 10)
}
