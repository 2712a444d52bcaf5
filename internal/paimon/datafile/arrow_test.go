package datafile

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var arrowDefaults pqarrow.ArrowReadProperties

func arrowReader(t testing.TB, data []byte, props pqarrow.ArrowReadProperties) *pqarrow.FileReader {
	t.Helper()
	f, err := file.NewParquetReader(bytes.NewReader(data))
	check(t, err)
	r, err := pqarrow.NewFileReader(f, props, memory.DefaultAllocator)
	check(t, err)
	return r
}

// arrowRead returns a whole file as pqarrow reads it.
func arrowRead(t testing.TB, data []byte) (b column.Batch, schema *arrow.Schema) {
	t.Helper()
	table, err := arrowReader(t, data, arrowDefaults).ReadTable(t.Context())
	check(t, err)
	for i := range int(table.NumCols()) {
		a, err := array.Concatenate(table.Column(i).Data().Chunks(), memory.DefaultAllocator)
		check(t, err)
		b.Columns, b.Rows = append(b.Columns, a), a.Len()
	}
	return b, table.Schema()
}

func arrowWrite(t testing.TB, fields []types.Field, batches []column.Batch, props []parquet.WriterProperty, arrowProps ...pqarrow.WriterOption) []byte {
	t.Helper()
	var out bytes.Buffer
	schema := types.ArrowSchema(fields)
	w, err := pqarrow.NewFileWriter(schema, &out, parquet.NewWriterProperties(props...), pqarrow.NewArrowWriterProperties(arrowProps...))
	check(t, err)
	for _, b := range batches {
		check(t, w.WriteBuffered(array.NewRecordBatch(schema, b.Columns, int64(b.Rows))))
	}
	check(t, w.Close())
	return out.Bytes()
}

// plainValue describes a value without the differences that Arrow types may have between readers.
func plainValue(a arrow.Array, i int) string {
	if a.IsNull(i) {
		return "null"
	}
	var parts []string
	switch a := a.(type) {
	case array.ListLike:
		for from, to := a.ValueOffsets(i); from < to; from++ {
			parts = append(parts, plainValue(a.ListValues(), int(from)))
		}
	case *array.Struct:
		for f := range a.NumField() {
			parts = append(parts, plainValue(a.Field(f), i))
		}
	case *array.Timestamp:
		return a.Value(i).ToTime(a.DataType().(*arrow.TimestampType).Unit).String()
	case *array.Decimal128:
		return fmt.Sprint(a.Value(i), a.DataType())
	case *array.Binary:
		return `"` + a.ValueString(i)
	case *array.String:
		return `"` + a.Value(i)
	default:
		return a.ValueStr(i)
	}
	return fmt.Sprintf("%q", parts)
}

func samePlainValues(t testing.TB, name string, got, want arrow.Array) {
	t.Helper()
	if got.Len() != want.Len() {
		t.Fatalf("column %s: got %d rows, want %d", name, got.Len(), want.Len())
	}
	if array.Equal(got, want) {
		return
	}
	for i := range got.Len() {
		if g, w := plainValue(got, i), plainValue(want, i); g != w {
			t.Fatalf("column %s, row %d: got %.200s, want %.200s", name, i, g, w)
		}
	}
}

// bothRead checks a file with our reader and with Arrow's.
func bothRead(t testing.TB, data []byte, fields []types.Field, want column.Batch) {
	t.Helper()
	sameRows(t, fields, read(t, data, fields, ReadOptions{}), want)
	got, _ := arrowRead(t, data)
	for i, f := range fields {
		samePlainValues(t, f.Name, got.Columns[i], want.Columns[i])
	}
}

// encodingsOf returns the encodings of a file's data pages.
func encodingsOf(t testing.TB, data []byte) (all []format.Encoding) {
	for _, g := range open(t, data).meta.RowGroups {
		for _, c := range g.Chunks {
			for _, s := range c.Column.EncodingStats {
				if s.PageType != format.DictionaryPage && !slices.Contains(all, s.Encoding) {
					all = append(all, s.Encoding)
				}
			}
		}
	}
	slices.Sort(all)
	return all
}

