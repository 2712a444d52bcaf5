package types

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	maxDecimalPrecision = 38
	maxTimePrecision    = 9
	// maxDepth bounds nesting, and with it the recursion of everything that walks a type.
	maxDepth = 64
)

var errTooDeep = fmt.Errorf("types nest more than %d deep", maxDepth)

// check applies Paimon's limits to t itself. Its parts were checked when they were built.
func (t Type) check() error {
	switch t.Kind {
	case Char, VarChar, Binary, VarBinary:
		return t.within("length", t.Length, 1, MaxLength)
	case Decimal:
		if err := t.within("precision", t.Precision, 1, maxDecimalPrecision); err != nil {
			return err
		}
		return t.within("scale", t.Scale, 0, t.Precision)
	case Time, Timestamp, TimestampLTZ:
		return t.within("precision", t.Precision, 0, maxTimePrecision)
	case Vector:
		if t.Elem.Kind > Double {
			return fmt.Errorf("a VECTOR holds booleans, integers or floats, not %s", t.Elem)
		}
		return t.within("length", t.Length, 1, MaxLength)
	case Row:
		return checkNames(t.Fields)
	default:
		return nil
	}
}

func (t Type) within(what string, n, least, most int) error {
	if n < least || n > most {
		return fmt.Errorf("the %s of %s must be from %d to %d, not %d", what, t.Kind, least, most, n)
	}
	return nil
}

func checkNames(fields []Field) error {
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		switch {
		case strings.TrimSpace(f.Name) == "":
			return errors.New("a name is blank")
		case !utf8.ValidString(f.Name):
			return fmt.Errorf("the name %q is not UTF-8", f.Name)
		case seen[f.Name]:
			return fmt.Errorf("the name %q is used twice", f.Name)
		}
		seen[f.Name] = true
	}
	return nil
}

func multisetOf(element Type) Type {
	return Type{Kind: Multiset, Key: &element, Elem: &Type{Kind: Int, NotNull: true}}
}

// depth counts the levels of t: a scalar has one.
func (t Type) depth() int {
	deepest := 0
	for part := range t.Parts() {
		deepest = max(deepest, part.depth())
	}
	return deepest + 1
}
