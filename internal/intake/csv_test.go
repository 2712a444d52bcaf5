package intake

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tarnlake/tarn/internal/shareddata"
)

func utf16Of(t *testing.T, order unicode.Endianness, bom unicode.BOMPolicy, content string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, bom).NewEncoder().String(content)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,name\n1,Zoë\n2,\"a,b\"\n"
	cases := []textCase{
		{name: "clean", content: clean},
		{name: "BOM", content: "\ufeff" + clean},
		{name: "BOM before a quote", content: "\ufeff\"id\"" + clean[2:]},
		{name: "CRLF", content: strings.ReplaceAll(clean, "\n", "\r\n")},
		{name: "CR", content: strings.ReplaceAll(clean, "\n", "\r")},
		{name: "UTF-16LE", content: utf16Of(t, unicode.LittleEndian, unicode.UseBOM, clean)},
		{name: "UTF-16BE", content: utf16Of(t, unicode.BigEndian, unicode.UseBOM, clean)},
		{name: "UTF-16 by name", content: utf16Of(t, unicode.LittleEndian, unicode.IgnoreBOM, clean), opts: Options{Encoding: "utf-16le"}},
		{name: "Windows-1252", content: strings.ReplaceAll(clean, "ë", "\xeb"), opts: Options{Encoding: "windows-1252"}},
		{name: "no last line break", content: strings.TrimSuffix(clean, "\n")},
		{name: "blank lines", content: "\n,\nid,name\n\n1,Zoë\n \t\n2,\"a,b\"\n\r\n\n"},
		{name: "Ctrl-Z", content: clean + "\x1a"},
		{name: "semicolons", content: "id;name\n1;Zoë\n2;a,b\n"},
		{name: "tabs", content: "id\tname\n1\tZoë\n2\ta,b\n"},
		{name: "bars", content: "\"id\"|\"name\"\n1|Zoë\n2|a,b\n"},
		{name: "colons", content: "id:name\n1:Zoë\n2:a,b\n", opts: Options{Delimiter: ":"}},
		{name: "sep line", content: "sep=:\nid:name\n1:Zoë\n2:a,b\n"},
		{name: "title", content: "A \"report\n\n" + clean, opts: Options{SkipLines: 1}},
		{name: "empty columns", content: ",id,name,,\n,1,Zoë,,\n,2,\"a,b\",,\n"},
		{name: "rows end in a comma", content: "id,name\n1,Zoë,\n2,\"a,b\",\n"},
		{name: "header ends in a comma", content: "id,name,\n1,Zoë\n2,\"a,b\"\n"},
		{name: "padding", content: " id , name\n 1 ,Zoë\n2, \"a,b\" \n"},
	}
	for i := range cases {
		cases[i].rows = []string{"1|'Zoë'", "2|'a,b'"}
	}
	runText(t, "a.csv", cases)
}

func TestCSVValues(t *testing.T) {
	runText(t, "a.csv", []textCase{
		{name: "NULL and empty", content: "a,b,c\n,\"\",\"\"\n", schema: "a STRING, b STRING, c INT", rows: []string{"NULL|''|NULL"}},
		{name: "blank bytes", content: "a,b,c\n,\"\", \n", schema: "a BYTES, b BYTES, c BYTES", rows: []string{`NULL|\x|\x20`}},
		{name: "quotes", content: "a,b\n\"x\"\"\r\ny\",5\" nail\n", rows: []string{"'x\"\r\ny'|'5\" nail'"}},
		{name: "spaces after commas", content: "a, \"b\", c\nx,  y, \n", rows: []string{"'x'|' y'|NULL"}},
		{name: "spaces in values", content: "a,\"b, c\"\n x, y\n", rows: []string{"' x'|' y'"}},
		{name: "typeset minus", content: "a\n−7.25\n", rows: []string{"-7.25"}},
		{name: "by name", content: "C,a\n1,2\n", schema: "a INT, b INT, c INT", rows: []string{"2|NULL|1"}},
		{name: "one column", content: "a\n1\n\n\n2\n\n\n", rows: []string{"1", "NULL", "NULL", "2"}},
		{name: "only a header", content: "a,b"},
		{name: "row of NULL", content: "a,b\n,\n1,2\n", rows: []string{"NULL|NULL", "1|2"}},
		{name: "empty row beside a key", content: "a,b\n1,2\n,\n,\n", schema: "a INT NOT NULL, b INT", rows: []string{"1|2"}},
		{name: "row kinds", content: "_row_kind,a\n+I,1\ndelete,2\n2,3\n", rows: []string{"1|kind 0", "2|kind 3", "3|kind 2"}},
		{name: "decimal comma", content: "a;b\n1.234,5;2\n", opts: Options{DecimalComma: true}, rows: []string{"1234.5|2"}},
		{name: "date format", content: "a\n01/02/2024\n", opts: Options{DateFormat: "DD/MM/YYYY"}, rows: []string{"2024-02-01"}},
		{name: "comma in a name", content: "a;b, net\n1;2\n", schema: "a INT, `b, net` INT", rows: []string{"1|2"}},
		{name: "nested", content: "a\n\"[1,null]\"\n", schema: "a ARRAY<INT>", rows: []string{"[1,null]"}},
	})
}

