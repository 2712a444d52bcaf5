package pack

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/bitpack"
)

// Padding is the spare capacity after a decoder's input that saves it a copy of the last values.
const Padding = bitpack.PaddingInt64

// The ways in which packed integers are damaged.
var (
	ErrShort     = errors.New("the page has too few values")
	errMalformed = errors.New("packed integers are malformed")
)

// Hybrid decodes the hybrid of runs and bit-packing.
type Hybrid struct {
	rest   []byte
	width  int
	left   int    // values left in the current run
	value  int32  // the value of a repeated run
	packed []byte // a bit-packed run; nil in a repeated one
	at     int    // the position of the next value in packed
}

// Reset starts on values of the given bit width.
func (h *Hybrid) Reset(src []byte, width int) error {
	*h = Hybrid{rest: src, width: width}
	if width > 32 {
		return errMalformed
	}
	return nil
}

// ResetBits starts on PLAIN booleans.
func (h *Hybrid) ResetBits(src []byte) {
	*h = Hybrid{width: 1, packed: src, left: 8 * len(src)}
}

// fill makes the current run one that has values left.
func (h *Hybrid) fill() error {
	for h.left == 0 {
		head, n := binary.Uvarint(h.rest)
		if n <= 0 || head > math.MaxUint32 {
			return ErrShort
		}
		h.rest, h.left, h.packed = h.rest[n:], int(head>>1), nil
		size := (h.width + 7) / 8
		switch {
		case head&1 == 0:
			if size > len(h.rest) {
				return ErrShort
			}
			var word [4]byte
			copy(word[:], h.rest[:size])
			h.value = int32(binary.LittleEndian.Uint32(word[:]))
		case h.width == 0:
			h.left, h.value = 8*h.left, 0
		default:
			size = min(h.left*h.width, len(h.rest)) // some writers do not pad the last group
			h.packed, h.at, h.left = h.rest[:size], 0, 8*size/h.width
		}
		h.rest = h.rest[size:]
	}
	return nil
}

// Read fills dst.
func (h *Hybrid) Read(dst []int32) error {
	for len(dst) > 0 {
		if err := h.fill(); err != nil {
			return err
		}
		n := min(len(dst), h.left)
		if h.packed == nil {
			run, value := dst[:n], h.value
			for i := range run {
				run[i] = value
			}
		} else {
			n = unpackAt(dst[:n], h.packed, h.at, h.width)
		}
		dst, h.left, h.at = dst[n:], h.left-n, h.at+n
	}
	return nil
}

// SkipRun takes up to n values if they are a repeated run, and returns how many it took.
func (h *Hybrid) SkipRun(n int) (value int32, taken int, err error) {
	if err := h.fill(); err != nil || h.packed != nil {
		return 0, 0, err
	}
	taken = min(n, h.left)
	h.left -= taken
	return h.value, taken, nil
}

// ReadBits copies n values of width 1 into a zeroed bitmap, from the given bit on. It returns how
// many of them are set.
func (h *Hybrid) ReadBits(bitmap []byte, at, n int) (set int, err error) {
	for end := at + n; at < end; {
		if err := h.fill(); err != nil {
			return 0, err
		}
		take := min(end-at, h.left)
		switch {
		case h.packed != nil:
			bitutil.CopyBitmap(h.packed, h.at, take, bitmap, at)
			set += bitutil.CountSetBits(bitmap, at, take)
		case h.value == 1:
			bitutil.SetBitsTo(bitmap, int64(at), int64(take), true)
			set += take
		case h.value != 0:
			return 0, errMalformed
		}
		at, h.left, h.at = at+take, h.left-take, h.at+take
	}
	return set, nil
}

// unpackAt unpacks values of src, from position at on, into a prefix of dst, and returns the
// prefix's length. The width is not zero, and src holds len(dst) values from there.
func unpackAt[T Word](dst []T, src []byte, at, width int) int {
	src = src[at/8*width:]
	if at%8 == 0 {
		// Unpack reads beyond its input, so the last groups of a tight buffer go the slow way.
		if n := min(len(dst), (cap(src)-Padding)/width*8); n > 0 {
			bitpack.Unpack(dst[:n], src, uint(width))
			return n
		}
	}
	var padded [64 + Padding]byte
	var group [8]T
	copy(padded[:width], src)
	bitpack.Unpack(group[:], padded[:], uint(width))
	return copy(dst, group[at%8:])
}

// Skip passes over n values.
func (h *Hybrid) Skip(n int) error {
	for n > 0 {
		if err := h.fill(); err != nil {
			return err
		}
		take := min(n, h.left)
		n, h.left, h.at = n-take, h.left-take, h.at+take
	}
	return nil
}

// Count passes over n values, and returns how many of them are the given one.
func (h *Hybrid) Count(n int, value int32) (count int, err error) {
	for n > 0 {
		if err := h.fill(); err != nil {
			return 0, err
		}
		take := min(n, h.left)
		switch {
		case h.packed == nil:
			if h.value == value {
				count += take
			}
		case h.width == 1 && value == 1:
			count += bitutil.CountSetBits(h.packed, h.at, take)
		case h.width == 1 && value == 0:
			count += take - bitutil.CountSetBits(h.packed, h.at, take)
		default:
			var block [256]int32
			take = unpackAt(block[:min(take, len(block))], h.packed, h.at, h.width)
			for _, v := range block[:take] {
				if v == value {
					count++
				}
			}
		}
		n, h.left, h.at = n-take, h.left-take, h.at+take
	}
	return count, nil
}
