package csvscan

import (
	"slices"
	"strings"
	"testing"
)

// requote scans text, and returns it with every field quoted, and where its records end.
func requote(text []byte, delimiter byte) (quoted string, ends []int, err error) {
	var out strings.Builder
	ends = []int{0}
	for s := New(text, delimiter, 100); s.More(); ends = append(ends, s.Offset()) {
		fields, err := s.Next()
		if err != nil {
			return "", nil, err
		}
		for i, f := range fields {
			if i > 0 {
				out.WriteByte(delimiter)
			}
			out.WriteString(`"` + strings.ReplaceAll(string(f.Text), `"`, `""`) + `"`)
		}
		out.WriteByte('\n')
	}
	return out.String(), ends, nil
}

func FuzzScan(f *testing.F) {
	f.Add([]byte("a,b\r\nc,\rd\n\n"), uint8(0), uint16(4))
	f.Add([]byte("\"a\r\nb\";\"\"\"c\"\"\"; \"d\" ;5\" nail\nnext"), uint8(1), uint16(30))
	f.Add([]byte("a \"b\nc"), uint8(4), uint16(6))
	f.Fuzz(func(t *testing.T, text []byte, choice uint8, cut uint16) {
		delimiter := ",;\t| "[choice%5]
		whole := WholeRecords(text[:int(cut)%(len(text)+1)], delimiter)
		quoted, ends, err := requote(text, delimiter)
		if err != nil {
			return
		}
		if !slices.Contains(ends, whole) {
			t.Fatalf("cut at %d, and records end at %v", whole, ends)
		}
		if again, _, err := requote([]byte(quoted), delimiter); err != nil || again != quoted {
			t.Fatalf("%q reads as %q, %v", quoted, again, err)
		}
	})
}
