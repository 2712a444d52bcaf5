package cast

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

func toInteger(from, to types.Type) rule {
	bits := text.Bits(to.Kind)
	switch {
	case from.IsInteger(), from.Kind == types.Boolean:
		return unchanged
	case from.IsFloat():
		return func(v types.Value, _ *[]byte) (types.Value, error) {
			return types.IntValue(saturate(v.Float(), max(bits, 32))), nil
		}
	case from.Kind == types.Decimal:
		return func(v types.Value, scratch *[]byte) (types.Value, error) {
			*scratch = text.AppendDecimal((*scratch)[:0], v.Decimal(), from.Scale)
			n, _ := text.ScanNumber(*scratch)
			var low int64
			for _, c := range n.Whole {
				low = low*10 + int64(c-'0')
			}
			if n.Negative {
				low = -low
			}
			return types.IntValue(low), nil
		}
	case from.IsText():
		return func(v types.Value, _ *[]byte) (types.Value, error) {
			n, err := parseInteger(v.Bytes(), bits)
			return types.IntValue(n), err
		}
	case from.IsTimestamp() && bits >= 32:
		split := splitterFor(from, types.Type{Kind: types.BigInt})
		return func(v types.Value, _ *[]byte) (types.Value, error) {
			return types.IntValue(split(v).millis / 1000), nil
		}
	}
	return nil
}

func saturate(f float64, bits int) int64 {
	switch lowest := int64(-1) << (bits - 1); {
	case math.IsNaN(f):
		return 0
	case f <= float64(lowest):
		return lowest
	case f >= -float64(lowest):
		return ^lowest
	}
	return int64(f)
}

func allDigits(s []byte) bool {
	for _, c := range s {
		if c-'0' > 9 {
			return false
		}
	}
	return true
}

func unsigned(s []byte) []byte {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

// parseInteger drops a fraction, and takes a lone point for 0.
func parseInteger(s []byte, bits int) (int64, error) {
	whole, fraction, point := bytes.Cut(s, []byte("."))
	switch digits := unsigned(whole); {
	case !allDigits(digits) || !allDigits(fraction) || len(digits) == 0 && !point:
		return 0, errSyntax
	case len(digits) == 0:
		return 0, nil
	}
	n, err := strconv.ParseInt(string(whole), 10, bits)
	if err != nil {
		return 0, errRange
	}
	return n, nil
}

func toFloat(from, to types.Type) rule {
	const compactDigits = 18 // Java divides such a decimal as a double, and so rounds twice
	switch integral := from.IsInteger() || from.Kind == types.Boolean; {
	case from.IsFloat():
		return unchanged
	case integral && to.Kind == types.Float:
		return func(v types.Value, _ *[]byte) (types.Value, error) {
			return types.FloatValue(float64(float32(v.Int()))), nil
		}
	case integral:
		return func(v types.Value, _ *[]byte) (types.Value, error) { return types.FloatValue(float64(v.Int())), nil }
	case from.Kind == types.Decimal && from.Precision <= compactDigits:
		return func(v types.Value, _ *[]byte) (types.Value, error) {
			return types.FloatValue(float64(int64(v.Decimal().LowBits())) / math.Pow10(from.Scale)), nil
		}
	case from.Kind == types.Decimal:
		return func(v types.Value, scratch *[]byte) (types.Value, error) {
			*scratch = text.AppendDecimal((*scratch)[:0], v.Decimal(), from.Scale)
			return parseFloat(*scratch, 64)
		}
	case from.IsText():
		bits := text.Bits(to.Kind)
		return func(v types.Value, _ *[]byte) (types.Value, error) { return parseFloat(v.Bytes(), bits) }
	}
	return nil
}

// parseFloat reads Java's literals, which may be hexadecimal and may end in f or d.
func parseFloat(s []byte, bits int) (types.Value, error) {
	s = trim(s)
	switch word := unsigned(s); {
	case string(word) == "NaN":
		return types.FloatValue(math.NaN()), nil
	case string(word) == "Infinity":
	case len(word) == 0 || word[0] != '.' && word[0]-'0' > 9 || bytes.IndexByte(word, '_') >= 0:
		return types.Value{}, errSyntax
	case bytes.ContainsAny(s[len(s)-1:], "fFdD"):
		s = s[:len(s)-1]
	}
	f, err := strconv.ParseFloat(string(s), bits)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return types.Value{}, errSyntax
	}
	return types.FloatValue(f), nil
}

// appendFloat prints as Java 19 and later do: the fewest digits that read back, but at least two.
func appendFloat(dst []byte, f float64, bits int) []byte {
	if size := math.Abs(f); size == 0 || size >= 1e-3 && size < 1e7 || math.IsNaN(f) || math.IsInf(f, 0) {
		return text.AppendFloat(dst, f, bits)
	}
	var buffer [32]byte
	s := strconv.AppendFloat(buffer[:0], f, 'e', -1, bits)
	if bytes.IndexByte(s, '.') < 0 {
		s = strconv.AppendFloat(buffer[:0], f, 'e', 1, bits)
	}
	digits, exponent, _ := bytes.Cut(s, []byte("e"))
	dst = append(append(dst, digits...), 'E')
	if exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}

// toDecimal goes by way of the digits, as Java does for floats.
func toDecimal(from, to types.Type) rule {
	switch {
	case from.Kind == types.Boolean:
		from.Kind = types.Int
	case from.Kind == types.Float:
		from.Kind = types.Double
	case !isNumber(from) && !from.IsText():
		return nil
	}
	spell := spellerOf(from)
	return func(v types.Value, scratch *[]byte) (types.Value, error) {
		*scratch, _ = spell((*scratch)[:0], v) // numbers and text always have a spelling
		n, ok := text.ScanNumber(*scratch)
		if !ok {
			return v, errSyntax
		}
		return round(&n, to.Precision, to.Scale), nil
	}
}

// round rounds halves away from zero. A result with too many digits is NULL.
func round(n *text.Number, precision, scale int) types.Value {
	digit := func(i int) uint64 {
		switch {
		case i < 0 || i >= len(n.Whole)+len(n.Fraction):
			return 0
		case i < len(n.Whole):
			return uint64(n.Whole[i] - '0')
		}
		return uint64(n.Fraction[i-len(n.Whole)] - '0')
	}
	first, end := 0, len(n.Whole)+n.Exponent+scale
	for ; digit(first) == 0; first++ {
		if first > len(n.Whole)+len(n.Fraction) {
			return types.DecimalValue(decimal128.Num{})
		}
	}
	if end-first > precision {
		return types.Value{}
	}
	var unscaled decimal128.Num
	for i := first; i < end; i++ {
		unscaled = unscaled.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(digit(i)))
	}
	if digit(end) >= 5 {
		unscaled = unscaled.Add(decimal128.FromU64(1))
	}
	if !unscaled.FitsInPrecision(int32(precision)) {
		return types.Value{}
	}
	if n.Negative {
		unscaled = unscaled.Negate()
	}
	return types.DecimalValue(unscaled)
}
