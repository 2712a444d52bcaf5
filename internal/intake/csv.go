package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/intake/csvscan"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// eachRow calls visit with the line and the fields of each row in c. Every named column has a field.
func (h *header) eachRow(c chunk, visit func(line int, fields []csvscan.Field) error) error {
	var unnamed []int
	for i := range max(h.width, len(h.names)) {
		if i >= len(h.names) || h.names[i] == "" {
			unnamed = append(unnamed, i)
		}
	}
	text, first := c.text, c.line
	for scanner := csvscan.New(text, h.delimiter, cell.MaxColumns); scanner.More(); {
		line, start := first+scanner.Line(), scanner.Offset()
		fields, err := scanner.Next()
		record := text[start:scanner.Offset()]
		if err != nil {
			if record, text = csvscan.CutLine(text[start:]); c.sieve == nil {
				return badLine(c.file, first+scanner.Line(), err)
			} else if !endsWithLine(record, text, h.delimiter) {
				return badLine(c.file, first+scanner.Line(), fmt.Errorf("%w; the row's end is unknown, so it cannot be set aside", err))
			}
			scanner, first = csvscan.New(text, h.delimiter, cell.MaxColumns), line+1
		}
		if c.sieve != nil && !c.sieve.admits(c.file, line, record) {
			continue
		}
		switch {
		case err != nil:
		case len(fields) == h.width || len(fields) == len(h.names):
			if err = h.tidy(fields, unnamed); err == nil {
				err = visit(line, fields)
			}
		case !allBlank(fields):
			err = h.wrongWidth(len(fields))
		}
		if err != nil {
			if err := c.refuse(line, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// tidy checks that the unnamed fields are empty, and drops the spaces that belong to delimiters.
func (h *header) tidy(fields []csvscan.Field, unnamed []int) error {
	for _, i := range unnamed {
		if i < len(fields) && len(bytes.TrimSpace(fields[i].Text)) > 0 {
			return h.strayValue(fields, i)
		}
	}
	for i := 1; h.spaced && i < len(fields); i++ {
		if !fields[i].Quoted {
			fields[i].Text = bytes.TrimPrefix(fields[i].Text, []byte(" "))
		}
	}
	return nil
}

func (h *header) wrongWidth(fields int) error {
	cause := fmt.Sprintf("the header on line %d has %s, but this row has %d", h.line, countFields(len(h.names)), fields)
	switch {
	case len(h.names) == 1:
		return fmt.Errorf("%s; %s, and if a value holds %q, put it in double quotes", cause, skipHint, h.delimiter)
	case fields > len(h.names):
		return fmt.Errorf("%s; a value that holds %q must be in double quotes", cause, h.delimiter)
	}
	return errors.New(cause)
}

func countFields(n int) string {
	if n == 1 {
		return "1 field"
	}
	return fmt.Sprintf("%d fields", n)
}

func (h *header) strayValue(fields []csvscan.Field, i int) error {
	if i >= len(h.names) {
		return h.wrongWidth(len(fields))
	}
	return fmt.Errorf("field %d holds %s, but has no name in the header on line %d; name it or, %s",
		i+1, cell.Quote(fields[i].Text), h.line, skipHint)
}

func (in *Input) readCSV(ctx context.Context, s *source, to *target, submit submitter[Batch]) error {
	t, h, err := in.openCSV(ctx, s)
	if err != nil {
		return err
	}
	defer t.close()
	matched, err := to.match(h.names)
	if err != nil {
		known := func(name string) bool { _, err := to.names.Find(name); return err == nil }
		if !slices.ContainsFunc(h.names, known) {
			err = fmt.Errorf("%w; %s", err, skipHint)
		} else if errors.Is(err, cell.ErrUnknown) {
			err = fmt.Errorf("%w; load --add-columns adds a new one", err)
		}
		return badLine(s.name, h.line, err)
	}
	p := csvParser{header: h, style: in.style, skipEmpty: to.required && len(h.names) > 1}
	for at, i := range matched {
		if i >= 0 {
			p.fields, p.positions = append(p.fields, to.fields[i]), append(p.positions, at)
		}
	}
	return submitChunks(t, len(p.fields), rowBytes(to.fields), submit, sifted(p.parse))
}

// csvParser turns the chunks of one file into batches. It is safe for goroutines.
type csvParser struct {
	*header
	style     cell.Style
	fields    []types.Field
	positions []int // of each field in a row
	// skipEmpty says that the table cannot hold a row of NULL, so a line of nothing but delimiters
	// must be a spreadsheet's empty row.
	skipEmpty bool
}

// parse reads a chunk by columns. Only a chunk with a fault in it, or whose bad rows are to be set
// aside, is read by rows, which finds the first fault and the row that has it.
func (p *csvParser) parse(c chunk) (Batch, error) {
	if c.sieve == nil {
		if b, err := p.parseStrips(c, newStrip(p.positions, c.lines)); err == nil {
			return b, nil
		}
	}
	return p.parseStrips(c, nil)
}

// parseStrips goes row by row if it has no strip.
func (p *csvParser) parseStrips(c chunk, rows *strip) (Batch, error) {
	b := Batch{file: c.file, first: int64(c.line), lines: make([]int32, 0, c.lines)}
	builders := make([]*cell.Builder, len(p.fields))
	start := func(rows int) {
		for i, f := range p.fields {
			builders[i] = cell.NewBuilder(f.Type, p.style, rows)
		}
		b.lines = b.lines[:0]
	}
	start(c.lines)
	c.restart = func() { start(0) }
	err := p.eachRow(c, func(line int, fields []csvscan.Field) error {
		if len(fields[0].Text) == 0 && len(fields) > 1 && allBlank(fields) {
			if p.skipEmpty {
				return nil
			} else if b.emptyRow == 0 {
				b.emptyRow = line
			}
		}
		if p.blankNulls(fields); fields[0].Quoted && b.quotedEmpty == 0 && p.hidesNull(fields) {
			b.quotedEmpty = line
		}
		var err error
		if rows == nil {
			err = p.appendRow(builders, fields)
		} else if rows.add(line, fields) {
			err = appendStrip(builders, rows)
		}
		if err == nil {
			b.add(c, line)
		}
		return err
	})
	if err == nil && rows != nil {
		err = appendStrip(builders, rows)
	}
	if err != nil {
		return Batch{}, err
	}
	columns := make([]arrow.Array, len(builders))
	for i, builder := range builders {
		columns[i] = builder.Finish()
	}
	b.Record = newRecord(types.Names(p.fields), columns, len(b.lines))
	return b, nil
}

func (p *csvParser) appendRow(builders []*cell.Builder, fields []csvscan.Field) error {
	for i, at := range p.positions {
		if err := builders[i].Field(fields[at].Text, fields[at].Quoted); err != nil {
			if p.repeatedBy(fields) {
				return errHeaderAgain
			}
			if hint := cell.NullHint(cell.Quote(fields[at].Text)); hint != "" && !fields[at].Quoted {
				err = fmt.Errorf("%w%s", err, hint)
			}
			return cell.Within(p.fields[i].Name, err)
		}
	}
	return nil
}

func appendStrip(builders []*cell.Builder, rows *strip) error {
	defer rows.reset()
	for i, builder := range builders {
		if err := builder.Fields(rows.column(i)); err != nil {
			return err
		}
	}
	return nil
}

// blankNulls empties the fields that --null names. Quotes are part of a field's spelling.
func (h *header) blankNulls(fields []csvscan.Field) {
	for _, null := range h.nulls {
		quoted := len(null) >= 2 && null[0] == '"' && null[len(null)-1] == '"'
		if quoted {
			null = null[1 : len(null)-1]
		}
		for i, f := range fields {
			if f.Quoted == quoted && string(f.Text) == null {
				fields[i] = csvscan.Field{}
			}
		}
	}
}

// hidesNull reports whether a row has "" for text, and quotes even its numbers. Most programs that
// write such rows spell NULL the same way.
func (p *csvParser) hidesNull(fields []csvscan.Field) bool {
	var empty, needless bool
	for i, at := range p.positions {
		switch t := &p.fields[i].Type; {
		case !fields[at].Quoted:
			return false
		case t.IsText() || t.IsBytes():
			empty = empty || len(fields[at].Text) == 0
		default:
			needless = needless || t.Scalar()
		}
	}
	return empty && needless
}

var errHeaderAgain = errors.New("this line repeats the header; remove it, or name the joined files one by one")

func (in *Input) guessCSV(ctx context.Context, s *source, submit submitter[finding]) error {
	t, h, err := in.openCSV(ctx, s)
	if err != nil {
		return err
	}
	defer t.close()
	if h.inRowsOnly != 0 {
		return badLine(s.name, h.line, fmt.Errorf("the header has no %q, but the rows do; %s, and if there is one column, --delimiter %q",
			h.inRowsOnly, skipHint, h.delimiter))
	}
	if err := checkDistinct(h.names); err != nil {
		return badLine(s.name, h.line, err)
	}
	guess := func(c chunk) (finding, error) { return h.guess(c, in.style) }
	// A file without rows still has columns.
	if err := submit(0, func() (finding, error) { return guess(chunk{}) }); err != nil {
		return err
	}
	return submitChunks(t, len(h.names), 0, submit, guess)
}

func (h *header) guess(c chunk, style cell.Style) (finding, error) {
	var (
		found     = finding{guesses: new(cell.Columns)}
		positions []int
	)
	for at, name := range h.names {
		if name != "" {
			found.guesses.Named([]byte(name))
			positions = append(positions, at)
		}
	}
	place := cell.Place{File: c.file, Style: style, Commas: h.delimiter == ','}
	rows := newStrip(positions, c.lines)
	takeIn := func() {
		for i := range positions {
			found.guesses.Guesses[i].Fields(rows.column(i), rows.lines, &place)
		}
		rows.reset()
	}
	err := h.eachRow(c, func(line int, fields []csvscan.Field) error {
		if h.repeatedBy(fields) {
			return errHeaderAgain
		}
		if h.blankNulls(fields); rows.add(line, fields) {
			takeIn()
		}
		return nil
	})
	takeIn()
	return found, err
}
