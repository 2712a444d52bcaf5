package datafile

import (
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// orders returns the rows of a typical keyed file. Column 0 is a copy of column 3.
func orders(t testing.TB, batches int) (fields []types.Field, rows []column.Batch) {
	fields = parseFields(t, `_KEY_id BIGINT NOT NULL, _SEQUENCE_NUMBER BIGINT NOT NULL, _VALUE_KIND TINYINT NOT NULL,
		id BIGINT NOT NULL, customer BIGINT, quantity INT, price DOUBLE, discount DOUBLE, placed TIMESTAMP(6),
		status STRING, city STRING, email STRING, token STRING`)
	statuses := []string{"open", "paid", "shipped", "delivered", "returned"}
	rng, id := seeded(1), int64(0)
	for range batches {
		b := array.NewRecordBuilder(memory.DefaultAllocator, types.ArrowSchema(fields))
		for range batchRows {
			id += 1 + rng.Int64N(7)
			for c, v := range []int64{0: id, 1: 42, 3: id, 4: rng.Int64N(1e6)} {
				if c != 2 {
					b.Field(c).(*array.Int64Builder).Append(v)
				}
			}
			b.Field(2).(*array.Int8Builder).Append(0)
			b.Field(5).(*array.Int32Builder).Append(rng.Int32N(100))
			b.Field(6).(*array.Float64Builder).Append(float64(rng.IntN(1e7)) / 100)
			b.Field(7).(*array.Float64Builder).AppendValues([]float64{float64(rng.IntN(30)) / 100}, []bool{rng.IntN(5) > 0})
			b.Field(8).(*array.TimestampBuilder).Append(arrow.Timestamp(1.7e15 + rng.Int64N(3e13)))
			for c, v := range []string{
				statuses[rng.IntN(len(statuses))], fmt.Sprint("City number ", rng.IntN(500)),
				fmt.Sprintf("user%d@example.com", rng.IntN(1e7)), fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64()),
			} {
				b.Field(9 + c).(*array.StringBuilder).Append(v)
			}
		}
		rows = append(rows, batchOf(slices.Clone(b.NewRecordBatch().Columns())...))
	}
	return fields, rows
}

var (
	ordersOptions = WriterOptions{ZstdLevel: 1, CopyOf: map[int]int{0: 3}}
	arrowOptions  = []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCompressionLevel(1)}
)

const benchmarkBatches = 32

func setBytes(b *testing.B, rows []column.Batch) {
	b.SetBytes(int64(len(rows)) * rows[0].Bytes())
	b.ReportAllocs()
}

func BenchmarkWrite(b *testing.B) {
	fields, rows := orders(b, benchmarkBatches)
	b.Run("tarn", func(b *testing.B) {
		setBytes(b, rows)
		var summary Summary
		for b.Loop() {
			w, err := NewWriter(io.Discard, fields, ordersOptions)
			check(b, err)
			for _, batch := range rows {
				check(b, w.Write(batch))
			}
			summary, err = w.Close()
			check(b, err)
		}
		b.ReportMetric(float64(summary.Size), "file-bytes")
	})
	b.Run("pqarrow", func(b *testing.B) {
		setBytes(b, rows)
		var data []byte
		for b.Loop() {
			data = arrowWrite(b, fields, rows, arrowOptions)
		}
		b.ReportMetric(float64(len(data)), "file-bytes")
	})
}

// Each reader gets the file of its own writer.
func BenchmarkRead(b *testing.B) {
	fields, rows := orders(b, benchmarkBatches)
	b.Run("tarn", func(b *testing.B) {
		data, _ := write(b, fields, ordersOptions, rows...)
		setBytes(b, rows)
		for b.Loop() {
			check(b, scan(b.Context(), data, fields, ReadOptions{}, func(column.Batch) {}))
		}
	})
	b.Run("pqarrow", func(b *testing.B) {
		data := arrowWrite(b, fields, rows, arrowOptions)
		setBytes(b, rows)
		for b.Loop() {
			r := arrowReader(b, data, pqarrow.ArrowReadProperties{BatchSize: batchRows, Parallel: true})
			records, err := r.GetRecordReader(b.Context(), nil, nil)
			check(b, err)
			for records.Next() {
			}
			check(b, records.Err())
		}
	})
}

// A small commit to many buckets makes many files like this one.
func BenchmarkSmallFile(b *testing.B) {
	fields, rows := orders(b, 1)
	few := rows[0].Slice(0, 200)
	data, _ := write(b, fields, ordersOptions, few)
	b.Run("write", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			write(b, fields, ordersOptions, few)
		}
	})
	b.Run("write 25 rows", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			write(b, fields, ordersOptions, few.Slice(0, 25))
		}
	})
	b.Run("read", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			read(b, data, fields, ReadOptions{})
		}
	})
}

// The file is open, and has been read before.
func BenchmarkSelect(b *testing.B) {
	fields, rows := orders(b, benchmarkBatches)
	data, _ := write(b, fields, ordersOptions, rows...)
	f := open(b, data)
	for _, every := range []int64{f.Rows(0), 100_000, 1000, 20, 2} {
		var ranges []RowRange
		for row := min(every/2, 99_000); row < f.Rows(0); row += every {
			ranges = append(ranges, RowRange{row, row + 1})
		}
		b.Run(fmt.Sprint("one in ", every), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := readGroup(b.Context(), f, 0, fields, ReadOptions{Rows: ranges})
				check(b, err)
			}
		})
	}
}
