package cell

import (
	"encoding/binary"
	"math/bits"
)

// Most numbers in a file are a few digits, perhaps with a minus and a point. These are read eight
// bytes at a time, without a branch on their length. Whatever is refused here takes the general way.

const (
	zeroDigits = 0x3030303030303030
	wordBytes  = 8
)

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// digitsAt returns eight bytes of s, or of its spare capacity, in which each digit has become its value.
func digitsAt(s []byte, at int) uint64 {
	return binary.LittleEndian.Uint64(s[at:at+wordBytes]) ^ zeroDigits
}

// leadingDigits counts the bytes of digitsAt's word before the first that was no digit.
func leadingDigits(word uint64) int {
	return bits.TrailingZeros64(((word+0x7676767676767676)|word)&0x8080808080808080) / 8
}

// valueOf returns the number that the first n digits of digitsAt's word make, for n from 1 to 8.
func valueOf(word uint64, n int) int64 {
	word <<= (64 - 8*n) & 63
	word = word * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	word = word * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return int64(word * (10000<<32 + 1) >> 32)
}

// numeral is a number of at most 15 digits, which a BIGINT and a DOUBLE both hold.
type numeral struct {
	digits          int64 // all of them, without the sign
	whole, fraction int   // how many are on each side of the point; no whole ones if it was refused
	negative        bool
}

// scanNumeral takes up to 15 digits, or up to 8 on each side of a point.
func scanNumeral(s []byte) (n numeral) {
	if len(s) == 0 || cap(s) < 3*wordBytes {
		return numeral{}
	}
	if n.negative = s[0] == '-'; n.negative {
		s = s[1:]
	}
	word := digitsAt(s, 0)
	n.whole = min(leadingDigits(word), len(s))
	if n.digits = valueOf(word, n.whole); n.whole == len(s) {
		return n
	}
	start := n.whole
	if s[start] == '.' {
		start++
	}
	rest := len(s) - start
	word = digitsAt(s, start)
	if n.whole == 0 || rest == 0 || leadingDigits(word) < rest || n.whole+rest > 15 {
		return numeral{}
	}
	if n.digits = n.digits*powersOfTen[rest] + valueOf(word, rest); start == n.whole {
		n.whole += rest
	} else {
		n.fraction = rest
	}
	return n
}

func (n numeral) signed() int64 {
	if n.negative {
		return -n.digits
	}
	return n.digits
}

// float is right since one division of two exact operands rounds correctly.
func (n numeral) float() float64 {
	f := float64(n.digits) / float64(powersOfTen[n.fraction])
	if n.negative {
		return -f
	}
	return f
}
