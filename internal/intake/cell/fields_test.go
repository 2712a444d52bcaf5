package cell

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/intake/csvscan"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// someFields returns fields that are mostly of one kind, each with digits in its spare capacity or none.
func someFields(rng *rand.Rand) (fields []csvscan.Field) {
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	digits := func(most int) (s string) {
		for range 1 + rng.IntN(most) {
			s += pick("0", "0", "1", "5", "7", "9")
		}
		return s
	}
	longest := 1 + rng.IntN(18)
	whole := func() string {
		return pick("", "", "-") + pick("0", "3"+digits(longest), "2147483647", "2147483648", "8")
	}
	day := func() string {
		return pick("2024", "1900", "0001", "9999") + pick("-02-28", "-12-31", "-01-01", "-03-01", "-02-29")
	}
	kinds := []func() string{
		whole,
		func() string { return whole() + "." + digits(longest/2+1) },
		day,
		func() string { return day() + pick(" 10:15:00", "T10:15:00.123456789", " 00:00:00Z", " 1:15 pm") },
		func() string { return strings.Repeat("é", rng.IntN(40)) },
		func() string {
			return pick("", " ", "-", ".", "5.", ".5", "-0", "-0.0", "007", "00.5", "+4", "1e5", "1.5e3", "1,5", " 7", "7 ", "1.2.3",
				"12345678x", "1:", "1/", "NaN", "t", "2024-1-5", "2024-01-051", "2024-01-05 ", "2024/01/05", digits(18))
		},
	}
	usual := kinds[rng.IntN(len(kinds))]
	for range 1 + rng.IntN(60) {
		s := usual()
		if rng.IntN(15) == 0 {
			s = kinds[rng.IntN(len(kinds))]()
		}
		text := []byte(s + pick("", ".", "1") + strings.Repeat("7", rng.IntN(80)))
		fields = append(fields, csvscan.Field{Text: text[:len(s):len(text)], Quoted: rng.IntN(8) == 0})
	}
	return fields
}

func TestFieldsAgreeWithField(t *testing.T) {
	columns, err := types.ParseFields(`a BIGINT, b INT, c SMALLINT, d DOUBLE, e DECIMAL(15, 2), f DECIMAL(38, 9), g DECIMAL(4, 4),
		h DECIMAL(38, 30), i DATE, j TIMESTAMP(9), k STRING, l VARCHAR(9), m ARRAY<INT>`)
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		fields, style := someFields(rng), Style{DecimalComma: rng.IntN(10) == 0}
		lines := rng.Perm(len(fields))
		var got, want Guess
		got.Fields(fields, lines, &Place{Style: style})
		for i, f := range fields {
			want.Field(f.Text, f.Quoted, &Place{Style: style, Line: lines[i]})
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: guessed %+v, want %+v", spell(fields), got, want)
		}
		for _, c := range columns {
			var good []csvscan.Field
			byRow := NewBuilder(c.Type, style, 0)
			for i, f := range fields {
				want := NewBuilder(c.Type, style, 0).Field(f.Text, f.Quoted)
				if got := NewBuilder(c.Type, style, 0).Fields(fields[i : i+1]); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("%q as %s: %v, want %v", f.Text, c.Type, got, want)
				}
				if want == nil && byRow.Field(f.Text, f.Quoted) == nil {
					good = append(good, f)
				}
			}
			byColumn := NewBuilder(c.Type, style, rng.IntN(2)*len(good))
			err := byColumn.Fields(good)
			sameBits := bytes.Equal(byColumn.data, byRow.data)
			got, want := byColumn.Finish(), byRow.Finish()
			if err != nil || !sameBits || c.Type.Kind != types.Double && !array.Equal(got, want) || got.NullN() != want.NullN() {
				t.Fatalf("%s as %s: %v, %v; want %v", spell(good), c.Type, got, err, want)
			}
		}
	}
}

func spell(fields []csvscan.Field) (all string) {
	for _, f := range fields {
		all += fmt.Sprintf("%q ", f.Text)
	}
	return all
}
