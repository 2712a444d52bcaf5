package intake

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/intake/csvscan"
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

var errHeaderAgain = errors.New("this line repeats the header; remove it, or name the joined files one by one")
