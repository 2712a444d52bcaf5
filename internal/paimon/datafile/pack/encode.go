// Package pack handles Parquet's two packed forms of integers: the hybrid of runs and bit-packing,
// and DELTA_BINARY_PACKED.
//
// Encoding is parquet-go's. The decoders are streams, because parquet-go's decode a whole page
// into as much memory as the page asks for, and a few damaged bytes can ask for gigabytes.
package pack

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
)

// Word is a physical integer type.
type Word interface{ int32 | int64 }

// AppendLevels appends repetition or definition levels as a version 1 data page holds them.
func AppendLevels(dst, levels []uint8, maxLevel uint8) []byte {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	e := rle.Encoding{BitWidth: bits.Len8(maxLevel)}
	dst = append(dst, must(e.EncodeLevels(dst[len(dst):], levels))...)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// AppendIndexes appends positions in a dictionary of the given number of entries.
func AppendIndexes(dst []byte, indexes []int32, entries int) []byte {
	e := rle.Encoding{BitWidth: indexWidth(entries)}
	dst = append(dst, byte(e.BitWidth))
	return append(dst, must(e.EncodeInt32(dst[len(dst):], indexes))...)
}

// AppendRepeatedIndex is AppendIndexes for n times the same index.
func AppendRepeatedIndex(dst []byte, index int32, n, entries int) []byte {
	width := indexWidth(entries)
	dst = binary.AppendUvarint(append(dst, byte(width)), uint64(n)<<1)
	return binary.LittleEndian.AppendUint32(dst, uint32(index))[:len(dst)+(width+7)/8]
}

func indexWidth(entries int) int { return bits.Len(uint(max(entries, 2) - 1)) }

// AppendDelta appends values as DELTA_BINARY_PACKED.
func AppendDelta[T Word](dst []byte, values []T) []byte {
	var e delta.BinaryPackedEncoding
	if narrow, ok := any(values).([]int32); ok {
		return append(dst, must(e.EncodeInt32(dst[len(dst):], narrow))...)
	}
	return append(dst, must(e.EncodeInt64(dst[len(dst):], any(values).([]int64)))...)
}

// AppendBits appends values that are 0 or 1, a bit each.
func AppendBits[T Word](dst []byte, values []T) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, (len(values)+7)/8)...)
	bitpack.Pack(dst[start:], values, 1)
	return dst
}

// must is for encoders that fail only on a bit width beyond their type's.
func must(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}
