package merge

import (
	"io"

	"github.com/tarnlake/tarn/internal/column"
)

// Buffer holds rows as they arrived, each in one of many groups, until they are sorted.
type Buffer struct {
	layout  Layout
	sources []source
	keys    []keys
	groups  [][]int32
	counts  []int // of rows, by group
	bytes   int64
}

// NewBuffer returns an empty buffer. The layout's Sequence is not used: the later row wins.
func NewBuffer(layout Layout) *Buffer { return &Buffer{layout: layout} }

// What sorting takes besides the rows and their keys.
const (
	sortBytesPerRow = 4 + 2*16 // a group, an item, and room to move the item
	bytesPerArray   = 400
)

// Add keeps a batch that is not empty, and the group of each of its rows. Groups count from 0.
func (b *Buffer) Add(batch column.Batch, groups []int32) {
	var k keys
	if len(b.layout.Key) > 0 {
		k = encodeKeys(b.layout, batch)
	}
	for _, group := range groups {
		for int(group) >= len(b.counts) {
			b.counts = append(b.counts, 0)
		}
		b.counts[group]++
	}
	b.sources = append(b.sources, newSource(batch))
	b.keys = append(b.keys, k)
	b.groups = append(b.groups, groups)
	b.bytes += batch.Bytes() + k.size() + int64(batch.Rows*sortBytesPerRow+len(batch.Columns)*bytesPerArray)
}

// Bytes returns the memory that the buffer takes at the height of its sort.
func (b *Buffer) Bytes() int64 { return b.bytes }

// Drain empties the buffer into a run for each group, which is nil if the group has no rows.
// Runs sort themselves when first read, and different goroutines may read different runs.
func (b *Buffer) Drain(batchBytes int64) []Run {
	full := *b
	*b = Buffer{layout: b.layout}

	items := make([][]item, len(full.counts))
	for group, rows := range full.counts {
		items[group] = make([]item, 0, rows)
	}
	for batch, groups := range full.groups {
		prefixes := full.keys[batch].prefixes
		for row, group := range groups {
			it := item{batch: int32(batch), row: int32(row)}
			if prefixes != nil {
				it.word = prefixes[row]
			}
			items[group] = append(items[group], it)
		}
		full.groups[batch], full.keys[batch].prefixes = nil, nil
	}
	runs := make([]Run, len(items))
	for group := range items {
		if len(items[group]) > 0 {
			runs[group] = &bufferRun{buffer: &full, items: items[group], batchBytes: batchBytes}
		}
	}
	return runs
}

type bufferRun struct {
	buffer     *Buffer
	items      []item
	batchBytes int64
	sorted     bool
	slots      []int32 // for each batch of the buffer, one more than its index among the sources
	spans      []column.Span
}

func (r *bufferRun) String() string { return "buffered rows" }

func (r *bufferRun) Next() (column.Batch, error) {
	if len(r.items) == 0 {
		*r = bufferRun{}
		return column.Batch{}, io.EOF
	}
	if !r.sorted {
		r.sorted = true
		r.slots = make([]int32, len(r.buffer.sources))
		if len(r.buffer.layout.Key) > 0 {
			r.items = sortAndDeduplicate(r.items, r.buffer.keys)
		}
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
		if bytes += s.rowBytes; bytes >= r.batchBytes {
			break
		}
	}
	r.items, r.spans = r.items[rows:], spans
	return column.GatherBatch(sources, spans), nil
}
