package expr

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Keys accepts the rows whose columns hold one of the keys, of which there is at least one. They are
// ascending by types.Compare and have no NULL. As in a primary key, the two zeros differ.
func Keys(columns []types.Field, keys [][]types.Value) *Predicate {
	t := &keyTest{columns: columns, keys: keys}
	terms := make([]test, len(columns))
	for i, f := range columns {
		values := make([]types.Value, len(keys))
		for k, key := range keys {
			values[k] = key[i]
		}
		if values = ascending(values); len(values) == 1 {
			terms[i] = newValueTest(f, Eq, values[0])
		} else {
			terms[i] = newSetTest(f, values, false)
		}
	}
	t.eachColumn = combine(true, terms)
	if len(columns) == 1 && !orderOf(columns[0].Type).float {
		return predicateOf(t.eachColumn)
	}
	return predicateOf(t)
}

// And accepts the rows that both p and other do.
func (p *Predicate) And(other *Predicate) *Predicate {
	return predicateOf(combine(true, []test{p.test(), other.test()}))
}

// keyTest is IN over several columns at once.
type keyTest struct {
	columns    []types.Field
	keys       [][]types.Value
	eachColumn test // also accepts values from different keys
}

func (t *keyTest) fieldIDs(ids []int) []int { return t.eachColumn.fieldIDs(ids) }

func (t *keyTest) evaluate(rows int, column columnSource) bitmap {
	b := t.eachColumn.evaluate(rows, column)
	arrays, key := make([]arrow.Array, len(t.columns)), make([]types.Value, len(t.columns))
	for i, f := range t.columns {
		arrays[i] = column(f.ID)
	}
	for row := range rows {
		if !bitutil.BitIsSet(b, row) {
			continue
		}
		for i, a := range arrays {
			key[i] = types.ValueAt(a, row)
		}
		if _, found := slices.BinarySearchFunc(t.keys, key, compareKeyValues); !found {
			bitutil.ClearBit(b, row)
		}
	}
	return b
}

func compareKeyValues(a, b []types.Value) int { return slices.CompareFunc(a, b, types.Compare) }

func (t *keyTest) mightMatch(rows int64, stats statsSource) bool {
	return t.anyWithin(t.keys, 0, rows, stats)
}

// anyWithin reports whether one of the keys, which agree before column c, is within the bounds of
// that column and all later ones.
func (t *keyTest) anyWithin(keys [][]types.Value, c int, rows int64, stats statsSource) bool {
	if c == len(t.columns) {
		return true
	}
	o := orderOf(t.columns[c].Type)
	low, high, inhabited := o.bounds(rows, stats(t.columns[c].ID))
	if !low.IsNull() {
		keys = keys[sort.Search(len(keys), func(i int) bool { return o.compare(keys[i][c], low) >= 0 }):]
	}
	for inhabited && len(keys) > 0 && (high.IsNull() || o.compare(keys[0][c], high) <= 0) {
		same := sort.Search(len(keys), func(i int) bool { return types.Compare(keys[i][c], keys[0][c]) > 0 })
		if t.anyWithin(keys[:same], c+1, rows, stats) {
			return true
		}
		keys = keys[same:]
	}
	return false
}
