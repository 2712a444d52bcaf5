package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// pagesHold checks that a field's pages cover a row group, and claim nothing false of its values.
func pagesHold(t *testing.T, f *File, group int, field types.Field, values arrow.Array) []Page {
	t.Helper()
	pages, err := f.Pages(t.Context(), group, field)
	check(t, err)
	var end int64
	for _, p := range pages {
		if p.Rows.From != end || p.Rows.To <= end {
			t.Fatalf("column %s: rows %v follow row %d", field.Name, p.Rows, end)
		}
		end = p.Rows.To
		got, exact := p.Stats, statsOf(field.Type, array.NewSlice(values, p.Rows.From, end))
		if got.Nulls >= 0 && got.Nulls != exact.Nulls || above(got.Min, exact.Min) || above(exact.Max, got.Max) {
			t.Fatalf("column %s, rows %v: the index says %v, the rows %v", field.Name, p.Rows, got, exact)
		}
	}
	if end != int64(values.Len()) {
		t.Fatalf("column %s: pages end at row %d of %d", field.Name, end, values.Len())
	}
	return pages
}

func TestOurPagesHaveExactStatistics(t *testing.T) {
	fields := parseFields(t, "a BOOLEAN, b TINYINT, c BIGINT NOT NULL, d DECIMAL(30, 2), e TIMESTAMP(3), f VARCHAR(5)")
	random := columntest.Random(seeded(1), fields, 6*pageRows)
	nulls := random.Slice(0, pageRows)
	for i, f := range fields {
		if !f.Type.NotNull {
			nulls.Columns[i] = column.Repeat(f.Type, types.Value{}, pageRows)
		}
	}
	want := column.GatherBatch([]column.Batch{random, nulls}, []column.Span{
		{Len: pageRows}, {Source: 1, Len: pageRows}, {Row: pageRows, Len: 4*pageRows + 1},
	})
	data, _ := write(t, fields, WriterOptions{}, want)
	for i, field := range fields {
		pages := pagesHold(t, open(t, data), 0, field, want.Columns[i])
		if len(pages) != 7 {
			t.Fatalf("column %s has %d pages", field.Name, len(pages))
		}
		for _, p := range pages {
			if exact := statsOf(field.Type, array.NewSlice(want.Columns[i], p.Rows.From, p.Rows.To)); !sameStats(p.Stats, exact) {
				t.Errorf("column %s, rows %v: got %v, want %v", field.Name, p.Rows, p.Stats, exact)
			}
		}
	}
	absent := pagesHold(t, open(t, data), 0, parseFields(t, "z INT")[0], column.Repeat(types.Type{Kind: types.Int}, types.Value{}, want.Rows))
	if absent[0].Stats.Nulls != int64(want.Rows) {
		t.Errorf("a column that the file lacks has %v", absent)
	}
}

func TestPagesOfNaNAndLongText(t *testing.T) {
	fields := parseFields(t, "some DOUBLE, only DOUBLE, zeros DOUBLE, long STRING")
	some, only, zeros := make([]float64, 3*pageRows), make([]float64, 3*pageRows), make([]float64, 3*pageRows)
	some[pageRows+7], zeros[5] = math.NaN(), math.Copysign(0, -1)
	fill(only[pageRows:2*pageRows], math.NaN())
	doubles := func(v []float64) arrow.Array { return column.FromValues(arrow.PrimitiveTypes.Float64, v) }
	want := batchOf(doubles(some), doubles(only), doubles(zeros),
		texts(len(some), func(i int) string { return fmt.Sprint(i/1000, strings.Repeat("é", 40), i) }))
	ours, _ := write(t, fields, WriterOptions{}, want)
	theirs := arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{
		parquet.WithPageIndexEnabled(true), parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(4 << 10),
	})
	for _, data := range [][]byte{ours, theirs} {
		for i, field := range fields {
			if pages := pagesHold(t, open(t, data), 0, field, want.Columns[i]); i >= 2 && (len(pages) < 3 || pages[1].Stats.Min.IsNull()) {
				t.Errorf("column %s has the pages %v", field.Name, pages)
			}
		}
	}
}

// Damage to our indexes is always noticed. Damage to another writer's never yields wrong rows.
func TestDamagedIndexes(t *testing.T) {
	fields := parseFields(t, "id BIGINT NOT NULL, kind INT, tags ARRAY<INT>")
	want := columntest.Random(seeded(1), fields, 1200)
	want.Columns[0] = counting(want.Rows, func(i int) int64 { return int64(i * i) })
	ours, _ := write(t, fields, WriterOptions{RowGroupBytes: 48 << 10}, want)
	theirs := arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{
		parquet.WithPageIndexEnabled(true), parquet.WithDataPageSize(2 << 10), parquet.WithBatchSize(100), parquet.WithDictionaryDefault(false),
	})
	for _, data := range [][]byte{ours, theirs} {
		intact, rng := open(t, data), seeded(2)
		damage := func(offset int64, length int32, use func(f *File) error) (noticed int32) {
			for at := offset; at < offset+int64(length); at++ {
				damaged := bytes.Clone(data)
				damaged[at] ^= 1 << rng.IntN(8)
				if err := use(open(t, damaged)); errors.Is(err, errs.Corrupt) && !errors.Is(err, errPanic) {
					noticed++
				} else if err != nil || intact.ours() {
					t.Fatalf("byte %d as %#x: %v", at, damaged[at], err)
				}
			}
			return noticed
		}
		for leaf, field := range fields {
			c, rows := intact.chunk(chunkID{0, leaf}), intact.Rows(0)
			noticed := damage(c.OffsetIndexOffset, c.OffsetIndexLength, func(f *File) (failure error) {
				for row := int64(0); row < rows; row += 97 {
					ranges := []RowRange{{row, row + 1}}
					got, err := readGroup(t.Context(), f, 0, fields[leaf:leaf+1], ReadOptions{Rows: ranges})
					if err != nil {
						failure = err
						continue
					}
					sameRows(t, fields[leaf:leaf+1], got, rowsOf(want.Select([]int{leaf}), ranges))
				}
				return failure
			})
			if noticed < c.OffsetIndexLength*3/4 || noticed == 0 {
				t.Errorf("column %s: %d of %d changes to the offsets were noticed", field.Name, noticed, c.OffsetIndexLength)
			}
			if field.Type.Scalar() {
				noticed = damage(c.ColumnIndexOffset, c.ColumnIndexLength, func(f *File) error {
					_, err := f.Pages(t.Context(), 0, field)
					return err
				})
				if noticed < c.ColumnIndexLength/3 || noticed == 0 {
					t.Errorf("column %s: %d of %d changes to the bounds were noticed", field.Name, noticed, c.ColumnIndexLength)
				}
			}
		}
	}
}
