package changes

import (
	"context"
	"iter"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/read"
)

// maxRanges bounds the row ranges of one read.
const maxRanges = 64 << 10

// rowSet is row ids, at about a bit each or less.
type rowSet struct{ roaring64.Bitmap }

func (s *rowSet) addRange(first, rows int64) { s.AddRange(uint64(first), uint64(first+rows)) }

// addColumn adds the first column of a batch.
func (s *rowSet) addColumn(b column.Batch) { s.AddMany(column.Values[uint64](b.Columns[0].Data())) }

func (s *rowSet) addPositions(first int64, positions *roaring.Bitmap) {
	for position := range roaring.Values(positions) {
		s.Add(uint64(first) + uint64(position))
	}
}

// portions yields the rows in order, as ranges that also cover the gaps of at most the given size.
func (s *rowSet) portions(gap int64) iter.Seq[[]read.RowRange] {
	return func(yield func([]read.RowRange) bool) {
		var ranges []read.RowRange
		ids, all := make([]uint64, 1<<10), s.ManyIterator()
		for n := all.NextMany(ids); n > 0; n = all.NextMany(ids) {
			for _, id := range ids[:n] {
				if last := len(ranges) - 1; last >= 0 && int64(id) <= ranges[last].To+gap {
					ranges[last].To = int64(id) + 1
					continue
				}
				if len(ranges) == maxRanges {
					if !yield(ranges) {
						return
					}
					ranges = nil
				}
				ranges = append(ranges, read.RowRange{From: int64(id), To: int64(id) + 1})
			}
		}
		if len(ranges) > 0 {
			yield(ranges)
		}
	}
}

// toggled returns the positions that are deleted in just one of two states of a file.
func (f *feed) toggled(ctx context.Context, old, now file) (*roaring.Bitmap, error) {
	if old.deletion == now.deletion {
		return roaring.New(), nil
	}
	was, err := old.deletion.Load(ctx, f.view, old.Rows)
	if err != nil {
		return nil, err
	}
	is, err := now.deletion.Load(ctx, f.view, now.Rows)
	if err != nil {
		return nil, err
	}
	is.Xor(was)
	return is, nil
}
