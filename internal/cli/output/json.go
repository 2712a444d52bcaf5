package output

import (
	"io"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// newJSONWriter writes JSON Lines: an object for each row.
func newJSONWriter(w io.Writer, fields []types.Field) Writer {
	before, end := objectParts(fields)
	return &lineWriter{w: w, fields: fields, before: before, end: end + "\n", cell: jsonCell}
}

// objectParts returns the text before each member's value, and after the last.
func objectParts(fields []types.Field) (before []string, end string) {
	if len(fields) == 0 {
		return nil, "{}"
	}
	lead := byte('{')
	for _, f := range fields {
		before = append(before, string(appendJSONString([]byte{lead}, []byte(f.Name)))+":")
		lead = ','
	}
	return before, "}"
}

func jsonCell(t types.Type, a arrow.Array) cell { return orNull(a, "null", jsonValue(t, a)) }

func jsonValue(t types.Type, a arrow.Array) cell {
	switch t.Kind {
	case types.Boolean, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Decimal:
		return plainCell(t, a)
	case types.Float, types.Double:
		return quoted(plainCell(t, a), appendJSONFloat)
	case types.Char, types.VarChar:
		return stringCell(a.(*array.String), appendJSONString)
	case types.Array, types.Vector:
		list := a.(array.ListLike)
		return sequenceCell(list, '[', ']', jsonCell(*t.Elem, list.ListValues()))
	case types.Map, types.Multiset:
		return mapCell(t, a.(*array.Map))
	case types.Row:
		return rowCell(t, a.(*array.Struct))
	default:
		return quoted(plainCell(t, a), appendJSONString)
	}
}

func sequenceCell(list array.ListLike, open, end byte, element cell) cell {
	return func(dst []byte, row int) []byte {
		dst = append(dst, open)
		from, to := list.ValueOffsets(row)
		for i := from; i < to; i++ {
			if i > from {
				dst = append(dst, ',')
			}
			dst = element(dst, int(i))
		}
		return append(dst, end)
	}
}

// mapCell writes an object. JSON's keys are strings, so a key of any other type is given as its text.
func mapCell(t types.Type, m *array.Map) cell {
	key := quoted(plainCell(*t.Key, m.Keys()), appendJSONString)
	value := jsonCell(*t.Elem, m.Items())
	return sequenceCell(m, '{', '}', func(dst []byte, i int) []byte {
		return value(append(key(dst, i), ':'), i)
	})
}

func rowCell(t types.Type, a *array.Struct) cell {
	before, end := objectParts(t.Fields)
	members := make([]cell, len(t.Fields))
	for i, f := range t.Fields {
		members[i] = jsonCell(f.Type, a.Field(i))
	}
	return func(dst []byte, row int) []byte {
		for i, member := range members {
			dst = member(append(dst, before[i]...), row)
		}
		return append(dst, end...)
	}
}

// appendJSONFloat quotes NaN and the infinities, for which JSON has no number.
func appendJSONFloat(dst, number []byte) []byte {
	if last := number[len(number)-1]; last < '0' || last > '9' {
		return appendJSONString(dst, number)
	}
	return append(dst, number...)
}

// appendJSONString writes U+FFFD for a byte that is not UTF-8, which JSON cannot hold.
func appendJSONString(dst, s []byte) []byte {
	dst = append(dst, '"')
	done := 0
	for i := 0; i < len(s); {
		b := s[i]
		if b >= ' ' && b < utf8.RuneSelf && b != '"' && b != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(s[i:])
		if size == 1 {
			dst = appendEscape(append(dst, s[done:i]...), r)
			done = i + 1
		}
		i += size
	}
	return append(append(dst, s[done:]...), '"')
}
