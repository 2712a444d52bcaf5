package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

const tableName = "main.t"

// row has values that no other write has, so a write that is lost or repeated shows.
type row struct{ ID, Part, A, B int64 }

// state is the rows of the table by id, or the row in each table of the namespace "side" by its number.
type state map[int64]row

// history is the states that something has had, oldest first.
type history []state

func (h history) now() state { return h[len(h)-1] }

// change is what a task is to do to a history, once.
type change struct {
	of   *history
	from int // the state at the task's start

	// apply edits next, a copy of the present state, as a task would that had read an earlier one.
	// It returns the error, if any, with which the task must then refuse.
	apply    func(read, next state) error
	onLanded func()
	landed   bool
}

func (h *history) change(apply func(read, next state) error) *change {
	return &change{of: h, from: len(*h) - 1, apply: apply}
}

func (c *change) outcome(read, present state) (state, error) {
	next := maps.Clone(present)
	err := c.apply(read, next)
	return next, err
}

// sometime reports whether a state since the task's start passes a test.
func (c *change) sometime(test func(state) bool) bool {
	return slices.ContainsFunc((*c.of)[c.from:], test)
}

// advance takes in a state that was seen just after a snapshot of the process, or of none.
func (h *history) advance(seen state, p *process) error {
	if maps.Equal(seen, h.now()) {
		return nil
	}
	if p == nil || p.task == nil || p.task.change == nil || p.task.change.of != h || p.task.change.landed {
		return fmt.Errorf("nothing was to change, but\n%v became\n%v", h.now(), seen)
	}
	c := p.task.change
	c.landed = c.sometime(func(read state) bool {
		want, refusal := c.outcome(read, h.now())
		return refusal == nil && maps.Equal(want, seen)
	})
	if !c.landed {
		return fmt.Errorf("%s does not explain that\n%v became\n%v", p.task.name, h.now(), seen)
	}
	if *h = append(*h, seen); c.onLanded != nil {
		c.onLanded()
	}
	return nil
}

// settle holds a task's result against what it was seen to do.
func (c *change) settle(w *world, err error) error {
	switch unknown := errors.Is(err, tarn.ErrOutcomeUnknown); {
	case unknown && c.landed:
		w.seen["unknown and landed"]++
	case unknown:
		w.seen["unknown and not landed"]++
	case err != nil && c.landed:
		return fmt.Errorf("it landed, but reported: %w", err)
	case err == nil && !c.landed && !c.sometime(func(s state) bool {
		next, refusal := c.outcome(s, s)
		return refusal == nil && maps.Equal(next, s)
	}):
		return errors.New("it reported success, but never landed")
	}
	return nil
}

// model is what the warehouse should hold. It reads through a store of its own, which never fails.
type model struct {
	*world
	shape
	catalog *tarn.Catalog
	table   *tarn.Table

	rows, sides history
	snapshots   map[int64]state
	latest      int64
	checkpoint  tarn.Checkpoint   // the last of the one writer id, which processes share
	checkpoints []tarn.Checkpoint // all, from the zero one on
	tags        []*tag
	values      int64 // how many have been given out
}

func (w *world) open(s store.Store) (*tarn.Catalog, error) {
	return tarn.Open(w.ctx, s, &tarn.Options{TempDir: w.tempDir})
}

func newModel(w *world) (*model, error) {
	m := &model{world: w, shape: newShape(w.rng), rows: history{{}}, sides: history{{}}, snapshots: map[int64]state{0: {}}}
	m.checkpoints = []tarn.Checkpoint{{}}
	def := m.definition()
	w.note("model", "CREATE", fmt.Sprint(def.Key, def.PartitionBy, def.Options), nil)
	catalog, err := w.open(w.medium.open())
	if err == nil {
		_, err = catalog.Create(w.ctx, tableName, def)
	}
	if err != nil {
		return nil, err
	}
	return m, m.reopen()
}

func (m *model) reopen() (err error) {
	if m.catalog, err = m.open(m.medium.open()); err == nil {
		m.table, err = m.catalog.Table(m.ctx, tableName)
	}
	return err
}

// restart reads everything with empty caches, and expects no change.
func (m *model) restart() error {
	err := m.reopen()
	if err == nil {
		err = errors.Join(m.observeRows(nil), m.observeSides(nil))
	}
	if err != nil {
		return fmt.Errorf("after a restart: %w", err)
	}
	return nil
}

// observe follows the creation of a snapshot's file.
func (m *model) observe(p *process, name string) (err error) {
	m.seen["snapshots"]++
	if strings.HasPrefix(name, m.table.Location()+"/") {
		if id, ok := snapshotID(path.Base(name)); ok && id < m.latest {
			m.seen["freed numbers taken"]++
		}
		err = m.observeRows(p)
	} else {
		err = m.observeSides(p)
	}
	if err != nil {
		return fmt.Errorf("%s made %s: %w", p.name, name, err)
	}
	return nil
}

func snapshotID(file string) (id int64, ok bool) {
	_, err := fmt.Sscanf(file, "snapshot-%d", &id)
	return id, err == nil
}

func (m *model) observeRows(p *process) error {
	seen, id, err := scan(m.ctx, m.table, nil)
	switch {
	case err != nil:
		return err
	case id < m.latest:
		return fmt.Errorf("the latest snapshot fell from %d to %d", m.latest, id)
	case id == m.latest:
		return m.wantSnapshot(id, seen)
	}
	m.latest, m.snapshots[id] = id, seen
	return m.rows.advance(seen, p)
}

func (m *model) wantSnapshot(id int64, seen state) error {
	if want, ok := m.snapshots[id]; !ok || !maps.Equal(seen, want) {
		return fmt.Errorf("snapshot %d had\n%v and now has\n%v", id, want, seen)
	}
	return nil
}

func (m *model) observeSides(p *process) error {
	if !m.renames {
		return nil
	}
	seen := state{}
	for n := range int64(sideTables) {
		table, err := m.catalog.Table(m.ctx, sideName(n))
		if errors.Is(err, tarn.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		rows, _, err := scan(m.ctx, table, nil)
		if err != nil {
			return err
		}
		seen[n] = rows[0]
	}
	return m.sides.advance(seen, p)
}

func scan(ctx context.Context, table *tarn.Table, opts *tarn.ScanOptions) (_ state, snapshot int64, _ error) {
	s, err := table.Scan(ctx, opts)
	if err != nil {
		return nil, 0, err
	}
	rows := state{}
	for r, err := range tarn.Rows[row](ctx, s) {
		if err != nil {
			return nil, 0, err
		}
		if _, twice := rows[r.ID]; twice {
			r.ID = -r.ID - 1 // which no state of the model has
		}
		rows[r.ID] = r
	}
	return rows, s.Snapshot().ID, nil
}
