package expr

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Bind checks a filter against columns, which must have distinct ids. It returns nil for a filter
// that accepts every row.
func Bind(e Expr, fields []types.Field) (*Predicate, error) {
	root, err := binder(fields).bind(e, false, 0)
	if err != nil {
		return nil, err
	}
	return predicateOf(root), nil
}

type binder []types.Field

// bind returns the test for where e is TRUE or, if negated, for where it is FALSE.
func (b binder) bind(e Expr, negated bool, depth int) (test, error) {
	if depth > maxDepth {
		return nil, position(0).errorf("nested more than %d deep", maxDepth)
	}
	switch e.kind {
	case kindNot:
		return b.bind(e.children[0], !negated, depth+1)
	case kindAnd, kindOr:
		terms := make([]test, len(e.children))
		for i, child := range e.children {
			var err error
			if terms[i], err = b.bind(child, negated, depth+1); err != nil {
				return nil, err
			}
		}
		return combine((e.kind == kindAnd) != negated, terms), nil
	}
	for _, o := range append([]operand{e.subject}, e.operands...) {
		if o.literal != nil && o.literal.class == classUnusable {
			return nil, o.at.errorf("%s", o.literal.text)
		}
	}
	switch e.kind {
	case kindCompare:
		if negated {
			e.op = e.op.negated()
		}
		return b.compare(e.op, e.subject, e.operands[0])
	case kindIn:
		return b.in(e, negated)
	case kindLike:
		return b.like(e, negated)
	default:
		return b.isNull(e.subject, negated)
	}
}

func (b binder) field(o operand) (types.Field, error) {
	if i := types.IndexOf(b, o.column); i >= 0 {
		return b[i], nil
	}
	hint := suggest.Hint(o.column, types.Names(b))
	if hint == "" && o.mayBeText {
		hint = "; text goes in single quotes"
	}
	return types.Field{}, o.at.errorf("no column %q%s", o.column, hint)
}

func (b binder) scalar(o operand) (types.Field, error) {
	f, err := b.field(o)
	if err == nil && !f.Type.Scalar() {
		err = o.at.errorf("column %q is %s, which allows only IS NULL and IS NOT NULL", f.Name, f.Type)
	}
	return f, err
}

func locate(o operand, f types.Field) (place, error) {
	p, err := o.literal.locate(f.Type)
	if err != nil {
		return place{}, o.at.errorf("cannot compare column %q (%s) with %s: %w", f.Name, f.Type, o.literal, err)
	}
	return p, nil
}

func (o operand) isNull() bool { return o.literal != nil && o.literal.class == classNull }

func (b binder) isNull(o operand, negated bool) (test, error) {
	if o.literal != nil {
		return constant(o.isNull() != negated), nil
	}
	f, err := b.field(o)
	return &nullTest{id: f.ID, negated: negated}, err
}

func (b binder) compare(op Op, left, right operand) (test, error) {
	switch {
	case left.literal != nil && right.literal != nil:
		return compareLiterals(op, left, right)
	case left.literal != nil:
		return b.compare(op.swapped(), right, left)
	case right.literal == nil:
		return b.compareColumns(op, left, right)
	}
	f, err := b.scalar(left)
	if err != nil || right.isNull() {
		return constant(false), err
	}
	p, err := locate(right, f)
	if err != nil {
		return nil, err
	}
	// A value equal to p.value is ordered against the literal by the side that the literal is on.
	if p.side != 0 {
		if op &^= Eq; op.holds(-p.side) {
			op |= Eq
		}
	}
	switch op {
	case 0:
		return constant(false), nil
	case Lt | Eq | Gt:
		return &nullTest{id: f.ID, negated: true}, nil
	}
	return newValueTest(f, op, p.value), nil
}

func (b binder) compareColumns(op Op, subject, o operand) (test, error) {
	left, err := b.scalar(subject)
	if err != nil {
		return nil, err
	}
	right, err := b.scalar(o)
	if err != nil {
		return nil, err
	}
	if !arrow.TypeEqual(left.Type.Arrow(), right.Type.Arrow()) {
		return nil, o.at.errorf("cannot compare column %q (%s) with column %q (%s): %w",
			left.Name, left.Type, right.Name, right.Type, errMismatch)
	}
	return &pairTest{left: left.ID, right: right.ID, op: op}, nil
}

func compareLiterals(op Op, left, right operand) (test, error) {
	l, r := left.literal, right.literal
	if left.isNull() || right.isNull() {
		return constant(false), nil
	}
	if l.class == r.class {
		switch l.class {
		case classBoolean, classString, classBytes:
			return constant(op.holds(strings.Compare(l.text, r.text))), nil
		case classNumber:
			x, okX := exactNumber(l.text)
			if y, okY := exactNumber(r.text); okX && okY {
				return constant(op.holds(x.Cmp(y))), nil
			}
		}
	}
	return nil, left.at.errorf("cannot compare %s with %s; one side should be a column", l, r)
}

func (b binder) in(e Expr, negated bool) (test, error) {
	if e.subject.literal != nil || slices.ContainsFunc(e.operands, func(o operand) bool { return o.literal == nil }) {
		terms := make([]Expr, len(e.operands))
		for i, o := range e.operands {
			terms[i] = comparison(Eq, e.subject, o)
		}
		return b.bind(Or(terms...), negated, 0)
	}
	f, err := b.scalar(e.subject)
	if err != nil || len(e.operands) == 0 {
		return constant(negated), err
	}
	values := make([]types.Value, 0, len(e.operands))
	for _, o := range e.operands {
		if o.isNull() {
			continue
		}
		p, err := locate(o, f)
		if err != nil {
			return nil, err
		}
		if p.side == 0 {
			values = append(values, p.value)
		}
	}
	switch {
	case negated && slices.ContainsFunc(e.operands, operand.isNull), !negated && len(values) == 0:
		return constant(false), nil
	case len(values) == 0:
		return &nullTest{id: f.ID, negated: true}, nil
	}
	return newSetTest(f, values, negated), nil
}

func (b binder) like(e Expr, negated bool) (test, error) {
	o := e.operands[0]
	if e.subject.literal != nil {
		return nil, e.subject.at.errorf("LIKE needs a column on its left")
	}
	f, err := b.field(e.subject)
	switch {
	case err != nil:
		return nil, err
	case !f.Type.IsText():
		return nil, e.subject.at.errorf("LIKE needs text, and column %q is %s", f.Name, f.Type)
	case o.isNull():
		return constant(false), nil
	case o.literal == nil || o.literal.class != classString:
		return nil, o.at.errorf("LIKE needs a pattern in single quotes")
	}
	t, err := newLikeTest(f, o.literal.text, e.escape, negated)
	if err != nil {
		return nil, o.at.errorf("LIKE pattern %s: %w", o.literal, err)
	}
	return t, nil
}
