package mutate

import (
	"context"
	"iter"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Update gives columns a Go value each, in the rows that pass a filter.
func (t Table) Update(ctx context.Context, set map[string]any, where expr.Expr) (Result, error) {
	return t.repeat(ctx, "UPDATE", func(r *run) error {
		a, err := r.assignments(set)
		if err != nil {
			return err
		}
		filter, err := r.bind(where)
		if err != nil {
			return err
		}
		if r.permit.Schema.Keyed() {
			return r.updateKeyed(ctx, a, filter)
		}
		var stacks []*stack
		if stacks, r.Updated, err = r.find(ctx, filter); err != nil || r.Updated == 0 {
			return err
		}
		var rows iter.Seq2[column.Batch, error]
		switch o := r.permit.Options; {
		case o.DataEvolution:
			return r.writeColumns(ctx, stacks, a.fields, a.supply(), filter.FieldIDs())
		case o.DeletionVectors:
			if err := r.hide(ctx, stacks, filter); err != nil {
				return err
			}
			rows = a.fill(r.permit.Schema.Fields, readStacks(ctx, r.permit.View, r.reading(a.others(r.permit.Schema.Fields), filter), stacks...))
		default:
			for _, s := range stacks {
				r.remove(s)
			}
			rows = r.rewritten(ctx, stacks, a)
		}
		_, err = r.append(ctx, rows, merge.Insert)
		return err
	})
}

// rewritten yields every row of the stacks, with the new values in those that are touched.
func (r *run) rewritten(ctx context.Context, stacks []*stack, a assignments) iter.Seq2[column.Batch, error] {
	all, values := r.permit.Schema.Fields, a.supply()
	return eachStack(stacks, func(s *stack) iter.Seq2[column.Batch, error] {
		var whole column.Batch // what the patch has yet to yield of the batch that it was last given
		at := positions(all, a.fields)
		old := mapped(readStacks(ctx, r.permit.View, r.reading(all, nil), s), func(b column.Batch) column.Batch {
			whole = b
			return b.Select(at)
		})
		return mapped(s.patch(old, values), func(patched column.Batch) column.Batch {
			b := whole.Slice(0, patched.Rows)
			b.Columns, whole = slices.Clone(b.Columns), whole.Slice(patched.Rows, whole.Rows)
			for i, position := range at {
				b.Columns[position] = patched.Columns[i]
			}
			return b
		})
	})
}

// positions finds fields by name, which serves for columns that have no id yet.
func positions(all, some []types.Field) []int {
	at := make([]int, len(some))
	for i, f := range some {
		at[i] = types.IndexOf(all, f.Name)
	}
	return at
}
