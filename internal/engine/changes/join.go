package changes

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// comparison says how the rows of two states are matched and told apart.
type comparison struct {
	fields []types.Field // that both are read with
	output []int
	key    []int
	// Rows of one key are an update if they differ in some column of every test.
	tests [][]int
}

func newComparison(output, key []types.Field, tests ...[]types.Field) comparison {
	var c comparison
	c.output, c.key = c.add(output), c.add(key)
	for _, test := range tests {
		c.tests = append(c.tests, c.add(test))
	}
	return c
}

func (c *comparison) add(fields []types.Field) []int {
	positions := make([]int, len(fields))
	for i, f := range fields {
		if positions[i] = types.IndexOfID(c.fields, f.ID); positions[i] < 0 {
			positions[i], c.fields = len(c.fields), append(c.fields, f)
		}
	}
	return positions
}

// cursor is a place in the rows of one state.
type cursor struct {
	next  func() (column.Batch, error, bool)
	batch column.Batch // empty at the end
	row   int
	keys  *merge.Keys
	tests []column.Encoder
	text  []byte
}

func (c *cursor) more() bool { return c.row < c.batch.Rows }

func (c *cursor) fill(how comparison) (err error) {
	if c.more() {
		return nil
	}
	if c.batch, err, _ = c.next(); err != nil {
		return err
	}
	if c.row, c.tests = 0, c.tests[:0]; c.more() {
		c.keys = merge.KeysOf(how.fields, how.key, c.batch)
		for _, test := range how.tests {
			c.tests = append(c.tests, c.batch.Select(test).Encoder())
		}
	}
	return nil
}

func (c *cursor) differs(other *cursor) bool {
	for i := range c.tests {
		c.text, other.text = c.tests[i](c.text[:0], c.row), other.tests[i](other.text[:0], other.row)
		if bytes.Equal(c.text, other.text) {
			return false
		}
	}
	return true
}

// join matches two streams that are in key order, and gives out the rows that changed, with the
// output columns. Where a key repeats, its rows are matched one to one.
func join(ctx context.Context, how comparison, rows pair[batches], out func(column.Batch, []kind) error) error {
	var sides pair[cursor]
	for side := range sides {
		next, stop := iter.Pull2(rows[side])
		defer stop()
		sides[side].next = next
	}
	var (
		spans []column.Span
		kinds []kind
	)
	take := func(side int, k kind) {
		spans = column.AppendSpan(spans, column.Span{Source: int32(side), Row: int32(sides[side].row), Len: 1})
		kinds = append(kinds, k)
	}
	old, now := &sides[before], &sides[after]
	for {
		for side := range sides {
			if err := sides[side].fill(how); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil || !old.more() && !now.more() {
			return err
		}
		if !old.more() || !now.more() {
			side := before
			if now.more() {
				side = after
			}
			c := &sides[side]
			rest := c.batch.Select(how.output).Slice(c.row, c.batch.Rows)
			c.row = c.batch.Rows
			if err := out(rest, slices.Repeat([]kind{unmatched[side]}, rest.Rows)); err != nil {
				return err
			}
			continue
		}
		for spans, kinds = spans[:0], kinds[:0]; old.more() && now.more(); {
			order := old.keys.Compare(old.row, now.keys, now.row)
			switch {
			case order < 0:
				take(before, deleted)
			case order > 0:
				take(after, inserted)
			case old.differs(now):
				take(before, updateBefore)
				take(after, updateAfter)
			}
			if order <= 0 {
				old.row++
			}
			if order >= 0 {
				now.row++
			}
		}
		if len(kinds) > 0 {
			sources := []column.Batch{old.batch.Select(how.output), now.batch.Select(how.output)}
			if err := out(column.GatherBatch(sources, spans), kinds); err != nil {
				return err
			}
		}
	}
}

// emitKinds emits the output of a join.
func (f *feed) emitKinds(b column.Batch, kinds []kind) error {
	return f.emit(b, func() arrow.Array {
		names := array.NewStringBuilder(memory.DefaultAllocator)
		names.Reserve(len(kinds))
		for _, k := range kinds {
			names.Append(kindNames[k])
		}
		return names.NewArray()
	})
}

// sortAndJoin is join for rows in any order.
func (f *feed) sortAndJoin(ctx context.Context, how comparison, rows pair[batches], out func(column.Batch, []kind) error) (err error) {
	spill := &merge.Spill{Dir: f.TempDir}
	defer func() { err = errors.Join(err, spill.Close()) }()
	for side := range rows {
		sorter := merge.NewSorter(how.fields, how.key, max(f.Memory/4, 1), spill)
		for b, err := range rows[side] {
			if err == nil {
				err = sorter.Add(ctx, b)
			}
			if err != nil {
				return err
			}
		}
		sorted, err := sorter.Sorted(ctx)
		if err != nil {
			return err
		}
		rows[side] = batchesOf(sorted)
	}
	return join(ctx, how, rows, out)
}

func batchesOf(run merge.Run) batches {
	return func(yield func(column.Batch, error) bool) {
		for {
			b, err := run.Next()
			if err == io.EOF || (err != nil || b.Rows > 0) && !yield(b, err) || err != nil { //nolint:errorlint // a failure may wrap io.EOF
				return
			}
		}
	}
}
