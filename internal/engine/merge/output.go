package merge

import (
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
)

// source is a batch that an output may take rows from.
type source struct {
	batch    column.Batch
	rowBytes int64   // the mean, rounded up
	ends     []int64 // of each row, where some are too large for the mean to stand for them
	// slot is the batch's index in the output's sources, valid while round is the output's.
	slot  int32
	round int
}

// unevenRow is how many times the mean a row may take for that to stand for it.
const unevenRow = 4

var rowEnds = sync.Pool{New: func() any { return new([]int64) }}

func newSource(b column.Batch) source {
	s := source{batch: b, rowBytes: b.Bytes()/int64(b.Rows) + 1, round: -1}
	if surelyEven(b, s.rowBytes) {
		return s
	}
	ends := rowEnds.Get().(*[]int64)
	defer rowEnds.Put(ends)
	*ends = b.RowEnds(*ends)
	for row, end := range (*ends)[1:] {
		if end-(*ends)[row] > unevenRow*s.rowBytes {
			s.ends = slices.Clone(*ends)
			break
		}
	}
	return s
}

// surelyEven reports whether the mean would stand even for a row of each column's longest value.
func surelyEven(b column.Batch, mean int64) bool {
	room := (unevenRow - 1) * mean
	for _, c := range b.Columns {
		switch c.DataType().(type) {
		case *arrow.StringType, *arrow.BinaryType:
			room -= int64(longest(column.Offsets(c.Data())))
		case arrow.FixedWidthDataType:
		default:
			return false
		}
	}
	return room >= 0
}

// longest returns at least the longest length, and less than twice that.
func longest(offsets []int32) (bound int32) {
	for i, end := range offsets[1:] {
		bound |= end - offsets[i]
	}
	return bound
}

func (s *source) bytes(row, rows int) int64 {
	if s.ends != nil {
		return s.ends[row+rows] - s.ends[row]
	}
	return int64(rows) * s.rowBytes
}

// output collects the rows of the next batch.
type output struct {
	limit  int64
	round  int
	chunks []*chunk // by slot
	slots  []int32  // of the chunks last added from
	picks  []column.Pick
	spans  []column.Span
	bytes  int64
}

func (o *output) rows() int { return len(o.picks) }

// add takes winners, which are picks among the chunks, until it is full. It returns how many.
func (o *output) add(chunks []*chunk, winners []column.Pick) (taken int) {
	least, most, plain := int64(math.MaxInt64), int64(0), true
	o.slots = o.slots[:0]
	for _, c := range chunks {
		if c.round != o.round {
			c.round, c.slot = o.round, int32(len(o.chunks))
			o.chunks = append(o.chunks, c)
		}
		o.slots = append(o.slots, c.slot)
		least, most, plain = min(least, c.rowBytes), max(most, c.rowBytes), plain && c.kinds == nil && c.ends == nil
	}
	winners = winners[:min(len(winners), maxBatchRows-len(o.picks))]
	if plain && most <= 2*least {
		return o.addAlike(winners, most)
	}
	for _, p := range winners {
		taken++
		c := chunks[p.Source]
		if c.kinds != nil && IsRetraction(c.kinds[p.Row]) {
			continue
		}
		o.picks = append(o.picks, column.Pick{Source: c.slot, Row: p.Row})
		if o.bytes += c.bytes(int(p.Row), 1); o.bytes >= o.limit {
			break
		}
	}
	if len(o.picks) == 0 {
		o.reset()
	}
	return taken
}

// addAlike is add for rows that all stay, and are of about one size.
func (o *output) addAlike(winners []column.Pick, rowBytes int64) int {
	winners = winners[:min(int64(len(winners)), (o.limit-o.bytes)/rowBytes+1)]
	start, slots := len(o.picks), o.slots
	o.picks = slices.Grow(o.picks, len(winners))[:start+len(winners)]
	picks := o.picks[start:][:len(winners)]
	for i, p := range winners {
		picks[i] = column.Pick{Source: slots[p.Source], Row: p.Row}
	}
	o.bytes += int64(len(winners)) * rowBytes
	return len(winners)
}

func (o *output) full() bool {
	var pinned int64 // bytes that only the output keeps alive, though it may want very few of them
	for _, c := range o.chunks {
		if c.retired {
			pinned += int64(c.batch.Rows) * c.rowBytes
		}
	}
	return len(o.picks) > 0 && (len(o.picks) >= maxBatchRows || o.bytes >= o.limit || pinned >= 2*o.limit)
}

func (o *output) take() column.Batch {
	sources := make([]column.Batch, len(o.chunks))
	for i, c := range o.chunks {
		sources[i] = c.batch
	}
	defer o.reset()
	if o.scattered() {
		return column.Take(nil, sources, o.picks)
	}
	o.spans = o.spans[:0]
	for rest := o.picks; len(rest) > 0; {
		first, n := rest[0], 1
		for n < len(rest) && rest[n] == (column.Pick{Source: first.Source, Row: first.Row + int32(n)}) {
			n++
		}
		o.spans, rest = append(o.spans, column.Span{Source: first.Source, Row: first.Row, Len: int32(n)}), rest[n:]
	}
	return column.GatherBatch(sources, o.spans)
}

// scattered reports whether the rows are quicker to copy one by one than by spans.
func (o *output) scattered() bool {
	const shortSpan, sampleRows = 32, 1 << 10
	sample, breaks := o.picks[:min(len(o.picks), sampleRows)], 0
	for i, p := range sample[1:] {
		if p.Source != sample[i].Source || p.Row != sample[i].Row+1 {
			breaks++
		}
	}
	return breaks*shortSpan > len(sample)
}

func (o *output) reset() {
	clear(o.chunks)
	o.round, o.chunks, o.picks, o.bytes = o.round+1, o.chunks[:0], o.picks[:0], 0
}
