package read

import (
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
		{"ROW<a INT, b INT>", "ROW<b INT, a INT>", `[null, {"a": 1, "b": 2}]`, `[null, {"b": 2, "a": 1}]`},
		{
			"MAP<STRING, ROW<a INT>>", "MAP<STRING, ROW<a2 INT, b INT>>",
			`[[{"key": "z", "value": null}], [{"key": "k", "value": {"a": 1}}]]`, `[[], [{"key": "k", "value": {"a2": 1, "b": null}}]]`,
		},
	} {
		from, to := typeOf(t, c.from), typeOf(t, c.to)
		convert, err := evolve(from, to)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := convert.apply(arrayOf(t, from, c.stored)), arrayOf(t, to, c.want); !array.Equal(got, want) {
			t.Errorf("%s to %s: got %v, want %v", c.from, c.to, got, want)
		}
	}
}

func TestChangesThatCouldAlterAValueAreRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"BIGINT", "INT"}, {"BIGINT", "DOUBLE"}, {"STRING", "VARCHAR(3)"}, {"STRING", "BYTES"},
		{"DECIMAL(4,2)", "DECIMAL(6,1)"}, {"TIMESTAMP(6)", "TIMESTAMP(3)"}, {"ARRAY<ROW<a STRING>>", "ARRAY<ROW<a INT>>"},
	} {
		if _, err := evolve(typeOf(t, c[0]), typeOf(t, c[1])); !errors.Is(err, errs.Unsupported) {
			t.Errorf("%s to %s: got %v", c[0], c[1], err)
		}
	}
}
