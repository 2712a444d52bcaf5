package hashindex

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
)

// Any whole number of hashes is an index file. Live refuses other sizes.
func FuzzHashSet(f *testing.F) {
	f.Add([]byte{}, uint32(0))
	f.Add([]byte("\x00\x00\x00\x00\xff\xff\xff\xff"), uint32(1))
	f.Add(bytes.Repeat([]byte("seven\x80\xff"), 400), uint32(1<<31))
	f.Fuzz(func(t *testing.T, data []byte, other uint32) {
		data = data[:len(data)/hashBytes*hashBytes]
		set, listed := newHashSet(data), false
		for stored := range slices.Chunk(data, hashBytes) {
			hash := binary.BigEndian.Uint32(stored)
			if listed = listed || hash == other; !set.has(hash) {
				t.Fatalf("%#x is lost", hash)
			}
		}
		if set.has(other) != listed {
			t.Fatalf("%#x is found, and is not in the file", other)
		}
	})
}
