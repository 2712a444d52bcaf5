package merge

import (
	"io"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
)

// Buffer holds rows, each in one of many groups, until they are sorted.
//
// Each batch is put in order as it is copied in, while it fits the processor's cache. The final
// gather then reads every batch from front to back, instead of missing the cache for each value.
type Buffer struct {
	layout  Layout
	sources []source
	keys    []keys
	groups  [][]column.Span // for each group, its rows in each batch
	bytes   int64

	items, scratch []item // reused by Add
	spans          []column.Span
}

// NewBuffer returns an empty buffer. The layout's Sequence is not used: the later row wins.
func NewBuffer(layout Layout) *Buffer { return &Buffer{layout: layout} }

// What sorting takes besides the rows and their keys.
const (
	sortBytesPerRow = 2 * 16 // an item, and room to move it
	bytesPerSpan    = 2 * 12 // in a slice that doubles
	bytesPerArray   = 400
)

// Add copies a batch that is not empty, given the group of each of its rows. Groups count from 0.
func (b *Buffer) Add(batch column.Batch, groups []int32) {
	b.items = slices.Grow(b.items[:0], batch.Rows)[:batch.Rows]
	b.scratch = slices.Grow(b.scratch[:0], batch.Rows)[:batch.Rows]
	for row, group := range groups {
		b.items[row] = item{word: uint64(group), row: int32(row)}
	}
	s := newSorter([]keys{b.keysOf(batch)}, b.scratch, b.layout.KeepAll)
	s.sortByWord(b.items)

	spans, rows := b.spans[:0], 0
	for rest := b.items; len(rest) > 0; {
		group, n := int(rest[0].word), countTies(rest)
		kept := s.sortAndDeduplicate(rest[:n])
		for _, it := range kept {
			spans = column.AppendSpan(spans, column.Span{Row: it.row, Len: 1})
		}
		b.groups = append(b.groups, make([][]column.Span, max(0, group+1-len(b.groups)))...)
		b.groups[group] = append(b.groups[group], column.Span{Source: int32(len(b.sources)), Row: int32(rows), Len: int32(len(kept))})
		rest, rows, b.bytes = rest[n:], rows+len(kept), b.bytes+bytesPerSpan
	}
	b.spans = spans
	own := column.CopyBatch([]column.Batch{batch}, spans)
	k, source := b.keysOf(own), newSource(own)
	b.sources, b.keys = append(b.sources, source), append(b.keys, k)
	b.bytes += own.Bytes() + k.size() + int64(8*len(source.ends)+rows*sortBytesPerRow+len(own.Columns)*bytesPerArray)
}

func (b *Buffer) keysOf(batch column.Batch) keys {
	if len(b.layout.Key) == 0 {
		return keys{}
	}
	return encodeKeys(b.layout, batch)
}

// Bytes returns the memory that the buffer takes at the height of its sort.
func (b *Buffer) Bytes() int64 { return b.bytes }

// Drain empties the buffer into a run for each group, which is nil if the group has no rows.
// Runs sort themselves when first read, and different goroutines may read different runs.
func (b *Buffer) Drain(batchBytes int64) []Run {
	full := *b
	*b = Buffer{layout: b.layout}
	runs := make([]Run, len(full.groups))
	for group, unsorted := range full.groups {
		if len(unsorted) > 0 {
			runs[group] = &bufferRun{buffer: &full, unsorted: unsorted, batchBytes: batchBytes}
		}
	}
	return runs
}

type bufferRun struct {
	buffer     *Buffer
	unsorted   []column.Span
	items      []item
	batchBytes int64
	slots      []int32 // for each batch of the buffer, one more than its index among the sources
	spans      []column.Span
}

func (r *bufferRun) String() string { return "buffered rows" }

func (r *bufferRun) sort() {
	rows := 0
	for _, s := range r.unsorted {
		rows += int(s.Len)
	}
	items := make([]item, 0, rows)
	for _, s := range r.unsorted {
		for row := s.Row; row < s.Row+s.Len; row++ {
			items = append(items, item{batch: s.Source, row: row})
		}
	}
	r.items = newSorter(r.buffer.keys, make([]item, rows), r.buffer.layout.KeepAll).sortAndDeduplicate(items)
	r.unsorted, r.slots = nil, make([]int32, len(r.buffer.sources))
}

func (r *bufferRun) Next() (column.Batch, error) {
	if r.unsorted != nil {
		r.sort()
	}
	if len(r.items) == 0 {
		*r = bufferRun{}
		return column.Batch{}, io.EOF
	}
	clear(r.slots)
	var sources []column.Batch
	spans, rows, bytes := r.spans[:0], 0, int64(0)
	for _, it := range r.items[:min(len(r.items), maxBatchRows)] {
		s := &r.buffer.sources[it.batch]
		if r.slots[it.batch] == 0 {
			sources = append(sources, s.batch)
			r.slots[it.batch] = int32(len(sources))
		}
		spans = column.AppendSpan(spans, column.Span{Source: r.slots[it.batch] - 1, Row: it.row, Len: 1})
		rows++
		if bytes += s.bytes(int(it.row), 1); bytes >= r.batchBytes {
			break
		}
	}
	r.items, r.spans = r.items[rows:], spans
	return column.GatherBatch(sources, spans), nil
}
