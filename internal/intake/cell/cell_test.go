package cell

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/intake/jsonscan"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

func TestFields(t *testing.T) {
	for _, c := range []struct {
		sql, field, want, err string
		comma                 bool
		dates                 string
	}{
		{sql: "TINYINT", field: " -128 ", want: "-128"},
		{sql: "SMALLINT", field: "12.0", want: "12"},
		{sql: "TINYINT", field: "128", err: "-128 to 127"},
		{sql: "FLOAT", field: "0.1", want: "0.1"},
		{sql: "DOUBLE", field: "1,234,567.5", want: "1234567.5"},
		{sql: "DOUBLE", field: "1'234.5", want: "1234.5"},
		{sql: "DOUBLE", field: "12,34.5", err: "not a number"},
		{sql: "DOUBLE", field: "−-1", err: "not a number"},
		{sql: "DOUBLE", field: "1,5", err: "--decimal-comma"},
		{sql: "INT", field: "1,500", err: "if thousands"},
		{sql: "DECIMAL(7,2)", field: "-1.234,5", comma: true, want: "-1234.50"},
		{sql: "DOUBLE", field: "1.234", comma: true, err: "it has a point"},
		{sql: "INT", field: "-1,000,000", want: "-1000000"},
		{sql: "INT", field: "1 500", want: "1500"},
		{sql: "INT", field: "1.000.000", comma: true, want: "1000000"},
		{sql: "INT", field: "1.000.000", err: "--decimal-comma"},
		{sql: "DOUBLE", field: "1,234 567", err: "not a number"},
		{sql: "BOOLEAN", field: "Yes", want: "true"},
		{sql: "VARCHAR(2)", field: "éé", want: "éé"},
		{sql: "VARCHAR(2)", field: "abc", err: "longer than 2"},
		{sql: "BYTES", field: `\x00ff`, want: `\x00ff`},
		{sql: "TIME(3)", field: "1:45:00.5 PM", want: "13:45:00.500"},
		{sql: "DATE", field: "31 Jan 2024", want: "2024-01-31"},
		{sql: "DATE", field: "January 2, 2024", want: "2024-01-02"},
		{sql: "DATE", field: "01/02/2024", err: "never guessed"},
		{sql: "DATE", field: "1/2/2024", dates: "MM/DD/YYYY", want: "2024-01-02"},
		{sql: "DATE", field: "01.02.69", dates: "%d.%m.%y", want: "1969-02-01"},
		{sql: "DATE", field: "01/02/24", dates: "DD/MM/YYYY", err: "two digits"},
		{sql: "DATE", field: "20240131", dates: "YYYYMMDD", want: "2024-01-31"},
		{sql: "DATE", field: "45322", err: "not a date"},
		{sql: "TIMESTAMP(0)", field: "31/1/2024 9:05", dates: "dmy", want: "2024-01-31T09:05:00"},
		{sql: "ARRAY<DATE>", field: `[null]`, want: `[null]`},
		{sql: "ARRAY<INT>", field: `[1] 2`, err: "invalid JSON"},
		{sql: "ARRAY<INT>", field: `1`, err: "written as JSON"},
		{sql: "ARRAY<INT>", field: `{}`, err: "another kind"},
		{sql: "VECTOR<FLOAT, 2>", field: `[1,2.5]`, want: `[1,2.5]`},
		{sql: "VECTOR<FLOAT, 2>", field: `[1]`, err: "1 elements"},
		{sql: "MAP<INT, STRING>", field: `{"1":"a"}`, want: `[{"key":1,"value":"a"}]`},
		{sql: "MAP<INT, STRING>", field: `{"":"a"}`, err: "cannot be NULL"},
		{sql: "MULTISET<STRING>", field: `{"a":2}`, want: `[{"key":"a","value":2}]`},
		{sql: "ROW<a INT, b BOOLEAN>", field: `{"b":true}`, want: `{"a":null,"b":true}`},
	} {
		typ, err := types.Parse(c.sql)
		if err != nil {
			t.Fatal(err)
		}
		dates, err := ParseDateFormat(c.dates)
		if err != nil {
			t.Fatal(err)
		}
		// NULL on each side shows that the value lands in its own row.
		b := NewBuilder(typ, Style{DecimalComma: c.comma, Dates: dates}, 0)
		b.Null()
		if err := b.Field([]byte(c.field), false); err != nil || c.err != "" {
			if c.err == "" || !strings.Contains(fmt.Sprint(err), c.err) {
				t.Errorf("%s %q: got %v, want %q", c.sql, c.field, err, c.err+c.want)
			}
			continue
		}
		b.Null()
		a := b.Finish()
		got := a.ValueStr(1)
		if typ.Scalar() {
			got = string(text.Append(nil, typ, types.ValueAt(a, 1)))
		}
		if err := array.ValidateFull(a); err != nil || got != c.want || a.Len() != 3 || !a.IsNull(0) || !a.IsNull(2) {
			t.Errorf("%s %q: got %s in %v, %v", c.sql, c.field, got, a, err)
		}
	}
}

func TestGuessJSON(t *testing.T) {
	var many []string
	for i := range maxMembers + 1 {
		many = append(many, fmt.Sprintf(`{"k%d":1}`, i))
	}
	for _, c := range []struct{ values, want string }{
		{`1 1e5`, "DOUBLE"},
		{`"1" 2`, "STRING"},
		{`null`, "STRING"},
		{`{}`, "STRING"},
		{`"2024-01-31" null`, "DATE"},
		{`[] [1] [2.5]`, "ARRAY<DOUBLE>"},
		{`[1] {"a":1}`, "STRING"},
		{`{"a":1} {"b":[true]}`, "ROW<a BIGINT, b ARRAY<BOOLEAN>>"},
		{`{"":1}`, "MAP<STRING NOT NULL, BIGINT>"},
		{strings.Join(many, " "), "MAP<STRING NOT NULL, BIGINT>"},
	} {
		var whole, merged Guess
		for value := range strings.FieldsSeq(c.values) {
			var part Guess
			for _, g := range []*Guess{&whole, &part} {
				var s jsonscan.Scanner
				s.Reset([]byte(value))
				g.json(&s, &Place{})
			}
			merged.Merge(&part)
		}
		want, err := types.Parse(c.want)
		if err != nil {
			t.Fatal(err)
		}
		for _, g := range []*Guess{&whole, &merged} {
			if got, err := g.Type("a"); err != nil || !got.Equal(want) {
				t.Errorf("%.40s: got %.60s, %v", c.values, got, err)
			}
		}
	}
}

func TestNames(t *testing.T) {
	names := NewNames([]string{"id", "ab", "AB"})
	for name, want := range map[string]int{"id": 0, " ID ": 0, "ab": 1, "AB ": 2, "Ab": -1, "x": -1} {
		if got, err := names.Find(name); got != want || (err != nil) != (want < 0) {
			t.Errorf("%q: got %d, %v", name, got, err)
		}
	}
}

func TestQuoteCutsBetweenCharacters(t *testing.T) {
	want := `"\x1b` + strings.Repeat("é", 29) + `"... (81 bytes)`
	if got := Quote("\x1b" + strings.Repeat("é", 40)); got != want {
		t.Errorf("got %s", got)
	}
}
