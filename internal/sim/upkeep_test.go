package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarnlake/tarn"
)

func (m *model) compact(p *process) *task {
	opts := &tarn.CompactOptions{Full: m.rng.IntN(3) > 0}
	return &task{name: fmt.Sprintf("compact %+v", *opts), refusals: commitRefusals, run: func(ctx context.Context) error {
		_, err := p.table.Compact(ctx, opts)
		return err
	}}
}

func (m *model) expire(p *process) *task {
	keep := pick(m.rng, 1, 1, 2)
	return &task{name: fmt.Sprint("expire all but ", keep), run: func(ctx context.Context) error {
		_, err := p.table.Expire(ctx, &tarn.ExpireOptions{Keep: keep})
		return err
	}}
}

// clean spares what is younger than any task can be. Time leaps only while no task is under way.
func (m *model) clean(p *process) *task {
	return &task{name: "clean", run: func(ctx context.Context) error {
		_, err := p.table.Clean(ctx, &tarn.CleanOptions{OlderThan: longestTask})
		return err
	}}
}

func (m *model) alter(p *process) *task {
	change := pick(m.rng, tarn.SetOption("manifest.merge-min-count", "3"), tarn.AddColumn(tarn.Column{Name: fmt.Sprint("c", m.value()), Type: "INT"}))
	return &task{name: "alter", run: func(ctx context.Context) error { return p.table.Alter(ctx, change) }}
}

// tag is one that was asked for. While it is neither sure nor gone, it may exist or not.
type tag struct {
	name       string
	snapshot   int64
	sure, gone bool
}

// tag makes a tag, or deletes one.
func (m *model) tag(p *process) *task {
	if i := slices.IndexFunc(m.tags, func(g *tag) bool { return g.sure }); i >= 0 && m.rng.IntN(2) == 0 {
		g := m.tags[i]
		g.sure = false
		return &task{
			name: "delete tag " + g.name,
			run: func(ctx context.Context) error {
				_, err := p.table.DeleteTag(ctx, g.name, nil)
				return err
			},
			judge: func(err error) error { g.gone = err == nil; return nil },
		}
	}
	if m.latest == 0 {
		return m.write(p)
	}
	g := &tag{name: fmt.Sprint("g", m.value()), snapshot: max(m.latest-m.rng.Int64N(2), 1)}
	m.tags = append(m.tags, g)
	return &task{
		name: fmt.Sprint("tag ", g.snapshot, " as ", g.name), refusals: []error{tarn.ErrNotFound},
		run: func(ctx context.Context) error {
			_, err := p.table.CreateTag(ctx, g.name, &tarn.CreateTagOptions{Snapshot: g.snapshot})
			return err
		},
		judge: func(err error) error {
			g.sure, g.gone = err == nil, err != nil && !errors.Is(err, tarn.ErrOutcomeUnknown)
			return nil
		},
	}
}
