package intake

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

const firstBatchRows = 8

// parquetFile reads a page of each column at a time, however large the row groups are.
type parquetFile struct {
	check   func() error // runs before the first rows, so that asking for the schema stays cheap
	columns []*pqarrow.ColumnReader
	fields  *arrow.Schema
	bytes   int64
	left    int64 // rows
	// step is the rows in the next batch. It follows the size of the last one, because the footer
	// does not tell how large a dictionary's values grow when they are repeated.
	step int64
}

func openParquet(ctx context.Context, r countedAt) (binaryFile, error) {
	props := parquet.NewReaderProperties(bounded)
	props.BufferedStreamEnabled, props.PageStreamingEnabled = true, true
	reader, err := file.NewParquetReader(r, file.WithReadProps(props))
	if err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	asArrow, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{BatchSize: firstBatchRows}, bounded)
	if err != nil {
		return nil, err
	}
	f := &parquetFile{step: firstBatchRows}
	meta := reader.MetaData()
	f.check = sync.OnceValue(func() error { return checkPages(ctx, r.SectionReader, meta) })
	for i := range reader.NumRowGroups() {
		f.left += meta.RowGroup(i).NumRows()
		f.bytes += meta.RowGroup(i).TotalByteSize()
	}
	// Encodings shrink a column to almost nothing, so count some bytes for every value.
	f.bytes = max(f.bytes, 8*f.left*int64(meta.Schema.NumColumns()))
	f.columns, f.fields, err = asArrow.GetFieldReaders(ctx, upTo(meta.Schema.NumColumns()), upTo(reader.NumRowGroups()))
	return f, err
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func (f *parquetFile) schema() *arrow.Schema { return f.fields }
func (f *parquetFile) size() int64           { return f.bytes }

func (f *parquetFile) next() (arrow.RecordBatch, error) {
	if f.left <= 0 {
		return nil, io.EOF
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	rows := min(f.step, f.left)
	arrays := make([]arrow.Array, len(f.columns))
	for i, column := range f.columns {
		var err error
		if arrays[i], err = readColumn(column, rows); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.fields.Field(i).Name, notEOF(err))
		}
	}
	rec := newRecord(fieldNames(f.fields), arrays, int(rows))
	f.left -= rows
	f.step = max(min(rows*binaryBatchBytes/max(recordBytes(rec), 1), 2*rows, maxBatchRows), 1)
	return validated(rec)
}

func readColumn(column *pqarrow.ColumnReader, rows int64) (arrow.Array, error) {
	pieces, err := column.NextBatch(rows)
	switch {
	case err != nil:
		return nil, err
	case int64(pieces.Len()) != rows:
		return nil, errCutShort
	case len(pieces.Chunks()) == 1:
		return pieces.Chunk(0), nil
	}
	return array.Concatenate(pieces.Chunks(), bounded)
}
