package changes

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// place is a bucket of a partition.
type place struct {
	partition string
	bucket    int32
}

func (f *feed) keyComparison(key []types.Field) comparison {
	values := f.Changed
	if len(values) == 0 {
		values = slices.DeleteFunc(slices.Clone(f.Schema.Fields), func(c types.Field) bool { return slices.Contains(f.Schema.PrimaryKeys, c.Name) })
	}
	return newComparison(f.columns, key, values)
}

// byKey compares the merged rows of the buckets that differ.
func (f *feed) byKey(ctx context.Context, states pair[[]plan.Split]) error {
	suspects := differing(states)
	if slices.ContainsFunc(f.Schema.PartitionKeys, func(name string) bool { return !slices.Contains(f.Schema.PrimaryKeys, name) }) {
		// A key can move to another partition.
		var key []types.Field
		for _, name := range f.Schema.PrimaryKeys {
			key = append(key, f.Schema.Fields[types.IndexOf(f.Schema.Fields, name)])
		}
		return f.acrossBuckets(ctx, f.keyComparison(key), states, slices.Concat(suspects[:]...))
	}
	if written, ok, err := f.written(ctx, suspects); err != nil {
		return err
	} else if ok {
		suspects = written
	}
	// By partition, since a commit in between may have had another number of buckets.
	byPartition := map[string][]file{}
	for _, s := range slices.Concat(suspects[:]...) {
		byPartition[string(s.partition)] = append(byPartition[string(s.partition)], s)
	}
	for _, splits := range grouped(states, func(s plan.Split) string { return string(s.Partition) }) {
		if err := f.keyedPartition(ctx, splits, byPartition[string(slices.Concat(splits[:]...)[0].Partition)]); err != nil {
			return err
		}
	}
	return nil
}

// keyedPartition takes files that hold, among them, every key whose row can differ.
func (f *feed) keyedPartition(ctx context.Context, splits pair[[]plan.Split], suspects []file) error {
	if len(suspects) == 0 {
		return nil
	}
	for side := range splits {
		if len(splits[1-side]) == 0 {
			return f.emitAll(side, f.read(ctx, splits[side], f.request(f.columns)))
		}
	}
	how, buckets := f.keyComparison(f.Schema.KeyFields()), splits[before][0].TotalBuckets
	if buckets <= 0 || slices.ContainsFunc(slices.Concat(splits[:]...), func(s plan.Split) bool { return s.TotalBuckets != buckets }) {
		return f.acrossBuckets(ctx, how, splits, suspects)
	}
	byBucket := map[int32][]file{}
	var anywhere []file
	for _, s := range suspects {
		if s.totalBuckets == buckets {
			byBucket[s.bucket] = append(byBucket[s.bucket], s)
		} else {
			anywhere = append(anywhere, s)
		}
	}
	for _, bucket := range changedBuckets(splits) {
		own := append(byBucket[slices.Concat(bucket[:]...)[0].Bucket], anywhere...)
		if len(own) == 0 {
			continue
		}
		rows, err := f.suspectRows(ctx, how.fields, bucket, own)
		if err == nil {
			err = join(ctx, how, rows, f.emitKinds)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func changedBuckets(splits pair[[]plan.Split]) []pair[[]plan.Split] {
	buckets := grouped(splits, func(s plan.Split) place { return place{string(s.Partition), s.Bucket} })
	return slices.DeleteFunc(buckets, func(bucket pair[[]plan.Split]) bool {
		files := differing(bucket)
		return len(files[before])+len(files[after]) == 0
	})
}

// acrossBuckets is for keys that may have changed their bucket.
func (f *feed) acrossBuckets(ctx context.Context, how comparison, splits pair[[]plan.Split], suspects []file) error {
	var changed pair[[]plan.Split]
	for _, bucket := range changedBuckets(splits) {
		changed[before], changed[after] = append(changed[before], bucket[before]...), append(changed[after], bucket[after]...)
	}
	rows, err := f.suspectRows(ctx, how.fields, changed, suspects)
	if err != nil {
		return err
	}
	return f.sortAndJoin(ctx, how, rows, f.emitKinds)
}
