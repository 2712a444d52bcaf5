package deletion

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
)

// FuzzDecode gives each payload its true size and checksum, so that changes reach the bitmap.
func FuzzDecode(f *testing.F) {
	runs := roaring.BitmapOf(3, 70_000)
	runs.AddRange(100, 9000)
	for _, positions := range []*roaring.Bitmap{roaring.BitmapOf(0, 7, 1<<20), runs} {
		for _, wide := range []bool{false, true} {
			block, _, err := Append(nil, positions, wide)
			f.Add(must.Get(block, err)[4 : len(block)-4])
		}
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		length := int32(len(payload))
		if _, err := Decode(payload, length); err == nil {
			t.Fatal("a block without its framing was read")
		}
		block := append(binary.BigEndian.AppendUint32(nil, uint32(length)), payload...)
		block = binary.BigEndian.AppendUint32(block, crc32.ChecksumIEEE(payload))
		if strings.HasPrefix(string(payload), magic64) {
			length += Framing
		}
		positions, err := Decode(block, length)
		if err != nil {
			if !errors.Is(err, errs.Corrupt) && !errors.Is(err, errs.Unsupported) {
				t.Fatal(err)
			}
			return
		}
		// Readers walk a vector, count it and look rows up in it, and all must tell the same.
		seen, last, all := uint64(0), int64(-1), positions.Iterator()
		for ; all.HasNext() && seen < 20_000; seen++ {
			row := all.Next()
			if int64(row) <= last || !positions.Contains(row) {
				t.Fatalf("row %d follows %d; a lookup finds it: %t", row, last, positions.Contains(row))
			}
			last = int64(row)
		}
		if !all.HasNext() && seen != positions.GetCardinality() {
			t.Fatalf("walked %d rows of %d", seen, positions.GetCardinality())
		}
		if again, length, err := Append(nil, positions, false); !must.Get(Decode(must.Get(again, err), length)).Equals(positions) {
			t.Fatal("the vector changes when it is written back")
		}
	})
}
