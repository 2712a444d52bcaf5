package merge

import (
	"slices"
	"sort"

	"github.com/tarnlake/tarn/internal/column"
)

// A window is merged in the processor's cache. With very many runs it grows, so that the work of
// finding its end stays small for each row.
const (
	windowRows    = 16 << 10
	minRowsPerRun = 64
)

// entry is a row in a window.
type entry struct {
	prefix, suffix uint64
	column.Pick    // among the window's chunks
}

// window merges the rows of all runs up to some key. It merges lists two at a time, the short ones
// first, so that the rows of a run that dwarfs the others pass through one tight loop, not a heap.
type window struct {
	keepAll bool
	exact   bool     // entries hold whole keys
	chunks  []*chunk // one for each portion
	taken   []portion
	starts  []int // of each list in lists, and then their end
	// A merge of some lists lies where they did, in one of these.
	lists, spare []entry
	winners      []column.Pick
}

// portion is some rows from a cursor on.
type portion struct {
	cursor
	rows int
}

func (w *window) cursor(p column.Pick) cursor { return cursor{w.chunks[p.Source], int(p.Row)} }

// merge takes at least one row from the heads, and returns the winners among those and held, which
// may be the zero cursor. They are valid until the next call.
func (w *window) merge(held cursor, heads []cursor) []column.Pick {
	clear(w.chunks)
	clear(w.taken)
	w.chunks, w.taken, w.starts, w.lists = w.chunks[:0], w.taken[:0], append(w.starts[:0], 0), w.lists[:0]
	if held.chunk != nil {
		w.taken = append(w.taken, portion{held, 1})
	}
	w.take(heads)
	rows := 0
	for _, s := range w.taken {
		w.chunks, rows = append(w.chunks, s.chunk), rows+s.rows
	}
	w.exact, w.winners = w.chunks[0].keys.offsets == nil, slices.Grow(w.winners[:0], rows)[:rows]
	if base := w.taken[0]; 2*base.rows >= rows && !base.repeats {
		return w.overlay(base, w.mergeFrom(1))
	}
	merged := w.mergeFrom(0)
	for i := range merged {
		w.winners[i] = merged[i].Pick
	}
	return w.winners[:len(merged)]
}

// take moves the heads past the least key that any of them reaches within its share of a window.
func (w *window) take(heads []cursor) {
	share := max(windowRows/len(heads), minRowsPerRun)
	reach := func(head cursor) int { return min(share, head.batch.Rows-head.row) }
	var bound cursor
	for _, head := range heads {
		if last := (cursor{head.chunk, head.row + reach(head) - 1}); bound.chunk == nil || last.compare(bound) < 0 {
			bound = last
		}
	}
	for i, head := range heads {
		// Where all versions stay, those of a later run wait for the rest of the bound's.
		beyond := 1
		if w.keepAll && head.run > bound.run {
			beyond = 0
		}
		rows := sort.Search(reach(head), func(i int) bool { return cursor{head.chunk, head.row + i}.compare(bound) >= beyond })
		if rows > 0 {
			w.taken = append(w.taken, portion{head, rows})
			heads[i].row += rows
		}
	}
}

// overlay merges later rows into the first portion, whose keys it reads where they lie.
func (w *window) overlay(base portion, later []entry) []column.Pick {
	out, n := w.winners, 0
	prefixes, row := base.keys.prefixes[:base.row+base.rows], base.row
	for i := range later {
		e := &later[i]
		for prefix := e.prefix; row < len(prefixes) && prefixes[row] < prefix; row, n = row+1, n+1 {
			out[n] = column.Pick{Row: int32(row)}
		}
		winner := e.Pick
		for ; row < len(prefixes) && prefixes[row] == e.prefix; row, n = row+1, n+1 {
			older, newer, order := cursor{base.chunk, row}, w.cursor(e.Pick), 0
			if !base.keys.short() {
				order = older.compare(newer)
			}
			if order > 0 {
				break
			}
			if order == 0 && !w.keepAll {
				if !newer.supersedes(older) {
					winner = column.Pick{Row: int32(row)}
				}
				row++
				break
			}
			out[n] = column.Pick{Row: int32(row)}
		}
		out[n] = winner
		n++
	}
	for ; row < len(prefixes); row, n = row+1, n+1 {
		out[n] = column.Pick{Row: int32(row)}
	}
	return out[:n]
}

