package merge

import (
	"context"
	"io"
	"slices"
	"sort"

	"github.com/tarnlake/tarn/internal/column"
)

// Weave is Bounded for the runs of a Buffer and of a Spill, given oldest first. It trusts their
// order and leaves no garbage: each batch is valid until the run is read again.
func Weave(ctx context.Context, layout Layout, runs []Run, batchBytes, memory int64, spill *Spill) (Run, error) {
	inputs := make([]Input, len(runs))
	for i, run := range runs {
		inputs[i] = Input{Run: lend(run), Bytes: Footprint(run)}
	}
	if len(layout.Key) == 0 || len(runs) == 1 {
		return Concat(runs), nil
	}
	return mergeWithin(ctx, inputs, Options{BatchBytes: batchBytes}, memory, spill, func(runs []Run, opts Options) Run {
		return &weaver{layout: &layout, batchBytes: opts.BatchBytes, lent: true, open: func() []strand {
			strands := make([]strand, len(runs))
			for i, run := range runs {
				strands[i] = strand{more: lend(run), arena: new(column.Arena)}
			}
			return strands
		}}
	})
}

func lend(run Run) Run {
	if spilled, ok := run.(*spilledRun); ok {
		spilled.lent = true
	}
	return run
}

// measured is a run of a Buffer or of a Spill.
type measured interface {
	// measure returns the bytes of all rows and of the largest batch, before any is read.
	measure() (all, batch int64)
}

// Size returns the bytes of a run that Weave could take.
func Size(run Run) int64 {
	all, _ := run.(measured).measure()
	return all
}

// Footprint returns the memory that Weave holds for a run: a batch, and its keys.
func Footprint(run Run) int64 {
	_, batch := run.(measured).measure()
	return 2 * batch
}

type sortedBatch struct {
	source
	keys keys
}

func newSortedBatch(keep, scratch *column.Arena, layout Layout, b column.Batch) *sortedBatch {
	s := &sortedBatch{source: newSource(b)}
	if len(layout.Key) > 0 {
		s.keys = encodeKeysIn(keep, scratch, layout, b)
	}
	return s
}

// strand is rows in key order. No key repeats in it, unless all rows are kept.
type strand struct {
	*sortedBatch
	row, end int
	more     Run           // the rows that follow, if any may
	arena    *column.Arena // for their keys
}

// weaver merges any number of strands a section at a time. A section is all their rows up to some
// key, few enough to be radix sorted in the cache, which beats a heap of hundreds of strands.
type weaver struct {
	layout     *Layout
	batchBytes int64
	size       int64 // known only of a Buffer's run
	lent       bool  // batches share one arena
	open       func() []strand

	strands []strand // oldest first
	stride  int      // the most rows that a strand gives to a section
	sorter  *rowSorter

	// What is left of the section is its parts, if they are in order, or else picks among them.
	parts   []strand
	sources []column.Batch
	picks   []column.Pick
}

func (w *weaver) String() string { return "buffered rows" }

func (w *weaver) measure() (all, batch int64) { return w.size, min(w.size, w.batchBytes) }

func (w *weaver) Next() (column.Batch, error) {
	if w.open != nil {
		w.strands, w.open = w.open(), nil
		w.sorter, w.stride = borrowRowSorter(w.layout.KeepAll), sortRows
	}
	if len(w.parts) == 0 {
		if err := w.refill(); err != nil {
			return column.Batch{}, err
		}
		if len(w.strands) == 0 {
			if w.sorter != nil {
				w.sorter.giveBack()
			}
			*w = weaver{}
			return column.Batch{}, io.EOF
		}
		w.nextSection()
	}
	var arena *column.Arena
	if w.lent {
		arena = &w.sorter.arena
		arena.Reset()
	}
	if len(w.picks) > 0 {
		return w.takePicks(arena), nil
	}
	return w.takeParts(arena), nil
}

// refill moves the strands that have been used up to their next batch, or drops them.
func (w *weaver) refill() error {
	for i := range w.strands {
		for s := &w.strands[i]; s.row == s.end && s.more != nil; {
			switch b, err := s.more.Next(); {
			case ended(err):
				s.more = nil
			case err != nil:
				return err
			case b.Rows > 0:
				s.arena.Reset()
				w.sorter.arena.Reset()
				s.sortedBatch, s.row, s.end = newSortedBatch(s.arena, &w.sorter.arena, *w.layout, b), 0, b.Rows
			}
		}
	}
	w.strands = slices.DeleteFunc(w.strands, func(s strand) bool { return s.row == s.end })
	return nil
}

