package commit

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// parallelCalls bounds the storage calls that one step of a commit has in flight.
const parallelCalls = 8

// summary is what writers need of the ADD entries of one manifest, by partition. It is cached, so a
// writer that commits again and again reads only the manifests that are new.
type summary map[string]*partitionSummary

type partitionSummary struct {
	highest map[int32]int64 // sequence number, by bucket
	counts  []int32         // of buckets
}

func (s *partitionSummary) hasOtherCount(count int32) bool {
	return slices.ContainsFunc(s.counts, func(other int32) bool { return countsDiffer(other, count) })
}

// eachSummary calls each for one manifest at a time, in no fixed order.
func eachSummary(ctx context.Context, v *gate.View, manifests []manifest.Meta, each func(summary)) error {
	key := func(m manifest.Meta) string { return "summary:" + v.Location + "/" + m.Name }
	var unread []manifest.Meta
	for _, m := range manifests {
		if cached, ok := v.Cache.Get(key(m)); ok {
			each(cached.(summary))
		} else {
			unread = append(unread, m)
		}
	}
	var mu sync.Mutex
	return inParallel(ctx, unread, func(ctx context.Context, m manifest.Meta) error {
		s, size, err := summarize(ctx, v, m)
		if err != nil {
			return err
		}
		v.Cache.Add(key(m), s, size)
		mu.Lock()
		defer mu.Unlock()
		each(s)
		return nil
	})
}

// summarize also returns the memory that the summary holds.
func summarize(ctx context.Context, v *gate.View, m manifest.Meta) (s summary, size int64, err error) {
	const perMap, perBucket = 300, 24
	s, size = summary{}, perMap
	opts := manifest.DecodeOptions{
		SkipKeyStats: true, SkipValueStats: true,
		Keep: func(kind manifest.Kind, _ []byte, _, _ int32) bool { return kind == manifest.Add },
	}
	err = plan.ReadManifest(ctx, v, m, opts, func(e *manifest.Entry) error {
		p := s[string(e.Partition)]
		if p == nil {
			p = &partitionSummary{highest: map[int32]int64{}}
			s[string(e.Partition)] = p
			size += perMap + int64(len(e.Partition))
		}
		n, ok := p.highest[e.Bucket]
		if !ok {
			size += perBucket
		}
		if !ok || n < e.File.MaxSequence {
			p.highest[e.Bucket] = e.File.MaxSequence
		}
		if !slices.Contains(p.counts, e.TotalBuckets) {
			p.counts = append(p.counts, e.TotalBuckets)
		}
		return nil
	})
	return s, size, err
}

func inParallel[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(ctx, item)
		})
	}
	return group.Wait()
}
