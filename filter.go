package tarn

import (
	"cmp"

	"github.com/tarnlake/tarn/internal/expr"
)

// Filter chooses rows as SQL does: it keeps exactly those for which it is true, and a comparison
// with NULL is neither true nor false. The zero Filter keeps every row.
//
// A value may be a number, string, bool, []byte or time.Time, a time.Duration since midnight, or a
// pointer or sql.Null of these. It is copied. A string is read as its column's type. Mistakes in a
// filter are reported by the scan that uses it.
type Filter struct {
	expr expr.Expr
	err  error
}

// Where reads a SQL condition, such as "status IN (?) AND total > 100". Each ? takes the next
// argument as a value, and in an IN list a slice stands for its elements. Blank text is an error.
func Where(sql string, args ...any) Filter {
	e, err := expr.Parse(sql, args...)
	return Filter{expr: e, err: err}
}

// Eq is column = value.
func Eq(column string, value any) Filter { return Filter{expr: expr.Compare(expr.Eq, column, value)} }

// Ne is column <> value.
func Ne(column string, value any) Filter { return Filter{expr: expr.Compare(expr.Ne, column, value)} }

// Lt is column < value.
func Lt(column string, value any) Filter { return Filter{expr: expr.Compare(expr.Lt, column, value)} }

// Le is column <= value.
func Le(column string, value any) Filter { return Filter{expr: expr.Compare(expr.Le, column, value)} }

// Gt is column > value.
func Gt(column string, value any) Filter { return Filter{expr: expr.Compare(expr.Gt, column, value)} }

// Ge is column >= value.
func Ge(column string, value any) Filter { return Filter{expr: expr.Compare(expr.Ge, column, value)} }

// In is column IN (values). A slice, other than of bytes, stands for its elements.
func In(column string, values ...any) Filter { return Filter{expr: expr.In(column, values...)} }

// IsNull is column IS NULL.
func IsNull(column string) Filter { return Filter{expr: expr.IsNull(column)} }

// Like is column LIKE pattern, in which % is any text and _ is one character.
func Like(column, pattern string) Filter { return Filter{expr: expr.Like(column, pattern)} }

// Not is true where f is false.
func Not(f Filter) Filter { return Filter{expr: expr.Not(f.expr), err: f.err} }

// And is true where all of the filters are. With none it keeps every row.
func And(filters ...Filter) Filter { return join(expr.And, filters) }

// Or is true where any of the filters is. With none it keeps no row.
func Or(filters ...Filter) Filter { return join(expr.Or, filters) }

func join(connect func(...expr.Expr) expr.Expr, filters []Filter) Filter {
	var err error
	terms := make([]expr.Expr, len(filters))
	for i, f := range filters {
		terms[i], err = f.expr, cmp.Or(err, f.err)
	}
	return Filter{expr: connect(terms...), err: err}
}
