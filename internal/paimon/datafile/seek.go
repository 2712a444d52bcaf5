package datafile

import (
	"errors"
)

// seek passes over the rows before the given one.
func (l *leafReader) seek(row int64) error {
	if x := l.pages.index; x != nil && row >= x.firstRow(l.pages.page) {
		l.pages.page = x.find(row, l.pages.page)
		l.row, l.left, l.nextReps = x.firstRow(l.pages.page), 0, nil
	}
	for l.row < row {
		if err := l.load(); err != nil {
			return err
		}
		n := int(min(row-l.row, int64(l.left)))
		if l.maxRep > 0 {
			return l.seekRepeated(row)
		}
		if err := l.drop(n); err != nil {
			return err
		}
		l.row += int64(n)
	}
	return nil
}

func (l *leafReader) seekRepeated(row int64) error {
	for first := true; ; first = false {
		if err := l.peekReps(); err != nil {
			return err
		}
		if first && l.nextReps[0] != 0 {
			return errLevels
		}
		n := 0
		for _, rep := range l.nextReps {
			if rep == 0 {
				if l.row == row {
					break
				}
				l.row++
			}
			n++
		}
		l.nextReps = l.nextReps[n:]
		if err := l.drop(n); err != nil || len(l.nextReps) > 0 {
			return err
		}
	}
}

// drop passes over the page's next n definition levels, and their values.
func (l *leafReader) drop(n int) (err error) {
	present := n
	if l.maxDef > 0 {
		present, err = l.defRuns.Count(n, int32(l.maxDef))
	}
	if l.left -= n; err != nil || l.values == nil || present == 0 || l.left == 0 {
		return err
	}
	return l.values.skip(present)
}

var errIndexRows = errors.New("a page does not hold the rows that the offset index says")

// checkRows compares the page just started with the offset index.
func (l *leafReader) checkRows() error {
	x, page := l.pages.index, l.pages.page
	rows := l.left
	if l.maxRep > 0 {
		reps := l.repRuns
		first, err := reps.Count(min(l.left, 1), 0)
		if err != nil || first == 0 {
			return errIndexRows
		}
		if rows, err = reps.Count(l.left-1, 0); err != nil {
			return err
		}
		rows++
	}
	if int64(rows) != x.firstRow(page)-x.firstRow(page-1) {
		return errIndexRows
	}
	return nil
}
