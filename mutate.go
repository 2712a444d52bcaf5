package tarn

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/catalog"
	"github.com/tarnlake/tarn/internal/engine/mutate"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Mutation is what [Table.Delete], [Table.Update], [Table.Merge] or [Table.Sync] did. It is the
// caller's own.
//
// Each of them reads the table before it writes. If another writer changes what it has read, it
// starts again, and after a dozen such tries it is [ErrConflict]. Rows that others add meanwhile are
// left as they are.
type Mutation struct {
	Snapshot Snapshot // the zero Snapshot if no row was affected

	Updated, Deleted, Inserted int64    // rows
	AddedColumns               []string // by a merge
}

// Delete removes the rows for which the filter is true, in one commit. The zero Filter is
// [ErrInvalid]; Where("TRUE") removes every row.
func (t *Table) Delete(ctx context.Context, where Filter) (Mutation, error) {
	if err := where.checkStated(); err != nil {
		return Mutation{}, err
	}
	r, err := t.mutable().Delete(ctx, where.expr)
	return t.mutation(ctx, r, err)
}

// Update gives columns new values in the rows for which the filter is true, in one commit. The values
// are of the kinds that a [Filter] takes, and nil is NULL. The zero Filter is [ErrInvalid].
//
// The rows get exactly these values, whatever the table's merge engine. So a time that is finer than
// its column, as time.Now is, is ErrInvalid: Truncate it first. Setting a key column is
// [ErrUnsupported], as is a partition column of a table with lineage, or a rowkind.field.
func (t *Table) Update(ctx context.Context, set map[string]any, where Filter) (Mutation, error) {
	if err := where.checkStated(); err != nil {
		return Mutation{}, err
	}
	r, err := t.mutable().Update(ctx, set, where.expr)
	return t.mutation(ctx, r, err)
}

// MergeOptions configure [Table.Merge], which borrows them.
type MergeOptions struct {
	// On names the columns that rows are matched by, or "_row_id". It is required.
	On []string

	// Insert appends the rows that match none, with NULL in the columns that they lack.
	Insert bool

	// Columns, if given, are the input's columns, and a batch that lacks one has NULL in it.
	// Otherwise every batch has the columns of the first. Only a new column needs its Type.
	Columns []Column
}

// Merge writes the input's other columns to the rows that it matches, in one commit, and adds those
// that the table lacks. The table must have [Definition.Lineage]. Only these columns are written, and
// only for the files that hold a match. The input may be in any order and of any size. It is read
// once, on the caller's goroutine, and each batch is copied before yield returns. For structs, see
// [BatchesOf].
//
// A key sets every row that has it, and a NULL matches none. A partition column must have the value
// of the row that it matches. A key that comes twice, or that matches no row without Insert, is a
// [*ValueError] whose Row counts through the whole input, and the table is unchanged.
func (t *Table) Merge(ctx context.Context, input iter.Seq2[arrow.RecordBatch, error], opts *MergeOptions) (Mutation, error) {
	o := orZero(opts)
	src := mutate.Source{Rows: refusingNil(input), On: o.On, Insert: o.Insert}
	for _, c := range o.Columns {
		f := types.Field{Name: c.Name, Description: c.Comment}
		if c.Type != "" {
			var err error
			if f, err = c.field(); err != nil {
				return Mutation{}, err
			}
		}
		src.Columns = append(src.Columns, f)
	}
	r, err := t.mutable().Merge(ctx, src, catalog.CheckAltered)
	return t.mutation(ctx, r, err)
}

// refusingNil makes an error of a nil iterator or batch, which must not pass for an empty input.
func refusingNil(input iter.Seq2[arrow.RecordBatch, error]) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if input == nil {
			yield(nil, invalid("the input is nil"))
			return
		}
		for batch, err := range input {
			if batch == nil && err == nil {
				err = invalid("a batch of the input is nil")
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

func (t *Table) mutable() mutate.Table {
	return mutate.Table{Open: t.entry.Permit, Memory: t.catalog.options.Memory, TempDir: t.catalog.options.TempDir}
}

func (t *Table) mutation(ctx context.Context, r mutate.Result, err error) (Mutation, error) {
	if err != nil {
		return Mutation{}, t.named(publicValueError(err, 0))
	}
	snapshot, err := t.reveal(ctx, r.Permit, r.Snapshot)
	if err == nil {
		t.lookAfter(ctx, r.Permit.View, snapshot)
	}
	return Mutation{snapshot, r.Updated, r.Deleted, r.Inserted, r.AddedColumns}, t.named(err)
}
