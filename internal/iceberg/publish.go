// Package iceberg publishes a table as an Iceberg table that has exactly the same rows.
//
// Each snapshot of the view is made from the one before, by redoing only the buckets that differ.
// A bucket shows the table's data files, or copies where Iceberg would misread those, and hides by
// position the rows that a scan would not return. Rows that a merge engine makes of several
// versions go into files of the view's own, called patches.
package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// Publisher publishes one table.
type Publisher struct {
	// Open returns a new permit for the latest schema, that may change ledger.Dir.
	Open    func(context.Context) (*gate.Permit, error)
	Memory  int64
	TempDir string
}

// Result is the view as a publication left it.
type Result struct {
	Status
	Released []string // see ledger.Garbage.Shared
}

// Publish brings the view up to date with the commits that came before the call, and writes nothing
// if it is. A view that is switched off is removed.
func (p Publisher) Publish(ctx context.Context) (r Result, err error) {
	var first *target
	for {
		permit, err := p.Open(ctx)
		if err != nil {
			return r, err
		}
		if permit.Options.Iceberg.Mode == options.NoView {
			return Result{Status: Status{Mode: options.NoView}}, ledger.Remove(ctx, permit)
		}
		if err := ledger.CheckRoom(permit.Options.DataDirectory); err != nil {
			return r, err
		}
		t, err := findTarget(ctx, permit.View)
		if err != nil {
			return r, err
		}
		if t.outdated() {
			if _, err := permit.SchemaByID(ctx, t.newestSchemaID()); err != nil {
				return r, err
			}
			continue
		}
		// Under steady commits, a racer's work may be all that this call was after.
		if r.Status = t.measure(); !t.stale() || first != nil && t.covers(first) {
			return r, t.last.Announce(ctx, permit)
		}
		if first == nil {
			first = t
		}
		next, released, err := p.attempt(ctx, permit, t)
		r.Released = append(r.Released, released...)
		switch {
		case err == nil:
			founded := t.last.Number == 0
			t.last, t.forked = next, false
			r.Status = t.measure()
			permit.Observer.Log(ctx, slog.LevelInfo, "published the Iceberg view", "snapshot", r.Snapshot, "metadata", r.MetadataLocation)
			if !founded {
				return r, nil
			}
			first = nil // no version stood in the way of an expiry meanwhile, so look again
		case errors.Is(err, errs.Conflict):
		case !errors.Is(err, fs.ErrNotExist) || !t.moved(ctx):
			return r, err
		}
	}
}

func (p Publisher) attempt(ctx context.Context, permit *gate.Permit, t *target) (*ledger.Version, []string, error) {
	d := &draft{Publisher: p, permit: permit, target: new(*t), next: t.last.Next()}
	garbage, err := d.build(ctx)
	for err == nil {
		if err = ledger.Commit(ctx, permit, d.last, d.next); !errors.Is(err, errs.Conflict) || !d.rebase(ctx) {
			break
		}
		garbage, err = ledger.Unused(ctx, d.view, d.last, d.next, d.made...)
	}
	// What cannot be removed is left to cleaning.
	if err != nil {
		_ = permit.Discard(ctx, permit.Owned()...)
		return nil, nil, err
	}
	_ = garbage.Remove(ctx, permit)
	return d.next, garbage.Shared, nil
}
