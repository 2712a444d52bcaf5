package plan

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// Alone yields the split that reads one file as it is stored.
func Alone(e *manifest.Entry) iter.Seq2[Split, error] {
	return func(yield func(Split, error) bool) {
		yield(Split{Partition: e.Partition, Bucket: e.Bucket, Files: []*manifest.File{&e.File}}, nil)
	}
}

// orderedSplits serves an append table with buckets. Sequence numbers give the order of a bucket's
// rows; manifests do not, once Java has compacted files that are not the newest.
func (p *planner) orderedSplits(ctx context.Context, yield func(Split) bool) error {
	order, byPartition, err := p.partitioned(ctx)
	if err != nil {
		return err
	}
	out := splitter{yield: yield}
	for _, partition := range order {
		for packed := range byBucket(byPartition[partition]) {
			files := splitOf(packed).Files
			slices.SortStableFunc(files, func(a, b *manifest.File) int { return cmp.Compare(a.MinSequence, b.MinSequence) })
			for _, f := range files {
				if !out.add(*packed[0].header, f) {
					return nil
				}
			}
		}
	}
	out.flush()
	return nil
}
