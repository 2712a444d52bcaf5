package cast

import (
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// integerDigits is how many digits the longest value of each integer kind has.
var integerDigits = map[types.Kind]int{types.TinyInt: 3, types.SmallInt: 5, types.Int: 10, types.BigInt: 19}

func isNumber(t types.Type) bool { return t.IsInteger() || t.IsFloat() || t.Kind == types.Decimal }

// KeepsValues reports whether the cast leaves every types.Value as it is, so that statistics taken
// before it still hold. Java does not check lengths when it writes, so any bounded length may cut.
func KeepsValues(from, to types.Type) bool {
	switch {
	case from.Required().Equal(to.Required()):
		return true
	case from.IsInteger() && to.IsInteger(), from.IsFloat() && to.IsFloat():
		return text.Bits(from.Kind) < text.Bits(to.Kind)
	case from.IsText() && to.Kind == types.VarChar, from.IsBytes() && to.Kind == types.VarBinary:
		return to.Length == types.MaxLength
	case from.Kind != to.Kind || from.Precision > to.Precision:
		return false
	}
	return from.Kind == types.Decimal && from.Scale == to.Scale || from.IsTimestamp() && from.Unit() == to.Unit()
}

// Widens reports whether everything written as one type is sure to mean the same as the other.
func Widens(from, to types.Type) bool {
	switch {
	case to.NotNull && !from.NotNull:
		return false
	case from.Kind == types.Row && to.Kind == types.Row:
		for _, f := range to.Fields {
			if at := types.IndexOfID(from.Fields, f.ID); at < 0 && f.Type.NotNull || at >= 0 && !Widens(from.Fields[at].Type, f.Type) {
				return false
			}
		}
		return true
	case isList(from) && from.Kind == to.Kind:
		return (from.Key == nil || from.Key.Equal(*to.Key)) && Widens(*from.Elem, *to.Elem)
	case from.IsInteger() && to.IsFloat():
		return text.Bits(from.Kind) < text.Bits(to.Kind)
	case from.IsInteger() && to.Kind == types.Decimal:
		return integerDigits[from.Kind] <= to.Precision-to.Scale
	case from.Kind == types.Decimal && to.Kind == types.Decimal:
		return from.Scale <= to.Scale && from.Precision-from.Scale <= to.Precision-to.Scale
	}
	return KeepsValues(from, to)
}

// KeepsOrder reports whether values that survive the cast compare as they did.
func KeepsOrder(from, to types.Type) bool {
	return isNumber(from) && isNumber(to) || from.IsTimestamp() && to.IsTimestamp() || from.Kind == types.Date && to.IsTimestamp() ||
		from.IsText() && to.IsText() || from.Kind == to.Kind
}

// Tightens reports whether some part of a type is NOT NULL anew.
func Tightens(from, to types.Type) bool {
	for _, f := range to.Fields {
		if at := types.IndexOfID(from.Fields, f.ID); at >= 0 && Tightens(from.Fields[at].Type, f.Type) {
			return true
		}
	}
	return to.NotNull && !from.NotNull || from.Elem != nil && to.Elem != nil && Tightens(*from.Elem, *to.Elem)
}

func isList(t types.Type) bool { return t.Kind == types.Array || t.Kind == types.Map }

// anyPart reports whether test holds for any of the pairs of types that a cast comes down to.
func anyPart(from, to types.Type, test func(from, to types.Type) bool) bool {
	switch {
	case from.Kind == types.Row && to.Kind == types.Row:
		for _, f := range to.Fields {
			if at := types.IndexOfID(from.Fields, f.ID); at >= 0 && anyPart(from.Fields[at].Type, f.Type, test) {
				return true
			}
		}
		return false
	case isList(from) && from.Kind == to.Kind:
		return anyPart(*from.Elem, *to.Elem, test)
	}
	return !from.Required().Equal(to.Required()) && test(from, to)
}

// NeedsZone reports whether the result depends on Zone.
func NeedsZone(from, to types.Type) bool {
	return anyPart(from, to, func(from, to types.Type) bool {
		if from.IsTimestamp() || to.IsTimestamp() {
			return isInstant(from) != isInstant(to)
		}
		return hasInstant(from)
	})
}

func hasInstant(t types.Type) bool {
	for _, f := range t.Fields {
		if hasInstant(f.Type) {
			return true
		}
	}
	return t.Kind == types.TimestampLTZ || t.Key != nil && hasInstant(*t.Key) || t.Elem != nil && hasInstant(*t.Elem)
}

// Explicit reports whether the option disable-explicit-type-casting forbids a cast that exists.
func Explicit(from, to types.Type) bool {
	return Tightens(from, to) || anyPart(from, to, func(from, to types.Type) bool {
		switch to.Kind {
		case from.Kind:
			return false
		case types.VarChar:
			return !from.IsText()
		case types.VarBinary:
			return !from.IsBytes()
		case types.Decimal, types.Double:
			return !isNumber(from)
		case types.Float:
			return !isNumber(from) || from.Kind == types.Double
		case types.Date, types.Time:
			return from.Kind != types.Timestamp
		case types.Timestamp, types.TimestampLTZ:
			return !from.IsTimestamp()
		}
		return !from.IsInteger() || !KeepsValues(from, to)
	})
}
