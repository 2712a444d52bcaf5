package merge

import (
	"github.com/tarnlake/tarn/internal/column"
)

// Buffer holds rows, each in one of many groups, until they are sorted.
//
// Each piece of a batch is put in order as it is copied in, while it fits the processor's cache.
// The final gather then reads every piece from front to back, instead of missing the cache for
// each value.
type Buffer struct {
	Workers int // the goroutines that Add may sort on

	layout   Layout
	arena    *column.Arena
	pieces   []*sortedBatch
	groups   [][]column.Span // for each group, its rows in each piece
	overhead int64
}

// NewBuffer returns an empty buffer. The layout's Sequence is not used: the later row wins.
func NewBuffer(layout Layout) *Buffer {
	return &Buffer{Workers: 1, layout: layout, arena: new(column.Arena)}
}

const bytesPerSpan = 2 * 12 // in a slice that doubles

const (
	// sortRows is how many rows are sorted at once.
	sortRows = 32 << 10
	// Smaller pieces make every gather slower.
	minPieceBytes = 1 << 20
)

// Add copies a batch that is not empty, given the group of each of its rows. Groups count from 0.
func (b *Buffer) Add(batch column.Batch, groups []int32) {
	least := max(minPieceBytes, int64(len(batch.Columns))*10*column.BytesPerArray)
	most := min(int(batch.Bytes()/least), batch.Rows)
	count := max((batch.Rows+sortRows-1)/sortRows, (most+1)/2, 1)
	if even := (count + b.Workers - 1) / b.Workers * b.Workers; even <= most {
		count = even
	}
	pieces, stretches := make([]*sortedBatch, count), make([][]stretch, count)
	column.Parallel(count, b.Workers, func(i int) {
		from, to := batch.Rows*i/count, batch.Rows*(i+1)/count
		pieces[i], stretches[i] = b.sortPiece(batch.Slice(from, to), groups[from:to])
	})
	for i, piece := range pieces {
		span := column.Span{Source: int32(len(b.pieces))}
		for _, s := range stretches[i] {
			b.groups = append(b.groups, make([][]column.Span, max(0, int(s.group)+1-len(b.groups)))...)
			span.Row, span.Len = span.Row+span.Len, s.rows
			b.groups[s.group] = append(b.groups[s.group], span)
		}
		b.pieces = append(b.pieces, piece)
		b.overhead += int64(8*len(piece.ends) + len(stretches[i])*bytesPerSpan + (len(batch.Columns)+1)*column.BytesPerArray)
	}
}

// stretch is consecutive rows of one group.
type stretch struct{ group, rows int32 }

// sortPiece copies rows into the buffer's arena, by group and then by key.
func (b *Buffer) sortPiece(batch column.Batch, groups []int32) (_ *sortedBatch, stretches []stretch) {
	s := borrowRowSorter(b.layout.KeepAll)
	defer s.giveBack()
	s.arena.Reset()
	var k keys
	ordered := len(b.layout.Key) == 0
	if !ordered {
		k = encodeKeysIn(&s.arena, &s.arena, b.layout, batch)
		ascends, repeats := k.ascend()
		s.keys, ordered = append(s.keys, &k), ascends && (s.keepAll || !repeats)
	}
	items := s.start(batch.Rows)
	for row, group := range groups {
		items[row] = item{uint64(group), column.Pick{Row: int32(row)}}
	}
	for s.sortByWord(items); len(items) > 0; {
		group, rows, before := int32(items[0].word), items[:countTies(items, 0, 0)], len(s.picks)
		if !ordered {
			for i := range rows {
				rows[i].word = k.prefixes[rows[i].Row]
			}
			s.sortFrom(rows, 0)
		}
		s.pick(rows)
		items, stretches = items[len(rows):], append(stretches, stretch{group, int32(len(s.picks) - before)})
	}
	if ordered && len(stretches) == 1 {
		batch = column.CopyInto(b.arena, []column.Batch{batch}, []column.Span{{Len: int32(batch.Rows)}})
	} else {
		batch = column.Take(b.arena, []column.Batch{batch}, s.picks)
	}
	return newSortedBatch(b.arena, &s.arena, b.layout, batch), stretches
}

// Bytes returns the memory that the buffer's rows take.
func (b *Buffer) Bytes() int64 { return b.arena.Bytes() + b.overhead }

// Lend empties the buffer into a run for each group, which is nil if the group has no rows. Runs
// sort themselves as they are read, and different goroutines may read different runs. The buffer
// keeps its memory, so the runs are valid until the next Add, and each batch until its run is read again.
func (b *Buffer) Lend(batchBytes int64) []Run {
	runs := b.runs(batchBytes, true)
	b.arena.Reset()
	b.pieces, b.groups, b.overhead = nil, nil, 0
	return runs
}

func (b *Buffer) runs(batchBytes int64, lent bool) []Run {
	runs, pieces := make([]Run, len(b.groups)), b.pieces
	for group, spans := range b.groups {
		if len(spans) == 0 {
			continue
		}
		var size int64
		for _, s := range spans {
			size += pieces[s.Source].bytes(int(s.Row), int(s.Len))
		}
		runs[group] = &weaver{layout: &b.layout, batchBytes: batchBytes, size: size, lent: lent, open: func() []strand {
			strands := make([]strand, len(spans))
			for i, s := range spans {
				strands[i] = strand{sortedBatch: pieces[s.Source], row: int(s.Row), end: int(s.Row + s.Len)}
			}
			return strands
		}}
	}
	return runs
}
