package mutate

import (
	"context"
	"io"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// A row that matches many is copied for each, in batches of at most this size.
const matchBytes = 1 << 20

// join walks the keys of a table's rows and those of an input side by side, both in key order.
type join struct {
	key []types.Field

	// Each of these takes rows of the input.
	matched  func(b column.Batch, rowIDs []int64) error // once for each row of the table
	absent   func(b column.Batch) error
	repeated func(b column.Batch) error // whose key an earlier row has

	table  merge.Run
	keys   *merge.Keys // of the table's current batch
	rowIDs []int64     // of the same; nil at its end
	row    int

	previous    *merge.Keys // the input's last key
	previousRow int
}

// sortKeys reads the table's side of a join.
func (r *run) sortKeys(ctx context.Context, v *gate.View, j *join, stacks []*stack, filter *expr.Predicate) (err error) {
	columns := append(slices.Clip(j.key), meta.RowIDField)
	sorter := merge.NewSorter(columns, positions(j.key, j.key), r.Memory/4, r.spill)
	for b, err := range readStacks(ctx, v, r.reading(columns, filter), stacks...) {
		if err == nil {
			err = sorter.Add(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	if j.table, err = sorter.Sorted(ctx); err != nil {
		return err
	}
	return j.load()
}

func (j *join) load() error {
	b, err := j.table.Next()
	if j.row, j.rowIDs = 0, nil; err == io.EOF {
		return nil
	} else if err != nil {
		return err
	}
	j.keys, j.rowIDs = merge.KeysOf(j.key, positions(j.key, j.key), b), column.Values[int64](b.Columns[len(j.key)].Data())
	return nil
}

func (j *join) run(ctx context.Context, input *merge.Sorter, fields []types.Field) error {
	rows, err := input.Sorted(ctx)
	if err != nil {
		return err
	}
	key := positions(fields, j.key)
	return merge.Each(ctx, rows, func(b column.Batch) error { return j.match(b, merge.KeysOf(fields, key, b)) })
}

func (j *join) match(b column.Batch, keys *merge.Keys) error {
	var matched, absent, repeated []column.Span
	rowIDs, ends, bytes := make([]int64, 0, b.Rows), b.RowEnds(nil), int64(0)
	flush := func() error {
		err := deliver(b, matched, func(b column.Batch) error { return j.matched(b, rowIDs) })
		matched, rowIDs, bytes = matched[:0], rowIDs[:0], 0
		return err
	}
	for row := range b.Rows {
		this := column.Span{Row: int32(row), Len: 1}
		if j.previous != nil && keys.Compare(row, j.previous, j.previousRow) == 0 {
			repeated = column.AppendSpan(repeated, this)
			continue
		}
		j.previous, j.previousRow = keys, row
		found := false
		for j.rowIDs != nil {
			order := j.keys.Compare(j.row, keys, row)
			if order > 0 {
				break
			}
			if order == 0 {
				matched, rowIDs, found = column.AppendSpan(matched, this), append(rowIDs, j.rowIDs[j.row]), true
				if bytes += ends[row+1] - ends[row]; bytes >= matchBytes {
					if err := flush(); err != nil {
						return err
					}
				}
			}
			if j.row++; j.row == len(j.rowIDs) {
				if err := j.load(); err != nil {
					return err
				}
			}
		}
		if !found {
			absent = column.AppendSpan(absent, this)
		}
	}
	if err := flush(); err != nil {
		return err
	}
	if err := deliver(b, absent, j.absent); err != nil {
		return err
	}
	return deliver(b, repeated, j.repeated)
}

func deliver(b column.Batch, spans []column.Span, to func(column.Batch) error) error {
	if len(spans) == 0 || to == nil {
		return nil
	}
	return to(column.GatherBatch([]column.Batch{b}, spans))
}
