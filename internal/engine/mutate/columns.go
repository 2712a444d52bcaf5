package mutate

import (
	"context"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// supply hands out the new values of the touched rows, in their order.
type supply struct {
	next    func() (column.Batch, error)
	pending column.Batch
}

// fill makes sure that some rows are pending.
func (s *supply) fill() (err error) {
	for s.pending.Rows == 0 && err == nil {
		s.pending, err = s.next()
	}
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (s *supply) take(rows int) column.Batch {
	b := s.pending.Slice(0, rows)
	s.pending = s.pending.Slice(rows, s.pending.Rows)
	return b
}

// rows yields the next n rows.
func (s *supply) rows(n int64) iter.Seq2[column.Batch, error] {
	return func(yield func(column.Batch, error) bool) {
		for n > 0 {
			if err := s.fill(); err != nil {
				yield(column.Batch{}, err)
				return
			}
			b := s.take(int(min(n, int64(s.pending.Rows))))
			if n -= int64(b.Rows); !yield(b, nil) {
				return
			}
		}
	}
}

// writeColumns gives each stack a file of the given columns, which are in the schema's order. The
// new values depend on the columns that were read.
func (r *run) writeColumns(ctx context.Context, stacks []*stack, columns []types.Field, values *supply, wereRead []int) error {
	indexed := func(ctx context.Context, v *gate.View, s *meta.Snapshot) error {
		return refuseIndexed(ctx, v, s, stacks, columns)
	}
	if err := indexed(ctx, r.permit.View, r.base); err != nil {
		return err
	}
	r.guard(stacks, slices.Concat(idsOf(columns), wereRead))
	r.checks = append(r.checks, indexed)
	for _, s := range stacks {
		file := write.Range{Partition: s.partition, FirstRowID: s.firstRowID(), Rows: s.rows(), Schema: r.permit.Schema, Columns: columns}
		rows := values.rows(s.rows())
		if s.count() < s.rows() {
			req := r.reading(columns, nil)
			req.KeepDeleted, file.Versions = true, []types.Field{meta.StoredUpdatedField}
			rows = s.patch(readStacks(ctx, r.permit.View, req, s), values)
		}
		e, err := file.Store(ctx, r.permit, rows, r.Memory/4)
		if err != nil {
			return err
		}
		r.changes.Added = append(r.changes.Added, e)
	}
	return nil
}

// patch yields all of a stack's rows with new values in those that are touched, and after their
// columns meta.StoredUpdatedField.
func (s *stack) patch(old iter.Seq2[column.Batch, error], values *supply) iter.Seq2[column.Batch, error] {
	return func(yield func(column.Batch, error) bool) {
		kept := column.Constant{Type: meta.StoredUpdatedField.Type, Value: types.IntValue(0)}
		changed := column.Constant{Type: meta.StoredUpdatedField.Type}
		touched, position := s.touched.Iterator(), int64(0)
		var spans []column.Span
		for b, err := range old {
			for err == nil && b.Rows > 0 {
				sources := []column.Batch{with(b, kept.Array(b.Rows))}
				if touched.HasNext() {
					if err = values.fill(); err != nil {
						break
					}
					sources = append(sources, with(values.pending, changed.Array(values.pending.Rows)))
				}
				var row, used int
				for spans = spans[:0]; row < b.Rows; row, used = row+1, used+1 {
					next := b.Rows
					if touched.HasNext() {
						next = int(min(int64(next), int64(touched.PeekNext())-position))
					}
					if next > row {
						spans = append(spans, column.Span{Row: int32(row), Len: int32(next - row)})
					}
					if row = next; row == b.Rows || used == values.pending.Rows {
						break
					}
					touched.Next()
					spans = column.AppendSpan(spans, column.Span{Source: 1, Row: int32(used), Len: 1})
				}
				if !yield(column.GatherBatch(sources, spans), nil) {
					return
				}
				values.take(used)
				b, position = b.Slice(row, b.Rows), position+int64(row)
			}
			if err != nil {
				yield(column.Batch{}, err)
				return
			}
		}
	}
}

// with returns b with one more column.
func with(b column.Batch, last arrow.Array) column.Batch {
	b.Columns = append(slices.Clip(b.Columns), last)
	return b
}

// refuseIndexed keeps a global index, which Tarn cannot rebuild, from describing values that are gone.
func refuseIndexed(ctx context.Context, v *gate.View, s *meta.Snapshot, stacks []*stack, columns []types.Field) error {
	indexes, err := plan.Indexes(ctx, v, s)
	for _, e := range indexes {
		if !slices.ContainsFunc(stacks, func(s *stack) bool { return s.isIn(e) }) {
			continue
		}
		for _, id := range append([]int32{e.Global.Value.FieldID}, e.Global.Value.ExtraFieldIDs.Value...) {
			if i := types.IndexOfID(columns, int(id)); i >= 0 {
				return errs.New(errs.Unsupported, "column %q has a global index (%s), which new values would make stale: drop the index first", columns[i].Name, e.Type)
			}
		}
	}
	return err
}

// isIn reports whether a global index covers any of the stack's rows.
func (s *stack) isIn(e manifest.IndexEntry) bool {
	return e.Global.Valid && e.Global.Value.FirstRow < s.firstRowID()+s.rows() && e.Global.Value.LastRow >= s.firstRowID()
}
