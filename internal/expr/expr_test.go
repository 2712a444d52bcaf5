package expr_test

import (
	"database/sql"
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

func fieldsOf(sql string) []types.Field {
	fields, _ := types.Number(must.Get(types.ParseFields(sql)), 1)
	return fields
}

// valuesOf reads values set apart by |, with NULL for a null.
func valuesOf(t types.Type, list string) []types.Value {
	var values []types.Value
	for s := range strings.SplitSeq(list, "|") {
		if s == "NULL" {
			values = append(values, types.Value{})
		} else {
			values = append(values, must.Get(text.Parse(t, []byte(s))))
		}
	}
	return values
}

// arrayOf returns a slice of a longer array, as the engine often has.
func arrayOf(t types.Type, values []types.Value) arrow.Array {
	sources, spans := []arrow.Array{column.Repeat(t, types.Value{}, 3)}, []column.Span{{Len: 3}}
	for i, v := range values {
		sources, spans = append(sources, column.Repeat(t, v, 1)), append(spans, column.Span{Source: int32(i + 1), Len: 1})
	}
	whole := column.Batch{Columns: []arrow.Array{column.Gather(sources, spans)}, Rows: 3 + len(values)}
	return whole.Slice(3, whole.Rows).Columns[0]
}

func bind(sql string, fields []types.Field, args ...any) (*expr.Predicate, error) {
	e, err := expr.Parse(sql, args...)
	if err != nil {
		return nil, err
	}
	return expr.Bind(e, fields)
}

// selected returns a 0 or 1 for each value of a column x.
func selected(t *testing.T, e expr.Expr, sqlType, list string) string {
	t.Helper()
	fields := fieldsOf("x " + sqlType)
	p, err := expr.Bind(e, fields)
	if err != nil {
		return err.Error()
	}
	a := arrayOf(fields[0].Type, valuesOf(fields[0].Type, list))
	bits, got := p.Select(a.Len(), func(int) arrow.Array { return a }), ""
	for i := range a.Len() {
		got += map[bool]string{false: "0", true: "1"}[bitutil.BitIsSet(bits, i)]
	}
	return got
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		sqlType, values string
		want            map[string]string
	}{
		{"TINYINT", "-128|2|3|127|NULL", map[string]string{
			"x < 2.5": "11000", "x >= 2.5": "00110", "x = 2.5": "00000", "x <> 2.5": "11110", "x = 2.0": "01000",
			"x < 1000": "11110", "x > -1e30": "11110", "x <= -128.5": "00000", "x > 126.9": "00010", "x = 258": "00000",
			"2 < x": "00110", "x = '3'": "00100", "x < '2.5'": "11000", "NOT x = NULL": "00000",
			"x NOT IN (2, NULL)": "00000", "x IN (2, NULL)": "01000", "x NOT IN (2.5)": "11110", "x not in (2, 3)": "10010",
			"x BETWEEN 2 AND 3": "01100", "x NOT BETWEEN 3 AND NULL": "11000", "3 IN (x, 9)": "00100",
			"x = 2 OR x = 3 AND x = 127": "01000", "NOT x = 2 AND x > 0": "00110", "NOT (x = 2 OR x IS NULL)": "10110",
			"x = x": "11110", "1 = 1": "11111", "NULL": "00000", "NOT NULL": "00000", "NULL IS NULL": "11111", "FALSE OR `x`=+3": "00100",
		}},
		{"BIGINT", "9007199254740992|9007199254740993|9223372036854775807", map[string]string{
			"x = 9007199254740993": "010", "x > 9007199254740992.5": "011", "x < 9223372036854775808": "111",
		}},
		{"DECIMAL(4,2)", "-99.99|1.23|1.24|99.99", map[string]string{
			"x < 1.235": "1100", "x = 1.230": "0100", "x = 123e-2": "0100", "x < 100": "1111", "x > -99.991": "1111", "x IN (1.235, 1.24)": "0010",
		}},
		{"FLOAT", "-0.0|0.0|0.1|3.4028235e38|Infinity|NaN|NULL", map[string]string{
			"x = 0.1": "0010000", "x = 0": "1100000", "x < 0": "0000000", "x IN (-0.0, 'NaN')": "1100010", "x > 1e300": "0000110",
			"x < 1e-60": "1100000", "x = 1e-60": "0000000", "x > 'Infinity'": "0000010", "x <> 'NaN'": "1111100",
		}},
		{"BOOLEAN", "true|false|NULL", map[string]string{"x": "100", "NOT x": "010", "x < TRUE": "010", "x = 'false'": "010"}},
		{"VARCHAR(4)", "|it's|a%b|aéb|a\nb|ab|NULL", map[string]string{
			"x = ''": "1000000", "x = 'it''s'": "0100000", "x < 'longer than four'": "1111110", "x LIKE 'a_b'": "0011100",
			"x LIKE 'a!%b' ESCAPE '!'": "0010000", "x NOT LIKE 'a%'": "1100000", "x LIKE '%'": "1111110", "x LIKE 'ab%b'": "0000000",
			"x LIKE 'a.b'": "0000000", "x LIKE '%t%s'": "0100000", "x NOT LIKE NULL": "0000000", `"x" > 'az'`: "0101000",
		}},
		{"BYTES", `\x00ff|ab`, map[string]string{"x = X'00FF'": "10", "x = 'ab'": "01", `x = '\x00ff'`: "10"}},
		{"DATE", "1969-12-31|2024-01-01|2024-01-02", map[string]string{
			"x = DATE '2024-01-01'": "010", "x >= TIMESTAMP '2024-01-01 12:00:00'": "001", "x < '1969-12-31 00:00:01'": "100",
		}},
		{"TIME(3)", "10:00:00|10:00:00.001", map[string]string{"x > '10:00:00.0005'": "01", "x = TIME '10:00:00'": "10"}},
		{"TIMESTAMP(3)", "1969-12-31 23:59:59.999|2024-01-01 00:00:00|2024-01-01 00:00:00.001", map[string]string{
			"x > '2024-01-01 00:00:00.0000000001'": "001", "x = DATE '2024-01-01'": "010", "x <= '1969-12-31T23:59:59.9995'": "100",
		}},
		{"TIMESTAMP(9) WITH LOCAL TIME ZONE", "2024-01-01T00:00:00.000000001Z", map[string]string{
			"x < '9999-12-31'": "1", "x > '0001-01-01'": "1", "x = '2024-01-01 02:00:00.000000001+02:00'": "1",
		}},
	} {
		for sql, want := range c.want {
			if got := selected(t, must.Get(expr.Parse(sql)), c.sqlType, c.values); got != want {
				t.Errorf("%s over %s %q: got %s, want %s", sql, c.sqlType, c.values, got, want)
			}
		}
	}
}