func TestCSVFaults(t *testing.T) {
	const schema = "id INT NOT NULL, name STRING"
	runText(t, "a.csv", []textCase{
		{name: "bad value", content: "name,id\n\"a\r\nb\",1\n\nc,x\n", schema: schema, err: `a.csv, line 5, column "id": cannot read "x" as INT`},
		{name: "first of two", content: "id\n1\nx\n2\n3\n4\ny\n", schema: schema, err: `line 3, column "id": cannot read "x"`},
		{name: "NULL key", content: "id,name\n1,\"a\nb\"\n,c\n", schema: schema, err: `a.csv, line 4, column "id"`},
		{name: "unknown", content: "id,nmae\n", schema: schema, err: `a.csv, line 1: unknown column "nmae"; did you mean "name"?`},
		{name: "far from any", content: "id,colour\n", schema: schema, err: `unknown column "colour"; the columns are "id", "name"`},
		{name: "missing", content: "name\nx\n", schema: schema, err: `a.csv, line 1: column "id" is missing`},
		{name: "twice", content: "id,ID\n", schema: schema, err: `column "id" is given twice`},
		{name: "twice, inferring", content: "a,a\n", err: `column "a" is given twice`},
		{name: "empty", content: "\n", err: "a.csv: there is no header line"},
		{name: "short row", content: "a,b\n1,2\n3", err: "line 3: the header on line 1 has 2 fields, but this row has 1"},
		{name: "long row", content: "a,b\n1,2\n3,4,\n", err: "line 3: the header on line 1 has 2 fields, but this row has 3"},
		{name: "long rows", content: "a,b\n1,2,3\n4,5,6\n", err: "line 2: the header on line 1 has 2 fields, but this row has 3"},
		{name: "unnamed", content: ",a\n0,x\n", err: `line 2: field 1 holds "0", but has no name`},
		{name: "open quote", content: "a,b\n1,2\n3,\"x\n4,5\n", err: "line 3: a quote is opened and never closed"},
		{name: "after a quote", content: "a,b\n1,\"x\"y\n", err: "line 2: text follows a closing quote"},
		{name: "not UTF-8", content: "a,b\n1,2\n3,Zo\xeb\n", err: `line 3: "3,Zo\xeb" is not UTF-8; name the file's encoding`},
		{name: "UTF-16 without a mark", content: "a\x00\n\x00", err: "--encoding utf-16le"},
		{name: "title", content: "Report\na,b\n1,2\n", err: "--skip-lines"},
		{name: "title for a table", content: "Report\nid,name\n", schema: schema, err: "--skip-lines"},
		{name: "title over semicolons", content: "Report\na;b\n1;2\n3;4\n", err: "--skip-lines"},
		{name: "two delimiters", content: "a;b;c,d\n1;2;3,4\n", err: "pass --delimiter"},
		{name: "joined files", content: "a,b\nx,y\n\ufeffa,b\n", err: "line 3: this line repeats the header"},
		{name: "decimal comma", content: "a;b\n1;2\n3;4,5\n", err: `line 3, column "b": cannot tell how to read "4,5": if the comma marks decimals`},
		{name: "day or month", content: "a\n01/02/2024\n", err: "--date-format"},
	})
}

func TestRowsOfNullWarnOnce(t *testing.T) {
	var warnings []string
	path := writeFile(t, "a.csv", "a,b\n1,2\n,\n,\n")
	_, err := load(t, open(t, Options{Warn: func(m string) { warnings = append(warnings, m) }}, path, path), "")
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "a.csv, line 3 ") {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestCSVReadsWhatTheStandardLibraryWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", ",", `"`, `""`, "\n", "\r", "\r\n", " ", "a longer run of text"}
	var (
		content    strings.Builder
		want, line []string
	)
	w := csv.NewWriter(&content)
	content.WriteString("n,a,b\n")
	for n := range 2000 {
		record, shown := []string{strconv.Itoa(n), "", ""}, strconv.Itoa(n)
		for i := 1; i < len(record); i++ {
			for range 1 + random.IntN(4) {
				record[i] += pieces[random.IntN(len(pieces))]
			}
			shown += "|'" + record[i] + "'"
		}
		before := content.String()
		breaks := strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
		want, line = append(want, shown), append(line, fmt.Sprint("a.csv, line ", breaks+1))
		if err := w.WriteAll([][]string{record}); err != nil {
			t.Fatal(err)
		}
	}
	path := writeFile(t, "a.csv", content.String())
	for _, size := range []int{3, 100, 4099, 1 << 20} {
		in := open(t, Options{}, path)
		in.chunkBytes = size
		if got, err := load(t, in, ""); err != nil || !slices.Equal(got.rows, want) || !slices.Equal(got.places, line) {
			t.Errorf("chunks of %d: rows or lines differ; %v", size, err)
		}
	}
}

func TestOurAirports(t *testing.T) {
	for name, want := range map[string]string{
		"runways-2023-08-24.csv": "airport_ident STRING, length_ft BIGINT",
		"runways-2026-08-22.csv": "le_ident STRING, le_latitude_deg DOUBLE",
		"regions.csv":            "local_code STRING, name STRING, continent STRING",
		"countries.csv":          "id BIGINT, code STRING",
	} {
		path := shareddata.Path(t, "ourairports/"+name)
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		records, err := csv.NewReader(strings.NewReader(string(content))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		got, err := load(t, open(t, Options{}, path), "")
		if err != nil || len(got.rows) != len(records)-1 || !strings.Contains(got.schema, want) {
			t.Fatalf("%s: %d rows of %s, %v", name, len(got.rows), got.schema, err)
		}
		for i, row := range got.rows {
			if !slices.EqualFunc(strings.Split(row, "|"), records[i+1], sameValue) {
				t.Fatalf("%s is %s, want %q", got.places[i], row, records[i+1])
			}
		}
	}
}

func sameValue(shown, field string) bool {
	if shown == "'"+field+"'" || shown == "NULL" && field == "" {
		return true
	}
	a, errA := strconv.ParseFloat(shown, 64)
	b, errB := strconv.ParseFloat(field, 64)
	return errA == nil && errB == nil && a == b
}
