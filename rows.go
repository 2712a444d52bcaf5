package tarn

import (
	"context"
	"iter"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/structs"
)

// WriteRows is [Writer.Write] for structs, whose fields are named as for [DefinitionOf]. It copies
// the rows. Each call makes one batch, so a few thousand rows at a time is far faster than one.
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

// Rows yields the rows of a scan as structs, whose fields are named as for [DefinitionOf]. It reads
// only the columns that T has. A field stays zero if the scan leaves out its column, and is an error
// if the table has no such column. A value that its field cannot hold, such as a NULL in an int, is
// a [*ValueError]. Times are in UTC.
//
// The rows are the caller's. The strings and slices of neighbouring rows lie in shared blocks of
// memory, so clone a few that are kept from many.
func Rows[T any](ctx context.Context, s *Scan) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		plan, err := structs.NewPlan[T](s.fields)
		if err != nil {
			yield(none, err)
			return
		}
		plan = plan.Only(func(name string) bool { return types.IndexOf(s.request.Columns, name) >= 0 })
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
