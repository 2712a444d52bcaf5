package inspect

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

const nullText = "NULL"

// rowPrinter shows binary rows as text. Its first failure sticks.
type rowPrinter struct {
	fields    []types.Field
	named     bool
	separator string

	values []types.Value
	buffer []byte
	err    error
}

// partitionPrinter prints like "day=2024-01-31/region=eu". Values appear as a scan prints them,
// which is not always how directories spell them.
func partitionPrinter(fields []types.Field) *rowPrinter {
	return &rowPrinter{fields: fields, named: true, separator: "/"}
}

// keyPrinter prints like "42, eu".
func keyPrinter(fields []types.Field) *rowPrinter {
	return &rowPrinter{fields: fields, separator: ", "}
}

// print gives no text if there are no fields.
func (p *rowPrinter) print(row []byte) manifest.Maybe[string] {
	if len(p.fields) == 0 || p.err != nil {
		return manifest.Maybe[string]{}
	}
	if p.values, p.err = binrow.Decode(p.values[:0], p.fields, row); p.err != nil {
		return manifest.Maybe[string]{}
	}
	out := p.buffer[:0]
	for i, v := range p.values {
		if i > 0 {
			out = append(out, p.separator...)
		}
		if p.named {
			out = append(append(out, p.fields[i].Name...), '=')
		}
		out = p.appendValue(out, p.fields[i].Type, v)
	}
	p.buffer = out
	return manifest.Some(string(out))
}

func (p *rowPrinter) appendValue(dst []byte, t types.Type, v types.Value) []byte {
	switch {
	case v.IsNull():
		return append(dst, nullText...)
	case t.IsText() && p.needsQuotes(v.Bytes()):
		return strconv.AppendQuote(dst, string(v.Bytes()))
	default:
		return text.Append(dst, t, v)
	}
}

// needsQuotes keeps different rows from printing alike.
func (p *rowPrinter) needsQuotes(s []byte) bool {
	return len(s) == 0 || s[0] == '"' || string(s) == nullText || !utf8.Valid(s) ||
		len(p.fields) > 1 && bytes.Contains(s, []byte(p.separator))
}
