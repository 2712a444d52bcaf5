package intake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/intake/csvscan"
)

// Reject is a bad row that was set aside.
type Reject struct {
	File   string
	Line   int64  // in Parquet and Arrow, the row's number
	Column string // empty if the row is bad as a whole
	Reason error
	Text   []byte // as in the file, without the last line break; for Parquet and Arrow, as JSON
}

// Reject describes a row of the batch that turned out to be bad. It needs Options.SetAside.
func (b Batch) Reject(row int, column string, reason error) Reject {
	r := Reject{File: b.file, Line: b.Line(row), Column: column, Reason: reason}
	if b.lines != nil {
		r.Text = b.texts[row]
	} else {
		r.Text = rowAsJSON(b.Record, row)
	}
	return r
}

func rowAsJSON(rec arrow.RecordBatch, row int) []byte {
	text := []byte{'{'}
	for i, column := range rec.Columns() {
		if i > 0 {
			text = append(text, ',')
		}
		value, err := json.Marshal(column.GetOneForMarshal(row))
		if err != nil { // such as NaN
			value, _ = json.Marshal(column.ValueStr(row))
		}
		name, _ := json.Marshal(rec.ColumnName(i))
		text = fmt.Appendf(text, "%s:%s", name, value)
	}
	return append(text, '}')
}

// sieve gathers the bad rows of one chunk. A builder is spoilt by a bad value, so a chunk that has
// any is parsed twice: to find them, and then without them.
type sieve struct {
	rejects []Reject
	skip    []Reject // those that the second pass has yet to come to
	text    []byte   // of the row being parsed
}

// sifted returns parse, made to set bad rows aside if the chunk has a sieve.
func sifted(parse func(chunk) (Batch, error)) func(chunk) (Batch, error) {
	return func(c chunk) (Batch, error) {
		if c.sieve == nil {
			return parse(c)
		}
		c.text = bytes.Clone(c.text) // the batch keeps it
		b, err := parse(c)
		if c.sieve.skip = c.sieve.rejects; err == nil && len(c.sieve.skip) > 0 {
			b, err = parse(c)
		}
		b.Rejects = c.sieve.rejects
		return b, err
	}
}

// admits reports whether a row is to be parsed. It is called for each row, in order.
func (s *sieve) admits(file string, line int, text []byte) bool {
	s.text = bytes.TrimRight(text, "\r\n")
	switch {
	case len(s.skip) > 0 && s.skip[0].Line == int64(line):
		s.skip = s.skip[1:]
	case !utf8.Valid(text):
		_, cause := notUTF8(text)
		s.rejects = append(s.rejects, Reject{File: file, Line: int64(line), Reason: cause, Text: s.text})
	default:
		return true
	}
	return false
}

// refuse returns the error for the row being parsed, or sets the row aside.
func (c chunk) refuse(line int, cause error) error {
	if c.sieve == nil {
		return badLine(c.file, line, cause)
	}
	r := Reject{File: c.file, Line: int64(line), Reason: cause, Text: c.sieve.text}
	if in, ok := errors.AsType[*cell.Error](cause); ok {
		r.Column, r.Reason = in.Path, in.Cause
	}
	c.sieve.rejects = append(c.sieve.rejects, r)
	if c.restart != nil {
		c.restart()
	}
	return nil
}

// endsWithLine reports whether a record that cannot be scanned surely ends with its first line. If
// not, a line inside one of its values could be taken for a row.
func endsWithLine(line, rest []byte, delimiter byte) bool {
	closed := append(bytes.Clone(line), '\n')
	return len(rest) == 0 || bytes.Count(line, []byte(`"`))%2 == 0 && csvscan.WholeRecords(closed, delimiter) == len(closed)
}

// add notes where the batch's next row came from.
func (b *Batch) add(c chunk, line int) {
	b.lines = append(b.lines, int32(line-c.line))
	if c.sieve != nil {
		b.texts = append(b.texts, c.sieve.text)
	}
}
