package plan

import (
	"slices"
	"sync"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// maxBucketKeys limits the keys that are hashed. More would reach nearly every bucket anyway.
const maxBucketKeys = 10_000

// keyBuckets knows which buckets can hold the keys that a filter names. Partitions differ in their
// number of buckets after a rescale, so it answers for each count. Goroutines may share it.
type keyBuckets struct {
	keys    [][]types.Value
	byTotal sync.Map // int32 to map[int32]bool

	mu       sync.Mutex
	bucketer *binrow.Bucketer
}

// newKeyBuckets returns nil unless rows are placed by hash and the filter fixes every bucket column.
func newKeyBuckets(v *gate.View, req Request) *keyBuckets {
	if req.Filter == nil || v.Options.Bucket == options.NoFixedBuckets {
		return nil
	}
	fields := req.Schema.BucketFields()
	keys := [][]types.Value{nil}
	for _, f := range fields {
		values, finite := req.Filter.Values(f.ID)
		if !finite || len(keys)*len(values) > maxBucketKeys {
			return nil
		}
		var longer [][]types.Value
		for _, key := range keys {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(key), value))
			}
		}
		keys = longer
	}
	bucketer, err := binrow.NewBucketer(fields, v.Options.BucketFunction)
	if len(fields) == 0 || err != nil {
		return nil // a read needs no hash
	}
	return &keyBuckets{keys: keys, bucketer: bucketer}
}

func (k *keyBuckets) excludes(bucket, total int32) bool {
	if k == nil || bucket < 0 || bucket >= total {
		return false
	}
	reached, ok := k.byTotal.Load(total)
	if !ok {
		reached = k.hash(total)
		k.byTotal.Store(total, reached)
	}
	return !reached.(map[int32]bool)[bucket]
}

func (k *keyBuckets) hash(total int32) map[int32]bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	reached := map[int32]bool{}
	for _, key := range k.keys {
		reached[k.bucketer.Bucket(key, total)] = true
	}
	return reached
}
