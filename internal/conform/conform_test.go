package conform_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func fieldsOf(sql string) []types.Field {
	fields, _ := types.Number(must.Get(types.ParseFields(sql)), 1)
	return fields
}

// allTypes keeps NULLs out of the elements of a VECTOR, where no writer takes them.
func allTypes() []types.Field {
	fields := columntest.AllTypes()
	fields[types.IndexOf(fields, "embedding")].Type.Elem.NotNull = true
	return fields
}

func fromJSON(t arrow.DataType, values string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(values))
	return must.Get(a, err)
}

// record takes the names of the columns separated by spaces.
func record(names string, columns ...arrow.Array) arrow.RecordBatch {
	var fields []arrow.Field
	for i, name := range strings.Fields(names) {
		fields = append(fields, arrow.Field{Name: name, Type: columns[i].DataType(), Nullable: true})
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

var (
	i8, i32, i64 = arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	u64          = arrow.PrimitiveTypes.Uint64
	f32, f64     = arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64
	str          = arrow.BinaryTypes.String
	nanos        = &arrow.TimestampType{Unit: arrow.Nanosecond}
	seconds      = &arrow.TimestampType{Unit: arrow.Second}
	oslo         = &arrow.TimestampType{Unit: arrow.Second, TimeZone: "+01:00"}
	pair         = arrow.StructOf(arrow.Field{Name: "b", Type: str, Nullable: true}, arrow.Field{Name: "a", Type: i64, Nullable: true})
)

func decimal(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

func TestCanonicalBatchesComeThroughUnchanged(t *testing.T) {
	fields := allTypes()
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 0))
		in := columntest.Random(rng, fields, rng.IntN(100))
		out, kinds, err := conform.Batch(array.NewRecordBatch(types.ArrowSchema(fields), in.Columns, int64(in.Rows)), fields, nil)
		if err != nil || kinds != nil || out.Rows != in.Rows {
			t.Fatalf("seed %d: %d rows, kinds %v, error %v", seed, out.Rows, kinds, err)
		}
		for i, f := range fields {
			if !array.Equal(in.Columns[i], out.Columns[i]) {
				t.Errorf("seed %d, %s: got %v, want %v", seed, f.Name, out.Columns[i], in.Columns[i])
			}
		}
	}
}

var converters = map[string]func(arrow.RecordBatch, []types.Field, []int) (column.Batch, []int8, error){
	"Batch": conform.Batch, "Borrow": conform.Borrow,
}

