// Package expr holds row filters: their SQL form, and their evaluation over batches and over
// statistics.
//
// An Expr names columns and holds literals as they were given. Bind turns it into a Predicate, in
// which every NOT is pushed to the leaves and every literal has its column's type. With no NOT
// above it a leaf need only say where it is TRUE, and that gives SQL's three-valued answer.
//
// Floats compare as in SQL engines: -0.0 equals 0.0, and NaN equals itself and is greatest.
package expr

import "github.com/tarnlake/tarn/internal/errs"

// maxDepth bounds the nesting of a filter, and with it every recursion in this package.
const maxDepth = 500

// Op is a comparison: the set of orderings for which it holds, a bit for each.
type Op uint8

// The comparisons.
const (
	Lt Op = 1 << iota
	Eq
	Gt
	Le = Lt | Eq
	Ge = Gt | Eq
	Ne = Lt | Gt
)

// holds reports whether the comparison accepts an order of -1, 0 or +1.
func (op Op) holds(order int) bool { return op>>uint(order+1)&1 != 0 }

func (op Op) negated() Op { return op ^ (Lt | Eq | Gt) }

// swapped returns the comparison that holds with its sides exchanged.
func (op Op) swapped() Op { return op&Eq | op&Lt<<2 | op&Gt>>2 }

// Expr is a filter that is not yet tied to a schema. The zero Expr accepts every row.
type Expr struct {
	kind     kind
	op       Op
	escape   rune // of a LIKE; 0 for none
	children []Expr
	subject  operand
	operands []operand // the other side of a comparison, an IN list, or a LIKE pattern
}

type kind uint8

const (
	kindAnd kind = iota
	kindOr
	kindNot
	kindCompare
	kindIn
	kindIsNull
	kindLike
)

// operand is a column or a literal.
type operand struct {
	literal   *literal // nil for a column
	column    string
	mayBeText bool // a column written where a value usually is
	at        position
}

// position counts characters of SQL text from 1. It is 0 in a filter built by calls.
type position int

func (at position) errorf(format string, args ...any) error {
	if at == 0 {
		return errs.New(errs.Invalid, "filter: "+format, args...)
	}
	return errs.New(errs.Invalid, "filter, position %d: "+format, append([]any{int(at)}, args...)...)
}

// Compare compares a column with a Go value. Bind reports a value that is of no use.
func Compare(op Op, column string, value any) Expr {
	return comparison(op, operand{column: column}, operand{literal: literalOf(value)})
}

func comparison(op Op, left, right operand) Expr {
	return Expr{kind: kindCompare, op: op, subject: left, operands: []operand{right}}
}

// In tests a column against a list. A slice among the values stands for its elements, unless it
// is a slice of bytes.
func In(column string, values ...any) Expr {
	e := Expr{kind: kindIn, subject: operand{column: column}}
	for _, v := range values {
		e.operands = appendValues(e.operands, v, 0)
	}
	return e
}

// IsNull tests a column for NULL.
func IsNull(column string) Expr {
	return Expr{kind: kindIsNull, subject: operand{column: column}}
}

// And holds where all its terms do. With none it accepts every row.
func And(terms ...Expr) Expr { return join(kindAnd, terms) }

// Or holds where any of its terms does. With none it accepts no row.
func Or(terms ...Expr) Expr { return join(kindOr, terms) }

// Not negates e. Where e is unknown, so is the result.
func Not(e Expr) Expr { return Expr{kind: kindNot, children: []Expr{e}} }

// join flattens, so that a filter grown one term at a time stays shallow.
func join(k kind, terms []Expr) Expr {
	e := Expr{kind: k}
	for _, term := range terms {
		if term.kind == k {
			e.children = append(e.children, term.children...)
		} else {
			e.children = append(e.children, term)
		}
	}
	if len(e.children) == 1 {
		return e.children[0]
	}
	return e
}
