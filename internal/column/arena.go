package column

import (
	"sync"
	"unsafe"
)

// Arena hands out memory that is used again after Reset, so that rows on their way through leave
// no garbage. A nil Arena hands out fresh memory. Several goroutines may allocate from one.
type Arena struct {
	mu    sync.Mutex
	slabs [][]byte
	next  int    // the first slab not in use
	free  []byte // the rest of the slab before it
	bytes int64
}

const (
	minSlabBytes = 4 << 10
	maxSlabBytes = 8 << 20
	// Cores that fill neighbouring allocations share no cache line.
	alignment = 64
)

// Alloc returns n values of any content. T holds no pointers.
func Alloc[T any](a *Arena, n int) []T {
	if a == nil || n == 0 {
		return Uninitialized[T](n)
	}
	var value T
	return viewAs[T](a.alloc(n * int(unsafe.Sizeof(value))))
}

func (a *Arena) alloc(n int) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	size := (n + alignment - 1) &^ (alignment - 1)
	if size > maxSlabBytes/4 && size > len(a.free) { // it would leave much of a slab unused
		a.bytes += int64(size)
		a.shed(size)
		return make([]byte, n, size)
	}
	for len(a.free) < size {
		if a.next == len(a.slabs) {
			slab := Uninitialized[byte](min(max(int(a.bytes/8), 2*size, minSlabBytes), maxSlabBytes))
			preferHugePages(slab)
			a.slabs = append(a.slabs, slab)
		}
		a.free = a.slabs[a.next]
		a.next, a.bytes = a.next+1, a.bytes+int64(len(a.free))
	}
	out := a.free[:n:n]
	a.free = a.free[size:]
	return out
}

// shed gives up idle slabs in exchange for memory that lies outside them.
func (a *Arena) shed(size int) {
	for last := len(a.slabs) - 1; last >= a.next && size > 0; last-- {
		size -= len(a.slabs[last])
		a.slabs[last], a.slabs = nil, a.slabs[:last]
	}
}

// Bytes returns the memory that has been put to use since Reset.
func (a *Arena) Bytes() int64 { return a.bytes }

// Reset takes back all that was handed out.
func (a *Arena) Reset() { a.next, a.free, a.bytes = 0, nil, 0 }
