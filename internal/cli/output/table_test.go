package output

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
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
	w := NewScreenWriter(&out, fields, Screen{})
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

func TestTablesFitTheScreen(t *testing.T) {
	const (
		schema = "n BIGINT, city STRING, note STRING, big BIGINT"
		first  = `{"n":1,"city":"東京都千代田区丸の内一丁目","note":"abcdefghijklmnopqrstuvwxyz","big":1234567890123}`
		second = `{"n":2,"city":"x"}`
	)
	for _, tt := range []struct {
		width      int
		rows, want string
	}{
		{62, first + "," + second, `
n  city                   note                             big
-  ---------------------  ---------------------  -------------
1  東京都千代田区丸の内…  abcdefghijklmnopqrst…  1234567890123
2  x                      NULL                            NULL
(2 rows)
Text is cut to fit; see more with --format table.
`},
		{56, first + "," + second, `
n  city                        note
-  --------------------------  -------------------------
1  東京都千代田区丸の内一丁目  abcdefghijklmnopqrstuvwx…
2  x                           NULL
(2 rows; 3 of 4 columns fit)
Choose with --columns, or see all with --format table.
`},
		{56, first, `
n     1
city  東京都千代田区丸の内一丁目
note  abcdefghijklmnopqrstuvwxyz
big   1234567890123
(1 row)
`},
	} {
		fields, rec := batch(t, schema, "["+tt.rows+"]")
		out := bytes.NewBufferString("\n")
		w := NewScreenWriter(out, fields, Screen{Width: tt.width})
		if err := errors.Join(w.Write(rec), w.Close()); err != nil || out.String() != tt.want {
			t.Errorf("on %d columns: got %v%s\nwant%s", tt.width, err, out, tt.want)
		}
	}
}

func TestALaterPageStillFits(t *testing.T) {
	fields, rec := batch(t, "s STRING, n BIGINT", "["+strings.Repeat(`{"s":"a","n":1},`, pageRows)+`{"s":"`+strings.Repeat("b", 99)+`","n":1234567890}]`)
	for width := 1; width < 50; width += 3 {
		var out bytes.Buffer
		w := NewScreenWriter(&out, fields, Screen{Width: width})
		if err := errors.Join(w.Write(rec), w.Close()); err != nil {
			t.Fatal(err)
		}
		table, footer, _ := strings.Cut(out.String(), "(")
		for line := range strings.Lines(table) {
			if uniseg.StringWidth(line) > width {
				t.Fatalf("on %d columns: %q is too wide", width, line)
			}
		}
		if !strings.Contains(table, "1234567890") && !strings.Contains(footer, "--columns") {
			t.Errorf("on %d columns, the last number is neither whole nor said to be left out", width)
		}
	}
}
