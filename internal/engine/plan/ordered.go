package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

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
