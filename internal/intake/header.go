package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/intake/csvscan"
)

const (
	delimiters    = ",\t;|"
	sampleRecords = 20
	skipHint      = "if the header is further down, pass --skip-lines"
)

func canDelimit(c byte) bool {
	return c != 0 && c < utf8.RuneSelf && c != '"' && c != '\r' && c != '\n'
}

// header is what the top of a CSV file says about the rest.
type header struct {
	line       int
	delimiter  byte
	names      []string // empty for a column that has no name, and so must have no values
	width      int      // the fields in a row, which may differ from len(names) by empty ones at the end
	spaced     bool     // a space follows every delimiter, and is no part of the value
	nulls      []string // as in Options
	inRowsOnly byte     // a delimiter that the rows have and the header lacks, as a title would
}

// openCSV returns a file that stands after its header.
func (in *Input) openCSV(ctx context.Context, s *source) (*textFile, *header, error) {
	t, err := in.openText(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	h := &header{delimiter: in.delimiter, nulls: in.opts.Nulls}
	usual := byte(',')
	if s.format == formatTSV {
		usual = '\t'
	}
	if err := h.read(t, usual); err != nil {
		t.close()
		return nil, nil, err
	}
	return t, h, nil
}

func (h *header) read(t *textFile, usual byte) error {
	if err := h.skipPreamble(t); err != nil {
		return err
	}
	h.line = t.line
	for t.live == nil && !t.ended && len(t.pending) < maxChunkBytes/2 && csvscan.CountLines(t.pending) <= sampleRecords {
		if err := t.fill(); err != nil {
			return err
		}
	}
	if h.delimiter == 0 {
		if err := h.findDelimiter(t, usual); err != nil {
			return badLine(t.name, h.line, err)
		}
	}
	t.delimiter = h.delimiter
	records, err := t.peek()
	if err != nil {
		return err
	} else if len(records) == 0 { // the header had a line break in quotes
		return errStopped
	}
	scanner := csvscan.New(records, h.delimiter, cell.MaxColumns)
	fields, err := scanner.Next()
	if errors.Is(err, csvscan.ErrTooManyFields) {
		err = cell.ErrTooManyColumns
	}
	if err != nil {
		return badLine(t.name, h.line+scanner.Line(), err)
	}
	h.spaced = isSpaced(records[:scanner.Offset()], h.delimiter)
	for _, f := range fields {
		name := string(f.Text)
		if !f.Quoted || strings.TrimSpace(name) == "" {
			name = strings.TrimSpace(name)
		}
		h.names = append(h.names, name)
	}
	h.findWidth(widths(records[scanner.Offset():], h.delimiter, t.sample(0)))
	return t.take(scanner.Offset()).check()
}

// skipPreamble passes the empty rows above the header, and Excel's line "sep=;".
func (h *header) skipPreamble(t *textFile) error {
	for {
		lines, err := t.peek()
		if err != nil {
			return err
		}
		if len(lines) == 0 && t.wasStopped() {
			return errStopped
		} else if len(lines) == 0 {
			return badFile(t.name, errors.New("there is no header line"))
		}
		line, _ := csvscan.CutLine(lines)
		switch named, ok := bytes.CutPrefix(bytes.Trim(line, `"`), []byte("sep=")); {
		case bytes.IndexByte(line, 0) >= 0:
			return badLine(t.name, t.line, errors.New("the header has NUL bytes; if the file is UTF-16, pass --encoding utf-16le or utf-16be"))
		case ok && len(named) == 1 && canDelimit(named[0]):
			if h.delimiter == 0 {
				h.delimiter = named[0]
			}
		case len(bytes.Trim(line, " "+delimiters)) > 0:
			return nil
		}
		t.skipLine()
	}
}

// findDelimiter takes the one that splits the header. Of several, it takes the one that also splits
// the first rows into as many fields.
func (h *header) findDelimiter(t *textFile, usual byte) error {
	var inHeader, inRows []byte
	var columns [utf8.RuneSelf]int
	for _, d := range []byte(delimiters) {
		sample := t.pending
		if !t.ended {
			sample = sample[:csvscan.WholeLines(sample)]
		}
		switch found := widths(sample, d, t.sample(1)); {
		case len(found) > 0 && found[0] > 1:
			inHeader, columns[d] = append(inHeader, d), found[0]
			if allEqual(found) {
				inRows = append(inRows, d)
			}
		case len(found) > 2 && d != usual && found[len(found)-1] > 1 && allEqual(found[len(found)/2:]):
			h.inRowsOnly = d
		}
	}
	candidates := inRows
	if len(candidates) == 0 {
		candidates = inHeader
	}
	if len(candidates) == 0 {
		h.delimiter = usual
		return nil
	}
	h.inRowsOnly = 0
	h.delimiter = slices.MaxFunc(candidates, func(a, b byte) int { return columns[a] - columns[b] })
	switch {
	case slices.Contains(candidates, usual) && (columns[usual] == columns[h.delimiter] || usual == '\t'):
		h.delimiter = usual
	case len(inRows) > 1:
		return fmt.Errorf("both %q and %q could be the delimiter; pass --delimiter", inRows[0], inRows[1])
	}
	return nil
}

// isSpaced reports whether a header has delimiters outside of quotes, and a space after each.
func isSpaced(header []byte, delimiter byte) (spaced bool) {
	quoted := false
	for i, c := range header {
		if quoted = quoted != (c == '"'); c == delimiter && !quoted {
			if spaced = bytes.HasPrefix(header[i+1:], []byte(" ")); !spaced {
				break
			}
		}
	}
	return spaced
}

// findWidth lets the rows end in a delimiter that the header lacks, or the reverse, but only if they
// all do: on its own, such a row more likely has a delimiter inside a value.
func (h *header) findWidth(sample []int) {
	h.width = len(h.names)
	named := len(h.names)
	for named > 0 && h.names[named-1] == "" {
		named--
	}
	if len(sample) > 0 && allEqual(sample) && sample[0] >= named && (len(sample) > 1 || sample[0] < h.width) {
		h.width = sample[0]
	}
}

// sample returns how many records to judge by. A live pipe's rows may not have come yet, so there
// only the header's count: what is read must not depend on timing.
func (t *textFile) sample(headers int) int {
	if t.live != nil {
		return headers
	}
	return sampleRecords
}

// widths counts the fields of the first records that are not empty, as far as they can be read.
func widths(text []byte, delimiter byte, records int) (found []int) {
	for scanner := csvscan.New(text, delimiter, cell.MaxColumns); scanner.More() && len(found) < records; {
		fields, err := scanner.Next()
		if err != nil {
			break
		}
		if !allBlank(fields) {
			found = append(found, len(fields))
		}
	}
	return found
}

func allEqual(values []int) bool { return slices.Min(values) == slices.Max(values) }

func allBlank(fields []csvscan.Field) bool {
	for _, f := range fields {
		if f.Quoted || len(bytes.TrimSpace(f.Text)) > 0 {
			return false
		}
	}
	return true
}

// repeatedBy reports whether a row is the header again, as in files that were joined end to end.
func (h *header) repeatedBy(fields []csvscan.Field) bool {
	if len(h.names) < 2 || len(fields) < len(h.names) {
		return false
	}
	// The first field may follow a byte-order mark, and then keeps its quotes.
	for i := len(h.names) - 1; i > 0; i-- {
		if len(fields[i].Text) < len(h.names[i]) || string(bytes.TrimSpace(fields[i].Text)) != h.names[i] {
			return false
		}
	}
	return string(bytes.Trim(fields[0].Text, "\ufeff\" ")) == h.names[0]
}
