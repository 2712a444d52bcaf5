// Package text turns scalar values into text and back, exactly: what does not fit a type is
// refused, never rounded or cut. Errors give the cause alone, for callers to add the place and value.
package text

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

var (
	errBoolean = errors.New("not a boolean; write true or false")
	errUTF8    = errors.New("not valid UTF-8")
	errHex     = errors.New(`\x must be followed by pairs of hex digits`)
	errNested  = errors.New("not a scalar type")
)

// Parse reads a value of a scalar type. Text, and bytes not written as \x hex, alias s.
func Parse(t types.Type, s []byte) (types.Value, error) {
	switch t.Kind {
	case types.Boolean:
		v, err := ParseBool(s)
		if v {
			return types.IntValue(1), err
		}
		return types.IntValue(0), err
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt:
		v, err := ParseInt(s, Bits(t.Kind))
		return types.IntValue(v), err
	case types.Float, types.Double:
		v, err := ParseFloat(s, Bits(t.Kind))
		return types.FloatValue(v), err
	case types.Decimal:
		v, err := ParseDecimal(s, t.Precision, t.Scale)
		return types.DecimalValue(v), err
	case types.Char, types.VarChar:
		if !utf8.Valid(s) {
			return types.Value{}, errUTF8
		}
		return types.BytesValue(s), CheckLength(s, t.Length)
	case types.Binary, types.VarBinary:
		v, err := ParseBytes(nil, s, t.Length)
		return types.BytesValue(v), err
	case types.Date:
		v, err := parseDate(s)
		return types.IntValue(int64(v)), err
	case types.Time:
		v, err := ParseTime(s, t.Precision)
		return types.IntValue(int64(v)), err
	case types.Timestamp, types.TimestampLTZ:
		v, err := parseTimestamp(s, t.Precision, t.Kind == types.TimestampLTZ)
		return types.IntValue(v), err
	default:
		return types.Value{}, errNested
	}
}

// Append writes v, a value of the scalar type t, so that Parse reads it back. NULL writes nothing.
func Append(dst []byte, t types.Type, v types.Value) []byte {
	if v.IsNull() {
		return dst
	}
	switch t.Kind {
	case types.Boolean:
		return strconv.AppendBool(dst, v.Int() != 0)
	case types.Float, types.Double:
		return AppendFloat(dst, v.Float(), Bits(t.Kind))
	case types.Decimal:
		return AppendDecimal(dst, v.Decimal(), t.Scale)
	case types.Char, types.VarChar:
		return append(dst, v.Bytes()...)
	case types.Binary, types.VarBinary:
		return AppendBytes(dst, v.Bytes())
	case types.Date:
		return appendDate(dst, int32(v.Int()))
	case types.Time:
		return appendTime(dst, int32(v.Int()))
	case types.Timestamp, types.TimestampLTZ:
		return appendTimestamp(dst, v.Int(), t.Precision, t.Kind == types.TimestampLTZ)
	default:
		return strconv.AppendInt(dst, v.Int(), 10)
	}
}

// Bits returns the width of an integer or floating-point kind.
func Bits(k types.Kind) int {
	switch k {
	case types.TinyInt:
		return 8
	case types.SmallInt:
		return 16
	case types.Int, types.Float:
		return 32
	default:
		return 64
	}
}

// ParseBool reads true, t, yes, y, on and 1, and their opposites, in any case.
func ParseBool(s []byte) (bool, error) {
	var lower [len("false")]byte
	if len(s) > len(lower) {
		return false, errBoolean
	}
	for i, c := range s {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	switch string(lower[:len(s)]) {
	case "true", "t", "yes", "y", "on", "1":
		return true, nil
	case "false", "f", "no", "n", "off", "0":
		return false, nil
	}
	return false, errBoolean
}

// CheckLength refuses text of more than limit characters.
func CheckLength(s []byte, limit int) error {
	if len(s) > limit && utf8.RuneCount(s) > limit {
		return fmt.Errorf("longer than %d characters", limit)
	}
	return nil
}

// ParseBytes reads at most limit bytes. As in PostgreSQL, \x starts hex digits, which are decoded
// into scratch, and any other text stands for itself.
func ParseBytes(scratch, s []byte, limit int) ([]byte, error) {
	if digits, ok := bytes.CutPrefix(s, []byte(`\x`)); ok {
		var err error
		if s, err = hex.AppendDecode(scratch[:0], digits); err != nil {
			return nil, errHex
		}
	}
	if len(s) > limit {
		return nil, fmt.Errorf("longer than %d bytes", limit)
	}
	return s, nil
}

// AppendBytes writes \x and hex digits.
func AppendBytes(dst, v []byte) []byte { return hex.AppendEncode(append(dst, `\x`...), v) }
