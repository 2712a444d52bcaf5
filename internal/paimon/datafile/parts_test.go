package datafile

import (
	"io"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/column"
)

func TestTextOfEveryLengthAroundABlockIsReadBack(t *testing.T) {
	fields := parseFields(t, "repeated STRING, distinct_text STRING")
	for _, longest := range []int{0, 1, textBlock, textBlock + 1, maxShortText, maxShortText + 1, 300} {
		rng := seeded(longest)
		text := func(letters string) func(int) string {
			return func(int) string {
				value := make([]byte, rng.IntN(longest+1))
				for i := range value {
					value[i] = letters[rng.IntN(len(letters))]
				}
				return string(value)
			}
		}
		want := batchOf(texts(7000, text("x")), texts(7000, text("abcdefghijklmnopqrstuvwxyz")))
		data, _ := write(t, fields, WriterOptions{}, want)
		for _, rows := range []int{3, 1500, 0} {
			sameRows(t, fields, read(t, data, fields, ReadOptions{BatchRows: rows}), want)
		}
	}
}

func TestAConstantColumnReadsTheSameUnread(t *testing.T) {
	fields := parseFields(t, "same BIGINT, with_null BIGINT, varied BIGINT, kind TINYINT")
	want := fromJSON(t, fields, "[-7, -7, -7]", "[4, null, 4]", "[1, 1, 2]", "[3, 3, 3]")
	data, _ := write(t, fields, WriterOptions{}, want)
	sameRows(t, fields, read(t, data, fields, ReadOptions{SkipConstant: true, BatchRows: 2}), want)
	c, err := open(t, data).Read(t.Context(), 0, fields, ReadOptions{SkipConstant: true})
	if check(t, err); len(c.columns) != 2 {
		t.Errorf("%d columns are read", len(c.columns))
	}
}

func TestThePartsOfARowGroupAddUpToIt(t *testing.T) {
	const rows = 100_000
	fields, rng := parseFields(t, "id BIGINT, other BIGINT, word STRING, tags ARRAY<BIGINT>"), seeded(1)
	lists := "[" + strings.Repeat("[1, null], null, [], [2],", rows/4-1) + "[], [], [], [3]]"
	want := batchOf(
		counting(rows, func(int) int64 { return rng.Int64() }),
		counting(rows, func(int) int64 { return rng.Int64() }),
		texts(rows, func(i int) string { return strings.Repeat("w", 30+i%40) }),
		fromJSON(t, fields[3:], lists).Columns[0])
	data, _ := write(t, fields, WriterOptions{}, want)
	f, shared := open(t, data), NewShared()
	d := f.Divide(0, fields, PartSize{})
	if f.RowGroups() != 1 || d.Rows >= rows {
		t.Fatalf("%d row groups, divided as %+v", f.RowGroups(), d)
	}
	var got []column.Batch
	for from := int64(0); from < rows; from += d.Rows {
		c, err := f.Read(t.Context(), 0, fields, ReadOptions{Rows: []RowRange{{from, min(from+d.Rows, rows)}}, Shared: shared})
		check(t, err)
		for b, err := c.Next(); err != io.EOF; b, err = c.Next() {
			check(t, err)
			got = append(got, b)
		}
	}
	sameRows(t, fields, got, want)
}
