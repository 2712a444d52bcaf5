package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/intake/csvscan"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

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
			err = fmt.Errorf("%w (load --add-columns adds a new one)", err)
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
