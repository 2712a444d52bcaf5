package intake

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math/bits"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// parquetBytes is the memory for the pages and dictionaries of the columns that are being read.
const parquetBytes = 24 << 20

// parquetFile reads a page of each column at a time, however large the row groups are. If even that
// takes too much memory, it reads a row group in bands of columns, and stages all bands but one.
type parquetFile struct {
	ctx    context.Context //nolint:containedctx // the file lives within one call
	reader *pqarrow.FileReader
	meta   *metadata.FileMetaData
	fields *arrow.Schema
	budget int64
	check  func() error // runs before the first rows, so that asking for the schema stays cheap

	group int // the next one
	left  int64
	bands zipper
	stage stage
}

func openParquet(ctx context.Context, r countedAt, budget int64) (binaryFile, error) {
	props := parquet.NewReaderProperties(bounded)
	props.BufferedStreamEnabled, props.PageStreamingEnabled = true, true
	reader, err := file.NewParquetReader(r, file.WithReadProps(props))
	if err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	f := &parquetFile{ctx: ctx, meta: reader.MetaData(), budget: budget}
	if stored := f.meta.KeyValueMetadata().FindValue("ARROW:schema"); stored != nil {
		if _, err := checkedStream(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(strings.TrimRight(*stored, "=")))); err != nil {
			return nil, errBadSchema
		}
	}
	f.check = sync.OnceValue(func() error { return checkPages(ctx, r.SectionReader, f.meta) })
	if f.reader, err = pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{BatchSize: firstBatchRows}, bounded); err != nil {
		return nil, err
	}
	f.fields, err = f.reader.Schema()
	return f, err
}

func (f *parquetFile) schema() *arrow.Schema { return f.fields }
func (f *parquetFile) Close() error          { return f.stage.close() }

func (f *parquetFile) size() (total int64) {
	for g := range f.meta.NumRowGroups() {
		// Encodings shrink a column to almost nothing, so count some bytes for every value.
		group := f.meta.RowGroup(g)
		total += max(group.TotalByteSize(), 8*group.NumRows()*int64(group.NumColumns()))
	}
	return total
}

func (f *parquetFile) next() (arrow.RecordBatch, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	for ; f.left <= 0; f.group++ {
		if f.group == f.meta.NumRowGroups() {
			return nil, io.EOF
		}
		if f.left = f.meta.RowGroup(f.group).NumRows(); f.left > 0 {
			if err := f.startGroup(); err != nil {
				return nil, notEOF(err)
			}
		}
	}
	columns, rows, err := f.bands.next()
	if err != nil {
		return nil, notEOF(err)
	}
	f.left -= rows
	return newRecord(fieldNames(f.fields), columns, int(rows)), nil
}

func (f *parquetFile) startGroup() error {
	bands, err := f.planBands()
	if err != nil {
		return err
	}
	f.bands = make(zipper, len(bands))
	f.stage.reset()
	// The first band is the fullest, so it is the one that is read in place, after the others.
	for i := len(bands) - 1; i >= 0; i-- {
		b := &band{left: f.left, step: firstBatchRows, batchBytes: binaryBatchBytes / int64(len(bands))}
		if b.columns, b.fields, err = f.reader.GetFieldReaders(f.ctx, bands[i], []int{f.group}); err != nil {
			return err
		}
		if f.bands[i].read = b.next; i > 0 {
			if f.bands[i].read, err = f.stage.hold(f.ctx, b.next); err != nil {
				return err
			}
		}
	}
	return nil
}

// planBands splits the leaf columns of the row group into runs that fit the budget, keeping those of
// one field together.
func (f *parquetFile) planBands() ([][]int, error) {
	// A leaf holds a page and a dictionary, each commonly up to 1 MiB, as stored and as decoded.
	const copies, mostPerLeaf = 4, 4 << 20
	group, leaves := f.meta.RowGroup(f.group), f.meta.Schema
	bands, used := [][]int{nil}, int64(0)
	for i := range leaves.NumColumns() {
		chunk, err := group.ColumnChunk(i)
		if err != nil {
			return nil, err
		}
		cost := min(copies*chunk.TotalUncompressedSize(), mostPerLeaf)
		if i > 0 && used+cost > f.budget && leaves.ColumnRoot(i) != leaves.ColumnRoot(i-1) {
			bands, used = append(bands, nil), 0
		}
		bands[len(bands)-1], used = append(bands[len(bands)-1], i), used+cost
	}
	return bands, nil
}

const firstBatchRows = 8

// band reads some columns of one row group.
type band struct {
	columns    []*pqarrow.ColumnReader
	fields     *arrow.Schema
	batchBytes int64
	done, left int64 // rows
	// step is the rows in the next batch. It follows the size of the last one, because the footer does
	// not tell how large a dictionary's values grow when they are repeated. It is a power of two that
	// divides done, so that the batches of all bands end together.
	step int64
}

func (b *band) next() (arrow.RecordBatch, error) {
	if b.left == 0 {
		return nil, io.EOF
	}
	rows := min(b.step, b.left)
	arrays := make([]arrow.Array, len(b.columns))
	for i, column := range b.columns {
		var err error
		if arrays[i], err = readColumn(column, rows); err != nil {
			return nil, fmt.Errorf("column %q: %w", b.fields.Field(i).Name, notEOF(err))
		}
	}
	rec := newRecord(fieldNames(b.fields), arrays, int(rows))
	b.done, b.left = b.done+rows, b.left-rows
	fits := max(min(rows*b.batchBytes/max(recordBytes(rec), 1), maxBatchRows), 1)
	b.step = min(1<<(bits.Len64(uint64(fits))-1), b.done&-b.done, 2*b.step)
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
