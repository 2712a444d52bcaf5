package read

import (
	"context"
	"fmt"
	"io"
	"path"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// fileScan is what a task takes from each of its files.
type fileScan struct {
	*splitReader
	columns columnSet
	filter  *expr.Predicate
	kind    int   // the column by which retractions are dropped, or merge.None to keep them
	output  []int // nil for all columns
}

func (s *fileScan) run(ctx context.Context, f *manifest.File) *fileRun {
	return &fileRun{fileScan: s, ctx: ctx, meta: f, batchBytes: s.budget.batch}
}

// fileRun reads one file, which it opens when first asked for rows.
type fileRun struct {
	*fileScan
	ctx        context.Context
	meta       *manifest.File
	batchBytes int64

	file      *datafile.File
	stored    []types.Field // the columns to decode, as the file has them
	sources   []source      // one for each of columns
	nextGroup int
	cursor    *datafile.Cursor
	ended     bool
}

// source is where a column's values come from: the file, or else a constant.
type source struct {
	stored   int
	convert  conversion
	constant *column.Constant
}

func (r *fileRun) String() string { return r.meta.Name }

func (r *fileRun) Next() (column.Batch, error) {
	if r.ended {
		return column.Batch{}, io.EOF
	}
	if r.file == nil {
		if err := r.open(); err != nil {
			return column.Batch{}, err
		}
	}
	for {
		if r.cursor == nil {
			if err := r.startGroup(); err != nil {
				return column.Batch{}, err
			}
		}
		switch decoded, err := r.cursor.Next(); err { //nolint:errorlint // a failure may wrap io.EOF
		case nil:
			return r.sift(r.assemble(decoded)), nil
		case io.EOF:
			r.cursor = nil
		default:
			return column.Batch{}, err
		}
	}
}

func (r *fileRun) open() error {
	f := r.meta
	if f.ExternalPath.Valid {
		return errs.New(errs.Unsupported, "read %s: data files outside the table (data-file.external-paths) are not supported", f.Name)
	}
	if format := path.Ext(f.Name); format != ".parquet" {
		return errs.New(errs.Unsupported, "read %s: the file format %q is not supported, only Parquet", f.Name, format)
	}
	schema, err := r.view.SchemaByID(r.ctx, f.SchemaID)
	if err != nil {
		return err
	}
	if err := r.resolve(schema.FileFields(true)); err != nil {
		return fmt.Errorf("read %s: %w", f.Name, err)
	}
	name, err := meta.DataPath(r.Schema, r.view.Options, r.split.Partition, r.split.Bucket, f.Name)
	if err != nil {
		return err
	}
	file, err := datafile.Open(r.ctx, r.view, name, f.Size)
	if err != nil {
		return err
	}
	var rows int64
	for group := range file.RowGroups() {
		rows += file.Rows(group)
	}
	if rows != f.Rows {
		return errs.New(errs.Corrupt, "read %s: it has %d rows, and its manifest says %d", name, rows, f.Rows)
	}
	r.file = file
	return nil
}

// resolve finds each column by its id among those that the file was written with.
func (r *fileRun) resolve(written []types.Field) error {
	r.stored, r.sources = nil, make([]source, len(r.columns))
	for i, f := range r.columns {
		at := types.IndexOfID(written, f.ID)
		if at < 0 || r.partitions(f.ID) {
			r.sources[i].constant = &column.Constant{Type: f.Type, Value: r.partition[f.ID]}
			continue
		}
		convert, err := evolve(written[at].Type, f.Type)
		if err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
		r.sources[i] = source{stored: len(r.stored), convert: convert}
		r.stored = append(r.stored, written[at])
	}
	return nil
}

// startGroup moves to the next row group that the filter leaves, or returns io.EOF.
func (r *fileRun) startGroup() (err error) {
	for r.nextGroup < r.file.RowGroups() {
		group := r.nextGroup
		r.nextGroup++
		if r.filter.MightMatch(r.file.Rows(group), func(id int) types.Stats { return r.stats(group, id) }) {
			opts := datafile.ReadOptions{BatchBytes: r.batchBytes, BufferBytes: 2 * r.batchBytes}
			r.cursor, err = r.file.Read(r.ctx, group, r.stored, opts)
			return err
		}
	}
	r.file, r.ended = nil, true // a merge keeps its runs to the end, and a small file is held whole
	return io.EOF
}

func (r *fileRun) stats(group, id int) types.Stats {
	switch s := r.sources[types.IndexOfID(r.columns, id)]; {
	case s.constant != nil && s.constant.Value.IsNull():
		return types.Stats{Nulls: r.file.Rows(group)}
	case s.constant != nil:
		return types.Stats{Min: s.constant.Value, Max: s.constant.Value}
	case s.convert != nil:
		return types.UnknownStats
	default:
		return r.file.Stats(group, r.stored[s.stored])
	}
}

func (r *fileRun) assemble(decoded column.Batch) column.Batch {
	b := column.Batch{Columns: make([]arrow.Array, len(r.sources)), Rows: decoded.Rows}
	for i, s := range r.sources {
		if s.constant != nil {
			b.Columns[i] = s.constant.Array(b.Rows)
		} else {
			b.Columns[i] = s.convert.apply(decoded.Columns[s.stored])
		}
	}
	return b
}

// sift projects before it filters, so that no column is copied only to be dropped.
func (r *fileRun) sift(b column.Batch) column.Batch {
	out := b
	if r.output != nil {
		out = b.Select(r.output)
	}
	if r.filter == nil && r.kind == merge.None {
		return out
	}
	keep := r.columns.match(r.filter, b)
	if r.kind != merge.None {
		for row, kind := range column.Values[int8](b.Columns[r.kind].Data()) {
			if merge.IsRetraction(kind) {
				bitutil.ClearBit(keep, row)
			}
		}
	}
	return out.Filter(keep)
}
