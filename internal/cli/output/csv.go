package output

import (
	"bytes"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// csvSpecial marks the bytes that make a field need quotes.
type csvSpecial [256]bool

// newCSVWriter writes RFC 4180, in which NULL is an empty field and the empty string is "".
func newCSVWriter(w io.Writer, format Format, fields []types.Field, escapeFormulas bool) Writer {
	delimiter := byte(',')
	if format == TSV {
		delimiter = '\t'
	}
	special := &csvSpecial{'"': true, '\r': true, '\n': true}
	special[delimiter] = true
	text, quotedText := special.appendField, appendCSVQuoted
	if escapeFormulas {
		text, quotedText = defusing(text), defusing(quotedText)
	}
	l := &lineWriter{w: w, fields: fields, before: make([]string, len(fields)), end: "\n"}
	l.cell = func(t types.Type, a arrow.Array) cell { return special.cell(t, a, text) }
	for i, f := range fields {
		if i > 0 {
			l.before[i] = string(rune(delimiter))
		}
		l.header = append(l.header, l.before[i]...)
		// Readers guess the delimiter and the encoding from the header, so it must not mislead them.
		if strings.ContainsAny(f.Name, ",;|\t\uFEFF") {
			l.header = quotedText(l.header, []byte(f.Name))
		} else {
			l.header = text(l.header, []byte(f.Name))
		}
	}
	l.header = append(l.header, '\n')
	return l
}

// defusing puts an apostrophe before text that a spreadsheet would run as a formula.
func defusing(write func(dst, field []byte) []byte) func(dst, field []byte) []byte {
	return func(dst, field []byte) []byte {
		if start := bytes.TrimLeft(field, " \t\r\n"); len(start) > 0 && strings.IndexByte("=+-@", start[0]) >= 0 {
			field = append([]byte{'\''}, field...)
		}
		return write(dst, field)
	}
}

func (s *csvSpecial) cell(t types.Type, a arrow.Array, text func(dst, field []byte) []byte) cell {
	switch {
	case t.IsText():
		return orNull(a, "", stringCell(a.(*array.String), text))
	case t.Scalar():
		return orNull(a, "", plainCell(t, a))
	default:
		return orNull(a, "", quoted(plainCell(t, a), s.appendField))
	}
}

func (s *csvSpecial) appendField(dst, field []byte) []byte {
	if len(field) == 0 {
		return append(dst, `""`...)
	}
	for _, b := range field {
		if s[b] {
			return appendCSVQuoted(dst, field)
		}
	}
	return append(dst, field...)
}

func appendCSVQuoted(dst, field []byte) []byte {
	dst = append(dst, '"')
	for {
		before, after, found := bytes.Cut(field, []byte{'"'})
		dst = append(append(dst, before...), '"')
		if !found {
			return dst
		}
		dst, field = append(dst, '"'), after
	}
}
