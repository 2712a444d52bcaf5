package output

import (
	"bufio"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	bufferBytes   = 256 << 10
	rowGroupBytes = 64 << 20 // as Arrow; a row group stays in memory until it is whole
)

// binaryWriter gathers an encoder's small writes, and keeps it from closing the destination.
type binaryWriter struct {
	encoder Writer
	schema  *arrow.Schema
	buffer  *bufio.Writer
}

func (b *binaryWriter) Write(rec arrow.RecordBatch) error {
	// The encoders insist on their own schema, metadata included.
	return b.encoder.Write(array.NewRecordBatch(b.schema, rec.Columns(), rec.NumRows()))
}

func (b *binaryWriter) Close() error {
	if err := b.encoder.Close(); err != nil {
		return err
	}
	return b.buffer.Flush()
}

func newArrowWriter(w io.Writer, fields []types.Field) Writer {
	b := &binaryWriter{schema: types.ArrowSchema(fields), buffer: bufio.NewWriterSize(w, bufferBytes)}
	b.encoder = ipc.NewWriter(b.buffer, ipc.WithSchema(b.schema))
	return b
}

// newParquetWriter writes standard Parquet rather than Paimon's dialect, whose INT96 timestamps
// have no time zone.
func newParquetWriter(w io.Writer, fields []types.Field) (Writer, error) {
	b := &binaryWriter{schema: types.ArrowSchema(fields), buffer: bufio.NewWriterSize(w, bufferBytes)}
	file, err := pqarrow.NewFileWriter(b.schema, b.buffer,
		parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCompressionLevel(1)),
		pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return nil, err
	}
	b.encoder = &rowGroups{FileWriter: file}
	return b, nil
}

// rowGroups joins batches into row groups of a bounded size.
type rowGroups struct {
	*pqarrow.FileWriter
	held int64
}

func (g *rowGroups) Write(rec arrow.RecordBatch) error {
	if g.held >= rowGroupBytes {
		if err := g.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		g.held = 0
	}
	g.held += column.Batch{Columns: rec.Columns(), Rows: int(rec.NumRows())}.Bytes()
	return g.WriteBuffered(rec)
}
