package mutate

import (
	"context"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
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

// updateKeyed writes a newer version of each row that passes the filter, if that would simply win.
func (r *run) updateKeyed(ctx context.Context, a assignments, filter *expr.Predicate) error {
	rules, err := r.permit.Schema.MergeRules()
	if err != nil {
		return err
	}
	if a.winUnder(rules) {
		r.Updated, err = r.writeVersions(ctx, a, filter, merge.UpdateAfter)
	} else {
		r.Updated, err = r.replace(ctx, filter, a.batchRows(), a.set)
	}
	return err
}

// winUnder reports whether a row's merged values with these among them, written as its newest
// version, merge to just those values. Versions whose sequence fields tie go by their age.
func (a assignments) winUnder(rules *meta.MergeRules) bool {
	switch rules.Engine {
	case meta.Deduplicate:
		return len(a.others(rules.Order)) == len(rules.Order)
	case meta.PartialUpdate:
		isNull := func(c *column.Constant) bool { return c.Value.IsNull() }
		return len(rules.Order)+len(rules.Groups) == 0 && !slices.ContainsFunc(a.values, isNull)
	}
	return false
}

// deleteKeyed writes a deletion for each row that passes the filter, if that would simply win. A
// deletion has the row's sequence fields, and NULL wherever else that may be, unless a changelog shows it.
func (r *run) deleteKeyed(ctx context.Context, filter *expr.Predicate) error {
	schema, o := r.permit.Schema, r.permit.Options
	rules, err := schema.MergeRules()
	if err != nil {
		return err
	}
	kept := slices.Concat(schema.PrimaryKeys, types.Names(rules.Order))
	if rules.Engine != meta.Deduplicate || o.IgnoreDelete || slices.Contains(kept, o.RowKindField) {
		r.Deleted, err = r.replace(ctx, filter, math.MaxInt32, drop)
		return err
	}
	var blank assignments
	for _, f := range schema.Fields {
		if f.Name == o.RowKindField {
			blank.add(f, types.BytesValue([]byte(merge.KindNames[merge.Delete])))
		} else if !f.Type.NotNull && !slices.Contains(kept, f.Name) && !o.Changelog.Input {
			blank.add(f, types.Value{})
		}
	}
	r.Deleted, err = r.writeVersions(ctx, blank, filter, merge.Delete)
	return err
}

func (r *run) writeVersions(ctx context.Context, a assignments, filter *expr.Predicate, kind int8) (int64, error) {
	all := r.permit.Schema.Fields
	rows := func(columns []types.Field) iter.Seq2[column.Batch, error] {
		return read.Batches(ctx, r.permit.View, r.splits(ctx, filter), r.reading(columns, filter))
	}
	var written []versions
	if o := r.permit.Options; kind == merge.UpdateAfter && o.Changelog.Input && o.MergeEngine == meta.Deduplicate && o.RowKindField == "" {
		written = append(written, versions{rows(all), merge.UpdateBefore}) // streaming readers trust the input to be whole
	}
	count, err := r.appendAll(ctx, append(written, versions{a.fill(all, rows(a.others(all))), kind})...)
	if err != nil || count == 0 {
		return 0, err
	}
	return count, r.guardKeys(ctx, r.changes.Added)
}

// guardKeys has the commit check that the files which may hold a key of the changed ones are those
// that were read. One that has come may hold a newer version, and one that has gone may have taken
// the row along.
func (r *run) guardKeys(ctx context.Context, changed []manifest.Entry) error {
	written := keyRanges{key: r.permit.Schema.KeyFields(), ranges: map[commit.Bucket][]binrow.Range{}}
	for i := range changed {
		bucket, keys, err := written.of(&changed[i])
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
	keys, err := e.File.KeyRange(k.key)
	if err != nil {
		err = errs.New(errs.Corrupt, "%w", err)
	}
	if e.TotalBuckets < 0 { // after an overwrite or a rollback, a key may have another dynamic bucket
		return commit.Bucket{Partition: string(e.Partition)}, keys, err
	}
	return commit.BucketOf(e), keys, err
}

// files returns a snapshot's files that overlap the ranges, by name, with their deletion vectors. A
// delete that was lifted leaves no other trace.
func (k keyRanges) files(ctx context.Context, v *gate.View, s *meta.Snapshot) (map[string]plan.Deletion, error) {
	deletions, err := plan.Deletions(ctx, v, s)
	if err != nil {
		return nil, err
	}
	req, names := plan.Request{Snapshot: s, RealBuckets: true}, map[string]plan.Deletion{}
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
			names[e.File.Name] = deletions[e.File.Name]
		}
	}
	return names, nil
}
