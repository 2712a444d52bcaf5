package datafile

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// FuzzRead drives the footer, the page indexes, the codecs and the decoders. Most seeds are another
// writer's, since our checksums would stop a change before it reached them.
func FuzzRead(f *testing.F) {
	schemas := [][]types.Field{
		parseFields(f, "a BIGINT, b STRING, c BOOLEAN, d DECIMAL(30, 2), e TIMESTAMP(6)"),
		parseFields(f, "a ARRAY<ARRAY<INT>>, b MAP<STRING, ROW<x DOUBLE, y STRING NOT NULL>>, c VECTOR<FLOAT, 2>"),
		parseFields(f, "a STRING"),
		parseFields(f, "a INT"),
	}
	add := func(schema uint8, props ...parquet.WriterProperty) {
		rows := columntest.Random(seeded(int(schema)), schemas[schema], 12)
		f.Add(schema, arrowWrite(f, schemas[schema], []column.Batch{rows}, props))
	}
	plain := parquet.WithDictionaryDefault(false)
	for i, fields := range schemas {
		ours, _ := write(f, fields, WriterOptions{}, columntest.Random(seeded(i), fields, 12))
		f.Add(uint8(i), ours)
		add(uint8(i), parquet.WithPageIndexEnabled(true))
		add(uint8(i), plain, parquet.WithDataPageVersion(parquet.DataPageV2))
	}
	add(2, plain, parquet.WithEncoding(parquet.Encodings.DeltaByteArray))
	add(2, plain, parquet.WithEncoding(parquet.Encodings.DeltaLengthByteArray))
	add(3, plain, parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked))
	add(3, plain, parquet.WithEncoding(parquet.Encodings.ByteStreamSplit))
	for _, codec := range []compress.Compression{compress.Codecs.Snappy, compress.Codecs.Gzip, compress.Codecs.Lz4Raw} {
		add(3, parquet.WithCompression(codec))
	}

	f.Fuzz(func(t *testing.T, schema uint8, data []byte) {
		before := allocatedBytes()
		err := sample(t, data, schemas[int(schema)%len(schemas)])
		if allocated := allocatedBytes() - before; allocated > 128<<20 {
			t.Fatalf("allocated %d bytes for a file of %d", allocated, len(data))
		}
		refused := errors.Is(err, errs.Corrupt) || errors.Is(err, errs.Unsupported)
		if err != nil && (!refused || errors.Is(err, errPanic) || !strings.Contains(err.Error(), fileName)) {
			t.Fatal(err)
		}
	})
}

// sample reads only the start of a file, since a few valid bytes can hold billions of rows.
func sample(t *testing.T, data []byte, fields []types.Field) error {
	f, err := Open(t.Context(), oneFile{data: data}, fileName, int64(len(data)))
	if err != nil || f.RowGroups() == 0 {
		return err
	}
	f.SuitsIceberg(fields, func(int) bool { return true })
	f.PageBytes(fields, 1<<20)
	selections := [][]RowRange{nil}
	if f.Rows(0) > 5 {
		selections = append(selections, []RowRange{{1, 2}, {4, 6}})
	}
	for _, rows := range selections {
		c, err := f.Read(t.Context(), 0, fields, ReadOptions{BatchRows: 5, Rows: rows})
		for batches := 0; err == nil && batches < 8; batches++ {
			var b column.Batch
			b, err = c.Next()
			for _, a := range b.Columns {
				if err := array.ValidateFull(a); err != nil && !strings.Contains(err.Error(), "utf8") {
					t.Fatal(err)
				}
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	for _, field := range fields {
		f.Stats(0, field)
		if _, err := f.Pages(t.Context(), 0, field); err != nil {
			return err
		}
	}
	return nil
}
