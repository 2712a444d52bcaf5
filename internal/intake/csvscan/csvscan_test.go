package csvscan

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRecords(t *testing.T) {
	for _, c := range []struct {
		text, want string
		err        error
		line       int
	}{
		{text: "a,b\r\nc,\rd\n\n", want: "a|b;c|;d;;", line: 4},
		{text: `"","a""b","""c"""`, want: `<>|<a"b>|<"c">;`, line: 1},
		{text: "\"a\r\nb\",a field of over eight bytes", want: "<a\r\nb>|a field of over eight bytes;", line: 2},
		{text: ` "a" , b ,5" nail`, want: `<a>| b |5" nail;`, line: 1},
		{text: "a\n\"b\nc", want: "a;", err: errUnclosedQuote, line: 1},
		{text: "\"a\nb\",\"c\"d", err: errAfterQuote, line: 1},
		{text: "1,2,3,4", err: ErrTooManyFields},
	} {
		var (
			got strings.Builder
			err error
		)
		s := New([]byte(c.text), ',', 3)
		for s.More() {
			var fields []Field
			if fields, err = s.Next(); err != nil {
				break
			}
			var shown []string
			for _, f := range fields {
				if shown = append(shown, string(f.Text)); f.Quoted {
					shown[len(shown)-1] = "<" + string(f.Text) + ">"
				}
			}
			got.WriteString(strings.Join(shown, "|") + ";")
		}
		if got.String() != c.want || !errors.Is(err, c.err) || s.Line() != c.line {
			t.Errorf("%q: got %q, %v at line %d", c.text, got.String(), err, s.Line())
		}
	}
}

// Cutting and scanning are separate code, and a disagreement would turn part of a value into a row.
func TestWholeRecordsAgreesWithTheScanner(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "abcdefghi", ",", ",", `"`, `"`, " ", "\n", "\r", "\r\n"}
	checked := 0
next:
	for range 30_000 {
		var text []byte
		for range random.IntN(14) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		delimiter := ", "[random.IntN(2)]
		ends := []int{0}
		for s := New(text, delimiter, 100); s.More(); ends = append(ends, s.Offset()) {
			if _, err := s.Next(); err != nil {
				continue next
			}
			if last := text[s.Offset()-1]; (last == '\n' || last == '\r') && s.Line() != CountLines(text[:s.Offset()]) {
				t.Fatalf("%q: at line %d after %d bytes", text, s.Line(), s.Offset())
			}
		}
		checked++
		for n := range len(text) + 1 {
			want := 0
			for _, end := range ends[1:] {
				if end <= n && text[end-1] == '\n' || end < n && text[end-1] == '\r' {
					want = end
				}
			}
			if got := WholeRecords(text[:n], delimiter); got != want {
				t.Fatalf("%q with %q: got %d, want %d", text[:n], delimiter, got, want)
			}
		}
	}
	if checked < 10_000 {
		t.Errorf("only %d texts were well formed", checked)
	}
}
