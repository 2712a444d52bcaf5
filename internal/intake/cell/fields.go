package cell

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/intake/csvscan"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// Fields is Field for each of some fields, and is quicker.
func (b *Builder) Fields(fields []csvscan.Field) error {
	for len(fields) > 0 {
		if len(fields[0].Text) > 0 {
			n := b.plainRun(fields)
			if b.rows, fields = b.rows+n, fields[n:]; len(fields) == 0 {
				break
			}
		}
		if err := b.Field(fields[0].Text, fields[0].Quoted); err != nil {
			return err
		}
		fields = fields[1:]
	}
	return nil
}

// plainRun appends the first fields that are spelt in the commonest way, and counts them.
func (b *Builder) plainRun(fields []csvscan.Field) (n int) {
	if b.t.Kind == types.VarChar {
		return b.textRun(fields)
	}
	at, size := len(b.data), len(fields)*b.width
	b.data = slices.Grow(b.data, size)
	room := b.data[at : at+size]
	switch kind := b.t.Kind; {
	case kind == types.Date:
		n = dateRun(arrow.GetData[int32](room), fields)
	case b.style.DecimalComma:
	case kind == types.BigInt:
		n = integerRun(arrow.GetData[int64](room), fields)
	case kind == types.Int:
		n = integerRun(arrow.GetData[int32](room), fields)
	case kind == types.Double:
		n = doubleRun(arrow.GetData[float64](room), fields)
	case kind == types.Decimal:
		n = decimalRun(arrow.GetData[decimal128.Num](room), fields, b.t.Precision, b.t.Scale)
	}
	b.data = b.data[:at+n*b.width]
	return n
}

func integerRun[T int32 | int64](dst []T, fields []csvscan.Field) int {
	for i := range fields {
		n := scanNumeral(fields[i].Text)
		v := n.signed()
		if dst[i] = T(v); n.whole == 0 || n.fraction != 0 || int64(T(v)) != v {
			return i
		}
	}
	return len(fields)
}

func doubleRun(dst []float64, fields []csvscan.Field) int {
	for i := range fields {
		n := scanNumeral(fields[i].Text)
		if dst[i] = n.float(); n.whole == 0 {
			return i
		}
	}
	return len(fields)
}

func decimalRun(dst []decimal128.Num, fields []csvscan.Field, precision, scale int) int {
	mostWhole := min(precision, len(powersOfTen)-1) - scale
	for i := range fields {
		n := scanNumeral(fields[i].Text)
		if n.whole == 0 || n.whole > mostWhole || n.fraction > scale {
			return i
		}
		dst[i] = decimal128.FromI64(n.signed() * powersOfTen[scale-n.fraction])
	}
	return len(fields)
}

func dateRun(dst []int32, fields []csvscan.Field) int {
	for i := range fields {
		var ok bool
		if dst[i], ok = text.ISODate(fields[i].Text); !ok {
			return i
		}
	}
	return len(fields)
}

func (b *Builder) textRun(fields []csvscan.Field) (n int) {
	const block = 48 // copying so many bytes, whatever follows the value, is quicker than a call
	size := 0
	for ; n < len(fields) && len(fields[n].Text) > 0 && len(fields[n].Text) <= b.t.Length; n++ {
		size += len(fields[n].Text)
	}
	b.reserve(n, size+block)
	b.offsets = slices.Grow(b.offsets, n)[:len(b.offsets)+n]
	data, at, ends := b.data[:cap(b.data)], len(b.data), b.offsets[len(b.offsets)-n:]
	for i := range ends {
		if s := fields[i].Text; len(s) <= block && cap(s) >= block {
			v := [block]byte(s[:block])
			*(*[block]byte)(data[at:]) = v
		} else {
			copy(data[at:], s)
		}
		at += len(fields[i].Text)
		ends[i] = int32(at)
	}
	b.data = data[:at]
	return n
}

// Fields is Field for each of some fields, which are on the given lines, and is quicker.
func (g *Guess) Fields(fields []csvscan.Field, lines []int, at *Place) {
	for i := range fields {
		f := &fields[i]
		if g.learnsNothing(f.Text) || (g.bare || f.Quoted) && g.takeUsual(f.Text, at) {
			g.count, g.size = g.count+1, g.size+int64(len(f.Text))
		} else {
			at.Line = lines[i]
			g.Field(f.Text, f.Quoted, at)
		}
	}
}

// takeUsual takes in an ISO date or timestamp among others, or a number that tells nothing new.
func (g *Guess) takeUsual(s []byte, at *Place) bool {
	if g.seen&temporal != 0 {
		return g.takeISO(s)
	}
	n := scanNumeral(s)
	if n.whole == 0 || at.Style.DecimalComma {
		return false
	}
	if n.fraction == 0 {
		return g.seen&integer != 0 && n.whole <= g.whole && (n.digits >= powersOfTen[n.whole-1] || len(s) == 1)
	}
	if n.digits < powersOfTen[n.whole+n.fraction-1] { // the first digit is 0
		if n.whole--; n.whole > 0 {
			return false
		}
	}
	for end := len(s) - 1; n.fraction > g.fraction && s[end] == '0'; end-- {
		n.fraction--
	}
	return g.seen&fraction != 0 && n.whole <= g.whole && n.fraction <= g.fraction
}

func (g *Guess) takeISO(s []byte) bool {
	days, ok := text.ISODate(s[:min(len(s), text.ISODateBytes)])
	m := text.Moment{Days: int64(days)}
	if ok && len(s) > text.ISODateBytes {
		var err error
		m, err = text.ScanMoment(s)
		ok = err == nil
	}
	if ok {
		g.moment(m)
	}
	return ok
}
