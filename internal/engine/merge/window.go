package merge

import (
	"slices"
	"sort"
)

// A window is merged in the processor's cache. With very many runs it grows, so that the work of
// finding its end stays small for each row.
const (
	windowRows    = 8 << 10
	minRowsPerRun = 64
)

// entry is a row in a window.
type entry struct {
	prefix, suffix uint64
	chunk, row     int32
}

// window merges the rows of all runs up to some key. It merges lists two at a time, the short ones
// first, so that the rows of a run that dwarfs the others pass through one tight loop, not a heap.
type window struct {
	keepAll bool
	exact   bool     // entries hold whole keys
	chunks  []*chunk // one for each list
	starts  []int    // of each list in lists, and then their end
	// A merge of some lists lies where they did, in one of these.
	lists, spare []entry
}

func (w *window) cursor(e *entry) cursor { return cursor{w.chunks[e.chunk], int(e.row)} }

// merge takes at least one row from the heads, and returns the winners among those and held, which
// may be the zero cursor. They are valid until the next call.
func (w *window) merge(held cursor, heads []cursor, keepAll bool) []entry {
	clear(w.chunks)
	w.keepAll, w.exact = keepAll, true
	w.chunks, w.starts, w.lists = w.chunks[:0], append(w.starts[:0], 0), w.lists[:0]
	if held.chunk != nil {
		w.list(held, 1)
	}
	step := max(windowRows/len(heads), minRowsPerRun)
	reach := func(head cursor) int { return min(step, head.batch.Rows-head.row) }
	var bound cursor
	for _, head := range heads {
		if last := (cursor{head.chunk, head.row + reach(head) - 1}); bound.chunk == nil || last.compare(bound) < 0 {
			bound = last
		}
	}
	for i, head := range heads {
		// Where all versions stay, those of a later run wait for the rest of the bound's.
		beyond := 1
		if keepAll && head.run > bound.run {
			beyond = 0
		}
		rows := sort.Search(reach(head), func(i int) bool { return cursor{head.chunk, head.row + i}.compare(bound) >= beyond })
		if rows > 0 {
			w.list(head, rows)
			heads[i].row += rows
		}
	}
	w.spare = slices.Grow(w.spare[:0], len(w.lists))[:len(w.lists)]
	winners, _ := w.mergeLists(0, len(w.chunks))
	return winners
}

// list adds a list of some rows.
func (w *window) list(from cursor, rows int) {
	start, id := len(w.lists), int32(len(w.chunks))
	w.chunks, w.exact = append(w.chunks, from.chunk), w.exact && from.keys.offsets == nil
	w.lists = slices.Grow(w.lists, rows)[:start+rows]
	list := w.lists[start:]
	for i, prefix := range from.keys.prefixes[from.row:][:len(list)] {
		list[i] = entry{prefix: prefix, chunk: id, row: int32(from.row + i)}
	}
	if from.keys.suffixes != nil {
		for i, suffix := range from.keys.suffixes[from.row:][:len(list)] {
			list[i].suffix = suffix
		}
	}
	if from.repeats {
		w.lists = w.lists[:start+w.dropRepeats(list)]
	}
	w.starts = append(w.starts, len(w.lists))
}

// dropRepeats moves the winner of each key to the front, and returns their number.
func (w *window) dropRepeats(list []entry) int {
	kept := 1
	for i := 1; i < len(list); i++ {
		switch next, last := w.cursor(&list[i]), w.cursor(&list[kept-1]); {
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
			order = w.cursor(x).compare(w.cursor(y))
		}
		switch {
		case order > 0:
			out[n], b = *y, b[1:]
		case order < 0 || w.keepAll:
			out[n], a = *x, a[1:]
		case w.cursor(y).supersedes(w.cursor(x)):
			out[n], a, b = *y, a[1:], b[1:]
		default:
			out[n], a, b = *x, a[1:], b[1:]
		}
		n++
	}
	n += copy(out[n:], a)
	return n + copy(out[n:], b)
}
