package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// input writes a trial's file. A bufio.Writer keeps its first error for Flush.
type input = func(*bufio.Writer) error

func limitTrials() []trial {
	const mib = 1 << 20
	nest := func(open, inner, end string, depth int) string {
		return strings.Repeat(open, depth) + inner + strings.Repeat(end, depth)
	}
	schema := func(sql string) []string { return []string{"--schema", sql} }
	where := func(sql string) []string { return []string{"--where", sql} }
	one, null := literal("a\n1\n"), literal(`{"a":null}`)
	return []trial{
		{name: "A field of 63 MiB", file: "in.csv.gz", write: inflating("a\n", 63), rows: 1, whole: 63 * mib},
		{name: "A scan of that field", file: "in.csv.gz", write: inflating("a\n", 63), scan: []string{}, rows: 1, whole: 63 * mib},
		{name: "A CSV field of 10 GiB, in gzip", file: "in.csv.gz", write: inflating("a\n\"", 10<<10), refusal: "longer than 64 MiB"},
		{name: "A JSON string of 10 GiB, in gzip", file: "in.jsonl.gz", write: inflating(`{"a":"`, 10<<10), refusal: "longer than 64 MiB"},
		{name: "16,384 CSV columns", file: "in.csv", write: wideCSV(1<<14, 10), rows: 10},
		{name: "A scan of those columns", file: "in.csv", write: wideCSV(1<<14, 10), scan: []string{}, rows: 10},
		{name: "1,000,000 CSV columns", file: "in.csv", write: wideCSV(1e6, 1), refusal: "more than 16384 columns"},
		{name: "1,000,000 JSON keys", file: "in.jsonl", write: sparseJSON(1e6, 1e6), refusal: "more than 16384 columns"},
		{name: "20,000 Arrow columns", file: "in.arrows", write: zeros(20_000, 1, asArrow), refusal: "16384"},
		{name: "JSON 64 deep", file: "in.jsonl", write: literal(nest(`{"a":`, "1", "}", 64)), rows: 1},
		{name: "JSON 1,000,000 deep", file: "in.jsonl", write: literal(nest(`{"a":`, "1", "}", 1e6)), refusal: "more than 64 deep"},
		{name: "A type 64 deep", file: "in.jsonl", write: null, flags: schema("a " + nest("ARRAY<", "INT", ">", 63)), rows: 1},
		{name: "A type 10,000 deep", file: "in.jsonl", write: null, flags: schema("a " + nest("ARRAY<", "INT", ">", 1e4)), refusal: "more than 64 deep"},
		{name: "A vector of 65,536", file: "in.jsonl", write: null, flags: schema("a VECTOR<DOUBLE, 65536>"), rows: 1},
		{name: "A vector of 2,000,000,000", file: "in.jsonl", write: null, flags: schema("a VECTOR<DOUBLE, 2000000000>"), refusal: "the limit is 65536"},
		{name: "A filter 500 deep", file: "in.csv", write: one, scan: where(nest("(a = 1 OR (a > 0 AND ", "(a = 1)", "))", 249)), rows: 1},
		{name: "A filter 50,000 deep", file: "in.csv", write: one, scan: where(nest("(", "a = 1", ")", 50_000)), refusal: "more than 500 deep"},
		{name: "An Arrow buffer that inflates to 320 MiB", file: "in.arrows", write: zeros(1, 40*mib, asArrow), refusal: "the limit is 256"},
		{name: "A Parquet page that inflates to 320 MiB", file: "in.parquet", write: zeros(1, 40*mib, asParquet), refusal: "268435456"},
		// The frame asks for the window, and then holds one raw block.
		{name: "A zstd window of 1 GiB", file: "in.csv.zst", write: literal("\x28\xb5\x2f\xfd\x00\xa0\x21\x00\x00a\n1\n"), refusal: "window"},
	}
}

