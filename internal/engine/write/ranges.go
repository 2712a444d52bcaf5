package write

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Range describes a file for rows that already have their ids, in a table with data evolution.
type Range struct {
	Partition        []byte
	FirstRowID, Rows int64

	Schema  *meta.Schema
	Columns []types.Field // of Schema, in its order
	// Versions are any of meta.StoredCreatedField and meta.StoredUpdatedField. They follow Columns
	// in the batches and in the file, and the manifest does not name them.
	Versions []types.Field

	// A compaction gives the lowest and highest sequence numbers of its inputs. With none, the file
	// is a column file, which its commit stamps.
	MinSequence, MaxSequence int64
}

// Store writes the range as one file, however large. rows must yield every row of it, deleted ones
// too. After an error there is no file. The memory is for a row group.
func (r Range) Store(ctx context.Context, p *gate.Permit, rows iter.Seq2[column.Batch, error], memory int64) (manifest.Entry, error) {
	files := newFileSet(p, r.Schema)
	files.fields, files.values = slices.Concat(r.Columns, r.Versions), r.Columns
	files.columns = positions(files.fields, files.fields)
	e, err := r.store(ctx, files, rows, memory)
	if err != nil {
		return manifest.Entry{}, errors.Join(err, files.discard(ctx))
	}
	f := &e.File
	f.FirstRowID, f.MinSequence, f.MaxSequence = manifest.Some(r.FirstRowID), r.MinSequence, r.MaxSequence
	if len(r.Columns) < len(r.Schema.Fields) {
		f.WriteColumns = manifest.Some(types.Names(r.Columns))
	}
	return e, nil
}

func (r Range) store(ctx context.Context, files *fileSet, rows iter.Seq2[column.Batch, error], memory int64) (manifest.Entry, error) {
	to, err := files.place(r.Partition, 0, files.permit.Options.Bucket)
	if err != nil {
		return manifest.Entry{}, err
	}
	out := files.roller(to, memory)
	defer out.abandon()
	if out.targetBytes = math.MaxInt64; r.MaxSequence > 0 {
		out.source = manifest.SourceCompact
	}
	if err := out.writeAll(ctx, rows); err != nil {
		return manifest.Entry{}, err
	}
	if out.file.Rows != r.Rows || r.Rows == 0 {
		return manifest.Entry{}, errs.New(errs.Corrupt, "the %d row ids from %d on have %d rows", r.Rows, r.FirstRowID, out.file.Rows)
	}
	entries, err := out.finish()
	if err != nil {
		return manifest.Entry{}, err
	}
	return entries[0], nil
}
