package datafile

import (
	"slices"
	"unsafe"
)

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
