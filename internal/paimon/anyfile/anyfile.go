// Package anyfile opens a data file in whichever format its name says.
package anyfile

import (
	"context"
	"path"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avrofile"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

// File is an open data file. See datafile.File for the methods.
type File interface {
	RowGroups() int
	Rows(group int) int64
	Stats(group int, field types.Field) types.Stats
	Pages(ctx context.Context, group int, field types.Field) ([]datafile.Page, error)
	PageBytes(fields []types.Field, perLeaf int64) int64
	Divide(group int, fields []types.Field, want datafile.PartSize) datafile.Division
	Read(ctx context.Context, group int, fields []types.Field, opts datafile.ReadOptions) (Cursor, error)
}

// Cursor returns the rows of a row group, and then io.EOF.
type Cursor interface {
	Next() (column.Batch, error)
}

// Open opens a file of which its manifest gives the size and the number of rows.
func Open(ctx context.Context, r store.Reader, name string, size, rows int64) (File, error) {
	switch format := path.Ext(name); format {
	case ".parquet":
		f, err := datafile.Open(ctx, r, name, size)
		return parquet{f}, err
	case ".avro":
		f, err := avrofile.Open(ctx, r, name, size, rows)
		return avro{f, size, rows}, err
	default:
		return nil, errs.New(errs.Unsupported, "read %s: the file format %q is not supported, only Parquet and Avro", name, format)
	}
}

type parquet struct{ *datafile.File }

func (f parquet) Read(ctx context.Context, group int, fields []types.Field, opts datafile.ReadOptions) (Cursor, error) {
	return f.File.Read(ctx, group, fields, opts)
}

// avro is one row group without statistics.
type avro struct {
	file       *avrofile.File
	size, rows int64
}

func (avro) RowGroups() int                     { return 1 }
func (f avro) Rows(int) int64                   { return f.rows }
func (avro) Stats(int, types.Field) types.Stats { return types.UnknownStats }

func (f avro) Pages(context.Context, int, types.Field) ([]datafile.Page, error) {
	return []datafile.Page{{Rows: datafile.RowRange{To: f.rows}, Stats: types.UnknownStats}}, nil
}

func (avro) PageBytes([]types.Field, int64) int64 { return avrofile.UsualBlockBytes }

func (f avro) Divide(int, []types.Field, datafile.PartSize) datafile.Division {
	return datafile.Division{Rows: f.rows, Stored: f.size}
}

func (f avro) Read(ctx context.Context, _ int, fields []types.Field, opts datafile.ReadOptions) (Cursor, error) {
	return f.file.Read(ctx, fields, opts)
}
