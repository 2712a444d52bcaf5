package datafile

import (
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
)

// scratch holds idle buffers, by the power of two of their size.
var scratch [64]sync.Pool

// borrow returns n bytes of any content, with at least pack.Padding of spare capacity.
func borrow(n int) []byte {
	class := bits.Len(uint(max(n, 256) - 1))
	size := 1<<class + pack.Padding
	if p, ok := scratch[class].Get().(*byte); ok {
		return unsafe.Slice(p, size)[:n]
	}
	return make([]byte, n, size)
}

// giveBack makes the whole of b's array available to borrow. Nothing may refer to it afterwards.
func giveBack(b []byte) {
	if size := cap(b) - pack.Padding; size >= 256 {
		scratch[bits.Len(uint(size))-1].Put(unsafe.SliceData(b))
	}
}

// resize returns a borrowed buffer of n bytes in exchange for b. The content is lost.
func resize(b []byte, n int) []byte {
	if n+pack.Padding <= cap(b) {
		return b[:n]
	}
	giveBack(b)
	return borrow(n)
}

// extend lengthens *s by n elements of any content, and returns them.
func extend[T any](s *[]T, n int) []T {
	old := len(*s)
	*s = slices.Grow(*s, n)[:old+n]
	return (*s)[old:]
}

// cast views a slice of plain numbers as another type. As in Arrow, the machine is little-endian.
func cast[To, From any](s []From) []To {
	var to To
	var from From
	size := func(n int) int { return n * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to)) }
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), size(cap(s)))[:size(len(s))]
}

func sizeOf[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}

func fill[T any](s []T, v T) {
	if len(s) <= 16 {
		for i := range s {
			s[i] = v
		}
		return
	}
	s[0] = v
	for n := 1; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}

// bit returns 1 if bit i of a bitmap is set, else 0.
func bit(bitmap []byte, i int) int { return int(bitmap[i>>3]>>(i&7)) & 1 }
