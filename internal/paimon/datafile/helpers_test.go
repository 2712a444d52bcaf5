package datafile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

const fileName = "data-0.parquet"

// oneFile is a store that holds the same bytes under every name.
type oneFile struct {
	store.Reader
	data []byte
}

func (s oneFile) ReadAt(_ context.Context, _ string, p []byte, offset int64) error {
	if offset+int64(len(p)) > int64(len(s.data)) {
		return io.ErrUnexpectedEOF
	}
	copy(p, s.data[offset:])
	return nil
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parseFields(t testing.TB, sql string) []types.Field {
	t.Helper()
	fields, err := types.ParseFields(sql)
	check(t, err)
	fields, _ = types.Number(fields, 0)
	return fields
}

// fromJSON takes a JSON array for each column.
func fromJSON(t testing.TB, fields []types.Field, columns ...string) (b column.Batch) {
	t.Helper()
	for i, text := range columns {
		a, _, err := array.FromJSON(memory.DefaultAllocator, fields[i].Type.Arrow(), bytes.NewBufferString(text))
		check(t, err)
		b.Columns, b.Rows = append(b.Columns, a), a.Len()
	}
	return b
}

func batchOf(columns ...arrow.Array) column.Batch {
	return column.Batch{Columns: columns, Rows: columns[0].Len()}
}

func write(t testing.TB, fields []types.Field, opts WriterOptions, batches ...column.Batch) ([]byte, Summary) {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, fields, opts)
	check(t, err)
	for _, b := range batches {
		check(t, w.Write(b))
	}
	summary, err := w.Close()
	check(t, err)
	return out.Bytes(), summary
}

func open(t testing.TB, data []byte) *File {
	t.Helper()
	f, err := Open(t.Context(), oneFile{data: data}, fileName, int64(len(data)))
	check(t, err)
	return f
}

func scan(ctx context.Context, data []byte, fields []types.Field, opts ReadOptions, each func(column.Batch)) error {
	f, err := Open(ctx, oneFile{data: data}, fileName, int64(len(data)))
	if err != nil {
		return err
	}
	for group := range f.RowGroups() {
		for _, field := range fields {
			f.Stats(group, field)
		}
		c, err := f.Read(ctx, group, fields, opts)
		for err == nil {
			var b column.Batch
			if b, err = c.Next(); err == nil {
				each(b)
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

func read(t testing.TB, data []byte, fields []types.Field, opts ReadOptions) (batches []column.Batch) {
	t.Helper()
	check(t, scan(t.Context(), data, fields, opts, func(b column.Batch) { batches = append(batches, b) }))
	return batches
}

// sameRows compares rows however they are cut into batches.
func sameRows(t testing.TB, fields []types.Field, got []column.Batch, want ...column.Batch) {
	t.Helper()
	for row, g, w := 0, (column.Batch{}), (column.Batch{}); ; {
		for g.Rows == 0 && len(got) > 0 {
			g, got = got[0], got[1:]
		}
		for w.Rows == 0 && len(want) > 0 {
			w, want = want[0], want[1:]
		}
		n := min(g.Rows, w.Rows)
		if n == 0 {
			if g.Rows != w.Rows {
				t.Fatalf("after %d rows, got %d more, want %d", row, g.Rows, w.Rows)
			}
			return
		}
		for c, f := range fields {
			sameValues(t, f, row, g.Slice(0, n).Columns[c], w.Slice(0, n).Columns[c])
		}
		row, g, w = row+n, g.Slice(n, g.Rows), w.Slice(n, w.Rows)
	}
}

func sameValues(t testing.TB, f types.Field, firstRow int, got, want arrow.Array) {
	t.Helper()
	if array.Equal(got, want) {
		return
	}
	for i := range got.Len() {
		if g, w := got.ValueStr(i), want.ValueStr(i); g != w {
			t.Fatalf("column %s, row %d: got %.200s, want %.200s", f.Name, firstRow+i, g, w)
		}
	}
	t.Fatalf("column %s: got %s, want %s", f.Name, got.DataType(), want.DataType())
}

func counting(rows int, value func(i int) int64) arrow.Array {
	values := make([]int64, rows)
	for i := range values {
		values[i] = value(i)
	}
	return column.FromValues(arrow.PrimitiveTypes.Int64, values)
}

func texts(rows int, value func(i int) string) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for i := range rows {
		b.Append(value(i))
	}
	return b.NewArray()
}

func sameStats(a, b types.Stats) bool {
	return a.Nulls == b.Nulls && types.Compare(a.Min, b.Min) == 0 && types.Compare(a.Max, b.Max) == 0
}