// nextSection adapts the stride to how densely the strands overlap.
func (w *weaver) nextSection() {
	ends := make([]int, len(w.strands))
	rows, ordered := w.cut(ends)
	for !ordered && rows > sortRows && w.stride > 1 {
		w.stride = max(min(w.stride*7/8, w.stride*sortRows/rows), 1)
		rows, ordered = w.cut(ends)
	}
	if rows < sortRows/2 {
		w.stride = min(w.stride+w.stride/2+1, sortRows)
	}
	for i, end := range ends {
		w.strands[i].row = end
	}
	if !ordered {
		w.sort(rows)
	}
}

// cut sets the parts of the next section, and where each strand would go on. No later section may
// have a row that sorts before one of it.
func (w *weaver) cut(ends []int) (rows int, ordered bool) {
	bound, boundRow := w.bound()
	w.parts, ordered = w.parts[:0], true
	for i, part := range w.strands {
		if i == bound {
			part.end = boundRow + 1
		} else if bound != None {
			// Where all rows of a key are kept, those of later strands wait for the bound's.
			least, limit := 1, &w.strands[bound].keys
			if w.layout.KeepAll && i > bound {
				least = 0
			}
			beyond := func(n int) bool { return part.keys.compare(part.row+n, limit, boundRow) >= least }
			if beyond(0) {
				part.end = part.row
			}
			part.end = part.row + sort.Search(min(part.end-part.row, w.stride), beyond)
		}
		if ends[i] = part.end; part.end > part.row {
			ordered = ordered && (len(w.parts) == 0 || w.precedes(&w.parts[len(w.parts)-1], &part))
			w.parts, rows = append(w.parts, part), rows+part.end-part.row
		}
	}
	return rows, ordered
}

// bound returns the first strand with the least last row within the stride, and that row. A strand
// that ends for good within the stride sets no bound.
func (w *weaver) bound() (bound, row int) {
	bound = None
	for i := 0; i < len(w.strands) && len(w.layout.Key) > 0; i++ {
		s := &w.strands[i]
		last := min(s.row+w.stride, s.end) - 1
		if (last < s.end-1 || s.more != nil) && (bound == None || s.keys.compare(last, &w.strands[bound].keys, row) < 0) {
			bound, row = i, last
		}
	}
	return bound, row
}

func (w *weaver) precedes(a, b *strand) bool {
	if len(w.layout.Key) == 0 {
		return true
	}
	order := a.keys.compare(a.end-1, &b.keys, b.row)
	return order < 0 || order == 0 && w.layout.KeepAll
}

func (w *weaver) sort(rows int) {
	s := w.sorter
	items := s.start(rows)
	s.keys, w.sources = s.keys[:0], w.sources[:0]
	rest := items
	for i, part := range w.parts {
		s.keys, w.sources = append(s.keys, &part.keys), append(w.sources, part.batch)
		for n, prefix := range part.keys.prefixes[part.row:part.end] {
			rest[n] = item{prefix, column.Pick{Source: int32(i), Row: int32(part.row + n)}}
		}
		rest = rest[part.end-part.row:]
	}
	s.sortFrom(items, 0)
	s.pick(items)
	w.picks = s.picks
}

func (w *weaver) takePicks(arena *column.Arena) column.Batch {
	rows := 0
	for bytes := int64(0); rows < len(w.picks) && (rows == 0 || bytes < w.batchBytes); rows++ {
		p := w.picks[rows]
		bytes += w.parts[p.Source].bytes(int(p.Row), 1)
	}
	b := column.Take(arena, w.sources, w.picks[:rows])
	if w.picks = w.picks[rows:]; len(w.picks) == 0 {
		w.parts = w.parts[:0]
	}
	return b
}

// takeParts passes on a large part as it is, and joins small ones.
func (w *weaver) takeParts(arena *column.Arena) column.Batch {
	var spans []column.Span
	w.sources = w.sources[:0]
	for bytes, rows := int64(0), 0; len(spans) < len(w.parts); {
		part := &w.parts[len(spans)]
		size := part.bytes(part.row, part.end-part.row)
		if bytes, rows = bytes+size, rows+part.end-part.row; size >= w.batchBytes/8 || bytes > w.batchBytes || rows > sortRows {
			break
		}
		spans = append(spans, column.Span{Source: int32(len(spans)), Row: int32(part.row), Len: int32(part.end - part.row)})
		w.sources = append(w.sources, part.batch)
	}
	if len(spans) > 1 {
		w.parts = w.parts[len(spans):]
		return column.CopyInto(arena, w.sources, spans)
	}
	part := &w.parts[0]
	b := part.batch.Slice(part.row, part.end)
	b = b.Slice(0, b.Fit(0, w.batchBytes))
	if part.row += b.Rows; part.row == part.end {
		w.parts = w.parts[1:]
	}
	return b
}
