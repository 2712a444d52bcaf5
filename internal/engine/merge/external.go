package merge

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Sorter orders any number of rows in bounded memory. Rows of one key all stay, in order of arrival.
type Sorter struct {
	layout     Layout
	memory     int64
	batchBytes int64
	spill      *Spill

	buffer  *Buffer
	groups  []int32 // all zero
	spilled []Input
}

// Arrow's offsets, and the row numbers of a sort, bound a buffer whatever the budget.
const maxSorterBytes = 1 << 30

// NewSorter returns a Sorter by the given columns, which are scalar and hold no nulls. Without any,
// it only keeps the rows. The caller closes spill once it has read them.
func NewSorter(fields []types.Field, key []int, memory int64, spill *Spill) *Sorter {
	layout := Layout{Fields: fields, Key: key, Sequence: None, Kind: None, KeepAll: true}
	memory = min(cmp.Or(memory, maxSorterBytes/4), maxSorterBytes)
	return &Sorter{layout: layout, memory: memory, batchBytes: min(max(memory/64, 16<<10), 4<<20), spill: spill, buffer: NewBuffer(layout)}
}

// Add copies a batch.
func (s *Sorter) Add(ctx context.Context, b column.Batch) error {
	for from := 0; from < b.Rows; {
		piece := b.Slice(from, from+min(b.Fit(from, s.batchBytes), maxBatchRows))
		from += piece.Rows
		s.groups = slices.Grow(s.groups[:0], piece.Rows)[:piece.Rows]
		if s.buffer.Add(piece, s.groups); s.buffer.Bytes() >= s.memory {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sorter) flush(ctx context.Context) error {
	for _, run := range s.buffer.Drain(s.batchBytes) {
		spilled, err := s.spill.Write(ctx, run)
		if err != nil {
			return err
		}
		s.spilled = append(s.spilled, Input{Run: spilled, Bytes: 2 * s.batchBytes})
	}
	return nil
}

// Sorted returns the rows, to be read once, and leaves the Sorter empty.
func (s *Sorter) Sorted(ctx context.Context) (Run, error) {
	if len(s.spilled) == 0 {
		return Concat(s.buffer.Drain(s.batchBytes)), nil
	}
	if err := s.flush(ctx); err != nil {
		return nil, err
	}
	inputs := s.spilled
	if s.spilled = nil; len(s.layout.Key) > 0 {
		return Bounded(ctx, s.layout, inputs, Options{BatchBytes: s.batchBytes}, s.memory, s.spill)
	}
	runs := make([]Run, len(inputs))
	for i, in := range inputs {
		runs[i] = in.Run
	}
	return Concat(runs), nil
}

// Keys are the keys of a batch, ready to be compared with those of another of the same key types.
type Keys struct{ keys keys }

// KeysOf encodes the given columns of a batch that is not empty. They hold no nulls.
func KeysOf(fields []types.Field, key []int, b column.Batch) *Keys {
	return &Keys{encodeKeys(Layout{Fields: fields, Key: key}, b)}
}

// Compare orders a row's key against another's, as a Sorter does.
func (k *Keys) Compare(row int, other *Keys, otherRow int) int {
	return k.keys.compare(row, &other.keys, otherRow)
}
