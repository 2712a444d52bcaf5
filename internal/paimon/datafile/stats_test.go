package datafile

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestStatistics(t *testing.T) {
	fields := columntest.AllTypes()
	for seed, rows := range []int{1, 2, 40, 300, 300, 300} {
		b := columntest.Random(seeded(seed), fields, rows)
		data, summary := write(t, fields, WriterOptions{}, b)
		f := open(t, data)
		statsHold(t, f, fields, b)
		statsHold(t, open(t, arrowWrite(t, fields, []column.Batch{b}, nil)), fields, b)
		for i, field := range fields {
			want := statsOf(field.Type, b.Columns[i])
			if got := summary.Stats[i]; !sameStats(got, want) {
				t.Errorf("seed %d, column %s: the summary says %v, want %v", seed, field.Name, got, want)
			}
			switch t := field.Type; {
			case !t.Scalar():
				want = types.UnknownStats
			case physicalType(t) == format.Int96:
				want = types.Stats{Nulls: want.Nulls}
			case t.Kind == types.Float || t.Kind == types.Double:
				widened := widenFloats(bounds{want.Min, want.Max})
				want.Min, want.Max = widened.min, widened.max
			}
			if got := f.Stats(0, field); !sameStats(got, want) {
				t.Errorf("seed %d, column %s: the footer says %v, want %v", seed, field.Name, got, want)
			}
		}
	}
}

func TestNaNLeavesNoMaximum(t *testing.T) {
	fields := parseFields(t, "a DOUBLE")
	for _, nan := range []float64{math.NaN(), math.Copysign(math.NaN(), -1)} {
		// The NaN is in a page of its own, before and after numbers.
		values := make([]float64, 2*pageRows+1)
		for i := range pageRows {
			values[pageRows+i] = nan
		}
		b := batchOf(column.FromValues(arrow.PrimitiveTypes.Float64, values))
		ours, summary := write(t, fields, WriterOptions{}, b)
		theirs := arrowWrite(t, fields, []column.Batch{b}, nil)
		for i, s := range []types.Stats{summary.Stats[0], open(t, ours).Stats(0, fields[0]), open(t, theirs).Stats(0, fields[0])} {
			if !s.Max.IsNull() || s.Nulls != 0 {
				t.Errorf("source %d: %v", i, s)
			}
		}
		if got := column.Values[float64](read(t, ours, fields, ReadOptions{BatchRows: pageRows})[1].Columns[0].Data())[0]; math.Float64bits(got) != math.Float64bits(nan) {
			t.Errorf("read %x", math.Float64bits(got))
		}
	}
}

func TestBoundsOfText(t *testing.T) {
	fields, x := parseFields(t, "a STRING"), strings.Repeat("x", 60)
	for _, c := range []struct{ value, min, max string }{
		{"", "", ""},
		{x + "abcd", x + "abcd", x + "abcd"},
		{x + "abcde", x + "abcd", x + "abce"},
		{x + "abcé", x + "abc", x + "abd"},
		{x + "a\ud7ffz", x + "a\ud7ff", x + "b"},
		{x + "\U0010ffffz", x + "\U0010ffff", x[1:] + "y"},
	} {
		data, summary := write(t, fields, WriterOptions{}, batchOf(texts(1, func(int) string { return c.value })))
		want := types.Stats{Min: types.BytesValue([]byte(c.min)), Max: types.BytesValue([]byte(c.max))}
		if got := open(t, data).Stats(0, fields[0]); !sameStats(got, want) {
			t.Errorf("%q: got %q to %q", c.value, got.Min.Bytes(), got.Max.Bytes())
		}
		if got := summary.Stats[0].Max.Bytes(); string(got) != c.value {
			t.Errorf("%q: the summary has %q", c.value, got)
		}
	}
	data, _ := write(t, fields, WriterOptions{}, batchOf(texts(1, func(int) string { return strings.Repeat("\U0010ffff", 20) })))
	if got := open(t, data).Stats(0, fields[0]); !got.Max.IsNull() {
		t.Errorf("nothing short is above the value, yet the maximum is %q", got.Max.Bytes())
	}
}

// Java skips pages by these indexes, so they are checked against the pages by another library.
func TestPageIndexes(t *testing.T) {
	fields := parseFields(t, "id BIGINT, note STRING, amount DECIMAL(30, 2), tags ARRAY<INT>")
	b := columntest.Random(seeded(5), fields, 2*pageRows+10)
	b.Columns[0] = counting(b.Rows, func(i int) int64 { return int64(i - 5) })
	data, _ := write(t, fields, WriterOptions{}, b)
	f, err := parquetgo.OpenFile(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	for c, chunk := range f.RowGroups()[0].ColumnChunks() {
		index, err := chunk.ColumnIndex()
		check(t, err)
		offsets, err := chunk.OffsetIndex()
		check(t, err)
		if index.NumPages() < 3 || index.NumPages() != offsets.NumPages() || c == 0 && !index.IsAscending() {
			t.Fatalf("column %d: %d bounds and %d offsets", c, index.NumPages(), offsets.NumPages())
		}
		pages, end := chunk.Pages(), int64(b.Rows)
		for p := index.NumPages() - 1; p >= 0; p-- {
			check(t, pages.SeekToRow(offsets.FirstRowIndex(p)))
			page, err := pages.ReadPage()
			check(t, err)
			least, greatest, _ := page.Bounds()
			if page.NumRows() != end-offsets.FirstRowIndex(p) || page.NumNulls() != index.NullCount(p) ||
				!parquetgo.Equal(least, index.MinValue(p)) || !parquetgo.Equal(greatest, index.MaxValue(p)) {
				t.Errorf("column %d, page %d: %d rows and %d nulls from %v to %v; the index has %d nulls from %v to %v", c, p,
					page.NumRows(), page.NumNulls(), least, greatest, index.NullCount(p), index.MinValue(p), index.MaxValue(p))
			}
			end = offsets.FirstRowIndex(p)
		}
		check(t, pages.Close())
	}
}
