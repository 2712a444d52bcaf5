package cast

import (
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// speller appends a value as Java prints it.
type speller func(dst []byte, v types.Value) ([]byte, error)

func spellerOf(t types.Type) speller {
	switch {
	case t.Kind == types.Boolean:
		return func(dst []byte, v types.Value) ([]byte, error) { return strconv.AppendBool(dst, v.Int() != 0), nil }
	case t.IsInteger():
		return func(dst []byte, v types.Value) ([]byte, error) { return strconv.AppendInt(dst, v.Int(), 10), nil }
	case t.IsFloat():
		bits := text.Bits(t.Kind)
		return func(dst []byte, v types.Value) ([]byte, error) { return appendFloat(dst, v.Float(), bits), nil }
	case t.Kind == types.Decimal:
		return func(dst []byte, v types.Value) ([]byte, error) {
			return text.AppendDecimal(dst, v.Decimal(), t.Scale), nil
		}
	case t.Kind == types.Date:
		return func(dst []byte, v types.Value) ([]byte, error) { return appendDate(dst, v.Int()) }
	case t.Kind == types.Time:
		return func(dst []byte, v types.Value) ([]byte, error) { return appendTime(dst, v.Int(), t.Precision), nil }
	case t.IsTimestamp():
		split := splitterFor(t, types.String)
		return func(dst []byte, v types.Value) ([]byte, error) { return split(v).append(dst, t.Precision) }
	}
	return func(dst []byte, v types.Value) ([]byte, error) {
		if t.IsBytes() && !utf8.Valid(v.Bytes()) {
			return dst, errUTF8
		}
		return append(dst, v.Bytes()...), nil
	}
}

// printer appends one row of an array of any type.
type printer func(dst []byte, a arrow.Array, row int) ([]byte, error)

// printerOf returns nil if Java cannot print some part of t.
func printerOf(t types.Type) printer {
	var parts []printer
	for part := range t.Parts() {
		p := printerOf(part)
		if p == nil {
			return nil
		}
		parts = append(parts, p)
	}
	var p printer
	switch {
	case t.Scalar():
		spell := spellerOf(t)
		p = func(dst []byte, a arrow.Array, row int) ([]byte, error) { return spell(dst, types.ValueAt(a, row)) }
	case t.Kind == types.Row:
		p = printMembers("{", ", ", "}", parts)
	case t.Kind == types.Array:
		p = printElements('[', ']', parts[0])
	case t.Kind == types.Map:
		p = printElements('{', '}', printMembers("", " -> ", "", parts))
	default:
		return nil
	}
	return func(dst []byte, a arrow.Array, row int) ([]byte, error) {
		if a.IsNull(row) {
			return append(dst, "null"...), nil
		}
		return p(dst, a, row)
	}
}

func printMembers(start, between, end string, members []printer) printer {
	return func(dst []byte, a arrow.Array, row int) (_ []byte, err error) {
		dst = append(dst, start...)
		for i := 0; i < len(members) && err == nil; i++ {
			if i > 0 {
				dst = append(dst, between...)
			}
			dst, err = members[i](dst, a.(*array.Struct).Field(i), row)
		}
		return append(dst, end...), err
	}
}

func printElements(start, end byte, element printer) printer {
	return func(dst []byte, a arrow.Array, row int) (_ []byte, err error) {
		list := a.(array.ListLike)
		dst = append(dst, start)
		from, to := list.ValueOffsets(row)
		for i := from; i < to && err == nil; i++ {
			if i > from {
				dst = append(dst, ", "...)
			}
			dst, err = element(dst, list.ListValues(), int(i))
		}
		return append(dst, end), err
	}
}

// cast ignores the length of to, as Java does.
func (p printer) cast(from, to types.Type) Cast {
	return func(a arrow.Array, hidden mask) (arrow.Array, error) {
		var scratch []byte
		return build(to, a.Len(), hidden.or(a), func(row int) (_ types.Value, err error) {
			if scratch, err = p(scratch[:0], a, row); err != nil {
				err = errs.New(errs.Unsupported, "part of a value written as %s cannot be read as %s: %w", from, to, err)
			}
			return types.BytesValue(scratch), err
		})
	}
}
