package mutate

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Source is the rows to merge into a table.
type Source struct {
	Rows iter.Seq2[arrow.RecordBatch, error]
	// Columns are those that the batches may have, or nil for those of the first. Their types count
	// only where the table lacks the column.
	Columns []types.Field
	On      []string
	Insert  bool
}

// ordinalField numbers the rows of the input, from 0.
var ordinalField = types.Field{Type: types.Type{Kind: types.BigInt}}

// newID marks a column that the table does not have yet.
const newID = -1

// input is all rows of a Source, kept so that they can be matched more than once.
type input struct {
	given  []types.Field // in the source's order, with the table's types
	key    []types.Field
	fields []types.Field // of the rows below: given, then ordinalField

	keyed   *merge.Sorter // by key
	keyless *merge.Sorter // those with a NULL in the key
	bounds  bounds
	rows    int64
}

func (r *run) take(ctx context.Context, src Source, spill *merge.Spill) (*input, error) {
	in := new(input)
	if src.Columns != nil {
		if err := in.describe(r, src, nil, spill); err != nil {
			return nil, err
		}
	}
	for record, err := range src.Rows {
		if err == nil {
			err = context.Cause(ctx)
		}
		if err == nil && in.fields == nil {
			err = in.describe(r, src, record.Schema(), spill)
		}
		if err == nil && src.Columns == nil && int(record.NumCols()) < len(in.given) {
			err = errs.New(errs.Invalid, "a batch has fewer columns than the first")
		}
		if err == nil {
			err = in.add(ctx, record)
		}
		if err != nil {
			return nil, err
		}
	}
	return in, nil
}

func (in *input) describe(r *run, src Source, first *arrow.Schema, spill *merge.Spill) (err error) {
	if in.given = slices.Clone(src.Columns); first != nil {
		for _, f := range first.Fields() {
			in.given = append(in.given, types.Field{Name: f.Name})
		}
	}
	schema, names := r.permit.Schema, types.Names(in.given)
	known := schema.ReadableFields(true)
	for i, f := range in.given {
		switch at := types.IndexOf(known, f.Name); {
		case slices.Index(names, f.Name) < i:
			return errs.New(errs.Invalid, "column %q is given twice", f.Name)
		case at >= 0:
			f = known[at]
			f.Type.NotNull = f.Type.NotNull && f.ID != meta.RowIDField.ID // a row to insert has no id
		case first != nil:
			if f, err = types.FromArrow(first.Field(i)); err != nil {
				return err
			}
			fallthrough
		default:
			if f.ID, f.Type.NotNull = newID, false; f.Type.Kind == 0 {
				return errs.New(errs.Invalid, "the new column %q needs a type", f.Name)
			}
		}
		in.given[i] = f
	}
	for _, name := range src.On {
		if types.IndexOf(in.given, name) < 0 {
			return errs.New(errs.Invalid, "the input has no column %q to match by%s", name, suggest.Hint(name, names))
		}
		in.key = append(in.key, in.given[types.IndexOf(in.given, name)])
	}
	if err := refuseComputed(schema, types.Names(in.values())); err != nil {
		return err
	}
	if len(in.written(schema)) == 0 && !src.Insert {
		return errs.New(errs.Invalid, "the input has no column to write, besides those to match by and partition columns")
	}
	in.fields = append(slices.Clone(in.given), ordinalField)
	in.keyed = merge.NewSorter(in.fields, positions(in.given, in.key), r.Memory/4, spill)
	in.keyless = merge.NewSorter(in.fields, nil, r.Memory/16, spill)
	return nil
}

// checkKey refuses columns that rows cannot be matched by.
func checkKey(schema *meta.Schema, on []string) error {
	if len(on) == 0 {
		return errs.New(errs.Invalid, "a merge needs a column to match by")
	}
	known := append(slices.Clip(schema.Fields), meta.RowIDField)
	if _, err := conform.Match(on, types.Names(known)); err != nil {
		return err
	}
	for _, name := range on {
		if t := known[types.IndexOf(known, name)].Type; !t.Scalar() || t.IsFloat() {
			return errs.New(errs.Invalid, "rows cannot be matched by %q, which is of type %s", name, t)
		}
	}
	return nil
}

// values returns the given columns other than the key's.
func (in *input) values() []types.Field {
	return slices.DeleteFunc(slices.Clone(in.given), func(f types.Field) bool { return types.IndexOf(in.key, f.Name) >= 0 })
}

// written returns the columns that a matched row takes from the input.
func (in *input) written(schema *meta.Schema) []types.Field {
	return slices.DeleteFunc(in.values(), func(f types.Field) bool { return slices.Contains(schema.PartitionKeys, f.Name) })
}

func (in *input) add(ctx context.Context, record arrow.RecordBatch) error {
	b, kinds, err := conform.Batch(record, in.given, nil)
	if bad, ok := errors.AsType[*conform.ValueError](err); ok {
		bad.Row += int(in.rows)
	}
	if kinds != nil {
		return errs.New(errs.Invalid, "a merge takes no %s", conform.RowKindColumn)
	} else if err != nil || b.Rows == 0 {
		return err
	}
	ordinals := make([]int64, b.Rows)
	for i := range ordinals {
		ordinals[i] = in.rows + int64(i)
	}
	b, in.rows = with(b, int64s(ordinals)), in.rows+int64(b.Rows)
	key := positions(in.given, in.key)
	if slices.ContainsFunc(key, func(i int) bool { return b.Columns[i].NullN() > 0 }) {
		whole, partial := make([]byte, (b.Rows+7)/8), make([]byte, (b.Rows+7)/8)
		for row := range b.Rows {
			if slices.ContainsFunc(key, func(i int) bool { return b.Columns[i].IsNull(row) }) {
				bitutil.SetBit(partial, row)
			} else {
				bitutil.SetBit(whole, row)
			}
		}
		if err := in.keyless.Add(ctx, b.Filter(partial)); err != nil {
			return err
		}
		b = b.Filter(whole)
	}
	in.bounds.add(in.key[0], b.Select(key[:1]))
	return in.keyed.Add(ctx, b)
}

// filter holds for every row of the table that the input can match.
func (in *input) filter() expr.Expr {
	terms := []expr.Expr{in.bounds.filter(in.key[0])}
	for _, f := range in.key {
		terms = append(terms, expr.Not(expr.IsNull(f.Name)))
	}
	return expr.And(terms...)
}
