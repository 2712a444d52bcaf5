package output

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	pageRows      = 1000 // rows measured before any is printed
	narrowestText = 20   // text is cut no further to make room for other columns
	columnGap     = "  "
)

// tableWriter aligns rows a page at a time, and prints the header again when the layout changes.
type tableWriter struct {
	w      io.Writer
	screen Screen
	fields []types.Field // in the order shown
	first  int           // the column of a batch that is shown first; those before it follow the last
	cell   func(types.Field, arrow.Array) cell
	header []label
	page   []label // row after row
	rows   int64

	widest []int // of each column so far
	widths []int // of the columns that were printed last, which are the first
	cut    bool  // some text was cut to fit
}

// NewScreenWriter writes a table that fits a screen: it cuts long text, leaves out the last
// columns, and says so at the end. A lone row that does not fit gets a line for each column.
// A change feed's last column comes first, since its rows mean nothing without it.
func NewScreenWriter(w io.Writer, fields []types.Field, screen Screen) Writer {
	first := 0
	if last := len(fields) - 1; last > 0 && fields[last].Name == conform.ChangeTypeColumn && screen.Width > 0 {
		first = last
	}
	t := newTableWriter(w, slices.Concat(fields[first:], fields[:first]), screen, shownCell)
	t.first = first
	return t
}

// NewMetadataWriter is NewScreenWriter with readable sizes and counts, and local times.
func NewMetadataWriter(w io.Writer, fields []types.Field, screen Screen) Writer {
	return newTableWriter(w, fields, screen, readableCell)
}

func newTableWriter(w io.Writer, fields []types.Field, screen Screen, cell func(types.Field, arrow.Array) cell) *tableWriter {
	t := &tableWriter{w: w, screen: screen, fields: fields, cell: cell}
	for _, f := range fields {
		name := newLabel([]byte(f.Name))
		t.header, t.widest = append(t.header, name), append(t.widest, name.width)
	}
	return t
}

func (t *tableWriter) Write(rec arrow.RecordBatch) error {
	cells, columns := make([]cell, len(t.fields)), slices.Concat(rec.Columns()[t.first:], rec.Columns()[:t.first])
	for c, f := range t.fields {
		cells[c] = orNull(columns[c], "NULL", t.cell(f, columns[c]))
	}
	var scratch []byte
	for row := range int(rec.NumRows()) {
		for c, write := range cells {
			scratch = write(scratch[:0], row)
			l := newLabel(scratch)
			l.null = columns[c].IsNull(row)
			t.page, t.widest[c] = append(t.page, l), max(t.widest[c], l.width)
		}
		if t.rows++; t.rows%pageRows == 0 {
			if _, err := t.w.Write(t.appendPage(nil)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tableWriter) Close() error {
	var out []byte
	if t.rows == 1 && !slices.Equal(t.layout(), t.widest) {
		out = t.appendRecord(nil)
	} else {
		out = t.appendPage(nil)
	}
	footer := "(" + Count(t.rows, "row") + ")"
	if shown := len(t.widths); shown < len(t.fields) {
		footer = fmt.Sprintf("(%s; %d of %d columns fit)\nChoose with --columns, or see all with --format table.", Count(t.rows, "row"), shown, len(t.fields))
	} else if t.cut {
		footer += "\nText is cut to fit; see more with --format table."
	}
	for line := range strings.SplitSeq(footer, "\n") {
		out = append(out, t.screen.Paint(Faint, t.screen.Wrap(line, 0))+"\n"...)
	}
	_, err := t.w.Write(out)
	return err
}

// layout returns the widths of as many columns as fit. Numbers and times are never cut, since a
// part of one reads as another.
func (t *tableWriter) layout() (widths []int) {
	if t.screen.Width <= 0 {
		return slices.Clone(t.widest)
	}
	spare := t.screen.Width + len(columnGap)
	for c, width := range t.widest {
		if mayCut(t.fields[c].Type) {
			width = min(width, narrowestText, t.screen.Width)
		}
		if c > 0 && width+len(columnGap) > spare {
			break
		}
		widths, spare = append(widths, width), spare-width-len(columnGap)
	}
	for grew := true; grew; {
		grew = false
		for c := range widths {
			if spare > 0 && widths[c] < t.widest[c] {
				widths[c], spare, grew = widths[c]+1, spare-1, true
			}
		}
	}
	return widths
}

func mayCut(t types.Type) bool { return !t.Scalar() || t.IsText() || t.IsBytes() }

func (t *tableWriter) appendPage(dst []byte) []byte {
	if widths := t.layout(); t.widths == nil || !slices.Equal(widths, t.widths) {
		if t.widths != nil {
			dst = append(dst, '\n')
		}
		t.widths = widths
		rule := make([]label, len(widths))
		for c, width := range widths {
			rule[c] = label{text: strings.Repeat("-", width), width: width}
		}
		dst = append(dst, t.screen.Paint(Bold, string(t.appendLine(nil, t.header)))+"\n"...)
		dst = append(dst, t.screen.Paint(Faint, string(t.appendLine(nil, rule)))+"\n"...)
	}
	for rest := t.page; len(rest) > 0; rest = rest[len(t.fields):] {
		dst = append(t.appendLine(dst, rest), '\n')
	}
	t.page = t.page[:0]
	return dst
}

func (t *tableWriter) appendLine(dst []byte, line []label) []byte {
	for c, width := range t.widths {
		l := t.fitted(line[c], width)
		padding := strings.Repeat(" ", width-l.width)
		if kind := t.fields[c].Type.Kind; kind >= types.TinyInt && kind <= types.Decimal {
			dst = append(append(dst, padding...), l.text...)
		} else {
			dst = append(append(dst, l.text...), padding...)
		}
		dst = append(dst, columnGap...)
	}
	return bytes.TrimRight(dst, " ")
}

// appendRecord prints the only row, with each value beside its column's name.
func (t *tableWriter) appendRecord(dst []byte) []byte {
	names := 0
	for _, name := range t.header {
		names = max(names, min(name.width, max(t.screen.Width/2, 1)))
	}
	for c, value := range t.page {
		name, room := t.fitted(t.header[c], names), value.width
		if mayCut(t.fields[c].Type) {
			room = max(t.screen.Width-names-len(columnGap), len("NULL"))
		}
		dst = append(dst, t.screen.Paint(Bold, name.text)+strings.Repeat(" ", names-name.width)+columnGap+t.fitted(value, room).text+"\n"...)
	}
	t.widths = t.widest
	return dst
}

// fitted cuts a label to a width, and paints a NULL.
func (t *tableWriter) fitted(l label, width int) label {
	if l.width > width {
		t.cut = true
		return l.within(width)
	}
	if l.null {
		l.text = t.screen.Paint(Faint, l.text)
	}
	return l
}
