package commit

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// manifestUploads bounds the files that a commit stores at once. It must exceed its two lists.
const manifestUploads = 6

// writeManifests writes the lists of next, with what they list, and fills in its record counts.
func (c *committer) writeManifests(ctx context.Context, v *gate.View, latest, next *meta.Snapshot, deleted []manifest.Entry) error {
	indexes, changed, err := c.nextIndexes(ctx, v, latest)
	if changed && err == nil {
		next.IndexManifest, err = c.writeIndexes(ctx, v, indexes)
	}
	if err != nil {
		return err
	}
	var base, delta []manifest.Meta
	// Nothing reads these files before the snapshot exists, so a list need not wait for its manifests.
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(manifestUploads)
	uploads.Go(func() (err error) {
		if base, err = c.carry(ctx, v, latest); err == nil {
			next.BaseManifestList, next.BaseManifestListSize, err = c.files.writeList(ctx, v, baseSide, base)
		}
		return err
	})
	uploads.Go(func() (err error) {
		out := roller{files: c.files, view: v, uploads: uploads}
		if delta, next.DeltaRecordCount, err = c.writeDelta(ctx, out, latest, next, deleted); err == nil {
			next.DeltaManifestList, next.DeltaManifestListSize, err = c.files.writeList(ctx, v, deltaSide, delta)
		}
		return err
	})
	if err = uploads.Wait(); err != nil {
		c.additions = nil // they may not have been stored
	}
	next.TotalRecordCount += next.DeltaRecordCount
	c.referenced = append(namesOf(base, delta), next.BaseManifestList, next.DeltaManifestList, next.IndexManifest)
	return err
}

// writeDelta returns the manifests of the commit itself, and the rows that it adds less those that
// it deletes. Only an overwrite's entries, and row ids and versions, depend on the try.
func (c *committer) writeDelta(ctx context.Context, out roller, latest, next *meta.Snapshot, deleted []manifest.Entry) (delta []manifest.Meta, rows int64, err error) {
	v := out.view
	for i := range c.Added {
		rows += c.Added[i].File.Rows
	}
	for i := range deleted {
		deleted[i].Kind = manifest.Delete
		rows -= deleted[i].File.Rows
	}
	if c.additions == nil || v.Options.RowTracking || v.Options.SnapshotOrdering {
		if err := c.upgrade(v); err != nil {
			return nil, 0, err
		}
		added := c.Added
		if v.Options.RowTracking {
			var nextRowID int64
			added, nextRowID = stamp(added, next.ID, *next.NextRowID)
			next.NextRowID = &nextRowID
		} else if v.Options.SnapshotOrdering && !c.Compact && !c.Restore {
			added = orderBySnapshot(added, next.ID)
		}
		if c.additions, err = writeEntries(ctx, out, deleted, added); err != nil {
			return nil, 0, err
		}
	}
	if !c.Overwrite {
		return c.additions, rows, nil
	}
	for e, err := range plan.Entries(ctx, v, c.overwritten(latest)) {
		if err != nil {
			return nil, 0, err
		}
		if c.names[e.File.Name] {
			return nil, 0, c.errCommitted(e.File.Name)
		}
		e.Kind = manifest.Delete
		rows -= e.File.Rows
		if err := out.append(ctx, e); err != nil {
			return nil, 0, err
		}
	}
	err = out.flush(ctx)
	return append(out.done, c.additions...), rows, err
}

func writeEntries(ctx context.Context, out roller, lists ...[]manifest.Entry) ([]manifest.Meta, error) {
	for _, entries := range lists {
		for i := range entries {
			if err := out.append(ctx, &entries[i]); err != nil {
				return nil, err
			}
		}
	}
	if err := out.flush(ctx); err != nil {
		return nil, err
	}
	return out.done, nil
}

// carry returns the base list of the snapshot after latest.
func (c *committer) carry(ctx context.Context, v *gate.View, latest *meta.Snapshot) ([]manifest.Meta, error) {
	base, delta, err := plan.Manifests(ctx, v, latest)
	if err != nil {
		return nil, err
	}
	rows, err := fillBounds(ctx, v, append(base, delta...))
	if err != nil {
		return nil, err
	}
	if reused, ok := c.merged.apply(rows); ok {
		return reused, nil
	}
	c.merged = merged{}
	from, ok := pickMerge(v, rows)
	if !ok {
		return rows, nil
	}
	outputs, err := merge(ctx, v, c.files, rows[from:], from == 0)
	if err != nil {
		return nil, err
	}
	c.merged = merged{from: from, inputs: namesOf(rows[from:]), outputs: outputs}
	return append(rows[:from], outputs...), nil
}

// merged is a merge that a later try can use again, if others only added to the list meanwhile.
// Without that a long merge would lose every race.
type merged struct {
	from    int
	inputs  []string
	outputs []manifest.Meta
}

func (m merged) apply(rows []manifest.Meta) ([]manifest.Meta, bool) {
	end := m.from + len(m.inputs)
	if len(m.inputs) == 0 || end > len(rows) || !slices.Equal(namesOf(rows[m.from:end]), m.inputs) {
		return nil, false
	}
	return slices.Concat(rows[:m.from], m.outputs, rows[end:]), true
}

// fillBounds completes the rows of older writers. A manifest without entries can have no bounds, so
// it leaves the list rather than be read by every commit.
func fillBounds(ctx context.Context, v *gate.View, rows []manifest.Meta) ([]manifest.Meta, error) {
	var lacking []*manifest.Meta
	for i := range rows {
		if m := &rows[i]; !m.MinBucket.Valid || !m.MaxBucket.Valid || !m.MinLevel.Valid || !m.MaxLevel.Valid {
			lacking = append(lacking, m)
		}
	}
	err := inParallel(ctx, lacking, func(ctx context.Context, m *manifest.Meta) error {
		bounds := manifest.NewBounds(v.Schema.PartitionFields())
		err := plan.ReadManifest(ctx, v, *m, manifest.DecodeOptions{SkipKeyStats: true, SkipValueStats: true}, func(e *manifest.Entry) error {
			if err := bounds.Add(e); err != nil {
				return fmt.Errorf("read manifest %s: %w", meta.ManifestPath(m.Name), err)
			}
			return nil
		})
		filled := bounds.Meta()
		filled.Name, filled.Size = m.Name, m.Size
		*m = filled
		return err
	})
	return slices.DeleteFunc(rows, func(m manifest.Meta) bool { return !m.MinBucket.Valid }), err
}
