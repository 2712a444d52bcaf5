package intake

import (
	"context"
	"fmt"

	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/intake/csvscan"
)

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
