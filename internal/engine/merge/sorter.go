package merge

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Sorter orders any number of rows in bounded memory. Rows of one key all stay, in order of arrival.
// As long as rows arrive in order, it only keeps them.
type Sorter struct {
	layout     Layout
	memory     int64
	batchBytes int64
	spill      *Spill
	spilled    []spilledRun

	// While the rows are in order:
	held      []column.Batch
	heldBytes int64
	last      *keys // of the latest batch

	// Once they are not:
	buffer *Buffer
	groups []int32 // all zero
}

// Arrow's offsets, and the row numbers of a sort, bound a buffer whatever the budget.
const maxSorterBytes = 1 << 30

// NewSorter returns a Sorter by the given columns, which are scalar and hold no nulls. Without any,
// it only keeps the rows. The caller closes spill once it has read them.
func NewSorter(fields []types.Field, key []int, memory int64, spill *Spill) *Sorter {
	layout := Layout{Fields: fields, Key: key, Sequence: None, Kind: None, KeepAll: true}
	memory = min(cmp.Or(memory, maxSorterBytes/4), maxSorterBytes)
	return &Sorter{layout: layout, memory: memory, batchBytes: min(max(memory/64, 16<<10), 4<<20), spill: spill}
}

// Add copies a batch. It is not called after Sorted.
func (s *Sorter) Add(ctx context.Context, b column.Batch) error {
	for from := 0; from < b.Rows; {
		piece := b.Slice(from, from+min(b.Fit(from, s.batchBytes), sortRows))
		from += piece.Rows
		if err := s.add(ctx, piece); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) add(ctx context.Context, b column.Batch) error {
	if s.buffer == nil {
		b = b.Clone()
	}
	if s.buffer == nil && s.continues(b) {
		s.held = append(s.held, b)
		if s.heldBytes += b.Bytes() + int64(len(b.Columns)*column.BytesPerArray); s.heldBytes < s.memory {
			return nil
		}
		return s.flush(ctx)
	}
	if s.buffer == nil {
		s.buffer = NewBuffer(s.layout)
	}
	pending := append(s.held, b)
	s.held, s.heldBytes = nil, 0
	for i, b := range pending {
		pending[i], s.groups = column.Batch{}, slices.Grow(s.groups[:0], b.Rows)[:b.Rows]
		if s.buffer.Add(b, s.groups); s.buffer.Bytes() >= s.memory {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// continues reports whether the rows stay in order with b.
func (s *Sorter) continues(b column.Batch) bool {
	if len(s.layout.Key) == 0 {
		return true
	}
	before := s.last
	s.last = new(encodeKeys(s.layout, b))
	ordered, _ := s.last.ascend()
	return ordered && (before == nil || before.compare(len(before.prefixes)-1, s.last, 0) <= 0)
}

func (s *Sorter) flush(ctx context.Context) error {
	var run Run = &heldRun{s.held}
	if s.held, s.heldBytes = nil, 0; s.buffer != nil {
		run = Concat(s.buffer.Lend(s.batchBytes))
	}
	spilled, err := s.spill.Write(ctx, run)
	if err == nil && len(spilled.(*spilledRun).blocks) > 0 {
		s.spilled = append(s.spilled, *spilled.(*spilledRun))
	}
	return err
}

// Sorted returns the rows. Each call starts again from the first.
func (s *Sorter) Sorted(ctx context.Context) (Run, error) {
	switch {
	case len(s.spilled) > 0:
		return s.merged(ctx)
	case s.buffer == nil:
		return &heldRun{s.held}, nil
	default:
		return s.buffer.runs(s.batchBytes, false)[0], nil
	}
}

func (s *Sorter) merged(ctx context.Context) (Run, error) {
	if err := s.flush(ctx); err != nil {
		return nil, err
	}
	if s.buffer != nil {
		s.buffer = NewBuffer(s.layout) // its memory goes to the merge
	}
	runs, inputs := make([]Run, len(s.spilled)), make([]Input, len(s.spilled))
	for i, run := range s.spilled {
		runs[i], inputs[i] = &run, Input{Run: &run, Bytes: 2 * s.batchBytes}
	}
	if s.buffer == nil {
		return Concat(runs), nil
	}
	return Bounded(ctx, s.layout, inputs, Options{BatchBytes: s.batchBytes}, s.memory, s.spill)
}

type heldRun struct{ batches []column.Batch }

func (r *heldRun) String() string { return "buffered rows" }

func (r *heldRun) Next() (b column.Batch, err error) {
	if len(r.batches) == 0 {
		return b, io.EOF
	}
	b, r.batches = r.batches[0], r.batches[1:]
	return b, nil
}