func TestGoValues(t *testing.T) {
	type status string
	type day time.Time
	two, east := 2, time.FixedZone("east", 2*3600)
	midnight := time.Date(2024, 1, 1, 0, 0, 0, 0, east)
	for i, c := range []struct {
		e                     expr.Expr
		sqlType, values, want string
	}{
		{expr.Compare(expr.Eq, "x", &two), "INT", "1|2", "01"},
		{expr.Compare(expr.Ne, "x", (*int)(nil)), "INT", "1|NULL", "00"},
		{expr.Compare(expr.Lt, "x", uint64(math.MaxUint64)), "BIGINT", "-1|9223372036854775807", "11"},
		{expr.Compare(expr.Eq, "x", float64(1<<62)), "BIGINT", "4611686018427387904", "1"},
		{expr.Compare(expr.Lt, "x", math.NaN()), "INT", "2147483647", "1"},
		{expr.Compare(expr.Gt, "x", math.Inf(-1)), "DECIMAL(38,0)", "-" + strings.Repeat("9", 38), "1"},
		{expr.Compare(expr.Eq, "x", 0.1), "DECIMAL(3,2)", "0.1|0.11", "10"},
		{expr.Compare(expr.Eq, "x", 0.1), "FLOAT", "0.1", "1"},
		{expr.Compare(expr.Eq, "x", float32(0.1)), "FLOAT", "0.1", "1"},
		{expr.Compare(expr.Eq, "x", big.NewInt(7)), "DECIMAL(30,2)", "7|0.07", "10"},
		{expr.Compare(expr.Eq, "x", status("open")), "STRING", "open|shut", "10"},
		{expr.Compare(expr.Eq, "x", sql.NullString{String: "a", Valid: true}), "STRING", "a|b", "10"},
		{expr.Compare(expr.Eq, "x", [2]byte{'a', 'b'}), "BYTES", "ab|a", "10"},
		{expr.Compare(expr.Eq, "x", day(midnight)), "DATE", "2023-12-31|2024-01-01", "01"},
		{expr.Compare(expr.Eq, "x", &midnight), "TIMESTAMP(6) WITH LOCAL TIME ZONE", "2023-12-31T22:00:00Z|2024-01-01T00:00:00Z", "10"},
		{expr.Compare(expr.Eq, "x", 90*time.Minute), "TIME(3)", "01:30:00|01:31:00", "10"},
		{expr.In("x", []int{1, 2}, 4), "INT", "1|2|3|4", "1101"},
		{expr.In("x", []byte("ab")), "BYTES", "ab|a", "10"},
		{expr.In("x"), "INT", "1|NULL", "00"},
		{expr.Not(expr.In("x")), "INT", "1|NULL", "11"},
		{must.Get(expr.Parse("x IN (?) AND x <> ? AND x <> '?'", []string{"a", "b' OR 1=1"}, "a")), "STRING", "a|b|b' OR 1=1", "001"},
		{expr.And(expr.Expr{}, must.Get(expr.Parse("x LIKE 'a%'"))), "STRING", "ab|b", "10"},
		{expr.Or(expr.Expr{}, expr.IsNull("x")), "INT", "1|NULL", "11"},
		{expr.Or(), "INT", "1", "0"},
		{expr.IsNull("x"), "ARRAY<INT>", "NULL|NULL", "11"},
	} {
		if got := selected(t, c.e, c.sqlType, c.values); got != c.want {
			t.Errorf("case %d, %s %q: got %s, want %s", i, c.sqlType, c.values, got, c.want)
		}
	}
}

