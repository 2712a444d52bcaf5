package mutate

import (
	"context"
	"maps"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// supersede writes a newer version of each row that passes the filter.
func (r *run) supersede(ctx context.Context, a assignments, filter *expr.Predicate) (err error) {
	r.Updated, err = r.writeVersions(ctx, a, filter, merge.UpdateAfter)
	return err
}

// retract writes a deletion for each row that passes the filter, with NULL wherever that may be.
func (r *run) retract(ctx context.Context, filter *expr.Predicate) (err error) {
	var blank assignments
	for _, f := range r.permit.Schema.Fields {
		if !f.Type.NotNull && !slices.Contains(r.permit.Schema.PrimaryKeys, f.Name) {
			blank.add(f, types.Value{})
		}
	}
	r.Deleted, err = r.writeVersions(ctx, blank, filter, merge.Delete)
	return err
}

func (r *run) writeVersions(ctx context.Context, a assignments, filter *expr.Predicate, kind int8) (int64, error) {
	all := r.permit.Schema.Fields
	rows := read.Batches(ctx, r.permit.View, r.splits(ctx, filter), r.reading(a.others(all), filter))
	count, err := r.append(ctx, a.fill(all, rows), kind)
	if err != nil || count == 0 {
		return 0, err
	}
	return count, r.guardKeys(ctx)
}

// guardKeys has the commit check that the files which may hold one of the written keys are those
// that were read. One that has come may hold a newer version, and one that has gone may have taken
// the row along.
func (r *run) guardKeys(ctx context.Context) error {
	written := keyRanges{key: r.permit.Schema.KeyFields(), ranges: map[commit.Bucket][]binrow.Range{}}
	for i := range r.changes.Added {
		e := &r.changes.Added[i]
		bucket, keys, err := written.of(e)
		if err != nil {
			return err
		}
		written.ranges[bucket] = append(written.ranges[bucket], keys)
	}
	before, err := written.files(ctx, r.permit.View, r.base)
	r.checks = append(r.checks, func(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
		now, err := written.files(ctx, v, latest)
		if err == nil && !maps.Equal(before, now) {
			return errs.New(errs.Conflict, "another commit wrote or compacted keys in the same range")
		}
		return err
	})
	return err
}

type keyRanges struct {
	key    []types.Field
	ranges map[commit.Bucket][]binrow.Range
}

func (k keyRanges) of(e *manifest.Entry) (commit.Bucket, binrow.Range, error) {
	keys, err := binrow.DecodeRange(k.key, e.File.MinKey, e.File.MaxKey)
	if err != nil {
		err = errs.New(errs.Corrupt, "read the key range of %s: %w", e.File.Name, err)
	}
	return commit.Bucket{Partition: string(e.Partition), Number: e.Bucket}, keys, err
}

// files returns the names of a snapshot's files that overlap the ranges.
func (k keyRanges) files(ctx context.Context, v *gate.View, s *meta.Snapshot) (map[string]bool, error) {
	req, names := plan.Request{Snapshot: s, RealBuckets: true}, map[string]bool{}
	for bucket := range k.ranges {
		req.Partitions = append(req.Partitions, []byte(bucket.Partition))
	}
	for e, err := range plan.Entries(ctx, v, req) {
		if err != nil {
			return nil, err
		}
		bucket, keys, err := k.of(e)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(k.ranges[bucket], keys.Overlaps) {
			names[e.File.Name] = true
		}
	}
	return names, nil
}
