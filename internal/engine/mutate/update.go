package mutate

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/meta"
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

// assignments are columns, in the schema's order, and a value for each.
type assignments struct {
	fields []types.Field
	values []*column.Constant
	bytes  int // of one row
}

func (a *assignments) add(f types.Field, v types.Value) {
	a.fields, a.values = append(a.fields, f), append(a.values, &column.Constant{Type: f.Type, Value: v})
	a.bytes += int(column.Batch{Columns: []arrow.Array{column.Repeat(f.Type, v, 1)}, Rows: 1}.Bytes())
}

func (r *run) assignments(set map[string]any) (a assignments, err error) {
	schema, names := r.permit.Schema, slices.Sorted(maps.Keys(set))
	if len(set) == 0 {
		return a, errs.New(errs.Invalid, "an update needs a column to set")
	}
	if err := refuseComputed(schema, names); err != nil {
		return a, err
	}
	if _, err := conform.Match(names, types.Names(schema.Fields)); err != nil {
		return a, err
	}
	for _, f := range schema.Fields {
		given, ok := set[f.Name]
		switch {
		case !ok:
			continue
		case slices.Contains(schema.PrimaryKeys, f.Name):
			return a, errs.New(errs.Unsupported, "updating the key column %q is not supported: delete the rows, and load them with their new keys", f.Name)
		case f.Name == r.permit.Options.RowKindField:
			return a, errs.New(errs.Unsupported, "updating the column %q is not supported: it is the table's rowkind.field", f.Name)
		case r.permit.Options.DataEvolution && slices.Contains(schema.PartitionKeys, f.Name):
			return a, errs.New(errs.Unsupported, "updating the partition column %q is not supported with lineage: a row id belongs to one partition", f.Name)
		}
		v, err := valueOf(given, f)
		if err != nil {
			return a, errs.New(errs.Invalid, "set %q: %w", f.Name, err)
		}
		a.add(f, v)
	}
	return a, nil
}

func refuseComputed(schema *meta.Schema, names []string) error {
	for _, name := range names {
		if types.IndexOf(meta.LineageFields, name) >= 0 && types.IndexOf(schema.Fields, name) < 0 || name == conform.RowKindColumn {
			return errs.New(errs.Invalid, "%s is not a column that can be given a value", name)
		}
	}
	return nil
}

// valueOf holds a literal to all that a loaded value is held to.
func valueOf(given any, f types.Field) (types.Value, error) {
	v, err := expr.ValueOf(given, f.Type)
	if err != nil {
		return v, err
	}
	fields := []types.Field{f}
	_, _, err = conform.Batch(array.NewRecordBatch(types.ArrowSchema(fields), []arrow.Array{column.Repeat(f.Type, v, 1)}, 1), fields, nil)
	if bad, ok := errors.AsType[*conform.ValueError](err); ok {
		err = bad.Cause
	}
	return v, err
}

// batchRows keeps a batch of long values small.
func (a assignments) batchRows() int { return max(1, min(32<<10, 1<<20/max(a.bytes, 1))) }

func (a assignments) supply() *supply {
	b := column.Batch{Rows: a.batchRows()}
	for _, v := range a.values {
		b.Columns = append(b.Columns, v.Array(b.Rows))
	}
	return &supply{next: func() (column.Batch, error) { return b, nil }}
}

// others returns the fields that are given no value.
func (a assignments) others(all []types.Field) []types.Field {
	return slices.DeleteFunc(slices.Clone(all), func(f types.Field) bool { return types.IndexOfID(a.fields, f.ID) >= 0 })
}

// fill makes rows of all the fields from rows of the others.
func (a assignments) fill(all []types.Field, others iter.Seq2[column.Batch, error]) iter.Seq2[column.Batch, error] {
	return mapped(inPieces(others, a.batchRows()), func(b column.Batch) column.Batch {
		for i, f := range a.fields {
			b.Columns = slices.Insert(slices.Clip(b.Columns), types.IndexOfID(all, f.ID), a.values[i].Array(b.Rows))
		}
		return b
	})
}

// inPieces cuts batches down to a number of rows.
func inPieces(batches iter.Seq2[column.Batch, error], rows int) iter.Seq2[column.Batch, error] {
	return func(yield func(column.Batch, error) bool) {
		for b, err := range batches {
			if err != nil {
				yield(b, err)
				return
			}
			for from := 0; from < b.Rows; from += rows {
				if !yield(b.Slice(from, min(from+rows, b.Rows)), nil) {
					return
				}
			}
		}
	}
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
