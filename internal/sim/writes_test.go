package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
)

const (
	keys     = 5 // so few that writers meet
	writerID = "job"
)

// commitRefusals are how a commit may end beside other writers and expiry.
var commitRefusals = []error{tarn.ErrConflict, tarn.ErrOutcomeUnknown}

func (m *model) value() int64 {
	m.values++
	return m.values
}

func (m *model) newRows() (rows []row) {
	for _, key := range m.rng.Perm(keys)[:1+m.rng.IntN(3)] {
		id := int64(key)
		if m.lineage {
			id = m.value()
		}
		rows = append(rows, row{id, id % 2, m.value(), m.value()})
	}
	return rows
}

func (m *model) upsert(next state, rows []row) {
	for _, r := range rows {
		if m.sums {
			r.A += next[r.ID].A
		}
		next[r.ID] = r
	}
}

// someIDs returns up to two ids that the table has now, or else one that it may get.
func (m *model) someIDs() []int64 {
	ids := shuffled(m.world, slices.Sorted(maps.Keys(m.rows.now())))
	if len(ids) == 0 {
		return []int64{1}
	}
	return ids[:min(len(ids), 1+m.rng.IntN(2))]
}

func among(ids []int64) tarn.Filter {
	return tarn.Or(tarn.Eq("id", ids[0]), tarn.Eq("id", ids[len(ids)-1]))
}

func commitRows(ctx context.Context, w *tarn.Writer, rows []row, opts *tarn.CommitOptions) error {
	if err := tarn.WriteRows(ctx, w, rows); err != nil {
		return err
	}
	_, err := w.Commit(ctx, opts)
	return err
}

func (m *model) writing(p *process, rows []row, opts *tarn.CommitOptions) *task {
	stays := m.rng.IntN(2) == 0
	return &task{
		name: fmt.Sprint("write ", rows), refusals: commitRefusals,
		change: m.rows.change(func(_, next state) error {
			if opts == nil || opts.Checkpoint > m.checkpoint.Number {
				m.upsert(next, rows)
			}
			return nil
		}),
		run: func(ctx context.Context) (err error) {
			if p.writer == nil {
				if p.writer, err = p.table.NewWriter(ctx, nil); err != nil {
					return err
				}
			}
			if err = commitRows(ctx, p.writer, rows, opts); err != nil || !stays {
				p.closeWriter()
			}
			return err
		},
	}
}

func (m *model) write(p *process) *task { return m.writing(p, m.newRows(), nil) }

// writeCheckpoint commits the next checkpoint, as a rival may be doing, or repeats the last.
func (m *model) writeCheckpoint(p *process) *task {
	opts := &tarn.CommitOptions{WriterID: writerID, Checkpoint: max(m.checkpoint.Number+pick[int64](m.rng, 0, 1, 1, 1, 2), 1), Payload: fmt.Append(nil, m.value())}
	t := m.writing(p, m.newRows(), opts)
	t.name += fmt.Sprint(" as checkpoint ", opts.Checkpoint)
	t.change.onLanded = func() {
		m.checkpoint = tarn.Checkpoint{Number: opts.Checkpoint, Payload: opts.Payload, Snapshot: m.latest}
		m.checkpoints = append(m.checkpoints, m.checkpoint)
	}
	return t
}

func (m *model) overwrite(p *process) *task {
	rows := m.newRows()
	return &task{
		name: fmt.Sprint("overwrite ", rows), refusals: commitRefusals,
		change: m.rows.change(func(_, next state) error {
			clear(next)
			m.upsert(next, rows)
			return nil
		}),
		run: func(ctx context.Context) error {
			w, err := p.table.NewWriter(ctx, &tarn.WriteOptions{Overwrite: true})
			if err != nil {
				return err
			}
			defer func() { _ = w.Close() }()
			return commitRows(ctx, w, rows, nil)
		},
	}
}

// editing is a task that changes those of the ids that it found, and leaves rows that came later.
func (m *model) editing(name string, ids []int64, edit func(next state, r row), run func(context.Context) (tarn.Mutation, error)) *task {
	return &task{
		name: fmt.Sprint(name, " of ", ids), refusals: commitRefusals,
		change: m.rows.change(func(read, next state) error {
			for _, id := range ids {
				_, found := read[id]
				if r, still := next[id]; found && still {
					edit(next, r)
				}
			}
			return nil
		}),
		run: func(ctx context.Context) error {
			_, err := run(ctx)
			return err
		},
	}
}

func (m *model) delete(p *process) *task {
	ids := m.someIDs()
	return m.editing("delete", ids, func(next state, r row) { delete(next, r.ID) },
		func(ctx context.Context) (tarn.Mutation, error) { return p.table.Delete(ctx, among(ids)) })
}

func (m *model) update(p *process) *task {
	ids, b := m.someIDs(), m.value()
	return m.editing(fmt.Sprint("update b=", b), ids, func(next state, r row) { next[r.ID] = row{r.ID, r.Part, r.A, b} },
		func(ctx context.Context) (tarn.Mutation, error) {
			return p.table.Update(ctx, map[string]any{"b": b}, among(ids))
		})
}

// merge writes a file of one column.
func (m *model) merge(p *process) *task {
	ids, a := m.someIDs(), m.value()
	input := func(yield func(arrow.RecordBatch, error) bool) {
		b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
			{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "a", Type: arrow.PrimitiveTypes.Int64},
		}, nil))
		b.Field(0).(*array.Int64Builder).AppendValues(ids, nil)
		b.Field(1).(*array.Int64Builder).AppendValues(slices.Repeat([]int64{a}, len(ids)), nil)
		yield(b.NewRecordBatch(), nil)
	}
	t := m.editing(fmt.Sprint("merge a=", a), ids, func(next state, r row) { next[r.ID] = row{r.ID, r.Part, a, r.B} },
		func(ctx context.Context) (tarn.Mutation, error) {
			return p.table.Merge(ctx, input, &tarn.MergeOptions{On: []string{"id"}})
		})
	t.refusals = append([]error{tarn.ErrInvalid}, commitRefusals...)
	t.judge = func(err error) error {
		lacksOne := func(s state) bool { return slices.ContainsFunc(ids, func(id int64) bool { return s[id] == row{} }) }
		if errors.Is(err, tarn.ErrInvalid) && !t.change.sometime(lacksOne) {
			return fmt.Errorf("every key had its row, but: %w", err)
		}
		return nil
	}
	return t
}

func (m *model) rollback(p *process) *task {
	if m.latest < 2 {
		return m.write(p)
	}
	to := max(m.latest-1-m.rng.Int64N(2), 1)
	return &task{
		name: fmt.Sprint("rollback to ", to), refusals: append([]error{tarn.ErrNotFound}, commitRefusals...),
		change: m.rows.change(func(_, next state) error {
			clear(next)
			maps.Copy(next, m.snapshots[to])
			return nil
		}),
		run: func(ctx context.Context) error {
			_, err := p.table.Rollback(ctx, &tarn.RollbackOptions{Snapshot: to})
			return err
		},
	}
}
