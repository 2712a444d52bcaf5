package column_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var fields = columntest.AllTypes()

// holdsSpans compares each span with its source.
func holdsSpans(t *testing.T, got column.Batch, sources []column.Batch, spans []column.Span) {
	t.Helper()
	for c, a := range got.Columns {
		if err := array.ValidateFull(a); err != nil {
			t.Fatalf("column %s: %v", fields[c].Name, err)
		}
		at := int64(0)
		for _, s := range spans {
			if !array.SliceEqual(a, at, at+int64(s.Len), sources[s.Source].Columns[c], int64(s.Row), int64(s.Row+s.Len)) {
				t.Fatalf("column %s: span %v differs", fields[c].Name, s)
			}
			at += int64(s.Len)
		}
		if at != int64(a.Len()) || a.Len() != got.Rows {
			t.Fatalf("column %s: %d rows in a batch of %d, want %d", fields[c].Name, a.Len(), got.Rows, at)
		}
	}
}

func TestGather(t *testing.T) {
	for seed, count := range []int{0, 1, 2, 5, 30, 60, 60} {
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		var sources []column.Batch
		for _, rows := range []int{200, 0, 1, 150} {
			sources = append(sources, columntest.Random(rng, fields, rows))
		}
		spans := make([]column.Span, count)
		for i := range spans {
			source := rng.IntN(len(sources))
			row := rng.IntN(sources[source].Rows + 1)
			length := min([]int{0, 1, 1, 7, 100}[rng.IntN(5)], sources[source].Rows-row)
			spans[i] = column.Span{Source: int32(source), Row: int32(row), Len: int32(length)}
		}
		holdsSpans(t, column.GatherBatch(sources, spans), sources, spans)
	}
}

func TestFilter(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	b := columntest.Random(rng, fields, 203)
	for _, share := range []float64{0, 0.05, 0.5, 0.95, 1} {
		bitmap := slices.Repeat([]byte{0xff}, 26) // the bits beyond the last row stay set
		var spans []column.Span
		for row := range b.Rows {
			if rng.Float64() < share {
				spans = append(spans, column.Span{Row: int32(row), Len: 1})
			} else {
				bitutil.ClearBit(bitmap, row)
			}
		}
		holdsSpans(t, b.Filter(bitmap), []column.Batch{b}, spans)
	}
}

func TestAppendSpan(t *testing.T) {
	var got []column.Span
	for _, s := range []column.Span{{Source: 0, Row: 0, Len: 2}, {Source: 0, Row: 2, Len: 3}, {Source: 1, Row: 5, Len: 1}, {Source: 1, Row: 7, Len: 1}} {
		got = column.AppendSpan(got, s)
	}
	if want := []column.Span{{Source: 0, Row: 0, Len: 5}, {Source: 1, Row: 5, Len: 1}, {Source: 1, Row: 7, Len: 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestConstant(t *testing.T) {
	b := columntest.Random(rand.New(rand.NewPCG(1, 1)), fields, 6)
	for c, f := range fields {
		values := []types.Value{{}}
		for row := 0; f.Type.Scalar() && row < b.Rows; row++ {
			values = append(values, types.ValueAt(b.Columns[c], row))
		}
		for _, v := range values {
			constant := column.Constant{Type: f.Type, Value: v}
			for _, rows := range []int{0, 3, 20, 9} {
				a := constant.Array(rows)
				if a.Len() != rows || !arrow.TypeEqual(a.DataType(), f.Type.Arrow()) {
					t.Fatalf("column %s: %d rows of %s", f.Name, a.Len(), a.DataType())
				}
				for row := range rows {
					if a.IsNull(row) != v.IsNull() || !v.IsNull() && types.Compare(types.ValueAt(a, row), v) != 0 {
						t.Fatalf("column %s: row %d is %s, want %v", f.Name, row, a.ValueStr(row), v)
					}
				}
			}
		}
	}
}

func TestBytesAndFit(t *testing.T) {
	notes, _, err := array.FromJSON(memory.DefaultAllocator, arrow.ListOf(arrow.BinaryTypes.String),
		strings.NewReader(`[["skipped"], ["ab", "c"], null, ["`+strings.Repeat("x", 1000)+`"], []]`))
	if err != nil {
		t.Fatal(err)
	}
	ids := column.FromValues(arrow.PrimitiveTypes.Int64, []int64{1, 2, 3, 4, 5})
	b := column.Batch{Columns: []arrow.Array{ids, notes}, Rows: 5}
	const bitmaps, numbers, offsets, text = 3, 2 * 8, 4 * 4, 3
	if got := b.Slice(1, 3).Bytes(); got != bitmaps+numbers+offsets+text {
		t.Errorf("two rows take %d bytes", got)
	}
	for from := range b.Rows {
		for _, limit := range []int64{0, 100, 1050, 2000} {
			rows := b.Fit(from, limit)
			if rows < 1 || rows > 1 && b.Slice(from, from+rows).Bytes() > limit || limit == 2000 && from+rows != b.Rows {
				t.Errorf("from row %d, %d rows fit in %d bytes", from, rows, limit)
			}
		}
	}
}
