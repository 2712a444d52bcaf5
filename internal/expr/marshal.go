package expr

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"
)

// wireExpr is an Expr on its way to another process. Text travels as bytes and a float as its
// bits, since JSON has no room for invalid UTF-8 or NaN.
type wireExpr struct {
	Kind     kind
	Op       Op
	Escape   rune
	Children []wireExpr
	Operands []wireOperand // the subject first
}

type wireOperand struct {
	Column  string       `json:",omitempty"`
	Literal *wireLiteral `json:",omitempty"`
}

type wireLiteral struct {
	Class          class
	Text           []byte  `json:",omitempty"`
	Float          *uint64 `json:",omitempty"`
	Seconds, Nanos int64   `json:",omitempty"`
	Zone           int     `json:",omitempty"`
}

// MarshalJSON writes e for UnmarshalJSON, without its positions in SQL text.
func (e Expr) MarshalJSON() ([]byte, error) { return json.Marshal(e.wire()) }

// UnmarshalJSON reads what MarshalJSON wrote. Only the caller can tell that it arrived unchanged.
func (e *Expr) UnmarshalJSON(data []byte) error {
	var w wireExpr
	if err := json.Unmarshal(data, &w); err != nil {
		return err
	}
	if w.malformed() {
		return errors.New("a term of its filter lacks a part")
	}
	*e = w.expr()
	return nil
}

// malformed reports whether a term lacks what Bind takes for granted.
func (w wireExpr) malformed() bool {
	switch w.Kind {
	case kindNot:
		return len(w.Children) != 1 || w.Children[0].malformed()
	case kindAnd, kindOr:
		return slices.ContainsFunc(w.Children, wireExpr.malformed)
	case kindCompare, kindLike:
		return len(w.Operands) != 2
	default:
		return w.Kind > kindLike
	}
}

func (e Expr) wire() wireExpr {
	w := wireExpr{Kind: e.kind, Op: e.op, Escape: e.escape}
	for _, child := range e.children {
		w.Children = append(w.Children, child.wire())
	}
	for _, o := range append([]operand{e.subject}, e.operands...) {
		w.Operands = append(w.Operands, wireOperand{Column: o.column, Literal: o.literal.wire()})
	}
	return w
}

func (w wireExpr) expr() Expr {
	e := Expr{kind: w.Kind, op: w.Op, escape: w.Escape}
	for _, child := range w.Children {
		e.children = append(e.children, child.expr())
	}
	for i, o := range w.Operands {
		if decoded := (operand{column: o.Column, literal: o.Literal.literal()}); i == 0 {
			e.subject = decoded
		} else {
			e.operands = append(e.operands, decoded)
		}
	}
	return e
}

func (l *literal) wire() *wireLiteral {
	if l == nil {
		return nil
	}
	w := &wireLiteral{Class: l.class, Text: []byte(l.text)}
	if l.float != nil {
		w.Float = new(math.Float64bits(*l.float))
	}
	if l.class == classGoTime {
		w.Seconds, w.Nanos = l.time.Unix(), int64(l.time.Nanosecond())
		_, w.Zone = l.time.Zone()
	}
	return w
}

func (w *wireLiteral) literal() *literal {
	if w == nil {
		return nil
	}
	l := &literal{class: w.Class, text: string(w.Text)}
	if w.Float != nil {
		l.float = new(math.Float64frombits(*w.Float))
	}
	if w.Class == classGoTime {
		l.time = time.Unix(w.Seconds, w.Nanos).In(time.FixedZone("", w.Zone))
	}
	return l
}
