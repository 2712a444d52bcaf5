package intake

import (
	"strings"
	"testing"
)

func TestJSONLines(t *testing.T) {
	const schema = "id INT NOT NULL, name STRING"
	runText(t, "a.jsonl", []textCase{
		{name: "any order", content: "{\"name\":\"\",\"id\":1}\n{\"ID\":2}", schema: schema, rows: []string{"1|''", "2|NULL"}},
		{name: "as saved", content: "\ufeff{\"a\":1}\r\n\r\n \r\n\ufeff { \"a\" : 2 } \r\n\r\n", rows: []string{"1", "2"}},
		{name: "escapes", content: `{"a":"\u00e9\ud83d\ude00\n\""}`, rows: []string{"'é😀\n\"'"}},
		{name: "no members", content: "{}\n{}\n", schema: "a INT", rows: []string{"NULL", "NULL"}},
		{name: "no rows", schema: schema},
		{name: "mixed", content: "{\"a\":1.50}\n{\"a\":\"x\"}\n{\"a\":[1, 2]}", rows: []string{"'1.50'", "'x'", "'[1, 2]'"}},
		{
			name: "nested", content: "{\"a\":{\"x\":[1]}}\n{\"a\":{\"y\":true}}\n{\"a\":null}",
			rows: []string{`{"x":[1],"y":null}`, `{"x":null,"y":true}`, "NULL"},
		},
		{name: "row kinds", content: `{"a":1,"_row_kind":3}` + "\n" + `{"a":2,"_row_kind":"+U"}`, rows: []string{"1|kind 3", "2|kind 2"}},

		{name: "bad value", content: "{\"id\":1}\n\n{\"id\":1.5}", schema: schema, err: `a.jsonl, line 3, column "id": cannot read "1.5" as INT`},
		{name: "bad member", content: `{"a":[{"b":"x"}]}`, schema: "a ARRAY<ROW<b INT>>", err: `line 1, column "a[].b": cannot read "x"`},
		{name: "no key", content: "{\"id\":1}\n{\"name\":\"x\"}", schema: schema, err: `a.jsonl, line 2, column "id"`},
		{name: "unknown", content: "{\"id\":1}\n{\"id\":2,\"nam\":1}", schema: schema, err: `line 2: unknown column "nam"; did you mean "name"?`},
		{name: "twice", content: `{"id":1,"id":2}`, err: `column "id": given twice`},
		{name: "cut short", content: "{\"id\":1}\n{\"id\":2", err: "line 2: invalid JSON"},
		{name: "two on a line", content: `{"id":1}{"id":2}`, schema: schema, err: "line 1: invalid JSON"},
		{name: "array", content: `[{"id":1}]`, err: "found a JSON array"},
		{name: "indented", content: "{\n  \"id\": 1\n}", err: "over several lines"},
		{name: "scalar", content: "7", err: `"7" is not a JSON object`},
		{name: "too deep", content: `{"a":` + strings.Repeat("[", 100), err: "nested more than"},
		{name: "nothing to infer", content: "{}", err: "pass --schema"},
	})
}

func TestShortLinesOfAWideTableStaySmall(t *testing.T) {
	in := open(t, Options{}, writeFile(t, "a.jsonl", strings.Repeat("{\"v\":null}\n", 5000)))
	var rows int64
	for b, err := range in.Batches(t.Context(), fieldsOf(t, "v VECTOR<FLOAT, 1024>"), ReadOptions{}) {
		if err != nil || recordBytes(b.Record) > 3*maxChunkBytes {
			t.Fatalf("a batch is too large, or %v", err)
		}
		rows += b.Record.NumRows()
	}
	if rows != 5000 {
		t.Errorf("got %d rows", rows)
	}
}
