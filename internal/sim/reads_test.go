package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/iceberg/icebergtest"
)

// read scans the latest snapshot, or an earlier one. It may be told only that this has expired.
func (m *model) read(p *process) *task {
	opts, least := &tarn.ScanOptions{}, m.latest
	if m.latest > 0 && m.rng.IntN(3) == 0 {
		least = 1 + m.rng.Int64N(m.latest)
		opts.Snapshot = least
	}
	var seen state
	var id int64
	return &task{
		name: fmt.Sprint("read ", opts.Snapshot), refusals: []error{tarn.ErrNotFound},
		run: func(ctx context.Context) (err error) {
			seen, id, err = scan(ctx, p.table, opts)
			return err
		},
		judge: func(err error) error {
			switch {
			case err != nil:
				return nil
			case id < least:
				return fmt.Errorf("it read snapshot %d, after %d was made", id, least)
			}
			return m.wantSnapshot(id, seen)
		},
	}
}

func (m *model) lastCheckpoint(p *process) *task {
	from := len(m.checkpoints) - 1
	var seen tarn.Checkpoint
	return &task{
		name: "last checkpoint",
		run: func(ctx context.Context) (err error) {
			seen, err = lastCheckpoint(ctx, p.table)
			return err
		},
		judge: func(err error) error {
			if err != nil {
				return nil
			}
			return wantCheckpoint(seen, m.checkpoints[from:])
		},
	}
}

func lastCheckpoint(ctx context.Context, table *tarn.Table) (tarn.Checkpoint, error) {
	c, err := table.LastCheckpoint(ctx, writerID)
	if c.Number < 0 {
		return tarn.Checkpoint{}, nil
	}
	return c, err
}

func wantCheckpoint(seen tarn.Checkpoint, among []tarn.Checkpoint) error {
	if !slices.ContainsFunc(among, func(c tarn.Checkpoint) bool {
		return c.Number == seen.Number && c.Snapshot == seen.Snapshot && bytes.Equal(c.Payload, seen.Payload)
	}) {
		return fmt.Errorf("the last checkpoint is %v, and not among %v", seen, among)
	}
	return nil
}

func (m *model) publish(p *process) *task {
	least := m.latest
	return &task{
		name: "publish",
		run: func(ctx context.Context) error {
			_, err := p.table.PublishIceberg(ctx)
			return err
		},
		judge: func(err error) error {
			if err != nil {
				return nil
			}
			return m.checkView(least)
		},
	}
}

// checkView reads the Iceberg view as another engine would, which must find at least some snapshot.
func (m *model) checkView(least int64) error {
	view, err := icebergtest.Open(m.ctx, m.medium.open(), m.table.Location()+"/iceberg")
	if err != nil {
		return fmt.Errorf("the view: %w", err)
	}
	lines, err := view.Rows(m.ctx, 0)
	if err != nil {
		return fmt.Errorf("the view: %w", err)
	}
	seen := state{}
	for _, line := range lines {
		var r row
		if _, err := fmt.Sscan(line, &r.ID, &r.Part, &r.A, &r.B); err != nil {
			return fmt.Errorf("the view's row %q: %w", line, err)
		}
		seen[r.ID] = r
	}
	id := max(view.CurrentID, 0) % (1 << 40) // a change of columns sets higher bits
	if len(seen) != len(lines) || id < least {
		return fmt.Errorf("the view shows snapshot %d, after %d was made, with the rows %q", id, least, lines)
	}
	if err := m.wantSnapshot(id, seen); err != nil {
		return fmt.Errorf("in the view, %w", err)
	}
	return nil
}

// audit follows the last task. Whatever the faults left, all that was acknowledged must be there,
// and the table must take upkeep and lose nothing by it.
func (m *model) audit() error {
	m.note("model", "AUDIT", "", nil)
	if err := errors.Join(m.medium.losePower(m.world), m.restart()); err != nil {
		return err
	}
	if err := m.checkTags(); err != nil {
		return err
	}
	for name, err := range m.medium.open().List(m.ctx, m.table.Location()+"/snapshot") {
		if err != nil {
			return err
		}
		id, ok := snapshotID(name.Name)
		if !ok || id == m.latest {
			continue
		}
		seen, _, err := scan(m.ctx, m.table, &tarn.ScanOptions{Snapshot: id})
		if err == nil {
			err = m.wantSnapshot(id, seen)
		}
		if err != nil && !errors.Is(err, tarn.ErrNotFound) {
			return fmt.Errorf("time travel: %w", err)
		}
	}
	time.Sleep(2 * longestTask)
	if _, err := m.table.Expire(m.ctx, &tarn.ExpireOptions{Keep: 1}); err != nil {
		return fmt.Errorf("the last expiry: %w", err)
	}
	if _, err := m.table.Clean(m.ctx, nil); err != nil {
		return fmt.Errorf("the last cleaning: %w", err)
	}
	if err := errors.Join(m.restart()); err != nil {
		return err
	}
	if err := m.checkTags(); err != nil {
		return err
	}
	if _, err := m.table.Verify(m.ctx, nil); err != nil {
		return fmt.Errorf("verify: %w", err)
	}
	last, err := lastCheckpoint(m.ctx, m.table)
	if err == nil {
		err = wantCheckpoint(last, []tarn.Checkpoint{m.checkpoint})
	}
	if err != nil {
		return err
	}
	if _, err := m.medium.open().Stat(m.ctx, m.table.Location()+"/iceberg/metadata/version-hint.text"); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := m.table.PublishIceberg(m.ctx); err != nil {
		return fmt.Errorf("the last publication: %w", err)
	}
	return m.checkView(m.latest)
}

// checkTags also deletes those whose outcome is unknown, as their error advises.
func (m *model) checkTags() error {
	for _, g := range m.tags {
		if !g.sure && !g.gone {
			if _, err := m.table.DeleteTag(m.ctx, g.name, nil); err != nil && !errors.Is(err, tarn.ErrNotFound) {
				return fmt.Errorf("delete tag %s: %w", g.name, err)
			}
			g.gone = true
		}
	}
	for _, g := range m.tags {
		seen, _, err := scan(m.ctx, m.table, &tarn.ScanOptions{Tag: g.name})
		switch {
		case g.gone && errors.Is(err, tarn.ErrNotFound):
			continue
		case g.gone:
			err = errors.Join(errors.New("it should not exist"), err)
		case err == nil:
			err = m.wantSnapshot(g.snapshot, seen)
		}
		if err != nil {
			return fmt.Errorf("tag %s: %w", g.name, err)
		}
	}
	return nil
}
