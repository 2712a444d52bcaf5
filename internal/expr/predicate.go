package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Predicate is a filter bound to columns, which it knows by field id. It never changes, so
// goroutines may share it. A nil *Predicate accepts every row, and every method accepts it.
type Predicate struct{ root test }

type (
	columnSource = func(id int) arrow.Array
	statsSource  = func(id int) types.Stats
)

// test is a node of a bound filter.
type test interface {
	// fieldIDs appends the columns that the test reads.
	fieldIDs(ids []int) []int
	// evaluate returns a new bitmap of the rows where the test is TRUE.
	evaluate(rows int, column columnSource) bitmap
	// mightMatch is false only if the statistics rule out every row.
	mightMatch(rows int64, stats statsSource) bool
}

func predicateOf(root test) *Predicate {
	if root == constant(true) {
		return nil
	}
	return &Predicate{root: root}
}

func (p *Predicate) test() test {
	if p == nil {
		return constant(true)
	}
	return p.root
}

// FieldIDs returns the columns that p reads, ascending.
func (p *Predicate) FieldIDs() []int {
	ids := p.test().fieldIDs(nil)
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Select returns a bitmap, lowest bit first, of the rows where p is TRUE. The bits past the last
// row are zero. Each column must be a canonical array of that many rows.
func (p *Predicate) Select(rows int, column func(id int) arrow.Array) []byte {
	if rows == 0 {
		return nil
	}
	return p.test().evaluate(rows, column)
}

// Reads reports whether p reads a column.
func (p *Predicate) Reads(id int) bool { return slices.Contains(p.FieldIDs(), id) }

// MightMatch is false only if p is TRUE for none of the rows that the statistics describe.
func (p *Predicate) MightMatch(rows int64, stats func(id int) types.Stats) bool {
	return p.test().mightMatch(rows, stats)
}

// Restrict returns a predicate that reads only kept columns and is TRUE wherever p is.
func (p *Predicate) Restrict(keep func(id int) bool) *Predicate {
	return predicateOf(restrict(p.test(), keep))
}

func restrict(t test, keep func(id int) bool) test {
	if j, ok := t.(*junction); ok {
		terms := make([]test, len(j.terms))
		for i, term := range j.terms {
			terms[i] = restrict(term, keep)
		}
		return combine(j.all, terms)
	}
	for _, id := range t.fieldIDs(nil) {
		if !keep(id) {
			return constant(true)
		}
	}
	return t
}

// Values returns, ascending, every value that the column can have where p is TRUE, if those are a
// finite set. They are exact to the bit, fit for hashing: NULL may be one, a float zero comes with
// both signs, and NaN, which has many forms, gives no set.
func (p *Predicate) Values(id int) ([]types.Value, bool) {
	found, ok := possibleValues(p.test(), id)
	if !ok {
		return nil, false
	}
	return ascending(slices.Clone(found)), true
}

func ascending(values []types.Value) []types.Value {
	slices.SortFunc(values, types.Compare)
	return slices.CompactFunc(values, func(a, b types.Value) bool { return types.Compare(a, b) == 0 })
}

func possibleValues(t test, id int) ([]types.Value, bool) {
	switch t := t.(type) {
	case constant:
		return nil, !bool(t)
	case *nullTest:
		return []types.Value{{}}, t.id == id && !t.negated
	case *valueTest:
		if t.id == id && t.op == Eq {
			return t.order.storedForms([]types.Value{t.value})
		}
	case *setTest:
		if t.id == id && !t.negated {
			return t.order.storedForms(t.values)
		}
	case *junction:
		if t.all {
			return commonValues(t.terms, id)
		}
		var union []types.Value
		for _, term := range t.terms {
			values, ok := possibleValues(term, id)
			if !ok {
				return nil, false
			}
			union = append(union, values...)
		}
		return union, true
	}
	return nil, false
}

func commonValues(terms []test, id int) (common []types.Value, finite bool) {
	for _, term := range terms {
		values, ok := possibleValues(term, id)
		if !ok {
			continue
		}
		values = slices.Clone(values)
		if finite {
			values = slices.DeleteFunc(values, func(v types.Value) bool {
				_, found := slices.BinarySearchFunc(common, v, types.Compare)
				return !found
			})
		}
		common, finite = ascending(values), true
	}
	return common, finite
}

type constant bool

func (constant) fieldIDs(ids []int) []int { return ids }

func (c constant) evaluate(rows int, _ columnSource) bitmap {
	b := newBitmap(rows)
	b.invertIf(bool(c), rows)
	return b
}

func (c constant) mightMatch(int64, statsSource) bool { return bool(c) }

// junction is an AND or an OR of two or more terms, none of them constant.
type junction struct {
	all   bool
	terms []test
}

// combine joins terms with AND if all is set, else with OR. It reuses the slice.
func combine(all bool, terms []test) test {
	if slices.Contains(terms, test(constant(!all))) {
		return constant(!all)
	}
	terms = slices.DeleteFunc(terms, func(t test) bool { return t == constant(all) })
	switch len(terms) {
	case 0:
		return constant(all)
	case 1:
		return terms[0]
	}
	return &junction{all: all, terms: terms}
}

func (j *junction) fieldIDs(ids []int) []int {
	for _, term := range j.terms {
		ids = term.fieldIDs(ids)
	}
	return ids
}

func (j *junction) evaluate(rows int, column columnSource) bitmap {
	b := j.terms[0].evaluate(rows, column)
	for _, term := range j.terms[1:] {
		switch {
		case !j.all:
			b.or(term.evaluate(rows, column))
		case b.any():
			b.and(term.evaluate(rows, column))
		}
	}
	return b
}

func (j *junction) mightMatch(rows int64, stats statsSource) bool {
	for _, term := range j.terms {
		if term.mightMatch(rows, stats) != j.all {
			return !j.all
		}
	}
	return j.all
}