func TestArrowReadsOurFiles(t *testing.T) {
	fields := columntest.AllTypes()
	for seed, codec := range codecs {
		t.Run(codec, func(t *testing.T) {
			want := columntest.Random(seeded(seed), fields, 2000)
			data, _ := write(t, fields, WriterOptions{Codec: codec, RowGroupBytes: 200 << 10}, want)
			if groups := open(t, data).RowGroups(); groups < 2 {
				t.Fatalf("%d row groups", groups)
			}
			bothRead(t, data, fields, want)
		})
	}
}

func TestReadsArrowsFiles(t *testing.T) {
	fields := columntest.AllTypes()
	for seed, codec := range []compress.Compression{
		compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip,
		compress.Codecs.Brotli, compress.Codecs.Zstd, compress.Codecs.Lz4Raw,
	} {
		for v, version := range []parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2} {
			t.Run(fmt.Sprintf("%s/v%d", codec, v+1), func(t *testing.T) {
				want := columntest.Random(seeded(2*seed+v), fields, 500)
				data := arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{
					parquet.WithCompression(codec), parquet.WithCompressionLevel(1), parquet.WithDataPageVersion(version),
					parquet.WithDictionaryDefault(seed%3 != v), parquet.WithDictionaryPageSizeLimit(1 << 10),
					parquet.WithDataPageSize(700), parquet.WithBatchSize(50), parquet.WithMaxRowGroupLength(300),
					parquet.WithStoreDecimalAsInteger(seed%2 == 0),
				})
				sameRows(t, fields, read(t, data, fields, ReadOptions{BatchRows: 77}), want)
			})
		}
	}
}

var encodedColumns = map[parquet.Encoding]string{
	parquet.Encodings.RLE:                  "a BOOLEAN, b ARRAY<BOOLEAN>",
	parquet.Encodings.DeltaBinaryPacked:    "a TINYINT, b INT, c BIGINT, d TIMESTAMP(6), e ARRAY<BIGINT>",
	parquet.Encodings.DeltaLengthByteArray: "a STRING, b BYTES NOT NULL, c ARRAY<STRING>",
	parquet.Encodings.DeltaByteArray:       "a STRING, b BYTES NOT NULL, c ARRAY<STRING>",
	parquet.Encodings.ByteStreamSplit:      "a FLOAT, b DOUBLE, c INT, d BIGINT, e DECIMAL(30, 2), f ARRAY<DOUBLE>",
}

func TestReadsEveryEncoding(t *testing.T) {
	for encoding, sql := range encodedColumns {
		fields := parseFields(t, sql)
		for seed := range 4 {
			t.Run(fmt.Sprint(encoding, seed), func(t *testing.T) {
				want := columntest.Random(seeded(seed), fields, 3000)
				data := arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{
					parquet.WithEncoding(encoding), parquet.WithDictionaryDefault(false),
					parquet.WithDataPageVersion(parquet.DataPageVersion(seed % 2)), parquet.WithDataPageSize(8 << 10),
				})
				if got := encodingsOf(t, data); !slices.Equal(got, []format.Encoding{format.Encoding(encoding)}) {
					t.Fatalf("Arrow wrote %v", got)
				}
				sameRows(t, fields, read(t, data, fields, ReadOptions{BatchRows: 301 * seed}), want)
			})
		}
	}
}

func TestReadsArrowsInt96(t *testing.T) {
	fields := parseFields(t, "a TIMESTAMP(9), b TIMESTAMP(6), c TIMESTAMP(3)")
	const times = `["1970-01-01T00:00:00", null, "2031-05-06T07:08:09.123", "1969-12-31T00:00:00"]`
	want := fromJSON(t, fields, times, times, times)
	data := arrowWrite(t, fields, []column.Batch{want}, nil, pqarrow.WithDeprecatedInt96Timestamps(true))
	if physical := open(t, data).columns["a"].Type.V; physical != format.Int96 {
		t.Fatalf("Arrow wrote %s", physical)
	}
	sameRows(t, fields, read(t, data, fields, ReadOptions{}), want)
}

// A guard against damaged sizes must not refuse a page for compressing well.
func TestReadsPagesOfZeros(t *testing.T) {
	fields := parseFields(t, "a STRING NOT NULL")
	want := batchOf(texts(1, func(int) string { return string(make([]byte, 4<<20)) }))
	for _, codec := range []compress.Compression{compress.Codecs.Brotli, compress.Codecs.Zstd} {
		data := arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{parquet.WithCompression(codec), parquet.WithCompressionLevel(5)})
		sameRows(t, fields, read(t, data, fields, ReadOptions{}), want)
	}
}
