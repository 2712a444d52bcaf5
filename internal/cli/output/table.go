package output

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/rivo/uniseg"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	pageRows     = 1000             // rows measured before any is printed
	maxCellWidth = 120              // one long value must not pad every other row
	maxCellBytes = 8 * maxCellWidth // characters can have no width
	columnGap    = "  "
)

// tableWriter aligns rows a page at a time. Columns only ever widen, and the header is printed
// again when one does.
type tableWriter struct {
	w       io.Writer
	fields  []types.Field
	header  []label
	page    []label // row after row
	widths  []int
	widened bool
	rows    int64

	screen int // the width that lines should fit, or 0
	shown  int // how many columns fit it; the first page decides
}

// label is a cell's text, with the number of terminal columns that it covers.
type label struct {
	text  string
	width int
}

// NewScreenWriter writes a table without the columns that would make lines wrap on a screen of
// the given width, and says so at the end. A width of 0 leaves out none.
func NewScreenWriter(w io.Writer, fields []types.Field, width int) Writer {
	t := &tableWriter{w: w, fields: fields, widened: true, screen: width}
	for _, f := range fields {
		name := newLabel([]byte(f.Name))
		t.header, t.widths = append(t.header, name), append(t.widths, name.width)
	}
	return t
}

func (t *tableWriter) Write(rec arrow.RecordBatch) error {
	cells := make([]cell, len(t.fields))
	for c, f := range t.fields {
		value := plainCell(f.Type, rec.Column(c))
		if f.Type.IsText() {
			value = quoted(value, appendUnambiguous)
		}
		cells[c] = orNull(rec.Column(c), "NULL", value)
	}
	var scratch []byte
	for row := range int(rec.NumRows()) {
		for c, write := range cells {
			scratch = write(scratch[:0], row)
			l := newLabel(scratch)
			if l.width > t.widths[c] {
				t.widths[c], t.widened = l.width, t.widened || c < t.shown
			}
			t.page = append(t.page, l)
		}
		if t.rows++; t.rows%pageRows == 0 {
			if err := t.flush(""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tableWriter) Close() error {
	footer := Count(t.rows, "row")
	if t.fit(); t.shown < len(t.fields) {
		footer += fmt.Sprintf("; %d of %d columns fit: choose with --columns, or see all with --format table", t.shown, len(t.fields))
	}
	return t.flush("(" + footer + ")\n")
}

func (t *tableWriter) fit() {
	if t.shown > 0 {
		return
	}
	used := 0
	for c, width := range t.widths {
		if c > 0 && t.screen > 0 && used+width > t.screen {
			break
		}
		used += width + len(columnGap)
		t.shown++
	}
}

func (t *tableWriter) flush(footer string) error {
	t.fit()
	var out []byte
	if t.widened {
		if t.rows > pageRows {
			out = append(out, '\n')
		}
		rule := make([]label, len(t.widths))
		for c, width := range t.widths {
			rule[c] = label{strings.Repeat("-", width), width}
		}
		out = t.appendLine(t.appendLine(out, t.header), rule)
	}
	for rest := t.page; len(rest) > 0; rest = rest[len(t.fields):] {
		out = t.appendLine(out, rest[:len(t.fields)])
	}
	t.page, t.widened = t.page[:0], false
	_, err := t.w.Write(append(out, footer...))
	return err
}

func (t *tableWriter) appendLine(dst []byte, line []label) []byte {
	for c, l := range line[:t.shown] {
		padding := strings.Repeat(" ", t.widths[c]-l.width)
		if kind := t.fields[c].Type.Kind; kind >= types.TinyInt && kind <= types.Decimal {
			dst = append(append(dst, padding...), l.text...)
		} else {
			dst = append(append(dst, l.text...), padding...)
		}
		dst = append(dst, columnGap...)
	}
	return append(bytes.TrimRight(dst, " "), '\n')
}

// appendUnambiguous quotes text that would otherwise look like NULL, like nothing, or like other text.
func appendUnambiguous(dst, s []byte) []byte {
	if len(s) > 0 && s[0] != '"' && string(s) != "NULL" && len(bytes.TrimSpace(s)) == len(s) &&
		utf8.Valid(s) && !bytes.ContainsFunc(s, isControl) {
		return append(dst, s...)
	}
	dst = appendEscaped(append(dst, '"'), s, func(r rune) bool { return r == '"' || r == '\\' || isControl(r) })
	return append(dst, '"')
}

// newLabel makes s safe, and cuts it between characters if it is too long.
func newLabel(s []byte) label {
	s = appendEscaped(nil, s[:min(len(s), 2*maxCellBytes)], isControl)
	width, state := 0, -1
	for rest := s; len(rest) > 0; {
		end := len(s) - len(rest)
		var w int
		_, rest, w, state = uniseg.FirstGraphemeCluster(rest, state)
		if width+w > maxCellWidth || len(s)-len(rest) > maxCellBytes {
			return label{string(s[:end]) + "…", width + 1}
		}
		width += w
	}
	return label{string(s), width}
}

// Count returns a phrase such as "1 row" or "45,040 rows".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}
