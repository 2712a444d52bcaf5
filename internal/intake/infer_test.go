package intake

import (
	"slices"
	"strings"
	"testing"
)

func TestInferenceKeepsValues(t *testing.T) {
	for _, c := range []struct{ values, want, rows string }{
		{"1 -2", "BIGINT", "1 -2"},
		{"1 007", "STRING", "'1' '007'"},
		{"1 NA", "STRING", "'1' 'NA'"},
		{"1 null", "STRING", "'1' 'null'"},
		{"1 +44", "STRING", "'1' '+44'"},
		{"1 2E5", "STRING", "'1' '2E5'"},
		{`"1,000,000" "1,234.5"`, "DOUBLE", "1000000.0 1234.5"},
		{`"100,200,300" 1`, "STRING", "'100,200,300' '1'"},
		{"192.168.100.200 1.5", "STRING", "'192.168.100.200' '1.5'"},
		{`1 ""`, "STRING", "'1' ''"},
		{`"1" ""`, "BIGINT", "1 NULL"},
		{"9007199254740993", "BIGINT", "9007199254740993"},
		{"1 99999999999999999999", "DECIMAL(38, 0)", "1 99999999999999999999"},
		{"1 " + strings.Repeat("9", 39), "STRING", "'1' '" + strings.Repeat("9", 39) + "'"},
		{"1 0.1 NaN 1e-7", "DOUBLE", "1.0 0.1 NaN 1e-07"},
		{"0.30000000000000004", "DOUBLE", "0.30000000000000004"},
		{"9007199254740993 0.5", "DECIMAL(38, 1)", "9007199254740993.0 0.5"},
		{"0.12345678901234567891", "DECIMAL(38, 20)", "0.12345678901234567891"},
		{"1.5 1e999", "STRING", "'1.5' '1e999'"},
		{"Nan nan", "STRING", "'Nan' 'nan'"},
		{"TRUE false", "BOOLEAN", "true false"},
		{"true 1", "STRING", "'true' '1'"},
		{"2024-02-29", "DATE", "2024-02-29"},
		{"2024-02-29 2023-02-29", "STRING", "'2024-02-29' '2023-02-29'"},
		{"2024-02-29 2024-03-01T10:00", "TIMESTAMP(6)", "2024-02-29T00:00:00 2024-03-01T10:00:00"},
		{"2024-03-01T10:00:00.123456789", "TIMESTAMP(9)", "2024-03-01T10:00:00.123456789"},
		{"2024-03-01T10:00+02:00", "TIMESTAMP_LTZ(6)", "2024-03-01T08:00:00Z"},
		{"2024-03-01T10:00Z 2024-03-01T10:00", "STRING", "'2024-03-01T10:00Z' '2024-03-01T10:00'"},
		{"1.2.3 10.11.12", "STRING", "'1.2.3' '10.11.12'"},
		{`\x00ff`, "BYTES", `\x00ff`},
	} {
		// Whichever value comes last, and whether or not they share a chunk.
		values, rows := strings.Fields(c.values), strings.Fields(c.rows)
		for _, size := range []int{1, 1, 1 << 16, 1 << 16} {
			slices.Reverse(values)
			slices.Reverse(rows)
			in := open(t, Options{}, writeFile(t, "a.csv", "a\n"+strings.Join(values, "\n")))
			in.chunkBytes = size
			got, err := load(t, in, "")
			if wantRows(t, got, err, rows...); err == nil && !fieldsOf(t, got.schema)[0].Type.Equal(fieldsOf(t, "a "+c.want)[0].Type) {
				t.Errorf("%q: inferred %s, want %s", values, got.schema, c.want)
			}
		}
	}
}

func TestLateValueWidensTheGuess(t *testing.T) {
	const rows = 300_000
	in := open(t, Options{}, writeFile(t, "a.csv", "a,b,c\n"+strings.Repeat("1,22,333\n", rows)+"1.5,007,4\n"))
	inferred, err := in.Infer(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range inferred.Fields {
		got = append(got, f.Type.String())
	}
	if !slices.Equal(got, []string{"DOUBLE", "STRING", "BIGINT"}) || inferred.Bytes/rows != 8+2+4+8 {
		t.Errorf("inferred %q and %d bytes", got, inferred.Bytes)
	}
}

func TestStrayWordIsPointedOut(t *testing.T) {
	const ifNull = "; if it means NULL, pass --null 'n/a'"
	for values, want := range map[string]string{
		"1 2 Total n/a":     `line 4: the value "Total" makes column "a" a STRING`,
		"n/a 1 2":           `line 2: the value "n/a" makes column "a" a STRING` + ifNull,
		"n/a n/a 1.5 n/a":   `line 2: the value "n/a" makes column "a" a STRING` + ifNull,
		"1 n/a n/a 2":       `line 3: the value "n/a" makes column "a" a STRING` + ifNull,
		"soon 2024-01-31 x": `line 2: the value "soon" makes column "a" a STRING`,
		"1 007 x":           "",
		"x 007 1":           "",
		"x x x":             "",
		"x y 1":             "",
		"x true":            "",
	} {
		path := writeFile(t, "a.csv", "a\n"+strings.ReplaceAll(values, " ", "\n"))
		if want != "" {
			want = path + ", " + want
		}
		for _, size := range []int{1, 4, 8, 1 << 16} {
			var got string
			in := open(t, Options{Warn: func(m string) { got += m }}, path)
			in.chunkBytes = size
			if inferred, err := in.Infer(t.Context()); err != nil || got != want || !inferred.Fields[0].Type.IsText() {
				t.Errorf("%s in chunks of %d: got %v, %q, %v; want STRING, %q", values, size, inferred.Fields, got, err, want)
			}
		}
	}
}

func TestDeclaredTypesWiden(t *testing.T) {
	for _, c := range []struct {
		wide, narrow string
		want         bool
	}{
		{"BIGINT", "INT", true},
		{"INT", "BIGINT", false},
		{"DOUBLE", "INT", true},
		{"DOUBLE", "BIGINT", false},
		{"DECIMAL(10,3)", "DECIMAL(9,2)", true},
		{"DECIMAL(9,3)", "DECIMAL(9,2)", false},
		{"TIMESTAMP(6)", "TIMESTAMP(3)", true},
		{"TIMESTAMP(6)", "TIMESTAMP_LTZ(3)", false},
		{"ARRAY<INT>", "ARRAY<INT>", true},
		{"STRING", "INT", false},
	} {
		if got := holds(fieldsOf(t, "a "+c.wide)[0].Type, fieldsOf(t, "a "+c.narrow)[0].Type); got != c.want {
			t.Errorf("%s holds %s: got %v", c.wide, c.narrow, got)
		}
	}
}