// growthTrials returns loads and scans of some times the usual size.
func (l *limitsBench) growthTrials(times int) []trial {
	rows, partitions, columns := times*l.rows, times*l.partitions/10, times*min(l.rows/100, 1600)
	key, byDay := []string{"--key", "id"}, []string{"--partition-by", "day"}
	vectors := []string{"--schema", "id BIGINT, v VECTOR<FLOAT, 1536>"}
	trials := []trial{
		{name: "Append of %d CSV rows", file: "in.csv", write: ordersCSV(rows, 1), rows: rows},
		{name: "Keyed load of %d CSV rows", file: "in.csv", write: ordersCSV(rows, 1), flags: key, rows: rows},
		{name: "Scan of %d keyed rows", file: "in.csv", write: ordersCSV(rows, 1), flags: key, scan: []string{}, rows: rows},
		{name: "Append of %d JSON rows", file: "in.jsonl", write: sparseJSON(rows, 8), rows: rows},
		{name: fmt.Sprintf("Append of %%d rows to %d partitions", partitions), file: "in.csv", write: ordersCSV(rows, partitions), flags: byDay, rows: rows},
		{
			name: fmt.Sprintf("Keyed load of %%d rows to %d partitions", partitions), file: "in.csv", write: ordersCSV(rows, partitions),
			flags: append([]string{"--key", "day,id", "--option", "bucket=1"}, byDay...), rows: rows,
		},
		{name: fmt.Sprintf("Append of %%d rows of %d columns", columns), file: "in.csv", write: wideCSV(columns, 100), rows: 100},
		{name: "Append of %d JSON rows, each with one of 2000 keys", file: "in.jsonl", write: sparseJSON(rows/50, 2000), rows: rows / 50},
		{name: "Append of %d NULL vectors of 1536", file: "in.csv", write: emptyCells(rows / 20), flags: vectors, rows: rows / 20},
		{name: "Scan of %d NULL vectors of 1536", file: "in.csv", write: emptyCells(rows / 20), flags: vectors, scan: []string{"--where", "v IS NOT NULL OR id = 1"}, rows: rows / 20},
	}
	for i, t := range trials {
		trials[i].name = fmt.Sprintf(t.name, t.rows)
	}
	return trials
}

func literal(text string) input {
	return func(w *bufio.Writer) error {
		_, err := w.WriteString(text)
		return err
	}
}

// inflating is gzip of some text and then mib MiB of one letter.
func inflating(start string, mib int) input {
	return func(w *bufio.Writer) error {
		var member bytes.Buffer
		head, body := gzip.NewWriter(w), gzip.NewWriter(&member)
		_, headErr := head.Write([]byte(start))
		_, bodyErr := body.Write(bytes.Repeat([]byte("x"), 1<<20))
		if err := errors.Join(headErr, bodyErr, head.Close(), body.Close()); err != nil {
			return err
		}
		_, err := w.Write(bytes.Repeat(member.Bytes(), mib))
		return err
	}
}

// lines is a header and then what add appends for each number below n.
func lines(header string, n int, add func(b []byte, i int) []byte) input {
	return func(w *bufio.Writer) error {
		_, err := w.WriteString(header)
		for i := 0; i < n && err == nil; i++ {
			_, err = w.Write(add(w.AvailableBuffer(), i))
		}
		return err
	}
}

// ordersCSV takes the partitions in turn, so that none is finished before the end.
func ordersCSV(rows, partitions int) input {
	return lines("day,id,customer,amount,status,note,updated\n", rows, func(b []byte, i int) []byte {
		b = append(strconv.AppendInt(b, int64(i%partitions), 10), ',')
		return newOrder(shuffled(uint64(i), 1<<32-1, 0), 0).appendCSV(b)
	})
}

func wideCSV(columns, rows int) input {
	return lines("", columns*(rows+1), func(b []byte, i int) []byte {
		if i < columns {
			b = append(b, 'c')
		}
		if b = strconv.AppendInt(b, int64(i), 10); (i+1)%columns == 0 {
			return append(b, '\n')
		}
		return append(b, ',')
	})
}

func sparseJSON(rows, keys int) input {
	return lines("", rows, func(b []byte, i int) []byte { return fmt.Appendf(b, "{\"k%d\":%d}\n", i%keys, i) })
}

func emptyCells(rows int) input {
	return lines("id,v\n", rows, func(b []byte, i int) []byte { return fmt.Appendf(b, "%d,\n", i) })
}

// zeros is one batch of BIGINT columns.
func zeros(columns, rows int, encode func(*bufio.Writer, arrow.RecordBatch) error) input {
	return func(w *bufio.Writer) error {
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(make([]byte, 8*rows))}
		values := array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Int64, rows, buffers, nil, 0, 0))
		fields, arrays := make([]arrow.Field, columns), make([]arrow.Array, columns)
		for i := range fields {
			fields[i], arrays[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: values.DataType()}, values
		}
		return encode(w, array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(rows)))
	}
}

func asArrow(w *bufio.Writer, batch arrow.RecordBatch) error {
	options := []ipc.Option{ipc.WithSchema(batch.Schema())}
	if batch.NumRows() > 1 {
		options = append(options, ipc.WithZstd())
	}
	out := ipc.NewWriter(w, options...)
	return errors.Join(out.Write(batch), out.Close())
}

// asParquet writes each column as one page.
func asParquet(w *bufio.Writer, batch arrow.RecordBatch) error {
	props := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithStats(false),
		parquet.WithDataPageSize(1<<30), parquet.WithBatchSize(batch.NumRows()), parquet.WithCompression(compress.Codecs.Snappy))
	out, err := pqarrow.NewFileWriter(batch.Schema(), w, props, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	return errors.Join(out.Write(batch), out.Close())
}
