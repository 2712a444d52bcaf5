package intake

import "github.com/tarnlake/tarn/internal/intake/csvscan"

// A strip is small enough to stay in the processor's nearest caches.
const stripFields = 2000

// strip turns a few rows into columns, so that each can be read by one tight loop.
type strip struct {
	positions []int           // of each column in a row
	fields    []csvscan.Field // column after column
	lines     []int           // of the rows; its capacity is theirs
}

func newStrip(positions []int, rows int) *strip {
	rows = max(min(rows, stripFields/max(len(positions), 1)), 1)
	return &strip{positions: positions, fields: make([]csvscan.Field, rows*len(positions)), lines: make([]int, 0, rows)}
}

// add takes a row, and reports whether the strip is then full.
func (s *strip) add(line int, row []csvscan.Field) (full bool) {
	fields, next, rows := s.fields, len(s.lines), cap(s.lines)
	for _, at := range s.positions {
		fields[next] = row[at]
		next += rows
	}
	s.lines = append(s.lines, line)
	return len(s.lines) == rows
}

func (s *strip) column(i int) []csvscan.Field { return s.fields[i*cap(s.lines):][:len(s.lines)] }

func (s *strip) reset() { s.lines = s.lines[:0] }
