package csvscan

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// nextByBytes is Next without the search for stops ahead.
func (s *Scanner) nextByBytes() (fields []Field, err error) {
	for pos := s.pos; ; pos++ {
		if len(fields) == s.maxFields {
			return nil, ErrTooManyFields
		}
		var f Field
		if first := s.skipSpaces(pos); first < len(s.data) && s.data[first] == '"' {
			f.Quoted = true
			if f.Text, pos, err = s.quoted(first + 1); err != nil {
				return nil, err
			}
		} else {
			start := pos
			for pos < len(s.data) && s.data[pos] != s.delimiter && BreakLen(s.data[pos:]) == 0 {
				pos++
			}
			f.Text = s.data[start:pos]
		}
		if fields = append(fields, f); pos == len(s.data) || s.data[pos] != s.delimiter {
			s.pos, s.line = pos+BreakLen(s.data[pos:]), s.line+1
			return fields, nil
		}
	}
}

func TestNextAgreesWithAScanByBytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		delimiter := ",;\t \x01"[rng.IntN(5)]
		d := string(delimiter)
		parts := []string{
			d, d, d, d, "\n", "\r\n", "\r", " ", "-", "#", "\t", "\x00", "\x0e", "é", "\xac", "text", `5"`, d + `"a""b"` + d,
			d + "\"" + d + "\r\n\"\n", d + ` "` + fmt.Sprintf("%*d", rng.IntN(150), 7) + `"` + d, fmt.Sprintf("%0*d", rng.IntN(150), 7),
		}
		var text []byte
		for range rng.IntN(60) {
			text = append(text, parts[rng.IntN(len(parts))]...)
		}
		if rng.IntN(10) == 0 && len(text) > 0 {
			text[rng.IntN(len(text))] = '"'
		}
		most := 1 + rng.IntN(40)
		quick, plain := New(text, delimiter, most), New(text, delimiter, most)
		for err := error(nil); err == nil && plain.More(); {
			got := fmt.Sprint(quick.Next())
			var fields []Field
			fields, err = plain.nextByBytes()
			if want := fmt.Sprint(fields, err); got != want || quick.Offset() != plain.Offset() || quick.Line() != plain.Line() {
				t.Fatalf("%q up to %d: got %s, want %s", text, plain.Offset(), got, want)
			}
		}
	}
}
