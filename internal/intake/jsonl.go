package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/intake/csvscan"
	"github.com/tarnlake/tarn/internal/intake/jsonscan"
)

// On its first line, these say that a file is not JSON Lines. No row is then set aside, since an
// object that is nested in another could be taken for a row.
var (
	errJSONArray    = errors.New("found a JSON array, but JSON Lines has one object on each line; jq -c '.[]' converts it")
	errSeveralLines = errors.New("the object goes on over several lines, but JSON Lines has each on one; jq -c . converts it")
)

// eachObject calls visit with a scanner at the object on each line of c that is not blank.
func eachObject(c chunk, visit func(line int, s *jsonscan.Scanner) error) error {
	var s jsonscan.Scanner
	for line, rest := c.line, c.text; len(rest) > 0; line++ {
		var text []byte
		text, rest = csvscan.CutLine(rest)
		// Files that were joined end to end keep their byte-order marks.
		if text = bytes.TrimPrefix(text, []byte("\ufeff")); len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		if c.sieve != nil && !c.sieve.admits(c.file, line, text) {
			continue
		}
		s.Reset(text)
		var err error
		switch s.Peek() {
		case jsonscan.Object:
			if err = visit(line, &s); s.Err() != nil || err == nil {
				err = s.End()
			}
			if err != nil && string(bytes.TrimSpace(text)) == "{" {
				err = errSeveralLines
			}
		case jsonscan.Array:
			err = errJSONArray
		default:
			err = fmt.Errorf("%s is not a JSON object", cell.Quote(text))
		}
		if line == 1 && (errors.Is(err, errJSONArray) || errors.Is(err, errSeveralLines)) {
			return badLine(c.file, line, err)
		} else if err != nil {
			if err := c.refuse(line, err); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *Input) readJSONL(ctx context.Context, s *source, to *target, submit submitter[Batch]) error {
	t, err := in.openText(ctx, s)
	if err != nil {
		return err
	}
	defer t.close()
	return submitChunks(t, len(to.fields), rowBytes(to.fields), submit, sifted(func(c chunk) (Batch, error) {
		b := Batch{file: c.file, first: int64(c.line), lines: make([]int32, 0, c.lines)}
		var members *cell.Members
		start := func(rows int) {
			members, b.lines = cell.NewMembers(to.fields, to.names, in.style, rows), b.lines[:0]
			members.IgnoreUnknown = to.IgnoreUnknown
		}
		start(c.lines)
		c.restart = func() { start(0) }
		err := eachObject(c, func(line int, s *jsonscan.Scanner) error {
			b.add(c, line)
			return members.Object(s, len(b.lines)-1)
		})
		if err != nil {
			return Batch{}, err
		}
		names, columns := members.Finish(len(b.lines))
		b.Record = newRecord(names, columns, len(b.lines))
		return b, nil
	}))
}

func (in *Input) guessJSONL(ctx context.Context, s *source, submit submitter[finding]) error {
	t, err := in.openText(ctx, s)
	if err != nil {
		return err
	}
	defer t.close()
	return submitChunks(t, 0, 0, submit, func(c chunk) (finding, error) {
		found := finding{guesses: new(cell.Columns)}
		place := cell.Place{File: c.file, Style: in.style}
		return found, eachObject(c, func(line int, s *jsonscan.Scanner) error {
			if c.sieve != nil { // a broken line must leave no column behind
				if s.Value(jsonscan.Object); s.End() != nil {
					return s.Err()
				}
				s.Reset(c.sieve.text)
				s.Peek()
			}
			place.Line = line
			return found.guesses.Object(s, &place)
		})
	})
}
