package datafile

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// RowRange is the rows from From up to, but not including, To.
type RowRange struct{ From, To int64 }

// Page is some rows of one column, and what the file proves about them.
type Page struct {
	Rows  RowRange
	Stats types.Stats
}

// Pages returns what the page index proves about a top-level scalar field in one row group, in row
// order. Without an index it is one Page, with the row group's Stats.
func (f *File) Pages(_ context.Context, group int, field types.Field) ([]Page, error) {
	return []Page{{RowRange{0, f.Rows(group)}, f.Stats(group, field)}}, nil
}

// Next returns the next rows, in memory that is never reused, or io.EOF after the last.
func (c *Cursor) Next() (column.Batch, error) {
	if c.wanted == nil {
		return c.next()
	}
	for len(c.wanted) > 0 {
		b, err := c.next()
		if err != nil {
			return b, err
		}
		var spans []column.Span
		start, rows := c.at, 0
		for c.at += int64(b.Rows); len(c.wanted) > 0 && c.wanted[0].From < c.at; c.wanted = c.wanted[1:] {
			from, to := max(c.wanted[0].From, start), min(c.wanted[0].To, c.at)
			spans, rows = append(spans, column.Span{Row: int32(from - start), Len: int32(to - from)}), rows+int(to-from)
			if c.wanted[0].To > c.at {
				break
			}
		}
		if b.Rows = rows; rows > 0 {
			for i, a := range b.Columns {
				b.Columns[i] = column.Gather([]arrow.Array{a}, spans)
			}
			return b, nil
		}
	}
	return column.Batch{}, io.EOF
}
