package mutate

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Delete removes the rows that pass a filter.
func (t Table) Delete(ctx context.Context, where expr.Expr) (Result, error) {
	return t.repeat(ctx, "DELETE", func(r *run) error {
		filter, err := r.bind(where)
		if err != nil {
			return err
		}
		o := r.permit.Options
		switch {
		case r.permit.Schema.Keyed():
			return r.deleteKeyed(ctx, filter)
		case o.DataEvolution && !o.DeletionVectors:
			return errs.New(errs.Unsupported, "deleting rows under data-evolution.enabled without deletion-vectors.enabled is not supported")
		}
		var stacks []*stack
		if stacks, r.Deleted, err = r.find(ctx, filter); err != nil || r.Deleted == 0 {
			return err
		}
		if o.DeletionVectors {
			return r.hide(ctx, stacks, filter)
		}
		stacks = slices.DeleteFunc(stacks, func(s *stack) bool {
			r.remove(s)
			return s.count() == s.rows()
		})
		_, err = r.append(ctx, r.survivors(ctx, stacks), merge.Insert)
		return err
	})
}

func (r *run) bind(where expr.Expr) (*expr.Predicate, error) {
	schema := r.permit.Schema
	filter, err := expr.Bind(where, schema.ReadableFields(r.permit.Options.RowTracking))
	if err != nil {
		if _, withLineage := expr.Bind(where, schema.ReadableFields(true)); withLineage == nil {
			return nil, errs.New(errs.Invalid, "it has no row ids or versions: it was not created with lineage")
		}
	}
	return filter, err
}

// hide adds the touched rows to their deletion vectors. A stack with no row left goes whole, unless
// a global index refers to its row ids.
func (r *run) hide(ctx context.Context, stacks []*stack, filter *expr.Predicate) error {
	indexes, err := plan.Indexes(ctx, r.permit.View, r.base)
	if err != nil {
		return err
	}
	r.guard(stacks, filter.FieldIDs())
	var vectors []write.Vector
	for _, s := range stacks {
		deleted, err := s.deletion.Load(ctx, r.permit.View, s.rows())
		if err != nil {
			return err
		}
		if deleted.Or(s.touched); int64(deleted.GetCardinality()) == s.rows() && !slices.ContainsFunc(indexes, s.isIn) {
			r.remove(s)
			deleted = nil
		}
		if deleted != nil || s.deletion.Path != "" {
			vectors = append(vectors, write.Vector{Partition: s.partition, Bucket: s.bucket, File: s.Anchor().Name, Positions: deleted})
		}
	}
	r.changes.AddedIndexes, r.changes.DeletedIndexes, err = write.Vectors(ctx, r.permit, r.base, vectors)
	return err
}

// survivors yields the rows that are not touched.
func (r *run) survivors(ctx context.Context, stacks []*stack) iter.Seq2[column.Batch, error] {
	req := r.reading(append(slices.Clip(r.permit.Schema.Fields), meta.PositionField), nil)
	return eachStack(stacks, func(s *stack) iter.Seq2[column.Batch, error] {
		return mapped(readStacks(ctx, r.permit.View, req, s), func(b column.Batch) column.Batch {
			last, keep := len(b.Columns)-1, make([]byte, (b.Rows+7)/8)
			for row, position := range column.Values[int64](b.Columns[last].Data()) {
				bitutil.SetBitTo(keep, row, !s.touched.Contains(uint32(position)))
			}
			b.Columns = b.Columns[:last]
			return b.Filter(keep)
		})
	})
}

func eachStack(stacks []*stack, rows func(*stack) iter.Seq2[column.Batch, error]) iter.Seq2[column.Batch, error] {
	return func(yield func(column.Batch, error) bool) {
		for _, s := range stacks {
			for b, err := range rows(s) {
				if !yield(b, err) || err != nil {
					return
				}
			}
		}
	}
}
