package output

import (
	"bytes"
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	fields, rec := batch(t, "name STRING, n INT, `a\x1bb` ARRAY<STRING>", `[
		{"name":"東京","n":1,"a\u001bb":["\u202e"]}, {"name":"e\u0301","n":-1000}, {"name":null}, {"name":"NULL"},
		{"name":""}, {"name":"x "}, {"name":"a\nb"}, {"name":"a\\nb"}, {"name":"\u009b2J"}]`)
	want := `name            n  a\u001bb
----------  -----  ----------
東京            1  ["\u202e"]
` + "e\u0301" + `           -1000  NULL
NULL         NULL  NULL
"NULL"       NULL  NULL
""           NULL  NULL
"x "         NULL  NULL
"a\nb"       NULL  NULL
a\nb         NULL  NULL
"\u009b2J"   NULL  NULL
(9 rows)
`
	if got := render(t, Table, fields, rec); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTablePrintsAPageBeforeItEndsAndWidensLater(t *testing.T) {
	fields, narrow := batch(t, "s STRING", "["+strings.Repeat(`{"s":"a"},`, pageRows)+`{"s":"wider"}]`)
	var out bytes.Buffer
	w := NewScreenWriter(&out, fields, 0)
	if err := w.Write(narrow); err != nil {
		t.Fatal(err)
	}
	if want := "s\n-\n" + strings.Repeat("a\n", pageRows); out.String() != want {
		t.Fatalf("before Close: %d bytes, want %d", out.Len(), len(want))
	}
	out.Reset()
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if want := "\ns\n-----\nwider\n(1,001 rows)\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestLongCellsAreCutBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("x", maxCellWidth):       strings.Repeat("x", maxCellWidth),
		strings.Repeat("東", 5000):               strings.Repeat("東", maxCellWidth/2) + "…",
		"ab" + strings.Repeat("\u0301", 50_000): "a…",
	} {
		if got := newLabel([]byte(text)).text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEscapes(t *testing.T) {
	const text = "a\tb\n\x1b[0m\u2066\xff👩\u200d🚀"
	if got, want := Safe(text), `a\tb\n\u001b[0m\u2066\xff`+"👩\u200d🚀"; got != want {
		t.Errorf("Safe gives %q, want %q", got, want)
	}
	var out bytes.Buffer
	n, err := Terminal(&out).Write([]byte(text))
	if want := "a\tb\n" + `\u001b[0m\u2066\xff` + "👩\u200d🚀"; out.String() != want || n != len(text) || err != nil {
		t.Errorf("Terminal gives %q, %d, %v; want %q", out.String(), n, err, want)
	}
}
