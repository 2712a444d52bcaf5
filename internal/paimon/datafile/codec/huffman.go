package codec

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// The parts of a zstd frame, from RFC 8878.
const (
	zstdMagic = 0xFD2FB528

	// The frame is one segment, whose size follows in four bytes, and has no checksum.
	frameDescriptor = 2<<6 | 1<<5

	lastBlock       = 1
	rawBlock        = 0 << 1
	compressedBlock = 2 << 1

	// The literals bring their own table, are in four streams, and have sizes of 18 bits.
	literalsFormat      = 2 | 3<<2
	literalsHeaderBytes = 5
)

const (
	blockBytes    = 64 << 10
	minCodedBytes = 1 << 10
	maxRawBytes   = 64 // a page so short has too little to gain to be worth an encoder
)

var huffmanTables = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// compressHuffman writes a zstd frame of literals alone. Hashes, UUIDs and other random text have
// few matches, and looking for them takes three quarters of zstd's time. The library has no such
// level.
func compressHuffman(buffer, src []byte) ([]byte, error) {
	table := huffmanTables.Get().(*huff0.Scratch)
	defer huffmanTables.Put(table)
	return frameLiterals(buffer, src, table)
}

func frameVerbatim(buffer, src []byte) ([]byte, error) { return frameLiterals(buffer, src, nil) }

// frameLiterals codes the blocks that gain by it, or none if there is no table.
func frameLiterals(buffer, src []byte, table *huff0.Scratch) ([]byte, error) {
	out := binary.LittleEndian.AppendUint32(buffer[:0], zstdMagic)
	out = binary.LittleEndian.AppendUint32(append(out, frameDescriptor), uint32(len(src)))
	for last := 0; last == 0; {
		block := src[:min(len(src), blockBytes)]
		if src = src[len(block):]; len(src) == 0 {
			last = lastBlock
		}
		coded, err := codeBlock(block, table)
		if err != nil {
			return nil, err
		}
		size := literalsHeaderBytes + len(coded) + 1
		if coded == nil || size >= len(block) {
			out = append(appendUint(out, uint64(last|rawBlock|len(block)<<3), 3), block...)
			continue
		}
		out = appendUint(out, uint64(last|compressedBlock|size<<3), 3)
		out = appendUint(out, literalsFormat|uint64(len(block))<<4|uint64(len(coded))<<22, literalsHeaderBytes)
		const noSequences = 0
		out = append(append(out, coded...), noSequences)
	}
	return out, nil
}

// rawFrame writes a zstd frame that holds up to 255 bytes as they are.
func rawFrame(buffer, src []byte) []byte {
	const shortDescriptor = 1 << 5 // as frameDescriptor, but the size is one byte
	out := append(binary.LittleEndian.AppendUint32(buffer[:0], zstdMagic), shortDescriptor, byte(len(src)))
	return append(appendUint(out, uint64(lastBlock|rawBlock|len(src)<<3), 3), src...)
}

// codeBlock returns nil for a block that Huffman coding does not suit.
func codeBlock(block []byte, table *huff0.Scratch) ([]byte, error) {
	if table == nil || len(block) < minCodedBytes {
		return nil, nil
	}
	coded, _, err := huff0.Compress4X(block, table)
	if errors.Is(err, huff0.ErrIncompressible) || errors.Is(err, huff0.ErrUseRLE) {
		return nil, nil
	}
	return coded, err
}

func appendUint(dst []byte, v uint64, bytes int) []byte {
	return binary.LittleEndian.AppendUint64(dst, v)[:len(dst)+bytes]
}
