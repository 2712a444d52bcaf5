package tarn

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/structs"
)

// WriteRows is [Writer.Write] for structs, whose fields are named as for [DefinitionOf]. It copies
// the rows, so they may be reused. Each call makes one batch, so a few thousand rows at a time is
// far faster than one.
//
// A time.Time is cut to its column's precision, and gives a DATE by the clock of its own zone. No
// other value is changed to fit.
func WriteRows[T any](ctx context.Context, w *Writer, rows []T) error {
	plan, err := structs.NewPlan[T](w.permit.Schema.Fields)
	if err != nil {
		return err
	}
	batch, err := plan.Encode(rows)
	if err != nil {
		return publicValueError(err, 0)
	}
	return w.Write(ctx, batch)
}

// rowsPerBatch spreads the cost of a batch thinly, and still suits rows of a megabyte.
const rowsPerBatch = 1024

// BatchesOf turns structs into the input of [Table.Merge] or [Table.Sync]. The columns have the names
// and types that [DefinitionOf] gives them, so a field for a DECIMAL, DATE or TIME column needs a tag
// with that type. An error among the rows is passed on, and fails the call that reads them.
//
// The result keeps rows, and each loop over it loops over them, with no other goroutine. As with
// slices.Collect, a row is held after it is yielded, so what it points to must not be reused. The
// batches are the caller's own.
func BatchesOf[T any](rows iter.Seq2[T, error]) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if rows == nil {
			yield(nil, invalid("the iterator of rows is nil"))
			return
		}
		batchOf, err := structs.NewBatcher[T]()
		if err != nil {
			yield(nil, err)
			return
		}
		var held []T
		done := 0
		flush := func() bool {
			batch, err := batchOf(held)
			err = publicValueError(err, done)
			held, done = held[:0], done+len(held)
			return yield(batch, err) && err == nil
		}
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			if held = append(held, row); len(held) == rowsPerBatch && !flush() {
				return
			}
		}
		if len(held) > 0 {
			flush()
		}
	}
}

// Rows yields the rows of a scan as structs, whose fields are named as for [DefinitionOf]. It reads
// only the columns that T has. A field stays zero if the scan leaves out its column, and is an error
// if the table has no such column. The columns of [Definition.Lineage] are read without being named
// in the scan. A value that its field cannot hold, such as a NULL in an int, is a [*ValueError].
// Times are in UTC.
//
// The rows are the caller's own. The strings and slices of neighbouring rows lie in shared blocks of
// memory, so clone a few that are kept from many.
func Rows[T any](ctx context.Context, s *Scan) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		plan, err := structs.NewPlan[T](s.fields)
		if err != nil {
			yield(none, err)
			return
		}
		plan = plan.Only(func(f types.Field) bool { return types.IndexOf(s.request.Columns, f.Name) >= 0 || meta.IsLineage(f.ID) })
		done := 0
		for b, err := range s.batches(ctx, plan.Fields()) {
			var rows []T
			if err == nil {
				rows, err = plan.Decode(b)
			}
			if err != nil {
				yield(none, s.failed(ctx, publicValueError(err, done)))
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
			done += len(rows)
		}
	}
}
