package tarn

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/gate"
)

// Sync makes a table with a key equal to the input, in one commit. It writes the rows that are new or
// differ, and deletes the keys that the input lacks, so an empty input empties the table. Values are
// compared exactly: NULL equals NULL and NaN equals NaN, but the two zeros differ.
//
// Batches are taken as by [Writer.Write], without [RowKindColumn], and the last row of a key counts.
// They may be in any order and of any size. A [*ValueError]'s Row counts through the whole input.
// The input is read once, on the caller's goroutine, and each batch is copied before yield returns.
// For structs, see [BatchesOf].
//
// If another writer commits first, Sync compares again, and after a dozen tries it is [ErrConflict].
// It is [ErrUnsupported] where a written row may not replace the stored one: under a merge-engine
// other than deduplicate, sequence.field or rowkind.field, and under ignore-delete if it must delete.
func (t *Table) Sync(ctx context.Context, input iter.Seq2[arrow.RecordBatch, error]) (Mutation, error) {
	r, err := t.mutable().Sync(ctx, refusingNil(input))
	return t.mutation(ctx, r, err)
}

// CreateAndSync is [Table.Sync] into a new table, which appears only once all of the input has been
// written. If the name is taken, now or by then, the error is [ErrExists].
func (c *Catalog) CreateAndSync(ctx context.Context, name string, def Definition, input iter.Seq2[arrow.RecordBatch, error]) (Mutation, error) {
	staged, err := c.stage(ctx, name, def)
	if err != nil {
		return Mutation{}, err
	}
	t := c.handle(staged.Table)
	target := t.mutable()
	target.Open = func(context.Context) (*gate.Permit, error) { return staged.Permit, nil }
	result, err := target.Sync(ctx, refusingNil(input))
	if err == nil {
		err = staged.Permit.Establish(ctx) // without rows there was no commit to do it
	}
	return t.mutation(ctx, result, err)
}
