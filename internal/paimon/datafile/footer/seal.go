package footer

import (
	"bytes"
	"fmt"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/format"
)

// Parquet has no checksum for its footer, where one wrong bit can change a bound or a column's
// type. Tarn keeps one among the keys and values, which other readers ignore: the CRC-32, in hex,
// of all the footer's bytes but its own digits.
const (
	sealKey    = "tarn.footer.crc32"
	sealDigits = "00000000"
)

// AppendSealed is Append for a file's footer, with a checksum as its only key and value.
func AppendSealed(dst []byte, f File) []byte {
	f.KeyValues = []format.KeyValue{{Key: sealKey, Value: sealDigits}}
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
