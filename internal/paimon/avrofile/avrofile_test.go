package avrofile

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

func TestAnyColumnsOfAnyRows(t *testing.T) {
	fields := columntest.AllTypes()
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 0))
		all := columntest.Random(rng, fields, 1+rng.IntN(300))
		data := encode(fields, all, []string{"null", "zstandard", "snappy", "deflate"}[seed%4], 1+rng.IntN(60))
		wantRows(t, must.Get(read(t, data, all.Rows, fields, datafile.ReadOptions{})), all, datafile.RowRange{To: int64(all.Rows)})

		opts := datafile.ReadOptions{BatchRows: 1 + rng.IntN(50), BatchBytes: 1 + rng.Int64N(8000)}
		for from, rows := int64(0), int64(all.Rows); from < rows; from += rng.Int64N(80) {
			to := min(from+1+rng.Int64N(40), rows)
			opts.Rows, from = append(opts.Rows, datafile.RowRange{From: from, To: to}), to
		}
		opts.Rows = opts.Rows[rng.IntN(len(opts.Rows)):]
		var some []types.Field
		positions := rng.Perm(len(fields))[:rng.IntN(len(fields))]
		for _, p := range positions {
			some = append(some, fields[p])
		}
		wantRows(t, must.Get(read(t, data, all.Rows, some, opts)), all.Select(positions), opts.Rows...)
	}
}

// counting notes the ranges that are read.
type counting struct {
	store.Reader
	total, largest int
	failFrom       int64
}

var errStorage = errors.New("the disk is on fire")

func (c *counting) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	if c.failFrom > 0 && offset >= c.failFrom {
		return errStorage
	}
	c.total, c.largest = c.total+len(p), max(c.largest, len(p))
	return c.Reader.ReadAt(ctx, name, p, offset)
}

