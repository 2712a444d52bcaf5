package pack

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// Delta decodes DELTA_BINARY_PACKED.
type Delta[T Word] struct {
	rest       []byte
	miniblocks int // in each block
	miniLength int // values in each miniblock
	total      int // values not yet read
	first      bool
	last, step T
	widths     []byte // of the block's miniblocks that are not yet started
	packed     []byte // the current miniblock
	width      int
	left       int // values left in the current miniblock
}

// Reset starts on the values at the start of src.
func (d *Delta[T]) Reset(src []byte) error {
	var head [3]int
	for i := range head {
		v, n := binary.Uvarint(src)
		if n <= 0 || v > math.MaxInt32 {
			return errMalformed
		}
		head[i], src = int(v), src[n:]
	}
	first, n := binary.Varint(src)
	block, miniblocks := head[0], head[1]
	if n <= 0 || block == 0 || miniblocks == 0 || block%(8*miniblocks) != 0 {
		return errMalformed
	}
	*d = Delta[T]{
		rest: src[n:], miniblocks: miniblocks, miniLength: block / miniblocks,
		total: head[2], first: true, last: T(first),
	}
	return nil
}

// Len returns the number of values not yet read.
func (d *Delta[T]) Len() int { return d.total }

// After returns the bytes that follow the values. It must be called before Read.
func (d *Delta[T]) After() ([]byte, error) {
	skim := *d
	for skim.total--; skim.total > 0; skim.total -= skim.miniLength {
		if err := skim.nextMiniblock(); err != nil {
			return nil, err
		}
	}
	return skim.rest, nil
}

func (d *Delta[T]) nextMiniblock() error {
	if len(d.widths) == 0 {
		step, n := binary.Varint(d.rest)
		if n <= 0 || len(d.rest)-n < d.miniblocks {
			return ErrShort
		}
		d.step, d.widths, d.rest = T(step), d.rest[n:n+d.miniblocks], d.rest[n+d.miniblocks:]
	}
	d.width, d.widths = int(d.widths[0]), d.widths[1:]
	if d.width > 8*int(unsafe.Sizeof(d.last)) {
		return errMalformed
	}
	size := min(d.miniLength/8*d.width, len(d.rest)) // some writers do not pad the last one
	if 8*size < min(d.miniLength, d.total)*d.width {
		return ErrShort
	}
	d.packed, d.rest, d.left = d.rest[:size], d.rest[size:], d.miniLength
	return nil
}

// Read fills dst.
func (d *Delta[T]) Read(dst []T) error {
	if len(dst) > d.total {
		return ErrShort
	}
	if d.first && len(dst) > 0 {
		dst[0], dst = d.last, dst[1:]
		d.first = false
		d.total--
	}
	for len(dst) > 0 {
		if d.left == 0 {
			if err := d.nextMiniblock(); err != nil {
				return err
			}
		}
		run := dst[:min(len(dst), d.left)]
		run = run[:d.sum(run)]
		dst, d.last, d.left, d.total = dst[len(run):], run[len(run)-1], d.left-len(run), d.total-len(run)
	}
	return nil
}

// sum decodes the current miniblock's next values into a prefix of run, and returns its length.
func (d *Delta[T]) sum(run []T) int {
	at, last, step := d.miniLength-d.left, d.last, d.step
	// A value of this width lies within the eight bytes from its first on.
	const maxWidth = 57
	if d.width <= maxWidth && (at+len(run))*d.width/8+8 <= cap(d.packed) {
		sumNarrow(run, unsafe.Pointer(unsafe.SliceData(d.packed)), uint(at*d.width), uint(d.width), last, step)
		return len(run)
	}
	if d.width == 0 {
		clear(run)
	} else {
		run = run[:unpackAt(run, d.packed, at, d.width)]
	}
	for i, v := range run {
		last += step + v
		run[i] = last
	}
	return len(run)
}

// sumNarrow unpacks and adds in one pass. A miniblock is too short to repay a call to vector code.
//
//go:noinline
func sumNarrow[T Word](run []T, packed unsafe.Pointer, bit, width uint, last, step T) {
	mask := uint64(1)<<width - 1
	for i := range run {
		word := binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(packed, bit/8))[:])
		last += step + T(word>>(bit%8)&mask)
		run[i], bit = last, bit+width
	}
}
