package binrow

import (
	"encoding/binary"
	"math/bits"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// murmur is the state of MurmurHash3 x86-32. Fed a word at a time, it hashes a row
// without the row being built.
type murmur uint32

const murmurSeed murmur = 42

func (h murmur) mix(k uint32) murmur {
	k = bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593
	return murmur(bits.RotateLeft32(uint32(h)^k, 13)*5 + 0xe6546b64)
}

func (h murmur) word(w uint64) murmur { return h.mix(uint32(w)).mix(uint32(w >> 32)) }

// words hashes b padded with zeros to a whole number of words.
func (h murmur) words(b []byte) murmur {
	for ; len(b) >= 8; b = b[8:] {
		h = h.word(binary.LittleEndian.Uint64(b))
	}
	if len(b) > 0 {
		h = h.word(shortWord(b))
	}
	return h
}

func (h murmur) sum(size int) int32 {
	h ^= murmur(size)
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int32(h ^ h>>16)
}

// hashRow returns what Java's hashCode does for a serialized row.
func hashRow(row []byte) int32 {
	return murmurSeed.words(row[prefixSize:]).sum(len(row) - prefixSize)
}

// hiveHash returns Hive's hash of one value. NULL and both zeros of a float give 0.
func hiveHash(t *types.Type, v types.Value) int32 {
	switch t.Kind {
	case types.BigInt:
		return foldLong(uint64(v.Int()))
	case types.Float, types.Double:
		if v.Float() == 0 {
			return 0
		}
		if t.Kind == types.Float {
			return int32(floatBits(v.Float()))
		}
		return foldLong(doubleBits(v.Float()))
	case types.Decimal:
		return hiveDecimalHash(v, t.Scale)
	case types.Char, types.VarChar, types.Binary, types.VarBinary:
		var h int32
		for _, b := range v.Bytes() {
			h = 31*h + int32(int8(b))
		}
		return h
	default:
		return int32(v.Int())
	}
}

func foldLong(v uint64) int32 { return int32(v ^ v>>32) }

// hiveDecimalHash is BigDecimal's hashCode, once the fraction has lost its trailing zeros.
func hiveDecimalHash(v types.Value, scale int) int32 {
	magnitude := v.Decimal().Abs()
	high, low := uint64(magnitude.HighBits()), magnitude.LowBits()
	for ; scale > 0; scale-- {
		tenth, digit := bits.Div64(high%10, low, 10)
		if digit != 0 {
			break
		}
		high, low = high/10, tenth
	}
	var h int32
	for _, word := range [...]uint64{high >> 32, high, low >> 32, low} {
		h = 31*h + int32(word)
	}
	return 31*h*int32(v.Decimal().Sign()) + int32(scale)
}
