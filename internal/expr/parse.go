package expr

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"
)

// Parse reads a SQL condition. Each ? takes the next argument as a literal; in an IN list a slice
// stands for its elements. Blank text is an error, so that a lost condition never means all rows.
func Parse(sql string, args ...any) (Expr, error) {
	tokens, err := lex(sql)
	if err != nil {
		return Expr{}, err
	}
	p := parser{tokens: tokens, args: args}
	e := p.disjunction()
	if p.peek().kind != tokenEnd {
		p.expected("AND, OR or the end")
	}
	if len(p.args) > 0 {
		p.fail(position(0).errorf("%d arguments for %d placeholders", len(args), len(args)-len(p.args)))
	}
	if p.err != nil {
		return Expr{}, p.err
	}
	return e, nil
}

// parser descends recursively. After its first error it sees only the end, and so unwinds.
type parser struct {
	tokens []token
	args   []any
	depth  int
	err    error
}

var (
	comparisons = map[string]Op{"=": Eq, "==": Eq, "!=": Ne, "<>": Ne, "<": Lt, "<=": Le, ">": Gt, ">=": Ge}
	reserved    = []string{"AND", "OR", "NOT", "IN", "IS", "BETWEEN", "LIKE"}
)

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

func (p *parser) expected(what string) {
	p.fail(p.peek().at.errorf("expected %s, found %s", what, p.peek()))
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) require(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

func (p *parser) disjunction() Expr { return Or(p.series("OR", p.conjunction)...) }

func (p *parser) conjunction() Expr { return And(p.series("AND", p.factor)...) }

func (p *parser) series(separator string, term func() Expr) []Expr {
	terms := []Expr{term()}
	for p.accept(separator) {
		terms = append(terms, term())
	}
	return terms
}

func (p *parser) factor() Expr {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.fail(p.peek().at.errorf("nested more than %d deep", maxDepth))
	}
	switch {
	case p.accept("NOT"):
		return Not(p.factor())
	case p.accept("("):
		e := p.disjunction()
		p.require(")")
		return e
	}
	subject := p.operand()
	subject.mayBeText = false
	return p.condition(subject)
}

func (p *parser) condition(subject operand) Expr {
	if op, ok := comparisons[p.peek().text]; ok && p.peek().kind == tokenSymbol {
		p.next()
		return comparison(op, subject, p.operand())
	}
	if p.accept("IS") {
		negated := p.accept("NOT")
		p.require("NULL")
		return notIf(negated, Expr{kind: kindIsNull, subject: subject})
	}
	negated := p.accept("NOT")
	switch {
	case p.accept("IN"):
		return notIf(negated, p.list(subject))
	case p.accept("LIKE"):
		return notIf(negated, p.like(subject))
	case p.accept("BETWEEN"):
		low := p.operand()
		p.require("AND")
		return notIf(negated, And(comparison(Ge, subject, low), comparison(Le, subject, p.operand())))
	case negated:
		p.expected("IN, BETWEEN or LIKE")
	}
	return comparison(Eq, subject, operand{literal: literalOf(true), at: subject.at})
}

func notIf(negated bool, e Expr) Expr {
	if negated {
		return Not(e)
	}
	return e
}

func (p *parser) list(subject operand) Expr {
	e := Expr{kind: kindIn, subject: subject}
	p.require("(")
	for more := true; more; more = p.accept(",") {
		if at := p.peek().at; p.accept("?") {
			e.operands = appendValues(e.operands, p.argument(at), at)
		} else {
			e.operands = append(e.operands, p.operand())
		}
	}
	p.require(")")
	return e
}

func (p *parser) like(subject operand) Expr {
	e := Expr{kind: kindLike, subject: subject, operands: []operand{p.operand()}}
	if p.accept("ESCAPE") {
		o := p.operand()
		if l := o.literal; l != nil && l.class == classString && utf8.RuneCountInString(l.text) == 1 {
			e.escape, _ = utf8.DecodeRuneInString(l.text)
		}
		if e.escape == 0 {
			p.fail(o.at.errorf("ESCAPE needs a string of one character"))
		}
	}
	return e
}

func (p *parser) argument(at position) any {
	if len(p.args) == 0 {
		p.fail(at.errorf("no argument for this placeholder"))
		return nil
	}
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

func (p *parser) operand() operand {
	t := p.peek()
	if t.kind == tokenEnd || t.kind == tokenSymbol && !t.is("?") || slices.ContainsFunc(reserved, t.is) {
		p.expected("a column or a value")
		return operand{}
	}
	p.next()
	if l := p.literal(t); l != nil {
		return operand{literal: l, at: t.at}
	}
	return operand{column: t.text, mayBeText: true, at: t.at}
}

// literal reads the literal that starts with t, or returns nil if t names a column.
func (p *parser) literal(t token) *literal {
	switch {
	case t.kind == tokenString:
		return &literal{class: classString, text: t.text}
	case t.kind == tokenNumber:
		return &literal{class: classNumber, text: t.text}
	case t.is("?"):
		return literalOf(p.argument(t.at))
	case t.is("NULL"):
		return literalOf(nil)
	case t.is("TRUE"), t.is("FALSE"):
		return literalOf(t.is("TRUE"))
	case p.peek().kind != tokenString:
		return nil
	case t.is("DATE"), t.is("TIMESTAMP"):
		return &literal{class: classTimestamp, text: p.next().text}
	case t.is("TIME"):
		return &literal{class: classTimeOfDay, text: p.next().text}
	case t.is("X"):
		digits := p.next()
		data, err := hex.DecodeString(strings.ReplaceAll(digits.text, " ", ""))
		if err != nil {
			p.fail(digits.at.errorf("%s is not pairs of hexadecimal digits", digits))
		}
		return literalOf(data)
	}
	return nil
}
