package column

import (
	"strings"
	"unsafe"
)

// Uninitialized returns n values of any content, for a caller that sets every one before it is
// seen. T holds no pointer. The spare capacity is of any content too.
func Uninitialized[T any](n int) []T {
	const worthwhile = 4 << 10
	var v T
	size := n * int(unsafe.Sizeof(v))
	if size < worthwhile {
		return make([]T, n)
	}
	// A Builder is the standard library's one way to memory that is not cleared first.
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(b.String()))), n)
}
