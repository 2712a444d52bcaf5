package merge

import "github.com/tarnlake/tarn/internal/column"

// source is a batch that an output may take rows from.
type source struct {
	batch    column.Batch
	rowBytes int64 // the mean, rounded up
	// slot is the batch's index in the output's sources, valid while round is the output's.
	slot  int32
	round int
}

func newSource(b column.Batch) source {
	return source{batch: b, rowBytes: b.Bytes()/int64(b.Rows) + 1, round: -1}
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
	o.bytes += int64(rows) * s.rowBytes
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
