package footer

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// Parquet has no checksum for its footer, where one wrong bit can change a bound or a column's
// type. Tarn keeps one among the keys and values, which other readers ignore: the CRC-32, in hex,
// of all the footer's bytes but its own digits.
const (
	sealKey    = "tarn.footer.crc32"
	sealDigits = "00000000"
)

// AppendSealed is Append for a file's footer, with a checksum as its last key and value.
func AppendSealed(dst []byte, f File) []byte {
	f.KeyValues = append(slices.Clip(f.KeyValues), KeyValue{Key: sealKey, Value: sealDigits})
	out := Append(dst, &f)
	copy(seal(out[len(dst):]))
	return out
}

// Intact reports whether an encoded footer has a checksum, and matches it.
func Intact(encoded []byte) bool {
	stored, computed := seal(encoded)
	return stored != nil && bytes.Equal(stored, computed)
}

// seal finds the last copy of the key, since names and bounds, which are the user's, come earlier.
func seal(encoded []byte) (stored, computed []byte) {
	const valueHeader = 2 // the field's number and its length
	key := bytes.LastIndex(encoded, []byte(sealKey))
	start := key + len(sealKey) + valueHeader
	end := start + len(sealDigits)
	if key < 0 || end > len(encoded) {
		return nil, nil
	}
	sum := crc32.Update(crc32.ChecksumIEEE(encoded[:start]), crc32.IEEETable, encoded[end:])
	return encoded[start:end], fmt.Appendf(nil, "%08x", sum)
}

// Nor has Parquet a checksum for the page indexes. Under another key Tarn keeps their CRC-32s, in
// hex: for each chunk in turn, those of its column index and of its offset index.
const indexKey = "tarn.index.crc32"

// IndexKind is one of a chunk's two indexes.
type IndexKind int

// The indexes, in the order of their checksums.
const (
	ColumnIndex IndexKind = iota
	OffsetIndex
)

// SealIndexes records the checksums of every chunk's two indexes. An absent one is empty.
func (f *File) SealIndexes(indexes [][]byte) {
	var sums []byte
	for _, index := range indexes {
		sums = appendSum(sums, index)
	}
	f.KeyValues = append(f.KeyValues, KeyValue{Key: indexKey, Value: string(sums)})
}

// IndexIntact reports whether an index matches its checksum, or the footer has no such checksums.
// Chunks are numbered through all row groups.
func (f *File) IndexIntact(chunk int, kind IndexKind, index []byte) bool {
	for _, kv := range f.KeyValues {
		if kv.Key == indexKey {
			at := min((2*chunk+int(kind))*len(sealDigits), len(kv.Value))
			return strings.HasPrefix(kv.Value[at:], string(appendSum(nil, index)))
		}
	}
	return true
}

func appendSum(dst, data []byte) []byte {
	return hex.AppendEncode(dst, binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)))
}
