package compact

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/deletion"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// state is the table that a compaction starts from.
type state struct {
	snapshot  *meta.Snapshot
	view      *gate.View
	deletions map[string]plan.Deletion
	scope     Buckets
}

// look reads the schema after the snapshot: rewriting a file by an older schema would lose columns.
func look(ctx context.Context, p *gate.Permit) (s state, err error) {
	if s.snapshot, err = meta.LatestSnapshot(ctx, p); err != nil {
		return s, err
	}
	if s.view, err = p.Recheck(ctx); err != nil {
		return s, err
	}
	if o := s.view.Options; o.RowTracking && !o.DataEvolution {
		return s, errs.New(errs.Unsupported, "compacting a table with row-tracking.enabled and without data-evolution.enabled is not supported")
	}
	indexes, err := plan.Indexes(ctx, s.view, s.snapshot)
	if err != nil {
		return s, s.explain(ctx, err)
	}
	for _, e := range indexes {
		// Vectors are moved or applied. A global index is by row id, which no compaction changes.
		kept := e.Type == deletion.IndexType && s.view.Options.DeletionVectors || e.Global.Valid && s.view.Options.DataEvolution
		if !kept && e.Type != hashindex.Type { // and no key changes its bucket
			return s, errs.New(errs.Unsupported, "compacting a table with an index of type %s is not supported", e.Type)
		}
	}
	s.deletions, err = plan.Deletions(ctx, s.view, s.snapshot)
	return s, s.explain(ctx, err)
}

// buckets returns the live files, bucket by bucket, and within each in commit order.
func (s state) buckets(ctx context.Context) ([][]*manifest.Entry, error) {
	var buckets [][]*manifest.Entry
	positions, runs := map[commit.Bucket]int{}, newRunCount()
	for e, err := range plan.Entries(ctx, s.view, plan.Request{Snapshot: s.snapshot, RealBuckets: true, KeepStats: true, Partitions: s.scope.partitions()}) {
		if err != nil {
			return nil, err
		}
		b := commit.BucketOf(e)
		if !s.scope.has(b) {
			continue
		}
		i, ok := positions[b]
		if !ok {
			i, positions[b], buckets = len(buckets), len(buckets), append(buckets, nil)
		}
		buckets[i] = append(buckets[i], e)
		runs.add(e)
	}
	runs.report(s.view)
	return buckets, nil
}

// explain tells a file that expiry took from one that is lost.
func (s state) explain(ctx context.Context, err error) error {
	if errors.Is(err, fs.ErrNotExist) && s.snapshot != nil {
		if now, findErr := meta.FindSnapshot(ctx, s.view, s.snapshot.ID); findErr == nil && !now.Same(s.snapshot) {
			return errs.New(errs.Conflict, "snapshot %d expired while it was being compacted", s.snapshot.ID)
		}
	}
	return err
}
