package merge

import (
	"slices"
	"sync"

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

var rowEnds = sync.Pool{New: func() any { return new([]int64) }}

func newSource(b column.Batch) source {
	s := source{batch: b, rowBytes: b.Bytes()/int64(b.Rows) + 1, round: -1}
	ends := rowEnds.Get().(*[]int64)
	defer rowEnds.Put(ends)
	*ends = b.RowEnds(*ends)
	for row, end := range (*ends)[1:] {
		if end-(*ends)[row] > 4*s.rowBytes {
			s.ends = slices.Clone(*ends)
			break
		}
	}
	return s
}

func (s *source) bytes(row, rows int) int64 {
	if s.ends != nil {
		return s.ends[row+rows] - s.ends[row]
	}
	return int64(rows) * s.rowBytes
}

// output collects the spans of the next batch.
type output struct {
	limit   int64
	round   int
	sources []column.Batch
	spans   []column.Span
	rows    int
	bytes   int64
	pinned  int64 // bytes of batches that only this output still keeps alive
}

func (o *output) add(s *source, row, rows int) {
	if s.round != o.round {
		s.round, s.slot = o.round, int32(len(o.sources))
		o.sources = append(o.sources, s.batch)
	}
	o.spans = column.AppendSpan(o.spans, column.Span{Source: s.slot, Row: int32(row), Len: int32(rows)})
	o.rows += rows
	o.bytes += s.bytes(row, rows)
}

// retire notes that the merge has moved past s, of which the output may hold very few rows.
func (o *output) retire(s *source) {
	if s.round == o.round {
		o.pinned += int64(s.batch.Rows) * s.rowBytes
	}
}

func (o *output) full() bool {
	return o.rows > 0 && (o.rows >= maxBatchRows || o.bytes >= o.limit || o.pinned >= 2*o.limit)
}

func (o *output) take() column.Batch {
	batch := column.GatherBatch(o.sources, o.spans)
	clear(o.sources)
	*o = output{limit: o.limit, round: o.round + 1, sources: o.sources[:0], spans: o.spans[:0]}
	return batch
}
