package upkeep

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// The Iceberg view holds files too. It gives up a snapshot before the table does, except for its
// current one, which it keeps until the next is published.

func hasNoView(v *gate.View) bool { return v.Options.Iceberg.Mode == options.NoView }

// retire takes a loss out of the view, and reports the view's own files that go with it.
func (e *expiry) retire(ctx context.Context, loss ledger.Loss, report *Report, dryRun bool) (*ledger.Version, error) {
	if hasNoView(e.view) {
		return new(ledger.Version), nil
	}
	var gone Report
	left, err := ledger.Retire(ctx, e.permit, loss, dryRun, func(g ledger.Garbage) error {
		targets := make([]target, len(g.Own))
		for i, path := range g.Own {
			targets[i].path = path
		}
		gone = Report{}
		return gone.add(ctx, e.view, targets)
	})
	report.Files, report.Bytes, report.Paths = report.Files+gone.Files, report.Bytes+gone.Bytes, append(report.Paths, gone.Paths...)
	return left, err
}

// sparePublished takes out of suspects, which are keyed by name, the files of the view's snapshots
// that the table does not hold itself: those before earliest, and one that Java rolled back.
func sparePublished[T any](ctx context.Context, v *gate.View, published *ledger.Version, earliest int64, suspects map[string]T) error {
	if len(suspects) == 0 {
		return nil
	}
	var holders []*spec.Snapshot
	for _, s := range published.Snapshots {
		origin := ledger.OriginOf(s)
		held := origin.SnapshotID >= earliest
		if held && s.ID == published.CurrentID {
			stored, err := meta.FindSnapshot(ctx, v, origin.SnapshotID)
			if err != nil {
				return err
			}
			held = origin.Is(stored)
		}
		if !held {
			holders = append(holders, s)
		}
	}
	return visitPublished(ctx, v, published, holders, func(name string) { delete(suspects, name) })
}

// visitPublished visits the names of the files that some snapshots of the view need. If later
// versions have dropped one meanwhile, it goes on with all that the current version has.
func visitPublished(ctx context.Context, v *gate.View, published *ledger.Version, snapshots []*spec.Snapshot, visit func(name string)) error {
	for {
		err := published.Files(ctx, v, snapshots, func(file string) { visit(path.Base(file)) })
		if !ledger.Broken(err) {
			return err
		}
		now, loadErr := ledger.Load(ctx, v)
		if loadErr != nil || now.Number == published.Number {
			return ledger.Remedy(err)
		}
		published, snapshots = now, now.Snapshots
	}
}

// visitView visits the names of all that the view needs.
func (s *sweep) visitView(ctx context.Context, visit func(name string)) error {
	if hasNoView(s.view) {
		return nil
	}
	published, err := ledger.Load(ctx, s.view)
	if err != nil {
		return err
	}
	for name, targets := range s.suspects {
		if published.Keeps(targets[0].path) {
			visit(name)
		}
	}
	return visitPublished(ctx, s.view, published, published.Snapshots, visit)
}

// Release removes those of some data files that nothing holds, now that the view has let go of them.
func Release(ctx context.Context, p *gate.Permit, paths []string) error {
	suspects := make(map[string]target, len(paths))
	for _, file := range paths {
		suspects[path.Base(file)] = target{path: file}
	}
	if err := sparing(p.View, suspects, true).take(ctx); err != nil {
		return err
	}
	earliest, err := meta.EarliestSnapshotID(ctx, p)
	if err != nil {
		return err
	}
	published, err := ledger.Load(ctx, p.View)
	if err == nil {
		err = sparePublished(ctx, p.View, published, earliest, suspects)
	}
	if err != nil {
		return err
	}
	return remove(ctx, p, slices.Collect(maps.Values(suspects)))
}
