package cell

import (
	"fmt"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// Type returns the type that keeps every value seen, or an error if the user must say how to read
// them. path names the column in that error.
func (g *Guess) Type(path string) (types.Type, error) {
	switch seen := g.seen; {
	case seen == list:
		elem, err := g.elem.Type(path + "[]")
		return types.Type{Kind: types.Array, Elem: &elem}, err
	case seen == object && g.values != nil:
		key := types.String.Required()
		elem, err := g.values.Type(path + "[value]")
		return types.Type{Kind: types.Map, Key: &key, Elem: &elem}, err
	case seen == object && len(g.members.Names) > 0:
		return g.rowType(path)
	case seen&decimalComma != 0 && seen.only(decimalComma|eitherComma|pointThousands|grouped|integer|pastDouble),
		seen&(decimalComma|pointThousands) == decimalComma|pointThousands && seen.only(decimalComma|eitherComma|pointThousands|numeric),
		seen&unsettledDate != 0 && seen.only(unsettledDate|temporal):
		d := g.doubt
		return types.Type{}, fmt.Errorf("%s, line %d, column %s: cannot tell how to read %s: %w (or keep it as STRING with --schema)",
			d.at.File, d.at.Line, Quote(path), d.value, d.cause)
	}
	return g.scalarType(), nil
}

// Remark names the word that made STRING of a column whose first other values are numbers or dates,
// which is often a slip such as a row of totals. It is empty for other columns.
func (g *Guess) Remark(name string) string {
	before, w := g.seen&^(anyText|leadingWord), g.firstWord
	if g.seen.only(numeric|eitherComma) && g.scalarType().IsText() {
		before, w = integer, g.firstGrouped
	}
	if w == nil || before == 0 || !before.only(numeric) && !before.only(temporal) {
		return ""
	}
	return fmt.Sprintf("%s, line %d: the value %s makes column %s a STRING%s", w.at.File, w.at.Line, w.value, Quote(name), NullHint(w.value))
}

func (g *Guess) rowType(path string) (types.Type, error) {
	row := types.Type{Kind: types.Row}
	for i, name := range g.members.Names {
		t, err := g.members.Guesses[i].Type(path + "." + name)
		if err != nil {
			return row, err
		}
		row.Fields = append(row.Fields, types.Field{Name: name, Type: t})
	}
	return row, nil
}

func (g *Guess) scalarType() types.Type {
	switch seen := g.seen; {
	case g.emptyString && g.bare:
		return types.String
	case seen == boolean, seen == letterT|letterF, seen&boolean != 0 && seen.only(boolean|letterT|letterF):
		return types.Type{Kind: types.Boolean} // f alone may well stand for something else
	case seen == hexBytes:
		return types.Bytes
	case seen&(integer|fraction) != 0 && seen.only(numeric):
		return g.numberType()
	case seen != 0 && seen.only(temporal):
		return g.timeType()
	}
	return types.String
}

func (g *Guess) numberType() types.Type {
	switch seen := g.seen; {
	case seen&(bareExponent|grouped) != 0 && seen&fraction == 0:
		return types.String
	case seen.only(integer | pastDouble):
		return types.Type{Kind: types.BigInt}
	case seen&pastDouble == 0:
		return types.Type{Kind: types.Double}
	case seen&nonFinite == 0 && g.whole+g.fraction <= text.MaxDecimalDigits:
		// The full precision leaves room for later loads.
		return types.Type{Kind: types.Decimal, Precision: text.MaxDecimalDigits, Scale: g.fraction}
	}
	return types.String
}

func (g *Guess) timeType() types.Type {
	t := types.Type{Kind: types.Timestamp, Precision: 6}
	if g.seen&nanoseconds != 0 {
		t.Precision = 9
	}
	switch seen := g.seen; {
	case seen.only(date | pastNanoseconds):
		return types.Type{Kind: types.Date}
	case seen&nanoseconds != 0 && seen&pastNanoseconds != 0, seen&zonedTime != 0 && seen&(date|localTime) != 0:
		return types.String
	case seen&zonedTime != 0:
		t.Kind = types.TimestampLTZ
	}
	return t
}

// Bytes estimates the size of the values as Arrow arrays.
func (g *Guess) Bytes() (total int64) {
	const offsetWidth = 4
	if width := Width(g.scalarType()); width > 0 {
		return g.count * int64(width)
	}
	for _, part := range g.parts() {
		total += part.Bytes()
	}
	return total + g.size + g.count*offsetWidth
}

// Size returns the number of types that the guess is made of.
func (g *Guess) Size() int {
	total := 1
	for _, part := range g.parts() {
		total += part.Size()
	}
	return total
}

func (g *Guess) parts() (parts []*Guess) {
	for _, part := range []*Guess{g.elem, g.values} {
		if part != nil {
			parts = append(parts, part)
		}
	}
	return append(parts, g.members.Guesses...)
}
