package text

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// ErrNotNumber is the cause for text that is no number at all.
var ErrNotNumber = errors.New("not a number")

var errFraction = errors.New("not a whole number")

// MaxDecimalDigits is the greatest precision of a DECIMAL.
const MaxDecimalDigits = 38

// Number is a decimal numeral taken apart. Its parts alias the text.
type Number struct {
	Negative        bool
	Whole, Fraction []byte // the digits on each side of the point
	Exponent        int
}

// ScanNumber takes apart a numeral such as -12.5e3.
func ScanNumber(s []byte) (n Number, ok bool) {
	n.Negative, s = cutSign(s)
	n.Whole, s = cutDigits(s)
	if len(s) > 0 && s[0] == '.' {
		n.Fraction, s = cutDigits(s[1:])
	}
	if len(n.Whole)+len(n.Fraction) == 0 {
		return n, false
	}
	if len(s) == 0 || s[0]|0x20 != 'e' {
		return n, len(s) == 0
	}
	negative, s := cutSign(s[1:])
	digits, s := cutDigits(s)
	for _, c := range digits {
		n.Exponent = min(n.Exponent*10+int(c-'0'), 1<<27) // far outside every type
	}
	if negative {
		n.Exponent = -n.Exponent
	}
	return n, len(digits) > 0 && len(s) == 0
}

func cutSign(s []byte) (negative bool, rest []byte) {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		return s[0] == '-', s[1:]
	}
	return false, s
}

func cutDigits(s []byte) (digits, rest []byte) {
	i := 0
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return s[:i], s[i:]
}

// significant drops the zeros at both ends. The digits left, read as one integer and multiplied
// by 10^exponent, are the number's magnitude.
func (n *Number) significant() (head, tail []byte, exponent int) {
	head, tail = n.Whole, n.Fraction
	for len(tail) > 0 && tail[len(tail)-1] == '0' {
		tail = tail[:len(tail)-1]
	}
	exponent = n.Exponent - len(tail)
	for len(head) > 0 && head[0] == '0' {
		head = head[1:]
	}
	for len(head) == 0 && len(tail) > 0 && tail[0] == '0' {
		tail = tail[1:]
	}
	for len(tail) == 0 && len(head) > 0 && head[len(head)-1] == '0' {
		head = head[:len(head)-1]
		exponent++
	}
	if len(head)+len(tail) == 0 {
		exponent = 0
	}
	return head, tail, exponent
}

// Digits returns how many digits the value needs before and after the point.
func (n *Number) Digits() (whole, fraction int) {
	head, tail, exponent := n.significant()
	return max(len(head)+len(tail)+exponent, 0), max(-exponent, 0)
}

// ParseInt reads a signed integer of the given width. 12.0 and 1e3 are integers too.
func ParseInt(s []byte, width int) (int64, error) {
	negative, digits := cutSign(s)
	if len(digits) == 0 || len(digits) > 18 {
		return parseLongInt(s, width)
	}
	var v int64
	for _, c := range digits {
		if c-'0' > 9 {
			return parseLongInt(s, width)
		}
		v = v*10 + int64(c-'0')
	}
	if negative {
		v = -v
	}
	return checkWidth(v, width)
}

func parseLongInt(s []byte, width int) (int64, error) {
	n, ok := ScanNumber(s)
	if !ok {
		return 0, ErrNotNumber
	}
	whole, fraction := n.Digits()
	if fraction > 0 {
		return 0, errFraction
	}
	if whole <= MaxDecimalDigits {
		if v := n.unscaled(0); v.HighBits() == int64(v.LowBits())>>63 {
			return checkWidth(int64(v.LowBits()), width)
		}
	}
	return 0, rangeError(width)
}

func checkWidth(v int64, width int) (int64, error) {
	if sign := v >> (uint(width-1) & 63); sign != 0 && sign != -1 {
		return 0, rangeError(width)
	}
	return v, nil
}

var rangeErrors = func() (byWidth [65]error) {
	for width := 8; width <= 64; width *= 2 {
		most := int64(math.MaxInt64) >> (64 - width)
		byWidth[width] = fmt.Errorf("outside the range %d to %d", -most-1, most)
	}
	return byWidth
}()

func rangeError(width int) error { return rangeErrors[width] }

// ParseDecimal returns the unscaled value of a DECIMAL(precision, scale).
func ParseDecimal(s []byte, precision, scale int) (decimal128.Num, error) {
	n, ok := ScanNumber(s)
	if !ok {
		return decimal128.Num{}, ErrNotNumber
	}
	switch whole, fraction := n.Digits(); {
	case fraction > scale:
		return decimal128.Num{}, fmt.Errorf("more than %d digits after the point", scale)
	case whole > precision-scale:
		return decimal128.Num{}, fmt.Errorf("more than %d digits before the point", precision-scale)
	}
	return n.unscaled(scale), nil
}

// unscaled returns n times 10^scale, which must be an integer of at most 38 digits.
func (n *Number) unscaled(scale int) decimal128.Num {
	head, tail, exponent := n.significant()
	var hi, lo uint64
	push := func(digit byte) {
		over, product := bits.Mul64(lo, 10)
		sum, carry := bits.Add64(product, uint64(digit), 0)
		hi, lo = hi*10+over+carry, sum
	}
	for _, c := range head {
		push(c - '0')
	}
	for _, c := range tail {
		push(c - '0')
	}
	for range exponent + scale {
		push(0)
	}
	v := decimal128.New(int64(hi), lo)
	if n.Negative {
		return v.Negate()
	}
	return v
}

// AppendDecimal writes an unscaled value with exactly scale digits after the point.
func AppendDecimal(dst []byte, v decimal128.Num, scale int) []byte {
	if v.Sign() < 0 {
		dst, v = append(dst, '-'), v.Negate()
	}
	var buffer [40]byte
	digits := buffer[:0]
	if v.HighBits() == 0 {
		digits = strconv.AppendUint(digits, v.LowBits(), 10)
	} else {
		upper, lower := bits.Div64(uint64(v.HighBits()), v.LowBits(), 1e19)
		digits = appendPadded(strconv.AppendUint(digits, upper, 10), lower, 19)
	}
	if scale == 0 {
		return append(dst, digits...)
	}
	if whole := len(digits) - scale; whole > 0 {
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	dst = append(dst, "0."...)
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// appendPadded writes the last width digits of v.
func appendPadded(dst []byte, v uint64, width int) []byte {
	dst = append(dst, "0000000000000000000"[:width]...)
	for i := len(dst) - 1; v > 0 && i >= len(dst)-width; i-- {
		dst[i] = byte('0' + v%10)
		v /= 10
	}
	return dst
}
