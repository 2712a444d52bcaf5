package avro

import (
	"bytes"
	"testing"
)

func TestSmallBlocksAreFramesThatAnyZstdReads(t *testing.T) {
	library, err := zstdDecoder()
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{0, 1, 31, 32, 255, 256, storedLimit, storedLimit + 1} {
		want := bytes.Repeat([]byte("abc"), size)[:size]
		frame, err := compressZstd(nil, want)
		if _, stored := storedContent(frame); err != nil || stored != (size <= storedLimit) {
			t.Errorf("%d bytes: stored is %t, %v", size, stored, err)
		}
		if got, err := library.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes: the library reads %q, %v", size, got, err)
		}
		if got, err := decompressZstd(nil, frame); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes: got %q, %v", size, got, err)
		}
	}
}

func TestNoChangedBitAltersAStoredBlock(t *testing.T) {
	const want = "manifest"
	frame := appendStored(nil, []byte(want))
	for bit := range 8 * len(frame) {
		damaged := bytes.Clone(frame)
		damaged[bit/8] ^= 1 << (bit % 8)
		if got, err := decompressZstd(nil, damaged); err == nil && string(got) != want {
			t.Errorf("bit %d gives %q", bit, got)
		}
	}
}
