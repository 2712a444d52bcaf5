package inspect

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Narrow yields the listing's batches under a request's filter, limit and columns.
func (l Listing) Narrow(ctx context.Context, r read.Request) iter.Seq2[column.Batch, error] {
	positions := make([]int, len(r.Columns))
	for i, f := range r.Columns {
		positions[i] = types.IndexOfID(l.Fields, f.ID)
	}
	return func(yield func(column.Batch, error) bool) {
		left := r.Limit
		for b, err := range l.Batches(ctx) {
			if err != nil {
				yield(column.Batch{}, err)
				return
			}
			kept := r.Filter.Select(b.Rows, func(id int) arrow.Array { return b.Columns[types.IndexOfID(l.Fields, id)] })
			out := b.Select(positions).Filter(kept)
			if left >= 0 {
				out = out.Slice(0, int(min(left, int64(out.Rows))))
				left -= int64(out.Rows)
			}
			if out.Rows > 0 && !yield(out, nil) || left == 0 {
				return
			}
		}
	}
}
