package sim

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarnlake/tarn"
)

// sideTables is how many names the catalog's tasks fight over.
const sideTables = 2

func sideName(n int64) string { return fmt.Sprint("main.side", n) }

// naming is a change to the catalog. It may refuse only as some state during it would have.
func (m *model) naming(name string, apply func(next state) error, run func(context.Context) error) *task {
	c := m.sides.change(func(_, next state) error { return apply(next) })
	return &task{
		name: name, change: c, run: run, refusals: []error{tarn.ErrExists, tarn.ErrNotFound, tarn.ErrConflict},
		judge: func(err error) error {
			if (errors.Is(err, tarn.ErrExists) || errors.Is(err, tarn.ErrNotFound)) && !c.sometime(func(s state) bool {
				_, refusal := c.outcome(s, s)
				return errors.Is(refusal, tarn.ErrExists) && errors.Is(err, tarn.ErrExists) || errors.Is(refusal, tarn.ErrNotFound) && errors.Is(err, tarn.ErrNotFound)
			}) {
				return fmt.Errorf("no state of the catalog explains: %w", err)
			}
			return nil
		},
	}
}

// createSide makes a table that is empty, or that appears with its one row.
func (m *model) createSide(p *process) *task {
	n, first := m.rng.Int64N(sideTables), pick(m.rng, row{}, row{A: m.value()}, row{A: m.value()})
	return m.naming(fmt.Sprint("create ", sideName(n), first), func(next state) error {
		if _, taken := next[n]; taken {
			return tarn.ErrExists
		}
		next[n] = first
		return nil
	}, func(ctx context.Context) error {
		def := tarn.Definition{Columns: columns}
		if first == (row{}) {
			_, err := p.catalog.Create(ctx, sideName(n), def)
			return err
		}
		w, err := p.catalog.CreateOnCommit(ctx, sideName(n), def, nil)
		if err != nil {
			return err
		}
		defer func() { _ = w.Close() }()
		return commitRows(ctx, w, []row{first}, nil)
	})
}

func (m *model) dropSide(p *process) *task {
	n := m.rng.Int64N(sideTables)
	return m.naming("drop "+sideName(n), func(next state) error {
		if _, found := next[n]; !found {
			return tarn.ErrNotFound
		}
		delete(next, n)
		return nil
	}, func(ctx context.Context) error {
		_, err := p.catalog.Drop(ctx, sideName(n), nil)
		return err
	})
}

func (m *model) renameSide(p *process) *task {
	from := m.rng.Int64N(sideTables)
	to := (from + 1) % sideTables
	return m.naming("rename "+sideName(from), func(next state) (refusal error) {
		r, found := next[from]
		if !found {
			refusal = tarn.ErrNotFound
		}
		if _, taken := next[to]; taken {
			refusal = errors.Join(refusal, tarn.ErrExists)
		}
		next[to] = r
		delete(next, from)
		return refusal
	}, func(ctx context.Context) error { return p.catalog.Rename(ctx, sideName(from), sideName(to)) })
}
