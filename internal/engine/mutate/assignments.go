package mutate

import (
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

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
