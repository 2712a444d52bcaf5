package tarn

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/structs"
)

// Get is [Scan.Batches] for the rows that have one of the keys. The batch has exactly the columns of
// the table's primary key, which are matched and converted as by [Writer.Write]. A key without a
// row gives none, one that repeats gives its row once, and rows come in no promised order. The
// keys are copied before Get returns.
//
// Several goroutines may get from one scan, which saves finding the latest snapshot each time. Make a
// new scan to see later commits.
//
// It opens a key's own partition and bucket, and reads only the pages that can hold the key, each once
// for the whole batch. So does a filter that lists the values of every key column. The [Catalog] keeps
// footers, page indexes, dictionaries and files of up to 512 KiB. With dynamic buckets it also keeps
// the partition's hash index, at 4 bytes a key. If that lacks the key, or is over a sixteenth of
// [Options.Memory], every bucket is searched.
func (s *Scan) Get(ctx context.Context, keys arrow.RecordBatch) iter.Seq2[arrow.RecordBatch, error] {
	found, err := s.withKeys(func([]types.Field) (arrow.RecordBatch, error) { return keys, nil })
	if err != nil {
		return func(yield func(arrow.RecordBatch, error) bool) { yield(nil, err) }
	}
	return found.Batches(ctx)
}

// GetRows is [Scan.Get] for structs, which it fills as [Rows] does. K is a struct of the key's
// columns or, for a key of one column, a plain value:
//
//	orders, err := tarn.GetRows[Order](ctx, scan, []int64{7, 8})
//
// It borrows the keys, and the rows are the caller's own.
func GetRows[T, K any](ctx context.Context, s *Scan, keys []K) ([]T, error) {
	found, err := s.withKeys(func(fields []types.Field) (arrow.RecordBatch, error) { return structs.EncodeKeys(fields, keys) })
	if err != nil {
		return nil, err
	}
	var rows []T
	for row, err := range Rows[T](ctx, found) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// withKeys returns a scan of the rows with the keys that given makes for the key's columns.
func (s *Scan) withKeys(given func([]types.Field) (arrow.RecordBatch, error)) (*Scan, error) {
	switch {
	case s.wanted == nil:
		return nil, invalid("a scan of metadata, of changes or of one split has no keys to get; use one from Table.Scan")
	case !s.request.Schema.Keyed():
		return nil, invalid("table %s has no primary key; scan it with a filter", s.table.name)
	}
	fields := read.LookupFields(s.request.Schema)
	var keys column.Batch
	record, err := given(fields)
	if err == nil {
		keys, err = conform.Keys(record, fields)
	}
	if err != nil {
		return nil, s.table.named(publicValueError(err, 0))
	}
	found := *s
	found.listing = func(ctx context.Context, req read.Request) iter.Seq2[column.Batch, error] {
		return read.Lookup(ctx, s.view, *s.wanted, keys, hashindex.Placer(s.view, s.wanted.Snapshot, req.Files), req)
	}
	return &found, nil
}
