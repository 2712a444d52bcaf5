package read

import (
	"slices"
	"sort"

	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// RowRange is the rows from From up to, but not including, To. Slices of them are ascending and
// disjoint, and hold no empty range.
type RowRange = datafile.RowRange

// appendRange adds rows that come after all others, joined to the last range if they touch it.
func appendRange(ranges []RowRange, from, to int64) []RowRange {
	if n := len(ranges); n > 0 && ranges[n-1].To == from {
		ranges[n-1].To = to
		return ranges
	}
	if from == to {
		return ranges
	}
	return append(ranges, RowRange{From: from, To: to})
}

func countRows(ranges []RowRange) (rows int64) {
	for _, r := range ranges {
		rows += r.To - r.From
	}
	return rows
}

// clip returns the rows that lie within a window, counted from its start.
func clip(ranges []RowRange, window RowRange) []RowRange {
	var inside []RowRange
	for _, r := range ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].To > window.From }):] {
		if r.From >= window.To {
			break
		}
		inside = appendRange(inside, max(r.From, window.From)-window.From, min(r.To, window.To)-window.From)
	}
	return inside
}

// cut takes the first rows off ranges, whose first remaining element it may change.
func cut(ranges []RowRange, rows int64) (head, rest []RowRange) {
	for rows > 0 {
		r := &ranges[0]
		n := min(rows, r.To-r.From)
		head, rows = append(head, RowRange{From: r.From, To: r.From + n}), rows-n
		if r.From += n; r.From == r.To {
			ranges = ranges[1:]
		}
	}
	return head, ranges
}

// narrow leaves out the rows where statistics rule the filter out. For each column of the filter,
// zones cover all rows in order; the columns need not share their boundaries.
func narrow(ranges []RowRange, filter *expr.Predicate, zones map[int][]datafile.Page) []RowRange {
	var (
		kept     []RowRange
		ids      []int
		ahead    [][]datafile.Page // for each of ids
		from, to int64
	)
	for id, z := range zones {
		ids, ahead = append(ids, id), append(ahead, z)
	}
	stats := func(id int) types.Stats { return statsOfPart(ahead[slices.Index(ids, id)][0], to-from) }
	for _, r := range ranges {
		for from = r.From; from < r.To; from = to {
			to = r.To
			for i, z := range ahead {
				for z[0].Rows.To <= from {
					z = z[1:]
				}
				ahead[i], to = z, min(to, z[0].Rows.To)
			}
			if filter.MightMatch(to-from, stats) {
				kept = appendRange(kept, from, to)
			}
		}
	}
	return kept
}

// statsOfPart returns what a zone's statistics say about some of its rows.
func statsOfPart(zone datafile.Page, rows int64) types.Stats {
	s := zone.Stats
	if s.Nulls == zone.Rows.To-zone.Rows.From {
		s.Nulls = rows
	} else if s.Nulls > 0 {
		s.Nulls = -1
	}
	return s
}
