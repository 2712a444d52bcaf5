package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestSchema(t *testing.T) {
	fields := parseFields(t, `a TINYINT NOT NULL, b DECIMAL(9, 2), c DECIMAL(18, 0), d DECIMAL(19, 1), e DECIMAL(38, 0),
		f BINARY(4), g CHAR(2), h TIME(0), i TIMESTAMP(0), j TIMESTAMP_LTZ(4), k TIMESTAMP(7),
		l ARRAY<MAP<INT, BIGINT>>, m MULTISET<INT>, n ROW<o ARRAY<DATE NOT NULL>>`)
	data, _ := write(t, fields, WriterOptions{})
	var got []string
	for leaves := arrowReader(t, data, arrowDefaults).ParquetReader().MetaData().Schema; len(got) < leaves.NumColumns(); {
		c := leaves.Column(len(got))
		logical, _, _ := strings.Cut(c.LogicalType().String(), ", is_from_converted_type")
		got = append(got, fmt.Sprint(c.Path(), " ", c.SchemaNode().FieldID(), " ", c.SchemaNode().RepetitionType(), " ",
			c.PhysicalType(), "/", max(c.TypeLength(), 0), " ", strings.TrimSuffix(logical, ")")))
	}
	want := []string{
		"a 0 required INT32/0 Int(bitWidth=8, isSigned=true",
		"b 1 optional INT32/0 Decimal(precision=9, scale=2",
		"c 2 optional INT64/0 Decimal(precision=18, scale=0",
		"d 3 optional FIXED_LEN_BYTE_ARRAY/9 Decimal(precision=19, scale=1",
		"e 4 optional FIXED_LEN_BYTE_ARRAY/16 Decimal(precision=38, scale=0",
		"f 5 optional BYTE_ARRAY/0 None",
		"g 6 optional BYTE_ARRAY/0 String",
		"h 7 optional INT32/0 Time(isAdjustedToUTC=true, timeUnit=milliseconds",
		"i 8 optional INT64/0 Timestamp(isAdjustedToUTC=false, timeUnit=milliseconds",
		"j 9 optional INT64/0 Timestamp(isAdjustedToUTC=true, timeUnit=microseconds",
		"k 10 optional INT96/0 None",
		fmt.Sprint("l.list.element.key_value.key ", 536870911-1024*11-2, " required INT32/0 None"),
		fmt.Sprint("l.list.element.key_value.value ", 536870911+1024*11+2, " optional INT64/0 None"),
		fmt.Sprint("m.key_value.key ", 536870911-1024*12-1, " required INT32/0 None"),
		fmt.Sprint("m.key_value.value ", 536870911+1024*12+1, " required INT32/0 None"),
		fmt.Sprint("n.o.list.element ", 536870911+1024*14+1, " required INT32/0 Date"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

// Each column is made to take one way through the choice of encodings.
func TestEncodings(t *testing.T) {
	const rows = 3*likelyValues + 100
	rng := seeded(1)
	random := func(int) int64 { return int64(rng.Uint64()) }
	token := func(int) string { return fmt.Sprintf("%x", rng.Uint64()) }
	plain, deltas, indexes := format.Plain, format.DeltaBinaryPacked, format.RLEDictionary
	for name, c := range map[string]struct {
		values arrow.Array
		want   []format.Encoding
	}{
		"constant":  {counting(rows, func(int) int64 { return -7 }), []format.Encoding{indexes}},
		"ascending": {counting(rows, func(i int) int64 { return int64(i) }), []format.Encoding{deltas}},
		"wrapping":  {counting(rows, func(i int) int64 { return math.MaxInt64 - 999 + int64(i) }), []format.Encoding{deltas}},
		"random":    {counting(rows, random), []format.Encoding{plain}},
		"few":       {counting(rows, func(int) int64 { return rng.Int64N(600) << 53 }), []format.Encoding{indexes}},
		"few, then constant": {counting(rows, func(i int) int64 {
			return int64(min(i, likelyValues-1)%700) * 0x123456789abcd
		}), []format.Encoding{indexes}},
		"constant, then random": {counting(rows, func(i int) int64 {
			return random(i) * int64(i/likelyValues)
		}), []format.Encoding{plain, indexes}},
		"random, then constant": {counting(rows, func(i int) int64 {
			return random(i) * int64(max(0, 1-i/likelyValues))
		}), []format.Encoding{plain, deltas}},
		"empty text":  {texts(rows, func(int) string { return "" }), []format.Encoding{indexes}},
		"only zeros":  {texts(rows, func(i int) string { return strings.Repeat("\x00", i%40) }), []format.Encoding{indexes}},
		"same head":   {texts(rows, func(i int) string { return fmt.Sprintf("%020d", i%300) }), []format.Encoding{indexes}},
		"random text": {texts(rows, token), []format.Encoding{plain}},
		"few texts, then many": {texts(rows, func(i int) string {
			return token(i)[:1+min(i/likelyValues, 1)*8]
		}), []format.Encoding{plain, indexes}},
		"few texts, then long ones": {texts(likelyValues+50, func(i int) string {
			return fmt.Sprint(i%50, strings.Repeat("x", i/likelyValues*60_000))
		}), []format.Encoding{plain, indexes}},
	} {
		t.Run(name, func(t *testing.T) {
			field, err := types.FromArrow(arrow.Field{Name: "a", Type: c.values.DataType(), Nullable: true})
			check(t, err)
			fields, want := []types.Field{field}, batchOf(c.values)
			data, summary := write(t, fields, WriterOptions{}, want)
			bothRead(t, data, fields, want)
			if got := encodingsOf(t, data); !slices.Equal(got, c.want) {
				t.Errorf("encodings %v, want %v", got, c.want)
			}
			if want := statsOf(field.Type, c.values); !sameStats(summary.Stats[0], want) {
				t.Errorf("statistics %v, want %v", summary.Stats[0], want)
			}
			if slices.Contains(c.want, deltas) {
				data, _ = write(t, fields, WriterOptions{NoDeltas: true}, want)
				bothRead(t, data, fields, want)
				if got := encodingsOf(t, data); slices.Contains(got, deltas) {
					t.Errorf("encodings %v, want no deltas", got)
				}
			}
		})
	}
}

func TestManyPagesOfNullsAndLists(t *testing.T) {
	fields := parseFields(t, "a BOOLEAN, b INT, c STRING, d ARRAY<ARRAY<STRING>>, e TIMESTAMP(9), f ROW<x FLOAT, y ARRAY<SMALLINT>>")
	nulls := column.Batch{Rows: pageRows + 5}
	for _, f := range fields {
		nulls.Columns = append(nulls.Columns, column.Repeat(f.Type, types.Value{}, nulls.Rows))
	}
	parts := []column.Batch{nulls, columntest.Random(seeded(3), fields, pageRows+100)}
	data, _ := write(t, fields, WriterOptions{}, parts...)
	bothRead(t, data, fields, column.GatherBatch(parts, []column.Span{
		{Source: 0, Len: int32(parts[0].Rows)}, {Source: 1, Len: int32(parts[1].Rows)},
	}))
}

func TestTypicalFile(t *testing.T) {
	fields, rows := orders(t, 4)
	var out bytes.Buffer
	w, err := NewWriter(&out, fields, ordersOptions)
	check(t, err)
	var spans []column.Span
	for i, b := range rows {
		check(t, w.Write(b))
		spans = append(spans, column.Span{Source: int32(i), Len: int32(b.Rows)})
	}
	estimate := w.Size()
	summary, err := w.Close()
	check(t, err)
	if size := int64(out.Len()); summary.Size != size || estimate < size*9/10 || estimate > size*11/10 {
		t.Errorf("%d bytes, estimated as %d and reported as %d", size, estimate, summary.Size)
	}
	bothRead(t, out.Bytes(), fields, column.GatherBatch(rows, spans))
	for _, c := range open(t, out.Bytes()).meta.RowGroups[0].Chunks[1:3] {
		if pages := summary.Rows / pageRows; c.Column.CompressedSize > 50*(pages+1) {
			t.Errorf("the constant %s takes %d bytes", c.Column.Path, c.Column.CompressedSize)
		}
	}
	var quickly []string
	for _, c := range w.chunks {
		if name := c.leaf.path[0]; c.effort.method == quick && c.leaf.typ.IsText() {
			quickly = append(quickly, name)
		}
	}
	if !slices.Equal(quickly, []string{"token"}) {
		t.Errorf("text compressed without a search for repeats: %v", quickly)
	}
	if again, _ := write(t, fields, ordersOptions, rows...); !bytes.Equal(again, out.Bytes()) {
		t.Error("the same rows gave another file")
	}
}

func TestLongValues(t *testing.T) {
	fields := parseFields(t, "a STRING")
	want := batchOf(texts(9, func(i int) string { return strings.Repeat(fmt.Sprint("é", i), i%3<<19) }))
	data, _ := write(t, fields, WriterOptions{Codec: "snappy"}, want)
	bothRead(t, data, fields, want)
}

func TestRowGroupsKeepToTheirSize(t *testing.T) {
	const limit = 256 << 10
	fields, rng := parseFields(t, "a BIGINT"), seeded(1)
	data, _ := write(t, fields, WriterOptions{RowGroupBytes: limit},
		batchOf(counting(200_000, func(int) int64 { return int64(rng.Uint64()) })))
	groups := open(t, data).meta.RowGroups
	for i, g := range groups {
		if g.CompressedSize > limit*3/2 || g.CompressedSize < limit/2 && i < len(groups)-1 {
			t.Errorf("row group %d has %d bytes", i, g.CompressedSize)
		}
	}
}

// Arrow allows anything beneath a null, and none of it may reach the file.
func TestValuesBeneathNulls(t *testing.T) {
	fields := parseFields(t, "a STRING, b ARRAY<INT NOT NULL>, c ROW<x INT NOT NULL>")
	b := fromJSON(t, fields, `["a", "z", "b"]`, `[[1], [null, 9], [2]]`, `[{"x": 1}, {"x": null}, {"x": 2}]`)
	for i, a := range b.Columns {
		buffers := slices.Clone(a.Data().Buffers())
		buffers[0] = memory.NewBufferBytes([]byte{0b101})
		b.Columns[i] = array.MakeFromData(array.NewData(a.DataType(), 3, buffers, a.Data().Children(), 1, 0))
	}
	data, summary := write(t, fields, WriterOptions{}, b)
	got := read(t, data, fields, ReadOptions{})[0]
	for i, want := range fromJSON(t, fields, `["a", null, "b"]`, `[[1], null, [2]]`, `[{"x": 1}, null, {"x": 2}]`).Columns {
		samePlainValues(t, fields[i].Name, got.Columns[i], want)
	}
	if greatest := string(summary.Stats[0].Max.Bytes()); greatest != "b" {
		t.Errorf("the maximum is %q", greatest)
	}
}

func TestWriterRefuses(t *testing.T) {
	for _, c := range []struct{ file, batch, rows string }{
		{"a INT NOT NULL", "a INT", `[1, null]`},
		{"a ARRAY<INT> NOT NULL", "a ARRAY<INT>", `[null]`},
		{"a ARRAY<INT NOT NULL>", "a ARRAY<INT NOT NULL>", `[[null]]`},
		{"a INT", "a BIGINT", `[1]`},
		{"a INT, b INT", "a INT", `[1]`},
	} {
		w, err := NewWriter(io.Discard, parseFields(t, c.file), WriterOptions{})
		check(t, err)
		if err := w.Write(fromJSON(t, parseFields(t, c.batch), c.rows)); !errors.Is(err, errs.Invalid) {
			t.Errorf("%s into %s: %v", c.rows, c.file, err)
		}
		if _, err := w.Close(); err == nil {
			t.Errorf("%s into %s: the file was finished", c.rows, c.file)
		}
	}
	variant := []types.Field{{Name: "a", Type: types.Type{Kind: types.Variant}}}
	if _, err := NewWriter(io.Discard, variant, WriterOptions{}); !errors.Is(err, errs.Unsupported) {
		t.Errorf("VARIANT: %v", err)
	}
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, errStorage
	}
	return len(p), nil
}

func TestWriteFailureIsReported(t *testing.T) {
	fields, rng, opts := parseFields(t, "a BIGINT"), seeded(1), WriterOptions{RowGroupBytes: 64 << 10}
	rows := batchOf(counting(30_000, func(int) int64 { return int64(rng.Uint64()) }))
	data, _ := write(t, fields, opts, rows)
	for _, room := range []int{0, len(data) / 2, len(data) - 1} {
		w, err := NewWriter(&fullDisk{room}, fields, opts)
		check(t, err)
		_ = w.Write(rows) // Close repeats its error
		if _, err := w.Close(); !errors.Is(err, errStorage) {
			t.Errorf("room for %d bytes: %v", room, err)
		}
	}
}
