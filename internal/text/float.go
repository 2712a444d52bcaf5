package text

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"unsafe"
)

var (
	errFloatRange  = errors.New("too large or too small for the type")
	errFloatDigits = errors.New("has more digits than the type keeps, and would be rounded")
)

// exactPowers are the powers of ten that a float64 holds exactly.
var exactPowers = [...]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// ParseFloat reads a FLOAT (width 32) or a DOUBLE (64), NaN and infinities included. It accepts a
// numeral only if the float, printed to as many digits, gives it back: 0.1 and
// 0.10000000000000001 pass, 9007199254740993 does not.
func ParseFloat(s []byte, width int) (float64, error) {
	if width == 64 {
		if f, ok := parseShortFloat(s); ok {
			return f, nil
		}
	}
	n, ok := ScanNumber(s)
	if !ok {
		return parseNonFinite(s)
	}
	// strconv copies the text into its errors, so the view does not outlive the call.
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(s), len(s)), width)
	head, tail, exponent := n.significant()
	switch {
	case len(head)+len(tail) == 0:
		return f, nil
	case err != nil || f == 0:
		return 0, errFloatRange
	case withinHalfDigit(math.Abs(f), head, tail, exponent),
		printsAs(f, width, -1, head, tail, exponent),
		printsAs(f, width, len(head)+len(tail)-1, head, tail, exponent):
		return f, nil
	}
	return 0, errFloatDigits
}

// parseShortFloat reads up to 15 digits without an exponent. A float64 always keeps those, and one
// division of two exact operands rounds correctly.
func parseShortFloat(s []byte) (float64, bool) {
	negative, s := cutSign(s)
	if len(s) > 16 {
		return 0, false
	}
	var mantissa int64
	digits, scale := len(s), 0
	for i, c := range s {
		switch {
		case c-'0' <= 9:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.' && digits == len(s):
			digits--
			scale = digits - i
		default:
			return 0, false
		}
	}
	f := float64(mantissa) / exactPowers[scale]
	if negative {
		f = -f
	}
	return f, digits > 0 && digits <= 15
}

// withinHalfDigit proves, for the common magnitudes and without printing, that f differs from the
// digits by less than half of the last one.
func withinHalfDigit(f float64, head, tail []byte, exponent int) bool {
	if len(head)+len(tail) > 18 || exponent > 0 || -exponent >= len(exactPowers) {
		return false
	}
	var mantissa int64
	for _, c := range head {
		mantissa = mantissa*10 + int64(c-'0')
	}
	for _, c := range tail {
		mantissa = mantissa*10 + int64(c-'0')
	}
	power := exactPowers[-exponent]
	rounded := float64(mantissa)
	return math.Abs(math.FMA(f, power, -rounded)-float64(mantissa-int64(rounded))) < 0.499
}

// printsAs reports whether f, printed with the given precision, has the given significant digits.
func printsAs(f float64, width, precision int, head, tail []byte, exponent int) bool {
	const longestExpansion = 767 // of any float64
	if precision >= longestExpansion {
		return false
	}
	var printed, got, want [32]byte
	n, _ := ScanNumber(strconv.AppendFloat(printed[:0], f, 'e', precision, width))
	h, t, e := n.significant()
	return e == exponent &&
		bytes.Equal(append(append(got[:0], h...), t...), append(append(want[:0], head...), tail...))
}

func parseNonFinite(s []byte) (float64, error) {
	negative, word := cutSign(s)
	switch {
	case bytes.EqualFold(word, []byte("nan")):
		return math.NaN(), nil
	case !bytes.EqualFold(word, []byte("inf")) && !bytes.EqualFold(word, []byte("infinity")):
		return 0, ErrNotNumber
	case negative:
		return math.Inf(-1), nil
	}
	return math.Inf(1), nil
}

// AppendFloat writes the shortest numeral that reads back as f, always with a point or an exponent,
// or else NaN, Infinity or -Infinity.
func AppendFloat(dst []byte, f float64, width int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, width)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, width), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, width)
}

// SurvivesDouble reports whether the numeral s, stored as a DOUBLE, is printed with the same value.
func SurvivesDouble(s []byte, n *Number) bool {
	head, tail, exponent := n.significant()
	if len(head)+len(tail) <= 15 && -300 < exponent && exponent < 290 {
		return true
	}
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(s), len(s)), 64)
	return err == nil && printsAs(f, 64, -1, head, tail, exponent)
}
