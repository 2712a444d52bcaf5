package hashindex

import (
	"encoding/binary"
	"math"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// bucketLimit is above every bucket, as Java keeps them in 16 bits.
const bucketLimit = math.MaxInt16

// filler chooses the buckets of one partition's new keys, as Java's assigners do. Each of those
// has a lane: the buckets whose numbers leave one remainder.
type filler struct {
	options.Dynamic
	limit int
	start int // the partition's first channel

	counts []int64        // of hashes, by bucket; zero for one that does not exist
	open   map[int]int    // by lane, the first bucket that may have room
	gained map[int][]byte // by bucket, as stored
}

func newFiller(o options.Dynamic, partition []byte, index Index) *filler {
	f := &filler{Dynamic: o, limit: bucketLimit, open: map[int]int{}, gained: map[int][]byte{}}
	if o.MaxBuckets > 0 {
		f.limit = min(o.MaxBuckets, bucketLimit)
	}
	f.Assigners, f.start = min(f.Assigners, f.limit), remainder(binrow.Hash(partition), o.Channels)
	for bucket, e := range index {
		*f.count(int(bucket)) = e.Rows
	}
	return f
}

func remainder(hash int32, n int) int {
	rest := int(hash) % n
	return max(rest, -rest)
}

func (f *filler) count(bucket int) *int64 {
	for bucket >= len(f.counts) {
		f.counts = append(f.counts, 0)
	}
	return &f.counts[bucket]
}

func (f *filler) full(bucket int) bool { return *f.count(bucket) >= f.TargetKeys }

// choose returns the lane's first bucket with room, or one of its others if it may have no more.
func (f *filler) choose(hash int32) (int, error) {
	lane := (f.start + remainder(hash, f.Assigners)) % f.Channels % f.Assigners
	bucket := max(f.open[lane], lane)
	for ; bucket < f.limit && f.full(bucket); f.open[lane] = bucket {
		bucket += f.Assigners
	}
	if bucket < f.limit {
		return bucket, nil
	}
	if f.MaxBuckets < 0 {
		return 0, errs.New(errs.Unsupported, "a partition cannot have more than %d buckets: raise dynamic-bucket.target-row-num", bucketLimit)
	}
	// Java draws lots. By the hash, racing writers agree.
	inLane := (f.limit - lane + f.Assigners - 1) / f.Assigners
	return lane + remainder(hash/int32(f.Assigners), inLane)*f.Assigners, nil
}

func (f *filler) add(hash int32, bucket int) {
	*f.count(bucket)++
	f.gained[bucket] = binary.BigEndian.AppendUint32(f.gained[bucket], uint32(hash))
}

// assign fills in the bucket of each hash.
func (f *filler) assign(p *placement, hashes, buckets []int32) error {
	for i, hash := range hashes {
		s := p.slot(hash)
		if s.bucket == unplaced {
			bucket, err := f.choose(hash)
			if err != nil {
				return err
			}
			f.add(hash, bucket)
			s.bucket = int16(bucket)
		}
		buckets[i] = int32(s.bucket)
	}
	return nil
}

// admit gives each hash the bucket that its row is already in. It returns ErrMisplaced if the hash
// has another, or if it is new and would overfill that one without need.
func (f *filler) admit(p *placement, hashes, buckets []int32) error {
	for i, hash := range hashes {
		s, bucket := p.slot(hash), int(buckets[i])
		if s.bucket != unplaced {
			if int(s.bucket) != bucket {
				return ErrMisplaced
			}
			continue
		}
		if f.full(bucket) {
			if other, err := f.choose(hash); err != nil || !f.full(other) {
				return ErrMisplaced
			}
		}
		f.add(hash, bucket)
		s.bucket = int16(bucket)
	}
	return nil
}