func TestALargeFileIsStreamed(t *testing.T) {
	const rows = 2000
	fields := must.Get(types.ParseFields("v STRING"))
	all := column.Batch{Rows: rows}
	all.Columns = append(all.Columns, column.Repeat(types.String, types.BytesValue(make([]byte, 1000)), rows))
	data := encode(fields, all, "null", 30)
	s, opts := &counting{Reader: stored(data)}, datafile.ReadOptions{BatchBytes: 20_000, BufferBytes: 100_000}
	batches := must.Get(readAll(t.Context(), s, len(data), rows, fields, opts))
	if s.total != len(data) || s.largest > 100_000 || slices.ContainsFunc(batches, func(b column.Batch) bool { return b.Bytes() > 22_000 }) {
		t.Errorf("read %d of %d bytes, %d at once, into %d batches", s.total, len(data), s.largest, len(batches))
	}
	wantRows(t, batches, all, datafile.RowRange{To: rows})
	opts.BufferBytes = 1
	wantRows(t, must.Get(readAll(t.Context(), s, len(data), rows, fields, opts)), all, datafile.RowRange{To: rows})

	_, err := readAll(t.Context(), s, len(data)+1, rows, fields, opts)
	wantError(t, err, errs.Corrupt, "shorter than its recorded size")
	_, err = readAll(t.Context(), store.Memory(), len(data), rows, fields, opts)
	wantError(t, err, fs.ErrNotExist, "missing")
	s.failFrom = 1 << 20
	_, err = readAll(t.Context(), s, len(data), rows, fields, opts)
	if wantError(t, err, errStorage, ""); errors.Is(err, errs.Corrupt) {
		t.Error("a failure of the storage is taken for damage")
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	const rows = 2000
	fields := must.Get(types.ParseFields("a BIGINT NOT NULL, b STRING, c DECIMAL(20,2), d ARRAY<ROW<e DOUBLE, f BOOLEAN>>"))
	data := encode(fields, columntest.Random(rand.New(rand.NewPCG(1, 0)), fields, rows), "null", 500)
	f := must.Get(Open(t.Context(), stored(data), fileName, int64(len(data)), rows))
	allocations := testing.AllocsPerRun(1, func() { must.Get(must.Get(f.Read(t.Context(), fields, datafile.ReadOptions{})).Next()) })
	if allocations > rows/8 {
		t.Errorf("%d rows took %v allocations", rows, allocations)
	}
}

func oneColumn(avroType string) string {
	return `{"type":"record","name":"other","fields":[{"name":"v","type":` + avroType + `}]}`
}

func oneRow(schema string, record []byte) []byte {
	return appendBlock(header(schema, "null"), 1, record)
}

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q,"scale":2}`, base, name)
}

func TestFormsOfOtherWriters(t *testing.T) {
	// A frame without a size that declares a window of 128 MiB, and holds one raw byte.
	wideWindow := []byte("\x28\xb5\x2f\xfd\x00\x88\x09\x00\x00\x0e")
	xz := must.Get(hex.DecodeString("fd377a585a000004e6d6b4460200210116000000742fe5a30100000e00000000577db6cca9d3586700011901a52c81cc1fb6f37d010000000004595a"))
	for _, c := range []struct {
		sql  string
		data []byte
		want string
	}{
		{"v INT", oneRow(oneColumn(`["int","null"]`), longs(0, 7)), "[7]"},
		{"v INT", oneRow(oneColumn(`["int","null"]`), longs(1)), "[(null)]"},
		{"v BIGINT", oneRow(`["null",`+oneColumn(`"int"`)+"]", longs(1, 7)), "[7]"},
		{"added INT", oneRow(oneColumn(`"int"`), longs(7)), "[(null)]"},
		{"v INT", oneRow(oneColumn(`"int"`)+strings.Repeat(" ", 600<<10), longs(7)), "[7]"},
		{"v INT", appendBlock(appendBlock(oneRow(oneColumn(`"int"`), longs(7)), 0, nil), 0, nil), "[7]"},
		{"v INT", appendBlock(header(oneColumn(`"int"`), "zstandard"), 1, wideWindow), "[7]"},
		{"v INT", appendBlock(header(oneColumn(`"int"`), "xz"), 1, xz), "[7]"},
		{"v ARRAY<INT>", oneRow(oneColumn(`{"type":"array","items":"int"}`), longs(-2, 2, 1, 2, 1, 3, 0)), "[[1 2 3]]"},
		{"v TIMESTAMP(6)", oneRow(oneColumn(logical("long", "local-timestamp-millis")), longs(-2)), "[-2000]"},
		{"v TIMESTAMP(3)", oneRow(oneColumn(logical("long", "timestamp-micros")), longs(-1001)), "[-2]"},
		{"v DECIMAL(5,2)", oneRow(oneColumn(`{"type":"fixed","name":"f","size":17,"logicalType":"decimal","scale":2}`),
			[]byte(strings.Repeat("\xff", 16)+"\x85")), "[-123]"},
	} {
		batches, err := read(t, c.data, 1, must.Get(types.ParseFields(c.sql)), datafile.ReadOptions{})
		if err != nil {
			t.Errorf("%s: %v", c.sql, err)
			continue
		}
		values := batches[0].Columns[0]
		got := values.String()
		if strings.Contains(c.sql, "TIMESTAMP") || strings.Contains(c.sql, "DECIMAL") {
			got = fmt.Sprint(column.Values[int64](values.Data()))
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.sql, got, c.want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const rows = 100_000
	fields := must.Get(types.ParseFields("id BIGINT NOT NULL, n INT, x DOUBLE, price DECIMAL(18,2), note STRING"))
	data := encode(fields, columntest.Random(rand.New(rand.NewPCG(1, 0)), fields, rows), "zstandard", 1000)
	s := stored(data)
	b.ReportAllocs()
	for b.Loop() {
		must.Get(readAll(b.Context(), s, len(data), rows, fields, datafile.ReadOptions{}))
	}
	b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "rows/s")
}
