package compact

import (
	"context"
	"iter"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Buckets is those that a compaction looks at. Nil is all of them.
type Buckets map[commit.Bucket]bool

func (s Buckets) add(entries iter.Seq2[*manifest.Entry, error]) error {
	for e, err := range entries {
		if err != nil {
			return err
		}
		s[commit.BucketOf(e)] = true
	}
	return nil
}

// withLevelZero returns the buckets that can have any number of sorted runs. It leaves unopened the
// manifests whose level bounds start higher.
func (s state) withLevelZero(ctx context.Context) (Buckets, error) {
	found := Buckets{}
	return found, found.add(plan.Entries(ctx, s.view, plan.Request{Snapshot: s.snapshot, RealBuckets: true, MaxLevel: manifest.Some[int32](0)}))
}

// Crowded returns the buckets that the given commits wrote to, and that then had enough files for a
// compaction to be due. It is cheap, as it reads little that the committer has not cached.
func Crowded(ctx context.Context, v *gate.View, commits []*meta.Snapshot) (Buckets, error) {
	touched := Buckets{}
	for _, s := range commits {
		if err := touched.add(plan.Delta(ctx, v, s, plan.Request{RealBuckets: true})); err != nil {
			return nil, err
		}
	}
	runs, crowded, limit := newRunCount(), Buckets{}, v.Options.Compaction.MinFiles
	if v.Schema.Keyed() {
		limit = v.Options.Compaction.Trigger
	}
	for e, err := range plan.Entries(ctx, v, plan.Request{Snapshot: commits[len(commits)-1], RealBuckets: true, Partitions: touched.partitions()}) {
		if err != nil {
			return nil, err
		}
		if b := commit.BucketOf(e); touched[b] && runs.add(e) >= limit {
			crowded[b] = true
		}
	}
	runs.report(v)
	return crowded, nil
}

func (s Buckets) has(b commit.Bucket) bool { return s == nil || s[b] }

// partitions is nil for all, as in a plan.Request.
func (s Buckets) partitions() [][]byte {
	if s == nil {
		return nil
	}
	rows, seen := [][]byte{}, map[string]bool{}
	for b := range s {
		if !seen[b.Partition] {
			seen[b.Partition], rows = true, append(rows, []byte(b.Partition))
		}
	}
	return rows
}

// freeBytes is so little to copy that it is not worth a file of its own.
const freeBytes = 256 << 10

// outweighs reports whether merging a file with others would mostly copy it. A compaction that
// follows every commit leaves such a file alone, so that a row is copied only as its file doubles.
func outweighs(size, others int64) bool { return size > others+freeBytes }
