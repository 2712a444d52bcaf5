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

var errJSONArray = errors.New("found a JSON array, but JSON Lines has one object on each line; jq -c '.[]' converts it")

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
		s.Reset(text)
		var err error
		switch s.Peek() {
		case jsonscan.Object:
			if err = visit(line, &s); s.Err() != nil || err == nil {
				err = s.End()
			}
			if err != nil && string(bytes.TrimSpace(text)) == "{" {
				err = errors.New("the object goes on over several lines, but JSON Lines has each on one; jq -c . converts it")
			}
		case jsonscan.Array:
			err = errJSONArray
		default:
			err = fmt.Errorf("%s is not a JSON object", cell.Quote(text))
		}
		if err != nil {
			return badLine(c.file, line, err)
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
	return submitChunks(t, rowBytes(to.fields), submit, func(c chunk) (Batch, error) {
		b := Batch{file: c.file, first: int64(c.line), lines: make([]int32, 0, c.lines)}
		members := cell.NewMembers(to.fields, to.names, in.style, c.lines)
		members.IgnoreUnknown = to.IgnoreUnknown
		err := eachObject(c, func(line int, s *jsonscan.Scanner) error {
			b.lines = append(b.lines, int32(line-c.line))
			return members.Object(s, len(b.lines)-1)
		})
		if err != nil {
			return Batch{}, err
		}
		names, columns := members.Finish(len(b.lines))
		b.Record = newRecord(names, columns, len(b.lines))
		return b, nil
	})
}

func (in *Input) guessJSONL(ctx context.Context, s *source, submit submitter[finding]) error {
	t, err := in.openText(ctx, s)
	if err != nil {
		return err
	}
	defer t.close()
	return submitChunks(t, 0, submit, func(c chunk) (finding, error) {
		found := finding{guesses: new(cell.Columns)}
		place := cell.Place{File: c.file, Style: in.style}
		return found, eachObject(c, func(line int, s *jsonscan.Scanner) error {
			place.Line = line
			return found.guesses.Object(s, &place)
		})
	})
}
