package expr

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// ParseAssignment reads "column = literal", and returns the literal as a Go value. Errors give the
// cause alone.
func ParseAssignment(sql string) (column string, value any, err error) {
	e, err := Parse(sql)
	if err != nil || e.kind != kindCompare || e.op != Eq || e.subject.literal != nil || e.operands[0].literal == nil || e.operands[0].at == e.subject.at {
		return "", nil, errors.New(`want COLUMN=LITERAL, with text in single quotes, as in "status='open'", total=9.5 or note=NULL`)
	}
	switch l := e.operands[0].literal; l.class {
	case classNull:
	case classBoolean:
		value = l.text == "true"
	case classNumber:
		value = json.Number(l.text)
	case classBytes:
		value = []byte(l.text)
	default:
		value = l.text
	}
	return e.subject.column, value, nil
}

// ValueOf returns the value of type t that a filter would find equal to a Go value. Errors give the
// cause alone. It does not check lengths, or NOT NULL.
func ValueOf(value any, t types.Type) (types.Value, error) {
	l := literalOf(value)
	switch {
	case l.class == classNull:
		return types.Value{}, nil
	case !t.Scalar():
		return types.Value{}, fmt.Errorf("the only literal of type %s is NULL", t)
	case l.class == classUnusable:
		return types.Value{}, fmt.Errorf("a Go value of type %T is no literal", value)
	}
	p, err := l.locate(t)
	if t.NotNull = false; err != nil {
		return types.Value{}, fmt.Errorf("%s is not of type %s: %w", l, t, err)
	} else if p.side != 0 {
		return types.Value{}, fmt.Errorf("%s does not fit the type %s", l, t)
	}
	return p.value, nil
}
