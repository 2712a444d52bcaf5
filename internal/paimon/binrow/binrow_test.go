package binrow

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func fieldsOf(t testing.TB, sqlTypes ...string) []types.Field {
	t.Helper()
	fields := make([]types.Field, len(sqlTypes))
	for i, sql := range sqlTypes {
		var err error
		if fields[i].Type, err = types.Parse(sql); err != nil {
			t.Fatal(err)
		}
	}
	return fields
}

func scalarFields() []types.Field {
	return slices.DeleteFunc(columntest.AllTypes(), func(f types.Field) bool { return !f.Type.Scalar() })
}

func text(s string) types.Value   { return types.BytesValue([]byte(s)) }
func decimal(v int64) types.Value { return types.DecimalValue(decimal128.FromI64(v)) }

func unhex(t testing.TB, s string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func sameValues(a, b []types.Value) bool {
	return slices.EqualFunc(a, b, func(a, b types.Value) bool { return types.Compare(a, b) == 0 })
}

const (
	oneValue = "00000001 0000000000000000 "
	oneNull  = "00000001 0001000000000000 "
	zeroWord = " 0000000000000000"
)

var layouts = []struct {
	sql   string
	value types.Value
	row   string
}{
	{"BOOLEAN", types.IntValue(1), oneValue + "0100000000000000"},
	{"TINYINT", types.IntValue(-1), oneValue + "ff00000000000000"},
	{"SMALLINT", types.IntValue(-2), oneValue + "feff000000000000"},
	{"DATE", types.IntValue(-1), oneValue + "ffffffff00000000"},
	{"BIGINT", types.IntValue(-1), oneValue + "ffffffffffffffff"},
	{"FLOAT", types.FloatValue(math.Copysign(0, -1)), oneValue + "0000008000000000"},
	{"FLOAT", types.FloatValue(-math.NaN()), oneValue + "0000c07f00000000"},
	{"DOUBLE", types.FloatValue(math.NaN()), oneValue + "000000000000f87f"},
	{"STRING", text(""), oneValue + "0000000000000080"},
	{"STRING", text("abcdefg"), oneValue + "6162636465666787"},
	{"BYTES", text("abcdefghi"), oneValue + "0900000010000000 6162636465666768 6900000000000000"},
	{"STRING", types.Value{}, oneNull + zeroWord},
	{"ARRAY<INT>", types.Value{}, oneNull + zeroWord},
	{"DECIMAL(18, 2)", decimal(-2), oneValue + "feffffffffffffff"},
	{"DECIMAL(19, 2)", decimal(0), oneValue + "0100000010000000" + zeroWord + zeroWord},
	{"DECIMAL(19, 2)", decimal(128), oneValue + "0200000010000000 0080000000000000" + zeroWord},
	{"DECIMAL(19, 2)", decimal(-128), oneValue + "0100000010000000 8000000000000000" + zeroWord},
	{"DECIMAL(38, 0)", types.DecimalValue(decimal128.FromU64(1 << 63)), oneValue + "0900000010000000 0080000000000000" + zeroWord},
	{"DECIMAL(19, 2)", types.Value{}, oneNull + "0000000010000000" + zeroWord + zeroWord},
	{"TIMESTAMP(3)", types.IntValue(-1), oneValue + "ffffffffffffffff"},
	{"TIMESTAMP(6)", types.IntValue(-1), oneValue + "583e0f0010000000 ffffffffffffffff"},
	{"TIMESTAMP_LTZ(9)", types.IntValue(2_000_003), oneValue + "0300000010000000 0200000000000000"},
	{"TIMESTAMP(4)", types.Value{}, oneNull + "0000000010000000" + zeroWord},
}

func TestLayout(t *testing.T) {
	for _, c := range layouts {
		fields, values, want := fieldsOf(t, c.sql), []types.Value{c.value}, unhex(t, c.row)
		if got := Encode(fields, values); !bytes.Equal(got, want) {
			t.Errorf("%s: got %x, want %x", c.sql, got, want)
		}
		if got, err := Decode(nil, fields, want); err != nil || !sameValues(got, values) {
			t.Errorf("%s: %x decodes as %v, %v", c.sql, want, got, err)
		}
	}
	if !bytes.Equal(Empty, make([]byte, 12)) {
		t.Errorf("the empty row is %x", Empty)
	}
}

func TestHeaderGrowsAtThe57thField(t *testing.T) {
	for arity, header := range map[int]string{56: "00ffffffffffffff", 57: "00ffffffffffffff 0100000000000000"} {
		row := Encode(fieldsOf(t, slices.Repeat([]string{"INT"}, arity)...), make([]types.Value, arity))
		if want := append(unhex(t, header), make([]byte, 8*arity)...); !bytes.Equal(row[prefixSize:], want) {
			t.Errorf("%d NULLs are %x", arity, row)
		}
	}
}

func TestEncoderLeavesNothingOfTheLastRow(t *testing.T) {
	fields := scalarFields()
	batch := columntest.Random(rand.New(rand.NewPCG(1, 1)), fields, 500)
	e := NewEncoder(fields)
	e.Reset(batch.Columns)
	for i := range batch.Rows {
		var values []types.Value
		for _, c := range batch.Columns {
			values = append(values, types.ValueAt(c, i))
		}
		row := e.Row(i)
		if got, err := Decode(nil, fields, row); err != nil || !sameValues(got, values) || !bytes.Equal(row, Encode(fields, values)) {
			t.Fatalf("row %d is %x, which decodes as %v, %v; want %v", i, row, got, err, values)
		}
	}
}

func TestEncoderAllocatesNothing(t *testing.T) {
	e := NewEncoder(scalarFields())
	e.Reset(columntest.Random(rand.New(rand.NewPCG(1, 1)), scalarFields(), 10).Columns)
	if n := testing.AllocsPerRun(10, func() { e.Row(7) }); n != 0 {
		t.Errorf("a row takes %v allocations", n)
	}
}

func TestTimestampsDoNotWrap(t *testing.T) {
	micros, nanos := fieldsOf(t, "TIMESTAMP(6)"), fieldsOf(t, "TIMESTAMP(9)")
	for _, v := range []int64{math.MinInt64, math.MaxInt64} {
		for _, fields := range [][]types.Field{micros, nanos} {
			if got, err := Field(Encode(fields, []types.Value{types.IntValue(v)}), 0, fields[0].Type); err != nil || got.Int() != v {
				t.Errorf("%d reads back as %d, %v", v, got.Int(), err)
			}
		}
	}
	for _, v := range []int64{math.MaxInt64/1000 + 1, math.MinInt64/1000 - 1, math.MaxInt64, math.MinInt64} {
		if got, err := Field(Encode(micros, []types.Value{types.IntValue(v)}), 0, nanos[0].Type); !errors.Is(err, ErrTimestampRange) {
			t.Errorf("%d microseconds are %d nanoseconds, %v", v, got.Int(), err)
		}
	}
}

func TestDamagedRows(t *testing.T) {
	for _, c := range [][2]string{
		{"INT", ""},
		{"INT", oneValue + "00000000000000"},
		{"INT", "ffffffff" + zeroWord + zeroWord},
		{"INT", "00000002" + zeroWord + zeroWord + zeroWord},
		{"STRING", oneValue + "0000000000000088"},
		{"STRING", oneValue + "0900000010000000" + zeroWord},
		{"STRING", oneValue + "ffffffffffffff7f"},
		{"STRING", oneValue + "0800000000000000"},
		{"DECIMAL(20)", oneValue + "1100000010000000" + zeroWord + zeroWord + zeroWord},
		{"DECIMAL(20)", oneValue + "0000000010000000" + zeroWord + zeroWord},
		{"TIMESTAMP", oneValue + "0000000010000000"},
		{"TIMESTAMP", oneValue + "40420f0010000000" + zeroWord},
	} {
		if got, err := Decode(nil, fieldsOf(t, c[0]), unhex(t, c[1])); !errors.Is(err, errs.Corrupt) {
			t.Errorf("%s %s decodes as %v, %v", c[0], c[1], got, err)
		}
	}
	if _, err := Field(Empty, 0, types.String); !errors.Is(err, errs.Corrupt) {
		t.Errorf("a field past the end fails with %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range layouts {
		f.Add(unhex(f, c.row))
	}
	all := scalarFields()
	f.Fuzz(func(t *testing.T, row []byte) {
		for i := range all {
			fields := all[i : i+1]
			values, err := Decode(nil, fields, row)
			if errors.Is(err, errs.Corrupt) || errors.Is(err, ErrTimestampRange) {
				continue
			}
			if again, _ := Decode(nil, fields, Encode(fields, values)); err != nil || !sameValues(again, values) {
				t.Errorf("%s: %v, %v reads back as %v", fields[0].Type, values, err, again)
			}
		}
	})
}