const errorColumns = "id INT, name STRING, tags ARRAY<INT>, date DATE, big BIGINT"

var badFilters = map[string]string{
	"":                          "position 1: expected a column or a value, found the end",
	"id = ":                     "position 6: expected a column or a value, found the end",
	"id = 1 name":               `position 8: expected AND, OR or the end, found "name"`,
	"name = 'é' AND nmae = 'b'": `position 16: no column "nmae"; did you mean "name"?`,
	`name = "Amsterdam"`:        `position 8: no column "Amsterdam"; text goes in single quotes`,
	"name = 'a":                 "position 8: the quote ' is never closed",
	"name = 7":                  "with 7: text goes in single quotes",
	"(id = 1":                   "position 8: expected ), found the end",
	"id = 1x":                   `position 6: "1x" is not a number`,
	"id = 1e99999999":           "is not a number",
	"id = 1;":                   "position 7: unexpected ';'",
	"id = 'abc'":                `position 6: cannot compare column "id" (INT) with "abc"`,
	"id":                        `cannot compare column "id" (INT) with true`,
	"id = big":                  `with column "big" (BIGINT)`,
	"id IN ()":                  `position 8: expected a column or a value, found ")"`,
	"id NOT NULL":               "expected IN, BETWEEN or LIKE",
	"id = ?":                    "position 6: no argument for this placeholder",
	"id LIKE '1%'":              `LIKE needs text, and column "id" is INT`,
	"name LIKE 'a!' ESCAPE '!'": "ends with the escape character",
	"name LIKE 'a' ESCAPE ''":   "ESCAPE needs a string of one character",
	"name = X'f'":               "hexadecimal",
	"tags = NULL":               "allows only IS NULL",
	"date = DATE '2024-02-30'":  `position 8: cannot compare column "date" (DATE) with "2024-02-30"`,
	"date = 2024":               "the types differ",
	"TRUE OR missing = 1":       `no column "missing"`,
}

func wantInvalid(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want invalid input with %q", err, want)
	}
}

func TestErrors(t *testing.T) {
	fields := fieldsOf(errorColumns)
	for sql, want := range badFilters {
		_, err := bind(sql, fields)
		wantInvalid(t, err, want)
	}
	_, err := bind("id = ?", fields, 1, 2)
	wantInvalid(t, err, "2 arguments for 1 placeholders")
	_, err = bind("id = ?", fields, struct{}{})
	wantInvalid(t, err, "type struct {} cannot be compared")
}

