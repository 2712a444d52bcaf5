package cast

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// typeOf gives each member the id of its name's first letter, so "a2" is "a" renamed.
func typeOf(t *testing.T, sql string) types.Type {
	parsed, err := types.Parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	var number func(*types.Type)
	number = func(t *types.Type) {
		for i := range t.Fields {
			t.Fields[i].ID = int(t.Fields[i].Name[0])
			number(&t.Fields[i].Type)
		}
		if t.Elem != nil {
			number(t.Elem)
		}
	}
	number(&parsed)
	return parsed
}

func arrayOf(t *testing.T, typ types.Type, json string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, typ.Arrow(), strings.NewReader(json))
	if err != nil {
		t.Fatal(err)
	}
	return array.NewSlice(a, 1, int64(a.Len()))
}

func TestOldValuesTakeTheNewType(t *testing.T) {
	for _, c := range []struct{ from, to, stored, want string }{
		{"INT NOT NULL", "INT", `[0, 1]`, `[0, 1]`},
		{"TINYINT", "BIGINT", `[0, -128, null]`, `[0, -128, null]`},
		{"FLOAT", "DOUBLE", `[0, 0.1]`, `[0, 0.10000000149011612]`},
		{"VARCHAR(2)", "STRING", `["", "ab"]`, `["", "ab"]`},
		{"DECIMAL(4,2)", "DECIMAL(30,2)", `["0", "-12.34"]`, `["0", "-12.34"]`},
		{"ARRAY<INT NOT NULL>", "ARRAY<BIGINT>", `[[9], [1, 2], null]`, `[[], [1, 2], null]`},
		{
			"ROW<a INT, b STRING>", "ROW<c DATE, a2 BIGINT>",
			`[{"a": 9, "b": ""}, {"a": 1, "b": "x"}, null]`, `[null, {"c": null, "a2": 1}, null]`,
		},
		{"BIGINT", "TINYINT", `[0, 383, null]`, `[0, 127, null]`},
		{"DOUBLE", "STRING", `[0, 1e7, 5e-324, 2e23, 0.001]`, `["", "1.0E7", "4.9E-324", "2.0E23", "0.001"]`},
		{"STRING", "DECIMAL(3,1)", `["", "-1.25", "99.95", "1e-99"]`, `["0", "-1.3", null, "0"]`},
		{"ARRAY<STRING>", "ARRAY<INT>", `[["outside the slice"], ["1.9", null]]`, `[[], [1, null]]`},
		{"ROW<a STRING NOT NULL>", "ROW<a INT NOT NULL>", `[{"a": "x"}, null, {"a": "7"}]`, `[null, null, {"a": 7}]`},
		{"ROW<a INT, b INT>", "ROW<b INT, a INT>", `[null, {"a": 1, "b": 2}]`, `[null, {"b": 2, "a": 1}]`},
		{
			"MAP<STRING, ROW<a INT>>", "MAP<STRING, ROW<a2 INT, b INT>>",
			`[[{"key": "z", "value": null}], [{"key": "k", "value": {"a": 1}}]]`, `[[], [{"key": "k", "value": {"a2": 1, "b": null}}]]`,
		},
	} {
		from, to := typeOf(t, c.from), typeOf(t, c.to)
		convert, err := New(from, to)
		if err != nil {
			t.Fatal(err)
		}
		got, err := convert.Apply(arrayOf(t, from, c.stored))
		if want := arrayOf(t, to, c.want); err != nil || !array.Equal(got, want) {
			t.Errorf("%s to %s: got %v, %v; want %v", c.from, c.to, got, err, want)
		}
	}
}

func TestCastsThatJavaLacksAreRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"INT", "DATE"}, {"DOUBLE", "BOOLEAN"}, {"DATE", "VARCHAR(10)"}, {"TIME(0)", "TIME(3)"}, {"STRING", "ARRAY<INT>"},
		{"MAP<INT, INT>", "MAP<BIGINT, INT>"}, {"ARRAY<ROW<a INT>>", "ARRAY<ROW<a BYTES>>"},
	} {
		if _, err := New(typeOf(t, c[0]), typeOf(t, c[1])); !errors.Is(err, errs.Unsupported) {
			t.Errorf("%s to %s: got %v", c[0], c[1], err)
		}
	}
}

func TestCheckFindsTheValueThatWouldSuffer(t *testing.T) {
	for _, c := range []struct{ stored, now, next, kept, suffers, mentions string }{
		{"BIGINT", "", "INT", `2147483647`, `2147483648`, "2147483648 would become -2147483648"},
		{"INT", "", "FLOAT", `16777216`, `2147483647`, "would become"},
		{"DOUBLE", "", "INT", `-3.0`, `0.5`, "0.5 would become 0"},
		{"DOUBLE", "", "FLOAT", `0.5`, `0.1`, "would become"},
		{"FLOAT", "", "STRING", `0.1`, ``, ""},
		{"INT", "", "BOOLEAN", `1`, `2`, "2 would become true"},
		{"STRING", "", "DOUBLE", `"1.50"`, `"9007199254740993"`, "would become"},
		{"STRING", "", "INT", `"-7"`, `"007"`, `"007" would become 7`},
		{"STRING", "", "INT", `"7"`, `"seven"`, `"seven"`},
		{"STRING", "", "DATE", `"2024-01-31"`, `"20240131"`, "would become"},
		{"STRING", "", "TIMESTAMP(3)", `"2024-01-31 10:00:00"`, `"2024-02-31 10:00:00"`, "would become"},
		{"STRING", "", "VARCHAR(2)", `"äö"`, `"abc"`, `"abc" would become "ab"`},
		{"DECIMAL(4,2)", "", "DECIMAL(2,1)", `"1.50"`, `"10.00"`, "10.00 would become NULL"},
		{"TIMESTAMP(6)", "", "TIMESTAMP(9)", `"2024-01-31T00:00:00"`, `"9999-01-01T00:00:00"`, "out of range"},
		{"BOOLEAN", "INT", "STRING", `null`, `true`, `1 would become "true"`},
		{"MAP<INT, ROW<a INT>>", "", "MAP<INT, ROW<a TINYINT>>", `[{"key": 1, "value": {"a": 1}}]`, `[{"key": 1, "value": {"a": 256}}]`, "256"},
	} {
		stored, now, next := typeOf(t, c.stored), typeOf(t, cmp.Or(c.now, c.stored)), typeOf(t, c.next)
		if err := Check(arrayOf(t, stored, "["+cmp.Or(c.suffers, "null")+", null,"+c.kept+"]"), stored, now, next); err != nil {
			t.Errorf("%s as %s: %v", c.kept, c.next, err)
		}
		if c.suffers == "" {
			continue
		}
		if err := Check(arrayOf(t, stored, "[null,"+c.kept+","+c.suffers+"]"), stored, now, next); err == nil || !strings.Contains(err.Error(), c.mentions) {
			t.Errorf("%s as %s: got %v, want %q", c.suffers, c.next, err, c.mentions)
		}
	}
}
