package expr

import "github.com/tarnlake/tarn/internal/paimon/types"

// Among accepts the rows in which each of the columns has one of its values. Those are of the
// column's type, and not NULL.
func Among(columns []types.Field, values [][]types.Value) *Predicate {
	terms := make([]test, len(columns))
	for i, f := range columns {
		terms[i] = newSetTest(f, values[i], false)
	}
	return predicateOf(combine(true, terms))
}

// Spanning accepts at least the rows whose key lies in one of the ranges, each a least and a
// greatest key.
func Spanning(key []types.Field, ranges [][2][]types.Value) *Predicate {
	terms := make([]test, len(ranges))
	for i, r := range ranges {
		var bounds []test
		for c, f := range key {
			bounds = append(bounds, newValueTest(f, Ge, r[0][c]), newValueTest(f, Le, r[1][c]))
			if types.Compare(r[0][c], r[1][c]) != 0 {
				break
			}
		}
		terms[i] = combine(true, bounds)
	}
	return predicateOf(combine(false, terms))
}