func TestDepthIsBoundedAndWidthIsNot(t *testing.T) {
	fields := fieldsOf(errorColumns)
	for _, opening := range []string{"(", "NOT "} {
		_, err := bind(strings.Repeat(opening, 100_000)+"id = 1", fields)
		wantInvalid(t, err, "nested more than")
	}
	var deep expr.Expr
	wide := expr.Or()
	for i := range 1000 {
		deep, wide = expr.Not(deep), expr.Or(wide, expr.Compare(expr.Eq, "id", i))
	}
	_, err := expr.Bind(deep, fields)
	wantInvalid(t, err, "nested more than")
	if values, _ := must.Get(expr.Bind(wide, fields)).Values(1); len(values) != 1000 {
		t.Errorf("a chain of 1000 ORs has %d values", len(values))
	}
}

func TestStatisticsDoPrune(t *testing.T) {
	for _, c := range []struct {
		sqlType, bounds string
		nulls           int64
		never, maybe    []string
	}{
		{"INT", "10|20", 0,
			[]string{"x < 10", "x > 20", "x = 9", "x IN (9, 21)", "x IS NULL", "NOT x <= 20", "x = 10.5", "x < 5 OR x > 25", "x > 15 AND x = 0"},
			[]string{"x <= 10", "x >= 20", "x IN (9, 15)", "x <> 10", "x NOT IN (10, 20)"}},
		{"INT", "7|7", 1, []string{"x <> 7", "x NOT IN (6, 7)"}, []string{"x IS NULL", "x NOT IN (6)"}},
		{"INT", "NULL|NULL", 5, []string{"x = 1", "x <> 1", "x IS NOT NULL", "x = x"}, []string{"x IS NULL"}},
		{"INT", "NULL|NULL", -1, nil, []string{"x = 1", "x IS NULL", "x IS NOT NULL"}},
		{"DOUBLE", "-0.0|-0.0", 0, []string{"x > 0", "x < 0", "x <> 0", "x = 'NaN'"}, []string{"x = 0", "x >= 0", "x IN (0, 1)"}},
		{"DOUBLE", "NaN|NaN", 0, nil, []string{"x = 1"}},
		{"STRING", "abc|abz", 0,
			[]string{"x LIKE 'b%'", "x LIKE 'aa_'", "x NOT LIKE 'ab%'", "x LIKE 'a'"},
			[]string{"x LIKE 'a%'", "x LIKE '%q'", "x NOT LIKE 'ab_'", "x LIKE 'abcd%'"}},
	} {
		fields := fieldsOf("x " + c.sqlType)
		bounds := valuesOf(fields[0].Type, c.bounds)
		stats := func(int) types.Stats { return types.Stats{Min: bounds[0], Max: bounds[1], Nulls: c.nulls} }
		for _, sql := range slices.Concat(c.never, c.maybe) {
			if got := must.Get(bind(sql, fields)).MightMatch(5, stats); got != slices.Contains(c.maybe, sql) {
				t.Errorf("%s over %s with %d nulls: MightMatch is %v", sql, c.bounds, c.nulls, got)
			}
		}
	}
}

func TestValues(t *testing.T) {
	fields := fieldsOf("x DOUBLE, y INT")
	for sql, want := range map[string]string{
		"x IN (3, 1, 2) AND x IN (2, 3, 4) AND y = 1": "2.0|3.0",
		"x = 1 OR (x = 2 AND y = 1) OR x IS NULL":     "|1.0|2.0",
		"x = 0":          "-0.0|0.0",
		"NOT x <> 1":     "1.0",
		"x = 1 OR y = 1": "any",
		"x IN (1,'NaN')": "any",
		"x > 1":          "any",
	} {
		values, finite := must.Get(bind(sql, fields)).Values(1)
		var got []string
		for _, v := range values {
			got = append(got, string(text.Append(nil, fields[0].Type, v)))
		}
		if !finite {
			got = []string{"any"}
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, want %s", sql, got, want)
		}
	}
}

func TestRestrictKeepsWhatItCan(t *testing.T) {
	fields, onlyX := fieldsOf("x INT, y INT"), func(id int) bool { return id == 1 }
	p := must.Get(bind("(x = 1 AND y = 1) OR NOT (x <> 2 OR y = 2)", fields)).Restrict(onlyX)
	if values, _ := p.Values(1); len(values) != 2 || !slices.Equal(p.FieldIDs(), []int{1}) {
		t.Errorf("restricted to x: values %v of columns %v", values, p.FieldIDs())
	}
	if p := must.Get(bind("x = 1 OR y = 1", fields)).Restrict(onlyX); p != nil {
		t.Errorf("x = 1 OR y = 1 says nothing of x, but columns %v remain", p.FieldIDs())
	}
}