func TestConversionsKeepValues(t *testing.T) {
	for _, c := range []struct {
		from     arrow.DataType
		values   string
		to, want string
	}{
		{i64, `[-128, null, 127]`, "TINYINT", `[-128, null, 127]`},
		{u64, `[9223372036854775807]`, "BIGINT", `[9223372036854775807]`},
		{u64, `[18446744073709551615]`, "DECIMAL(20,0)", `["18446744073709551615"]`},
		{i64, `[9007199254740992, -3]`, "DOUBLE", `[9007199254740992, -3]`},
		{f64, `[3.0, -2147483648]`, "INT", `[3, -2147483648]`},
		{f64, `[0.5, null]`, "FLOAT", `[0.5, null]`},
		{f64, `[19.99]`, "DECIMAL(6,3)", `["19.990"]`},
		{arrow.FixedWidthTypes.Float16, `[1.5]`, "DOUBLE", `[1.5]`},
		{i8, `[-99, null]`, "DECIMAL(4,2)", `["-99.00", null]`},
		{decimal(38, 30), `["-12.5", null]`, "DECIMAL(3,1)", `["-12.5", null]`},
		{decimal(5, 2), `["19.90", "-0.10"]`, "DECIMAL(3,1)", `["19.9", "-0.1"]`},
		{decimal(5, 2), `["19.90", "-0.10"]`, "DECIMAL(6,3)", `["19.900", "-0.100"]`},
		{decimal(5, 0), `["999", "-999", "512"]`, "DECIMAL(3,0)", `["999", "-999", "512"]`},
		{nanos, `[5000000, -1000000]`, "TIMESTAMP(3)", `[5, -1]`},
		{nanos, `[86400000000000]`, "DATE", `[1]`},
		{arrow.FixedWidthTypes.Time64us, `[5000]`, "TIME(3)", `[5]`},
		{decimal(5, 2), `["19.99"]`, "DOUBLE", `[19.99]`},
		{decimal(5, 2), `["-7.00"]`, "INT", `[-7]`},
		{&arrow.Decimal256Type{Precision: 50, Scale: 1}, `["1.5"]`, "DECIMAL(5,2)", `["1.50"]`},
		{&arrow.Decimal32Type{Precision: 5, Scale: 1}, `["-1.5"]`, "DECIMAL(5,2)", `["-1.50"]`},
		{arrow.BinaryTypes.LargeString, `["żółw", null, ""]`, "VARCHAR(4)", `["żółw", null, ""]`},
		{arrow.BinaryTypes.StringView, `["longer than twelve bytes", null, "a"]`, "STRING", `["longer than twelve bytes", null, "a"]`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["YWI=", null]`, "STRING", `["ab", null]`},
		{&arrow.DictionaryType{IndexType: i8, ValueType: str}, `["b", null, "a", "b"]`, "STRING", `["b", null, "a", "b"]`},
		{arrow.RunEndEncodedOf(i32, i64), `[7, 7, null, 8]`, "INT", `[7, 7, null, 8]`},
		{arrow.Null, `[null, null]`, "MAP<STRING, ROW<a INT NOT NULL>>", `[null, null]`},
		{nanos, `[-1000, null]`, "TIMESTAMP(6)", `[-1, null]`},
		{oslo, `[2]`, "TIMESTAMP(3) WITH LOCAL TIME ZONE", `[2000]`},
		{seconds, `[-86400]`, "DATE", `[-1]`},
		{arrow.FixedWidthTypes.Date32, `[1]`, "TIMESTAMP(3)", `[86400000]`},
		{arrow.FixedWidthTypes.Time64ns, `[5000000]`, "TIME(3)", `[5]`},
		{arrow.LargeListOf(i64), `[[1, null], null, []]`, "ARRAY<INT>", `[[1, null], null, []]`},
		{arrow.ListViewOf(i64), `[[1], null, [2, 3]]`, "ARRAY<INT>", `[[1], null, [2, 3]]`},
		{arrow.FixedSizeListOf(1, i64), `[[1], null, [2]]`, "ARRAY<INT NOT NULL>", `[[1], null, [2]]`},
		{arrow.ListOf(f64), `[[1, 2], null, [3, 4]]`, "VECTOR<FLOAT, 2>", `[[1, 2], null, [3, 4]]`},
		{arrow.MapOf(i8, i8), `[[{"key": 1, "value": null}], null]`, "MAP<INT, INT>", `[[{"key": 1, "value": null}], null]`},
		{pair, `[{"b": "x", "a": 1}, null]`, "ROW<a INT, b STRING, c DATE>", `[{"a": 1, "b": "x"}, null]`},
	} {
		fields := fieldsOf("c " + c.to)
		in, want := fromJSON(c.from, c.values), fromJSON(fields[0].Type.Arrow(), c.want)
		for from := range in.Len() + 1 {
			slice := func(a arrow.Array) arrow.Array { return array.NewSlice(a, int64(from), int64(a.Len())) }
			for name, convert := range converters {
				got, _, err := convert(record("c", slice(in)), fields, nil)
				if err != nil || !array.Equal(got.Columns[0], slice(want)) {
					t.Errorf("%s: %s %s from row %d as %s: got %v, %v", name, c.from, c.values, from, c.to, got.Columns, err)
				}
			}
		}
		if !array.Equal(in, fromJSON(c.from, c.values)) {
			t.Errorf("%s %s as %s: the input became %v", c.from, c.values, c.to, in)
		}
	}
}

// The bad value is always in the last row.
func TestValuesThatWouldChangeAreRefused(t *testing.T) {
	for _, c := range []struct {
		from      arrow.DataType
		values    string
		to, cause string
	}{
		{i64, `[1, null]`, "INT NOT NULL", "NULL is not allowed"},
		{i64, `[127, 128]`, "TINYINT", "does not fit in TINYINT"},
		{u64, `[9223372036854775808]`, "BIGINT", "does not fit"},
		{i64, `[9007199254740993]`, "DOUBLE", "does not fit"},
		{i64, `[9223372036854775807]`, "DOUBLE", "does not fit"},
		{f64, `[1.5]`, "INT", "does not fit"},
		{f64, `[9223372036854775808]`, "BIGINT", "does not fit"},
		{f64, `["NaN"]`, "INT", "does not fit"},
		{f64, `[0.1]`, "FLOAT", "does not fit"},
		{f64, `[1e300]`, "FLOAT", "does not fit"},
		{f32, `[0.125]`, "DECIMAL(5,2)", "more than 2 digits"},
		{i64, `[99, -100]`, "DECIMAL(4,2)", "does not fit"},
		{decimal(5, 3), `["1.230", "1.234"]`, "DECIMAL(5,2)", "does not fit"},
		{decimal(38, 0), `["99999999999999999999999999999999999999"]`, "DECIMAL(38,1)", "does not fit"},
		{str, `["abc", "abcd"]`, "VARCHAR(3)", "4 characters"},
		{str, `["é"]`, "VARBINARY(1)", "2 bytes"},
		{arrow.BinaryTypes.Binary, `["YQ==", "/w=="]`, "STRING", "UTF-8"},
		{nanos, `[1000, -1001]`, "TIMESTAMP(6)", "more precise"},
		{nanos, `[1000000]`, "TIMESTAMP(2)", "more precise"},
		{seconds, `[10000000000]`, "TIMESTAMP(9)", "does not fit"},
		{seconds, `[1]`, "DATE", "more precise"},
		{arrow.FixedWidthTypes.Time32s, `[86400]`, "TIME(0)", "not a time of day"},
		{arrow.FixedWidthTypes.Time64us, `[1]`, "TIME(6)", "more precise"},
		{arrow.ListOf(i64), `[[1], [], null, [2, 300]]`, "ARRAY<TINYINT>", "element 1: does not fit"},
		{arrow.ListOf(f32), `[[1, 2], [3]]`, "VECTOR<FLOAT, 2>", "1 elements"},
		{arrow.ListOf(f32), `[null, [3, null]]`, "VECTOR<FLOAT, 2>", "element 1: NULL"},
		{pair, `[null, {"b": "x"}]`, "ROW<a INT NOT NULL, b STRING>", `field "a": NULL`},
		{decimal(5, 0), `["0", "1000"]`, "DECIMAL(3,0)", "does not fit"},
		{decimal(5, 0), `["0", "-1000"]`, "DECIMAL(3,0)", "does not fit"},
		{decimal(30, 0), `["0", "18446744073709551616"]`, "DECIMAL(3,0)", "does not fit"},
		{arrow.BinaryTypes.Binary, `["YQ==", "/2Fh` + strings.Repeat("YWFh", 40) + `"]`, "STRING", "UTF-8"},
		{arrow.ListOf(pair), `[[{"a": 1}]]`, "MAP<STRING, INT>", `field "key": NULL`},
	} {
		in := fromJSON(c.from, c.values)
		_, _, err := conform.Batch(record("c", in), fieldsOf("c "+c.to), nil)
		bad, ok := errors.AsType[*conform.ValueError](err)
		if !ok || !errors.Is(err, errs.Invalid) || bad.Row != in.Len()-1 || bad.Column != "c" || !strings.Contains(bad.Cause.Error(), c.cause) {
			t.Errorf("%s %s as %s: got %v, want %q about the last row", c.from, c.values, c.to, err, c.cause)
		}
	}
}

func TestBatchesOfTheWrongShapeAreRefused(t *testing.T) {
	one := fromJSON(i64, `[1]`)
	for _, c := range []struct {
		batch        arrow.RecordBatch
		fields, want string
	}{
		{record("nmae", one), "name INT", `unknown column "nmae"; did you mean "name"?`},
		{record("a a", one, one), "a INT", "given twice"},
		{record("a", one), "a INT, b INT NOT NULL", `"b" is missing`},
		{record("a", one), "a STRING", "int64 cannot be written as STRING"},
		{record("a", one), "a ARRAY<INT>", "cannot be written"},
		{record("a", fromJSON(str, `["1"]`)), "a INT", "cannot be written"},
		{record("a", fromJSON(oslo, `[1]`)), "a TIMESTAMP", "cannot be written"},
		{record("a", fromJSON(pair, `[{}]`)), "a ROW<a INT>", `unknown column "b"`},
		{record("a", fromJSON(arrow.BinaryTypes.Binary, `["ww==", "qQ=="]`)), "a STRING", "UTF-8"}, // the halves of é
		{record("a _row_kind", one, fromJSON(i64, `[4]`)), "a INT", "not a row kind"},
		{record("a _row_kind", one, fromJSON(str, `["drop"]`)), "a INT", "not a row kind"},
		{record("a _row_kind", one, fromJSON(str, `[null]`)), "a INT", "NULL is not allowed"},
	} {
		_, _, err := conform.Batch(c.batch, fieldsOf(c.fields), nil)
		if !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.fields, err, c.want)
		}
	}
}

func TestRetractionsNeedOnlyTheirKey(t *testing.T) {
	fields := fieldsOf("id INT NOT NULL, v STRING NOT NULL, r ROW<a INT NOT NULL> NOT NULL, e VECTOR<FLOAT, 2> NOT NULL")
	ids := fromJSON(i64, `[1, 2]`)
	for _, kinds := range []arrow.Array{fromJSON(str, `["-D", "UPDATE_BEFORE"]`), fromJSON(i64, `[3, 1]`)} {
		b, got, err := conform.Batch(record("_row_kind id", kinds, ids), fields, []int{1})
		if err != nil || !slices.Equal(got, []int8{merge.Delete, merge.UpdateBefore}) {
			t.Fatalf("got kinds %v, %v", got, err)
		}
		for i, want := range []string{`[1, 2]`, `["", ""]`, `[{"a": 0}, {"a": 0}]`, `[[0, 0], [0, 0]]`} {
			if !array.Equal(b.Columns[i], fromJSON(fields[i].Type.Arrow(), want)) {
				t.Errorf("%s: got %v, want %s", fields[i].Name, b.Columns[i], want)
			}
		}
	}
	for want, batch := range map[string]arrow.RecordBatch{
		`row 1, column "v"`:  record("_row_kind id", fromJSON(str, `["-D", "+U"]`), ids),
		`row 0, column "id"`: record("_row_kind id", fromJSON(str, `["-D"]`), fromJSON(i64, `[null]`)),
	} {
		if _, _, err := conform.Batch(batch, fields, []int{1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestResultSharesNoMemoryWithTheInput(t *testing.T) {
	fields := allTypes()
	random := func() column.Batch { return columntest.Random(rand.New(rand.NewPCG(1, 2)), fields, 50) }
	in, want := random(), random()
	out, _, err := conform.Batch(array.NewRecordBatch(types.ArrowSchema(fields), in.Columns, 50), fields, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, f := range fields {
		if wipe(in.Columns[i].Data()); !array.Equal(out.Columns[i], want.Columns[i]) {
			t.Errorf("%s changed with its input", f.Name)
		}
	}
}

func wipe(data arrow.ArrayData) {
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			clear(buffer.Bytes())
		}
	}
	for _, child := range data.Children() {
		wipe(child)
	}
}

func TestNaNAndNegativeZeroSurviveNarrowing(t *testing.T) {
	in := column.FromValues(f64, []float64{math.NaN(), math.Copysign(0, -1), math.Inf(1)})
	b, _, err := conform.Batch(record("c", in), fieldsOf("c FLOAT"), nil)
	if err != nil {
		t.Fatal(err)
	}
	got := b.Columns[0].(*array.Float32).Float32Values()
	if !math.IsNaN(float64(got[0])) || !math.Signbit(float64(got[1])) || !math.IsInf(float64(got[2]), 1) {
		t.Errorf("got %v", got)
	}
}
