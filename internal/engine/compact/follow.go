package compact

import (
	"iter"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// follower is one side of a merge join. It keeps up with the batches of the other side, the
// leader. Both are in key order, and neither repeats a key.
type follower struct {
	next               func() (column.Batch, error, bool)
	stop               func()
	key                []types.Field
	columns, ofLeaders []types.Field

	batch column.Batch // empty at the end
	keys  *merge.Keys
	row   int
	at    []int32
}

// follow reads nothing until it is asked for a match. No batch of rows is empty.
func follow(rows batches, key, columns, ofLeaders []types.Field) *follower {
	f := &follower{key: key, columns: columns, ofLeaders: ofLeaders}
	f.next, f.stop = iter.Pull2(rows)
	return f
}

func (f *follower) keysOf(columns []types.Field, b column.Batch) *merge.Keys {
	positions := make([]int, len(f.key))
	for i, field := range f.key {
		positions[i] = types.IndexOfID(columns, field.ID)
	}
	return merge.KeysOf(columns, positions, b)
}

// match calls do for successive parts of a leader's batch. For each of the part's rows, at has the
// row of own with that key, or -1.
func (f *follower) match(b column.Batch, do func(part, own column.Batch, at []int32) error) (err error) {
	if b.Rows == 0 {
		return nil
	}
	keys := f.keysOf(f.ofLeaders, b)
	for from, row := 0, 0; from < b.Rows; from = row {
		if f.row == f.batch.Rows {
			if f.batch, err, _ = f.next(); err != nil {
				return err
			}
			if f.row = 0; f.batch.Rows > 0 {
				f.keys = f.keysOf(f.columns, f.batch)
			}
		}
		for f.at = f.at[:0]; row < b.Rows && (f.row < f.batch.Rows || f.batch.Rows == 0); {
			order := -1
			if f.batch.Rows > 0 {
				order = keys.Compare(row, f.keys, f.row)
			}
			switch {
			case order < 0:
				f.at, row = append(f.at, -1), row+1
			case order == 0:
				f.at, row, f.row = append(f.at, int32(f.row)), row+1, f.row+1
			default:
				f.row++
			}
		}
		if row > from {
			if err := do(b.Slice(from, row), f.batch, f.at); err != nil {
				return err
			}
		}
	}
	return nil
}

// filter returns the rows of a leader's batch that have a match, or else those that have none.
func (f *follower) filter(b column.Batch, matched bool) (column.Batch, error) {
	keep, row := make([]byte, (b.Rows+7)/8), 0
	err := f.match(b, func(_, _ column.Batch, at []int32) error {
		for _, own := range at {
			if (own >= 0) == matched {
				keep[row/8] |= 1 << (row % 8)
			}
			row++
		}
		return nil
	})
	return b.Filter(keep), err
}
