package tarn

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/inspect"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Metadata returns a part of the table's metadata as rows: "snapshots", "manifests", "files",
// "partitions", "schemas", "options", "tags", "consumers" or "writers". The options work as for
// [Table.Scan], except Bucket. The last three have no history, and are listed as they are when read.
func (t *Table) Metadata(ctx context.Context, what string, opts *ScanOptions) (*Scan, error) {
	return t.inspect(ctx, orZero(opts), func(at inspect.State) (inspect.Listing, error) { return inspect.Table(at, what) })
}

// inspect returns a scan of what list makes of the version that the options name.
func (t *Table) inspect(ctx context.Context, o ScanOptions, list func(inspect.State) (inspect.Listing, error)) (*Scan, error) {
	if o.Bucket != nil {
		return nil, invalid("metadata has no buckets; filter it by a column instead")
	}
	s, at, err := t.resolve(ctx, o)
	if err != nil {
		return nil, err
	}
	listing, err := list(inspect.State{View: s.view, Snapshot: at.Snapshot, Schema: at.Schema})
	if err != nil {
		return nil, t.named(err)
	}
	if err := s.choose(listing.Fields, o); err != nil {
		return nil, err
	}
	s.listing = func(ctx context.Context, r read.Request) iter.Seq2[column.Batch, error] {
		return narrow(listing.Batches(ctx), listing.Fields, r)
	}
	return s, nil
}

// narrow applies a request's filter, limit and columns to batches of the given fields.
func narrow(batches iter.Seq2[column.Batch, error], fields []types.Field, r read.Request) iter.Seq2[column.Batch, error] {
	positions := make([]int, len(r.Columns))
	for i, f := range r.Columns {
		positions[i] = types.IndexOfID(fields, f.ID)
	}
	return func(yield func(column.Batch, error) bool) {
		left := r.Limit
		for b, err := range batches {
			if err != nil {
				yield(column.Batch{}, err)
				return
			}
			kept := r.Filter.Select(b.Rows, func(id int) arrow.Array { return b.Columns[types.IndexOfID(fields, id)] })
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
