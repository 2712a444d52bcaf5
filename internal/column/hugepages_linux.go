package column

import "syscall"

// preferHugePages spares a large slab most of its page faults, and a gather most misses of the TLB.
// The kernel may ignore it.
func preferHugePages(slab []byte) {
	if len(slab) >= 2<<20 {
		_ = syscall.Madvise(slab, syscall.MADV_HUGEPAGE)
	}
}
