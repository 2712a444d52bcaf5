package hashindex

import (
	"context"
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
)

// BytesPerRow is the most that it takes to look up one row, its hash and its bucket included.
const BytesPerRow = 48

// placement maps the hashes of some rows to buckets.
type placement struct {
	slots []slot // open-addressed, and at most two thirds full
	// filter has a bit set for each hash. It stays in the processor's cache, and turns away nearly
	// all of an index without a mispredicted branch.
	filter []uint64
	shift  int
}

type slot struct {
	hash   int32
	bucket int16
	taken  bool
}

const unplaced = -1

func newPlacement(hashes []int32) *placement {
	order := bits.Len(uint(len(hashes) + len(hashes)/2))
	filterOrder := min(max(order+3, 14), 32)
	p := &placement{slots: make([]slot, 1<<order), filter: make([]uint64, 1<<(filterOrder-6)), shift: 32 - filterOrder}
	for _, hash := range hashes {
		*p.slot(hash) = slot{hash, unplaced, true}
		bit := uint32(hash) >> p.shift
		p.filter[bit/64] |= 1 << (bit % 64)
	}
	return p
}

// slot returns that of a hash, or a free one.
func (p *placement) slot(hash int32) *slot {
	for at, mask := uint32(hash), uint32(len(p.slots)-1); ; at++ {
		if s := &p.slots[at&mask]; !s.taken || s.hash == hash {
			return s
		}
	}
}

// lookUp places those of the hashes that the index has.
func (f *Files) lookUp(ctx context.Context, index Index, hashes []int32) (*placement, error) {
	p := newPlacement(hashes)
	for _, bucket := range slices.Sorted(maps.Keys(index)) {
		e := index[bucket]
		err := f.each(ctx, e, func(data []byte) error {
			if other := p.mark(data, int16(bucket)); other != unplaced {
				return errs.New(errs.Corrupt, "the hash indexes %s and %s put one key in both bucket %d and bucket %d",
					index[int32(other)].Name, e.Name, other, bucket)
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// mark puts stored hashes in a bucket. It stops at one that has another, and returns that.
func (p *placement) mark(stored []byte, bucket int16) (other int16) {
	filter, shift := p.filter, p.shift&31
	for ; len(stored) >= hashBytes; stored = stored[hashBytes:] {
		hash := binary.BigEndian.Uint32(stored)
		if bit := hash >> shift; filter[bit/64]&(1<<(bit%64)) == 0 {
			continue
		}
		if s := p.slot(int32(hash)); s.taken {
			if s.bucket != unplaced && s.bucket != bucket {
				return s.bucket
			}
			s.bucket = bucket
		}
	}
	return unplaced
}
