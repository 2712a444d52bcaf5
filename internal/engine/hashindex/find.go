package hashindex

import (
	"context"
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"

	"github.com/tarnlake/tarn/internal/cache"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Placer returns what finds the buckets of keys for one read, or nil if the table has no hash index.
// An index that would take more than half of kept is not used: reading it for each key would cost
// more than looking in every bucket.
func Placer(v *gate.View, s *meta.Snapshot, kept *cache.Cache) read.Placer {
	if !Applies(v) || kept == nil {
		return nil
	}
	var live map[string]Index
	return func(ctx context.Context, partition []byte, hashes []int32) (buckets []int32, err error) {
		if live == nil {
			if live, err = Live(ctx, v, s); err != nil {
				return nil, err
			}
		}
		index, size := live[string(partition)], int64(0)
		for _, e := range index {
			size += e.Size
		}
		buckets = slices.Repeat([]int32{read.AnyBucket}, len(hashes))
		if len(index) < 2 || size > kept.Limit()/2 {
			return buckets, nil
		}
		claimed := make([]bool, len(hashes))
		for _, bucket := range slices.Sorted(maps.Keys(index)) {
			set, err := loadSet(ctx, v, index[bucket], kept)
			if err != nil {
				return nil, err
			}
			for i, hash := range hashes {
				switch {
				case !set.has(uint32(hash)):
				case claimed[i]: // Java's racing writers can leave that
					buckets[i] = read.AnyBucket
				default:
					buckets[i], claimed[i] = bucket, true
				}
			}
		}
		return buckets, nil
	}
}

// hashSet is the hashes of one file, grouped by their leading bits.
type hashSet struct {
	hashes []uint32
	starts []uint32 // of each group, and then the end
	shift  int
}

const hashesPerGroup = 256

func loadSet(ctx context.Context, v *gate.View, e manifest.IndexEntry, kept *cache.Cache) (*hashSet, error) {
	key := v.Location + "/" + e.Name
	if set, ok := kept.Get(key); ok {
		return set.(*hashSet), nil
	}
	data := make([]byte, e.Size)
	if e.Size > 0 {
		if err := NewFiles(v, 0).readAt(ctx, e, data, 0); err != nil {
			return nil, err
		}
	}
	set := newHashSet(data)
	kept.Add(key, set, int64(len(set.hashes)+len(set.starts))*hashBytes)
	return set, nil
}

func newHashSet(data []byte) *hashSet {
	order := bits.Len(uint(len(data) / hashBytes / hashesPerGroup))
	s := &hashSet{hashes: make([]uint32, len(data)/hashBytes), starts: make([]uint32, 1<<order+1), shift: 32 - order}
	for i := range s.hashes {
		s.starts[binary.BigEndian.Uint32(data[i*hashBytes:])>>s.shift]++
	}
	for group := 1; group < len(s.starts); group++ {
		s.starts[group] += s.starts[group-1]
	}
	for i := range s.hashes { // each group fills from its end
		hash := binary.BigEndian.Uint32(data[i*hashBytes:])
		s.starts[hash>>s.shift]--
		s.hashes[s.starts[hash>>s.shift]] = hash
	}
	return s
}

func (s *hashSet) has(hash uint32) bool {
	group := hash >> s.shift
	return slices.Contains(s.hashes[s.starts[group]:s.starts[group+1]], hash)
}
