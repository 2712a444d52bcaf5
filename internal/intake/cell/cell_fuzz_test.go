package cell

import (
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/intake/jsonscan"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// FuzzField reads a field as every type. What is taken must print as text that reads the same, and
// the type inferred from a field must take it.
func FuzzField(f *testing.F) {
	fields, err := types.ParseFields(`a TINYINT, b BIGINT, c FLOAT, d DOUBLE, e DECIMAL(38, 4), f BOOLEAN, g VARCHAR(3),
		h BYTES, i DATE, j TIME(3), k TIMESTAMP(9), l TIMESTAMP_LTZ(3), m ARRAY<DATE>, n VECTOR<FLOAT, 2>,
		o MAP<INT, STRING>, p MULTISET<STRING>, q ROW<a INT, b ARRAY<ROW<c BOOLEAN>>>`)
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		"-12", "1,234.5e-2", "1.234,5", "yes", `\x00ff`, "31 Jan 2024", "01/02/2024", "1:45:00.5 PM",
		"2024-01-31T09:05:00.123+02:00", `[1,2.5]`, `{"1":"a"}`, `{"a":1,"b":[{"c":true},null]}`,
	} {
		f.Add(seed, false, "")
		f.Add(seed, true, "DD/MM/YYYY")
	}
	f.Fuzz(func(t *testing.T, field string, comma bool, pattern string) {
		dates, err := ParseDateFormat(pattern)
		if err != nil || !utf8.ValidString(field) { // a file's text is checked before it is split
			return
		}
		for _, c := range fields {
			if printed, err := reprint(t, c.Type, Style{DecimalComma: comma, Dates: dates}, field); err == nil && printed != "" {
				if again, err := reprint(t, c.Type, Style{}, printed); err != nil || again != printed {
					t.Fatalf("as %s it prints as %q, which reads as %q, %v", c.Type, printed, again, err)
				}
			}
		}
		var asText, asJSON Guess
		asText.Field([]byte(field), true, &Place{})
		if inferred, err := asText.Type("a"); err == nil {
			if _, err := reprint(t, inferred, Style{}, field); err != nil {
				t.Fatalf("it is inferred as %s, and then: %v", inferred, err)
			}
		}
		var s jsonscan.Scanner
		s.Reset([]byte(field))
		if asJSON.json(&s, &Place{}); s.End() == nil {
			if inferred, err := asJSON.Type("a"); err == nil {
				_, _ = reprint(t, inferred, Style{}, field) // a repeated member is refused only now
			}
		}
	})
}

// reprint returns the text of the value that a field stands for, or "" if that is NULL or nested.
func reprint(t *testing.T, typ types.Type, style Style, field string) (string, error) {
	b := NewBuilder(typ, style, 0)
	if err := b.Field([]byte(field), true); err != nil {
		return "", err
	}
	a := b.Finish()
	if err := array.ValidateFull(a); err != nil || a.Len() != 1 {
		t.Fatalf("as %s it makes %d rows, %v", typ, a.Len(), err)
	}
	if a.IsNull(0) || !typ.Scalar() {
		return "", nil
	}
	return string(text.Append(nil, typ, types.ValueAt(a, 0))), nil
}
