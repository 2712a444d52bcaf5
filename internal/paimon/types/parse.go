package types

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Parse reads a SQL type, in any case: Paimon's spellings and the usual aliases. VARCHAR and
// VARBINARY without a length are unbounded. A failure is errs.Invalid and gives its position.
func Parse(sql string) (Type, error) {
	t, err := parseType(sql, MaxLength)
	if err != nil {
		return Type{}, errs.New(errs.Invalid, "%w", err)
	}
	return t, nil
}

// ParseFields reads columns separated by commas, each a name, a type and an optional COMMENT 'text'.
// A name may be in backquotes or double quotes. Every id is 0; see Number.
func ParseFields(sql string) ([]Field, error) {
	p := newParser(sql, MaxLength)
	fields := p.fields()
	if p.peek() != "" {
		p.expected(`"," or the end`)
	}
	if p.err != nil {
		return nil, errs.New(errs.Invalid, "columns %.200q %w", sql, p.err)
	}
	return fields, nil
}

func parseType(sql string, varLength int) (Type, error) {
	p := newParser(sql, varLength)
	t := p.dataType()
	if p.peek() != "" {
		p.expected("the end")
	}
	if p.err != nil {
		return Type{}, fmt.Errorf("type %.200q %w", sql, p.err)
	}
	return t, nil
}

type parser struct {
	scanner
	varLength int // of a bare VARCHAR or VARBINARY
	depth     int
}

func newParser(sql string, varLength int) *parser {
	p := &parser{scanner: scanner{sql: sql}, varLength: varLength}
	p.advance(0)
	return p
}

// unknownType is the name of a type that Paimon 2.0 does not have.
type unknownType string

func (u unknownType) Error() string { return fmt.Sprintf("unknown type %.40q", string(u)) }

var kindsByName = func() map[string]Kind {
	kinds := map[string]Kind{
		"BOOL": Boolean, "INTEGER": Int, "LONG": BigInt, "REAL": Float, "DEC": Decimal, "NUMERIC": Decimal,
		"CHARACTER": Char, "DATETIME": Timestamp, "TIMESTAMP_NTZ": Timestamp, "TIMESTAMPTZ": TimestampLTZ,
		"STRUCT": Row,
	}
	for k := Boolean; k <= Blob; k++ {
		kinds[k.String()] = k
	}
	return kinds
}()

// foreignTypes are what other databases call a type, where no spelling would lead to ours.
var foreignTypes = map[string]string{
	"STR": "STRING", "UTF8": "STRING", "NVARCHAR": "STRING", "JSON": "STRING", "JSONB": "STRING", "UUID": "STRING",
	"BYTEA": "BYTES", "NUMBER": "DECIMAL", "LIST": "ARRAY", "SHORT": "SMALLINT",
	"INT16": "SMALLINT", "INT32": "INT", "INT64": "BIGINT", "INT2": "SMALLINT", "INT4": "INT", "INT8": "BIGINT",
	"FLOAT32": "FLOAT", "FLOAT64": "DOUBLE", "FLOAT4": "FLOAT", "FLOAT8": "DOUBLE",
}

func typeHint(word string) string {
	if ours, ok := foreignTypes[strings.ToUpper(word)]; ok {
		return fmt.Sprintf("; did you mean %q?", ours)
	}
	names := append(slices.Sorted(maps.Keys(kindsByName)), "STRING", "BYTES")
	return cmp.Or(suggest.Hint(word, names), "; the usual ones are STRING, BIGINT, DOUBLE, DECIMAL(p, s), BOOLEAN, DATE and TIMESTAMP")
}

func (p *parser) fields() []Field {
	start := p.pos
	var fields []Field
	for more := true; more; more = p.accept(",") {
		f := Field{Name: p.name()}
		p.accept(":")
		f.Type = p.dataType()
		if p.accept("COMMENT") || p.peek() == "'" {
			f.Description = p.quoted("'")
		}
		fields = append(fields, f)
	}
	p.fail(start, checkNames(fields))
	return fields
}

func (p *parser) dataType() Type {
	start := p.pos
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.fail(start, errTooDeep)
		return Type{}
	}
	t := p.namedType()
	p.fail(start, t.check())
	for {
		t.NotNull = p.notNull()
		switch element := t; {
		case p.accept("ARRAY"):
			t = Type{Kind: Array, Elem: &element}
		case p.accept("["):
			p.expect("]")
			t = Type{Kind: Array, Elem: &element}
		case p.accept("MULTISET"):
			t = multisetOf(element)
		default:
			return t
		}
		if p.depth-1+t.depth() > maxDepth {
			p.fail(start, errTooDeep)
		}
	}
}

func (p *parser) notNull() bool {
	if p.accept("NOT") {
		p.expect("NULL")
		return true
	}
	p.accept("NULL")
	return false
}

func (p *parser) namedType() Type {
	switch {
	case p.accept("STRING"), p.accept("TEXT"):
		return String
	case p.accept("BYTES"), p.accept("BYTEA"):
		return Bytes
	}
	word := p.peek()
	kind, known := kindsByName[strings.ToUpper(word)]
	switch {
	case !strings.ContainsFunc(word, isWordRune):
		p.expected("a type")
	case !known:
		p.fail(p.pos, fmt.Errorf("%w%s", unknownType(word), typeHint(word)))
	default:
		p.advance(len(word))
	}
	if kind >= Array && kind <= Row {
		return p.nestedType(kind)
	}
	return p.scalarType(kind)
}

func (p *parser) scalarType(kind Kind) Type {
	if kind == Char && p.accept("VARYING") {
		kind = VarChar
	}
	t := Type{Kind: kind}
	switch kind {
	case Double:
		p.accept("PRECISION")
	case Char, Binary:
		t.Length = p.parameter(1)
	case VarChar, VarBinary:
		t.Length = p.parameter(p.varLength)
	case Decimal:
		t.Precision = 10
		if p.accept("(") {
			t.Precision = p.number()
			if p.accept(",") {
				t.Scale = p.number()
			}
			p.expect(")")
		}
	case Time:
		t.Precision = p.parameter(0)
		p.zone("WITHOUT")
	case Timestamp:
		t.Precision = p.parameter(6)
		if !p.zone("WITHOUT") && p.zone("WITH") {
			t.Kind = TimestampLTZ
		}
	case TimestampLTZ:
		t.Precision = p.parameter(6)
	}
	return t
}

func (p *parser) parameter(otherwise int) int {
	if !p.accept("(") {
		return otherwise
	}
	n := p.number()
	p.expect(")")
	return n
}

func (p *parser) zone(preposition string) bool {
	if !p.accept(preposition) {
		return false
	}
	p.accept("LOCAL")
	p.expect("TIME", "ZONE")
	return true
}

func (p *parser) nestedType(kind Kind) Type {
	closer := ")"
	if !p.accept("(") {
		closer = ">"
		p.expect("<")
	}
	t := Type{Kind: kind}
	switch kind {
	case Array:
		t.Elem = new(p.dataType())
	case Vector:
		t.Elem = new(p.dataType())
		p.expect(",")
		t.Length = p.number()
	case Map:
		t.Key = new(p.dataType())
		p.expect(",")
		t.Elem = new(p.dataType())
	case Multiset:
		t = multisetOf(p.dataType())
	case Row:
		if p.peek() != closer {
			t.Fields = p.fields()
		}
	}
	p.expect(closer)
	return t
}
