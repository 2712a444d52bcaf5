package read

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
)

// Placer returns the dynamic bucket, or AnyBucket, for each hash of a key in a partition.
type Placer func(ctx context.Context, partition []byte, hashes []int32) ([]int32, error)

// AnyBucket is the place of a key that no index has. An index has no checksum, so its silence does
// not prove that the key has no row.
const AnyBucket = -1

// placedKeys are the keys of one partition, and the bucket of each.
type placedKeys struct {
	partition string
	keys      []lookupKey
	buckets   []int32
}

// placedIn is keysIn for dynamic buckets.
func (l *lookup) placedIn(ctx context.Context, split plan.Split) (own []lookupKey, err error) {
	if l.placed == nil || l.placed.partition != string(split.Partition) {
		p := &placedKeys{partition: string(split.Partition)}
		if p.keys, err = l.inPartition(split.Partition); err != nil || len(p.keys) == 0 {
			return nil, err
		}
		hashes := make([]int32, len(p.keys))
		for i, key := range p.keys {
			hashes[i] = binrow.Hash(binrow.Encode(l.fields[l.prefix:], key[l.prefix:]))
		}
		if p.buckets, err = l.place(ctx, split.Partition, hashes); err != nil {
			return nil, err
		}
		l.placed = p
	}
	for i, bucket := range l.placed.buckets {
		if bucket == split.Bucket || bucket == AnyBucket {
			own = append(own, l.placed.keys[i][l.prefix:])
		}
	}
	return own, nil
}
