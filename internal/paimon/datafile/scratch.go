package datafile

import (
	"math/bits"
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
