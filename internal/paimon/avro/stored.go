package avro

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// A block of up to storedLimit bytes goes into a zstd frame as it is. Building the entropy tables
// would be most of the cost of each write and each read, to save part of one disk block.
const storedLimit = 2 << 10

const storedHeaderSize, storedSumSize = 12, 4

// storedHeader starts a frame that is one raw block of the given size, and a checksum (RFC 8878).
func storedHeader(size int) [storedHeaderSize]byte {
	const descriptor = 0b10_1_00_1_00 // a size of four bytes, a single segment, a checksum
	block := size<<3 | 1              // raw, and the last
	return [...]byte{0x28, 0xb5, 0x2f, 0xfd, descriptor, byte(size), byte(size >> 8), 0, 0, byte(block), byte(block >> 8), 0}
}

func appendStored(dst, content []byte) []byte {
	header := storedHeader(len(content))
	dst = append(append(dst, header[:]...), content...)
	return binary.LittleEndian.AppendUint32(dst, uint32(xxhash.Sum64(content)))
}

// storedContent undoes appendStored, if frame is its work and is whole.
func storedContent(frame []byte) (content []byte, ok bool) {
	size := len(frame) - storedHeaderSize - storedSumSize
	if size < 0 || size > storedLimit {
		return nil, false
	}
	header := storedHeader(size)
	content, sum := frame[storedHeaderSize:][:size], frame[storedHeaderSize+size:]
	return content, bytes.HasPrefix(frame, header[:]) && binary.LittleEndian.Uint32(sum) == uint32(xxhash.Sum64(content))
}
