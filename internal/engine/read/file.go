package read

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/anyfile"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// fileReader decodes some columns of some rows of one data file.
type fileReader struct {
	*manifest.File
	stored    columnSet // as the file has them
	highestID int       // in stored

	file   anyfile.File
	groups []RowRange // the rows of each row group

	shared    *datafile.Shared // where it reads one part of a row group
	nextGroup int
	cursor    anyfile.Cursor
	pending   column.Batch
}

func (r *fileReader) open(ctx context.Context, s *splitReader) error {
	if r.ExternalPath.Valid {
		return errs.New(errs.Unsupported, "read %s: data files outside the table (data-file.external-paths) are not supported", r.Name)
	}
	name, err := meta.DataPath(s.Schema, s.view.Options, s.split.Partition, s.split.Bucket, r.Name)
	if err != nil {
		return err
	}
	name = cmp.Or(s.Paths[r.Name], name)
	if r.file, err = s.openFile(ctx, name, r.Size, r.Rows); err != nil {
		return err
	}
	var rows int64
	for group := range r.file.RowGroups() {
		r.groups = append(r.groups, RowRange{From: rows, To: rows + r.file.Rows(group)})
		rows += r.file.Rows(group)
	}
	if rows != r.Rows {
		return errs.New(errs.Corrupt, "read %s: it has %d rows, and its manifest says %d", name, rows, r.Rows)
	}
	return nil
}

// zones returns the statistics of a column by row group, or, in the row groups that hold some of
// the given rows, by page.
func (r *fileReader) zones(ctx context.Context, field types.Field, byPage []RowRange) ([]datafile.Page, error) {
	var zones []datafile.Page
	for group, rows := range r.groups {
		if len(clip(byPage, rows)) == 0 {
			zones = append(zones, datafile.Page{Rows: rows, Stats: r.file.Stats(group, field)})
			continue
		}
		pages, err := r.file.Pages(ctx, group, field)
		if err != nil {
			return nil, err
		}
		zones = slices.Grow(zones, len(pages)+len(r.groups))
		for _, p := range pages {
			zones = append(zones, datafile.Page{Rows: RowRange{From: rows.From + p.Rows.From, To: rows.From + p.Rows.To}, Stats: p.Stats})
		}
	}
	return zones, nil
}

// fill decodes more of the selected rows unless some are pending. The caller knows that more remain.
func (r *fileReader) fill(ctx context.Context, selected []RowRange, opts datafile.ReadOptions) (err error) {
	for r.pending.Rows == 0 && err == nil {
		if err = r.advance(ctx, selected, opts); err != nil {
			break
		}
		if r.pending, err = r.cursor.Next(); err == io.EOF { //nolint:errorlint // a failure may wrap io.EOF
			r.cursor, err = nil, nil
		}
	}
	return err
}

// advance starts on the next row group that has selected rows, unless it is in one.
func (r *fileReader) advance(ctx context.Context, selected []RowRange, opts datafile.ReadOptions) (err error) {
	for r.cursor == nil && err == nil {
		if r.nextGroup == len(r.groups) {
			return errs.New(errs.Corrupt, "read %s: its pages hold fewer rows than its footer says", r.Name)
		}
		group := r.nextGroup
		r.nextGroup++
		if rows := clip(selected, r.groups[group]); len(rows) > 0 {
			if opts.Rows, opts.Shared = rows, r.shared; countRows(rows) == r.file.Rows(group) {
				opts.Rows = nil
			}
			r.cursor, err = r.file.Read(ctx, group, r.stored, opts)
		}
	}
	return err
}

func (r *fileReader) take(rows int) column.Batch {
	b := r.pending.Slice(0, rows)
	if rows == r.pending.Rows {
		r.pending = column.Batch{}
	} else {
		r.pending = r.pending.Slice(rows, r.pending.Rows)
	}
	return b
}

// keepable is a file that holds on to the indexes it has read.
type keepable interface {
	MemorySize() int64
	OnGrowth(func())
}

// openFile opens a data file, or in a read by key finds it open. Other reads would only flush the cache.
func (r *reader) openFile(ctx context.Context, name string, size, rows int64) (anyfile.File, error) {
	files := r.Files
	if !r.byKey || files == nil {
		return anyfile.Open(ctx, r.view, name, size, rows)
	}
	key := r.view.Location + "/" + name
	if cached, ok := files.Get(key); ok {
		return cached.(anyfile.File), nil
	}
	file, err := anyfile.Open(ctx, r.view.Reader, name, size, rows)
	if k, ok := file.(keepable); ok && err == nil {
		keep := func() { files.Add(key, file, k.MemorySize()) }
		k.OnGrowth(keep)
		keep()
	}
	return file, err
}
