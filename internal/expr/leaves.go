package expr

import (
	"math"
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// order is SQL's order for one column's values. It differs from types.Compare only for floats.
type order struct{ float bool }

func orderOf(t types.Type) order { return order{t.IsFloat()} }

func (o order) compare(a, b types.Value) int {
	if o.float && a.Float() == 0 && b.Float() == 0 {
		return 0
	}
	return types.Compare(a, b)
}

// storedForms returns every stored value that equals one of the given ones, if they can be listed.
func (o order) storedForms(values []types.Value) ([]types.Value, bool) {
	if !o.float {
		return values, true
	}
	forms := slices.Clone(values)
	for _, v := range values {
		switch f := v.Float(); {
		case math.IsNaN(f):
			return nil, false
		case f == 0:
			forms = append(forms, types.FloatValue(-f))
		}
	}
	return forms, true
}

// bounds returns a column's bounds, and whether it may hold a value at all. A writer whose
// comparisons fail on NaN can leave it as the minimum, so that rules nothing out.
func (o order) bounds(rows int64, s types.Stats) (low, high types.Value, inhabited bool) {
	if o.float && math.IsNaN(s.Min.Float()) {
		s.Min = types.Value{}
	}
	return s.Min, s.Max, mayHoldValue(rows, s)
}

func mayHoldValue(rows int64, s types.Stats) bool { return s.Nulls < 0 || s.Nulls != rows }

// nullTest is IS NULL, or IS NOT NULL.
type nullTest struct {
	id      int
	negated bool
}

func (t *nullTest) fieldIDs(ids []int) []int { return append(ids, t.id) }

func (t *nullTest) evaluate(rows int, column columnSource) bitmap {
	b := constant(true).evaluate(rows, nil)
	b.clearNulls(column(t.id))
	b.invertIf(!t.negated, rows)
	return b
}

func (t *nullTest) mightMatch(rows int64, stats statsSource) bool {
	if t.negated {
		return mayHoldValue(rows, stats(t.id))
	}
	return stats(t.id).Nulls != 0
}

// valueTest compares a column with a value of its type.
type valueTest struct {
	id     int
	op     Op
	order  order
	value  types.Value
	vector vector // of value alone
}

func newValueTest(f types.Field, op Op, v types.Value) *valueTest {
	return &valueTest{id: f.ID, op: op, order: orderOf(f.Type), value: v, vector: vectorOfValues(f.Type, v)}
}

func (t *valueTest) fieldIDs(ids []int) []int { return append(ids, t.id) }

func (t *valueTest) evaluate(rows int, column columnSource) bitmap {
	a := column(t.id)
	b := compareVectors(rows, t.op, vectorOf(a), t.vector, 0)
	b.clearNulls(a)
	return b
}

func (t *valueTest) mightMatch(rows int64, stats statsSource) bool {
	low, high, inhabited := t.order.bounds(rows, stats(t.id))
	least, most := -1, +1
	if !low.IsNull() {
		least = t.order.compare(low, t.value)
	}
	if !high.IsNull() {
		most = t.order.compare(high, t.value)
	}
	return inhabited && (t.op&Lt != 0 && least < 0 || t.op&Gt != 0 && most > 0 || t.op&Eq != 0 && least <= 0 && most >= 0)
}

// pairTest compares two columns of one type.
type pairTest struct {
	left, right int
	op          Op
}

func (t *pairTest) fieldIDs(ids []int) []int { return append(ids, t.left, t.right) }

func (t *pairTest) evaluate(rows int, column columnSource) bitmap {
	left, right := column(t.left), column(t.right)
	b := compareVectors(rows, t.op, vectorOf(left), vectorOf(right), 1)
	b.clearNulls(left)
	b.clearNulls(right)
	return b
}

func (t *pairTest) mightMatch(rows int64, stats statsSource) bool {
	return mayHoldValue(rows, stats(t.left)) && mayHoldValue(rows, stats(t.right))
}

// setTest is IN, or NOT IN, over values of the column's type.
type setTest struct {
	id      int
	negated bool
	order   order
	values  []types.Value // ascending
	set     set
}

func newSetTest(f types.Field, values []types.Value, negated bool) *setTest {
	values = ascending(values)
	return &setTest{
		id: f.ID, negated: negated, order: orderOf(f.Type), values: values,
		set: newSet(vectorOfValues(f.Type, values...)),
	}
}

func (t *setTest) fieldIDs(ids []int) []int { return append(ids, t.id) }

func (t *setTest) evaluate(rows int, column columnSource) bitmap {
	a := column(t.id)
	b := t.set.members(rows, vectorOf(a))
	b.invertIf(t.negated, rows)
	b.clearNulls(a)
	return b
}

func (t *setTest) mightMatch(rows int64, stats statsSource) bool {
	low, high, inhabited := t.order.bounds(rows, stats(t.id))
	if !inhabited {
		return false
	}
	first, listed := 0, false
	if !low.IsNull() {
		first, listed = slices.BinarySearchFunc(t.values, low, t.order.compare)
	}
	if t.negated {
		return !listed || high.IsNull() || t.order.compare(low, high) != 0
	}
	return first < len(t.values) && (high.IsNull() || t.order.compare(t.values[first], high) <= 0)
}
