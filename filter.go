package tarn

import (
	"cmp"
	"slices"

	"github.com/tarnlake/tarn/internal/expr"
)

// Filter chooses rows as SQL does: it keeps exactly those for which it is true, and a comparison
// with NULL is neither true nor false. The zero Filter is no condition: a scan keeps every row, and
// [Table.Delete] and [Table.Update] refuse it.
//
// A value may be a number, string, bool, []byte or time.Time, a time.Duration since midnight, or a
// pointer or sql.Null of these. A string is read as its column's type. A time is compared exactly, so
// cut it as [WriteRows] does to find the row that was written with it. Mistakes in a filter are
// reported by the call that uses it. A filter holds copies of its values and never changes, so
// goroutines may share it.
type Filter struct {
	expr   expr.Expr
	err    error
	stated bool // false if it keeps every row for want of a condition
}

// Where reads a SQL condition, such as "status IN (?) AND total > 100". It has comparisons, IN,
// BETWEEN, IS NULL, LIKE, AND, OR and NOT. A column's name may stand in double quotes, with any of
// its own doubled. Each ? takes the next argument as a value, and in an IN list a slice stands for
// its elements. Blank text is an error.
func Where(sql string, args ...any) Filter {
	e, err := expr.Parse(sql, args...)
	return Filter{expr: e, err: err, stated: true}
}

// Eq is column = value.
func Eq(column string, value any) Filter {
	return Filter{expr: expr.Compare(expr.Eq, column, value), stated: true}
}

// In is column IN (values). A slice, other than of bytes, stands for its elements.
func In(column string, values ...any) Filter {
	return Filter{expr: expr.In(column, values...), stated: true}
}

// Not is true where f is false.
func Not(f Filter) Filter { return Filter{expr: expr.Not(f.expr), err: f.err, stated: f.stated} }

// And is true where all of the filters are. With none it is the zero Filter.
func And(filters ...Filter) Filter {
	all := join(expr.And, filters)
	all.stated = slices.ContainsFunc(filters, func(f Filter) bool { return f.stated })
	return all
}

// Or is true where any of the filters is. With none it keeps no row.
func Or(filters ...Filter) Filter {
	some := join(expr.Or, filters)
	some.stated = !slices.ContainsFunc(filters, func(f Filter) bool { return !f.stated })
	return some
}

func join(connect func(...expr.Expr) expr.Expr, filters []Filter) Filter {
	var err error
	terms := make([]expr.Expr, len(filters))
	for i, f := range filters {
		terms[i], err = f.expr, cmp.Or(err, f.err)
	}
	return Filter{expr: connect(terms...), err: err}
}

// checkStated keeps a filter that was never set from changing every row.
func (f Filter) checkStated() error {
	if f.err == nil && !f.stated {
		return invalid(`the filter has no condition; to change every row, pass Where("TRUE")`)
	}
	return f.err
}
