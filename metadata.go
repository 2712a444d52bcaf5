package tarn

import (
	"context"
	"time"

	"github.com/tarnlake/tarn/internal/engine/inspect"
	"github.com/tarnlake/tarn/internal/expr"
)

// Metadata returns a part of the table's metadata as rows: "snapshots", "manifests", "files",
// "partitions", "schemas", "options", "tags", "consumers" or "writers". The options work as for
// [Table.Scan], except Bucket. The last three have no history, and are listed as they are when read.
func (t *Table) Metadata(ctx context.Context, what string, opts *ScanOptions) (*Scan, error) {
	return t.inspect(ctx, orZero(opts), func(at inspect.State) (inspect.Listing, error) { return inspect.Table(at, what) })
}

// TimeRange chooses commits by their time. Both ends are inclusive, and a zero one is open. A range
// that begins before the oldest snapshot, where earlier ones have expired, is [ErrNotFound]. The
// zero TimeRange never is: it stands for all that the table still knows. It is a plain value.
type TimeRange struct {
	After  time.Time // the start
	Before time.Time // the end
}

// Summary returns a row for each partition, in order: "partition", "file_count", "row_count" and
// "file_size" of the live files that were added within the range, and "last_change" and
// "last_snapshot" of the newest. Those two are NULL if its snapshot has expired.
//
// The options work as for [Table.Metadata], but the filter is on the table's partition columns.
func (t *Table) Summary(ctx context.Context, within TimeRange, opts *ScanOptions) (*Scan, error) {
	o := orZero(opts)
	filter := o.Filter
	if filter.err != nil {
		return nil, filter.err
	}
	o.Filter = Filter{}
	return t.inspect(ctx, o, func(at inspect.State) (inspect.Listing, error) {
		partitions, err := expr.Bind(filter.expr, at.Schema.Fields)
		if err != nil {
			return inspect.Listing{}, err
		}
		return inspect.Summary(ctx, at, inspect.TimeRange(within), partitions)
	})
}

// FileHistory returns a row for each snapshot within the range that added, moved or removed one of
// the data files, oldest first: "snapshot", "time", "kind", "change", "name", "partition",
// "bucket", "level" and, for a move, "previous_level". A file is given by its name or its path.
//
// The options work as for [Table.Metadata].
func (t *Table) FileHistory(ctx context.Context, files []string, within TimeRange, opts *ScanOptions) (*Scan, error) {
	return t.inspect(ctx, orZero(opts), func(at inspect.State) (inspect.Listing, error) {
		return inspect.History(ctx, at, inspect.TimeRange(within), files)
	})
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
	s.listing = listing.Narrow
	return s, nil
}
