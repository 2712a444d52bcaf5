package cast

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// ErrNull is the fault of a NULL in what is to be NOT NULL.
var ErrNull = errors.New("it holds a NULL")

// Nulls returns ErrNull if stored values have a NULL where their next type has NOT NULL anew.
func Nulls(a arrow.Array, stored, next types.Type) error { return nulls(a, nil, stored, next) }

func nulls(a arrow.Array, hidden mask, stored, next types.Type) error {
	anyRow := func(test mask) bool {
		for row := range a.Len() {
			if !hidden.has(row) && test(row) {
				return true
			}
		}
		return false
	}
	switch {
	case next.NotNull && !stored.NotNull && anyRow(a.IsNull):
		return ErrNull
	case isList(stored) && stored.Kind == next.Kind:
		_, values := elements(a)
		return nulls(values, nil, *stored.Elem, *next.Elem)
	}
	for _, f := range next.Fields {
		if at := types.IndexOfID(stored.Fields, f.ID); at >= 0 {
			if err := nulls(a.(*array.Struct).Field(at), hidden.or(a), stored.Fields[at].Type, f.Type); err != nil {
				return err
			}
		} else if f.Type.NotNull && anyRow(a.IsValid) {
			return ErrNull
		}
	}
	return nil
}

// Check returns an error that names the first stored value to suffer when its column goes from the
// type now to next. A value is kept if casting it back restores it, and if it does not matter that
// its file skips the present type.
func Check(a arrow.Array, stored, now, next types.Type) error {
	return check(a, nil, stored, now, next)
}

func check(a arrow.Array, hidden mask, stored, now, next types.Type) error {
	switch {
	case now.Kind == types.Row && next.Kind == types.Row:
		for _, f := range next.Fields {
			if then, at := types.IndexOfID(stored.Fields, f.ID), types.IndexOfID(now.Fields, f.ID); then >= 0 && at >= 0 {
				if err := check(a.(*array.Struct).Field(then), hidden.or(a), stored.Fields[then].Type, now.Fields[at].Type, f.Type); err != nil {
					return err
				}
			}
		}
		return nil
	case isList(now) && now.Kind == next.Kind:
		_, values := elements(a)
		return check(values, nil, *stored.Elem, *now.Elem, *next.Elem)
	case now.Required().Equal(next.Required()), stored.Required().Equal(next.Required()):
		return nil
	case !now.Scalar():
		return fmt.Errorf("values of type %s would become text that cannot be changed back", now)
	}
	return checkScalars(a, hidden.or(a), stored, now, next)
}

func checkScalars(a arrow.Array, absent mask, stored, now, next types.Type) error {
	convert := func(a arrow.Array, from, to types.Type) (arrow.Array, error) {
		c, err := New(from, to)
		if err != nil {
			return nil, err
		}
		return c.under(a, absent)
	}
	after, err := convert(a, stored, next)
	if err != nil {
		return err
	}
	before, err := convert(a, stored, now)
	if err != nil {
		return err
	}
	stepped, err := convert(before, now, next)
	if err != nil {
		return err
	}
	kept := keeper(now, next)
	for row := range a.Len() {
		if absent.has(row) {
			continue
		}
		was, is := types.ValueAt(before, row), types.ValueAt(after, row)
		if types.Compare(is, types.ValueAt(stepped, row)) != 0 || !was.IsNull() && (is.IsNull() || !kept(was, is)) {
			return fmt.Errorf("%s would become %s", show(now, was), show(next, is))
		}
	}
	return nil
}

// keeper returns a test of whether a value and the result of its cast mean the same.
func keeper(from, to types.Type) func(was, is types.Value) bool {
	switch {
	case from.Kind == types.Boolean && isNumber(to), KeepsValues(from, to):
		return func(_, _ types.Value) bool { return true }
	case from.IsInteger() && to.IsFloat(): // casting back would saturate, and so hide a rounding
		return func(was, is types.Value) bool { return sameNumber(was.Int(), is.Float()) }
	case from.IsFloat() && to.IsInteger():
		return func(was, is types.Value) bool { return sameNumber(is.Int(), was.Float()) }
	case from.IsText() && isNumber(to):
		return func(was, is types.Value) bool { return sameNumeral(was.Bytes(), to, is) }
	case from.IsText() && !to.IsBytes() && !to.IsText():
		return func(was, is types.Value) bool {
			exact, err := text.Parse(to, was.Bytes())
			return err == nil && types.Compare(exact, is) == 0
		}
	case (from.IsText() || from.IsBytes()) && (to.IsText() || to.IsBytes()):
		return func(was, is types.Value) bool { return types.Compare(was, is) == 0 }
	}
	var scratch []byte
	back := ruleOf(to, from)
	return func(was, is types.Value) bool {
		restored, err := back(is, &scratch)
		if from.Kind == types.Float {
			restored = types.FloatValue(float64(float32(restored.Float())))
		}
		return err == nil && types.Compare(restored, was) == 0
	}
}

func sameNumber(n int64, f float64) bool {
	return f == float64(n) && f < -math.MinInt64 && int64(f) == n
}

// sameNumeral lets 1.50 be 1.5, but takes leading zeros and a plus sign to be part of a code.
func sameNumeral(s []byte, t types.Type, v types.Value) bool {
	if n, ok := text.ScanNumber(s); ok && (s[0] == '+' || len(n.Whole) > 1 && n.Whole[0] == '0') {
		return false
	}
	exact, err := text.Parse(t, s)
	return err == nil && types.Compare(exact, v) == 0
}
