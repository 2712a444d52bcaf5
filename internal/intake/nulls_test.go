package intake

import (
	"strings"
	"testing"
)

func TestSpellingsThatOnlyTheUserCanSettle(t *testing.T) {
	const schema = "id BIGINT, note STRING"
	for name, c := range map[string]struct {
		text, schema string
		opts         Options
		rows         []string
		says         string // in the error or, beside rows, the warning
	}{
		"a word for NULL":            {text: "id,note\nNA,a\n", schema: schema, says: "pass --null 'NA'"},
		"a word for NULL, inferred":  {text: "id\n1\n\\N\n", rows: []string{"'1'", `'\N'`}, says: `pass --null '\N'`},
		"words for NULL, named":      {text: "id,note\n1,\"NA\"\nNA,\\N\n", opts: Options{Nulls: []string{"NA", `\N`}}, rows: []string{"1|'NA'", "NULL|NULL"}},
		"all in quotes":              {text: "id,note\n\"1\",\"\"\n", rows: []string{"1|''"}, says: `line 2 quotes every field`},
		"all in quotes, named":       {text: "id,note\n\"1\",\"\"\n", opts: Options{Nulls: []string{`""`}}, rows: []string{"1|NULL"}},
		"only text in quotes":        {text: "note,id\n\"\",1\n", schema: schema, rows: []string{"1|''"}},
		"thousands, or not":          {text: "n\n999\n\"1,500\"\n", rows: []string{"'999'", "'1,500'"}, says: `line 3: the value "1,500" makes column "n" a STRING`},
		"points in thousands":        {text: "a;n\n1;1.234,5\n2;1.000.000\n", says: "pass --decimal-comma"},
		"spaces in thousands":        {text: "a;n\n1;1 234,5\n2;1 000 000\n", says: "pass --decimal-comma"},
		"points in thousands, named": {text: "a;n\n1;1.234,5\n2;1.000.000\n", opts: Options{DecimalComma: true}, rows: []string{"1|1234.5", "2|1000000.0"}},
		"a new column":               {text: "id,remarks\n1,a\n", schema: schema, says: "--add-columns"},
	} {
		t.Run(name, func(t *testing.T) {
			var said string
			c.opts.Warn = func(message string) { said += message }
			got, err := load(t, open(t, c.opts, writeFile(t, "a.csv", c.text)), c.schema)
			if c.rows != nil {
				wantRows(t, got, err, c.rows...)
			} else if said = ""; err != nil {
				said = err.Error()
			}
			if !strings.Contains(said, c.says) || c.says == "" && said != "" {
				t.Errorf("got the message %q, want %q", said, c.says)
			}
		})
	}
}
