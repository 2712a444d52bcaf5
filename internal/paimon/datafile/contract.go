package datafile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

// This file is what the Avro reader shares with the Parquet one, so that a read treats both alike.

// ReadOptions selects rows, and bounds the memory of a Cursor, which also holds a page and a
// dictionary for each column. Zero means the default.
type ReadOptions struct {
	BatchRows   int   // the most rows in a batch; 16,384
	BatchBytes  int64 // the size that batches aim to stay under; 4 MiB
	BufferBytes int64 // read-ahead over all columns; 8 MiB

	// Rows selects rows of the row group: ascending, disjoint and not empty. Nil is all of them.
	// The Cursor keeps the slice.
	Rows []RowRange
	// Shared is set where the rows are of one part of a Division.
	Shared *Shared
	// SkipConstant leaves unread a column of integers that the footer proves to have one value.
	SkipConstant bool
}

// Limits returns the three limits of o alone, with the defaults filled in.
func (o ReadOptions) Limits() ReadOptions {
	return ReadOptions{
		BatchRows:   cmp.Or(max(o.BatchRows, 0), batchRows),
		BatchBytes:  cmp.Or(max(o.BatchBytes, 0), 4<<20),
		BufferBytes: cmp.Or(max(o.BufferBytes, 0), 8<<20),
	}
}

const batchRows = 16 << 10

// RowRange is the rows from From up to, but not including, To.
type RowRange struct{ From, To int64 }

// Selection returns the ranges that ReadOptions.Rows stands for, and how many rows they hold.
func Selection(ranges []RowRange, groupRows int64) (_ []RowRange, rows int64, _ error) {
	if ranges == nil {
		return []RowRange{{0, groupRows}}, groupRows, nil
	}
	var end int64
	for _, r := range ranges {
		if r.From < end || r.To <= r.From || r.To > groupRows {
			return nil, 0, errs.New(errs.Invalid, "cannot select rows %d to %d after row %d of %d", r.From, r.To, end, groupRows)
		}
		rows, end = rows+r.To-r.From, r.To
	}
	return ranges, rows, nil
}

// Halt returns why a cursor cannot give another batch, if it cannot: its last error, the end of
// its rows, or the end of ctx.
func Halt(ctx context.Context, last error, rowsLeft int64) error {
	switch {
	case last != nil:
		return last
	case rowsLeft == 0:
		return io.EOF
	}
	return ctx.Err()
}

// ReadAt reads part of a data file. Failure tells a missing or short file from a fault of the storage.
func ReadAt(ctx context.Context, r store.Reader, name string, p []byte, offset int64) error {
	switch err := r.ReadAt(ctx, name, p, offset); {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("it is missing: %w", fs.ErrNotExist)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is shorter than its recorded size")
	default:
		return storageError{err}
	}
}

// storageError is a failure that says nothing about the file.
type storageError struct{ error }

func (e storageError) Unwrap() error { return e.error }

// Failure names a data file in err. Whatever has no other kind is damage.
func Failure(name string, err error) error {
	if errors.As(err, new(storageError)) || errors.Is(err, errs.Unsupported) {
		return fmt.Errorf("read data file %s: %w", name, err)
	}
	return errs.New(errs.Corrupt, "data file %s is damaged: %w", name, err)
}