// mergeFrom merges the portions from the given one on.
func (w *window) mergeFrom(first int) []entry {
	if first == len(w.taken) {
		return nil
	}
	for i := first; i < len(w.taken); i++ {
		w.list(w.taken[i], int32(i))
	}
	w.spare = slices.Grow(w.spare[:0], len(w.lists))[:len(w.lists)]
	merged, _ := w.mergeLists(0, len(w.starts)-1)
	return merged
}

// list adds a list of the rows of a portion.
func (w *window) list(s portion, source int32) {
	start := len(w.lists)
	w.lists = slices.Grow(w.lists, s.rows)[:start+s.rows]
	list := w.lists[start:]
	for i, prefix := range s.keys.prefixes[s.row:][:len(list)] {
		list[i] = entry{prefix: prefix, Pick: column.Pick{Source: source, Row: int32(s.row + i)}}
	}
	if s.keys.suffixes != nil {
		for i, suffix := range s.keys.suffixes[s.row:][:len(list)] {
			list[i].suffix = suffix
		}
	}
	if s.repeats {
		w.lists = w.lists[:start+w.dropRepeats(list)]
	}
	w.starts = append(w.starts, len(w.lists))
}

// dropRepeats moves the winner of each key to the front, and returns their number.
func (w *window) dropRepeats(list []entry) int {
	kept := 1
	for i := 1; i < len(list); i++ {
		switch next, last := w.cursor(list[i].Pick), w.cursor(list[kept-1].Pick); {
		case next.compare(last) != 0:
			list[kept] = list[i]
			kept++
		case next.supersedes(last):
			list[kept-1] = list[i]
		}
	}
	return kept
}

// mergeLists merges neighbours only, which keeps the versions of a key in the order of their runs.
func (w *window) mergeLists(from, to int) (merged []entry, inSpare bool) {
	start, end := w.starts[from], w.starts[to]
	if to-from == 1 {
		return w.lists[start:end], false
	}
	middle := from + 1
	for middle+1 < to && w.starts[middle]+w.starts[middle+1] < start+end {
		middle++
	}
	a, aInSpare := w.mergeLists(from, middle)
	b, _ := w.mergeLists(middle, to)
	// The output must not overtake an input. It cannot overtake b, so only a has to lie elsewhere.
	out := w.spare[start:end]
	if aInSpare {
		out = w.lists[start:end]
	}
	return out[:w.mergeTwo(out, a, b)], !aInSpare
}

// mergeTwo fills the start of out from two lists that are not empty, and returns its length.
func (w *window) mergeTwo(out, a, b []entry) (n int) {
	for len(a) > 0 && len(b) > 0 {
		x, y := &a[0], &b[0]
		var order int
		switch {
		case x.prefix < y.prefix || x.prefix == y.prefix && x.suffix < y.suffix:
			out[n], a, n = *x, a[1:], n+1
			continue
		case x.prefix > y.prefix || x.suffix > y.suffix:
			out[n], b, n = *y, b[1:], n+1
			continue
		case !w.exact:
			order = w.cursor(x.Pick).compare(w.cursor(y.Pick))
		}
		switch {
		case order > 0:
			out[n], b = *y, b[1:]
		case order < 0 || w.keepAll:
			out[n], a = *x, a[1:]
		case w.cursor(y.Pick).supersedes(w.cursor(x.Pick)):
			out[n], a, b = *y, a[1:], b[1:]
		default:
			out[n], a, b = *x, a[1:], b[1:]
		}
		n++
	}
	n += copy(out[n:], a)
	return n + copy(out[n:], b)
}
