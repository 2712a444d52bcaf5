package commit

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/deletion"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

func (c *committer) changesIndexes() bool { return len(c.AddedIndexes)+len(c.DeletedIndexes) > 0 }

func (c *committer) changesVectors() bool {
	return slices.ContainsFunc(slices.Concat(c.AddedIndexes, c.DeletedIndexes), func(e manifest.IndexEntry) bool { return e.Type == deletion.IndexType })
}

// nextIndexes returns the rows of the next index manifest, and whether they differ from latest's.
// Indexes of any type are carried forward, except in overwritten partitions, where they would
// describe files that are gone.
func (c *committer) nextIndexes(ctx context.Context, v *gate.View, latest *meta.Snapshot) (rows []manifest.IndexEntry, changed bool, err error) {
	if !c.Overwrite && !c.changesIndexes() && len(c.Deleted) == 0 {
		return nil, false, nil
	}
	live, err := plan.Indexes(ctx, v, latest)
	if err != nil {
		return nil, false, err
	}
	overwritten, unmatched := map[string]bool{}, map[string]bool{}
	for _, b := range c.buckets {
		overwritten[b.Partition] = c.Overwrite
	}
	for _, e := range c.DeletedIndexes {
		unmatched[e.Name] = true
	}
	for _, e := range live {
		if !unmatched[e.Name] && !overwritten[string(e.Partition)] && !c.replacesTable(c.permit.View) {
			rows = append(rows, e)
		}
		delete(unmatched, e.Name)
	}
	for name := range unmatched {
		return nil, false, errs.New(errs.Conflict, "another commit replaced the index file %s", name)
	}
	changed = c.changesIndexes() || len(rows) < len(live)
	rows = append(rows, c.AddedIndexes...)
	if err := checkOnePerBucket(v, rows, c.AddedIndexes); err != nil {
		return nil, false, err
	}
	return rows, changed, c.checkVectors(ctx, v, latest, rows)
}

// checkOnePerBucket holds for the indexes that Java finds by bucket and type.
func checkOnePerBucket(v *gate.View, rows, added []manifest.IndexEntry) error {
	type slot struct {
		Bucket
		indexType string
	}
	counts := map[slot]int{}
	for _, e := range rows {
		counts[slot{Bucket{string(e.Partition), e.Bucket}, e.Type}]++
	}
	bucketed := v.Schema.Keyed() || v.Options.Bucket > 0
	for _, e := range added {
		if (e.Type == hashindex.Type || e.Type == deletion.IndexType && bucketed) && counts[slot{Bucket{string(e.Partition), e.Bucket}, e.Type}] > 1 {
			return errs.New(errs.Conflict, "another commit wrote the %s index of bucket %d", e.Type, e.Bucket)
		}
	}
	return nil
}

// checkVectors holds that a file has at most one deletion vector, that no file goes without its
// vector, and that no vector comes for a file that has gone. Each would bring deleted rows back.
func (c *committer) checkVectors(ctx context.Context, v *gate.View, latest *meta.Snapshot, rows []manifest.IndexEntry) error {
	gone, homeless := map[string]bool{}, map[string]bool{}
	for _, e := range c.Deleted {
		gone[e.File.Name] = true
	}
	for _, e := range c.AddedIndexes {
		for _, d := range e.Vectors.Value {
			homeless[d.DataFile] = true
		}
	}
	for _, e := range c.Added {
		delete(gone, e.File.Name) // it moves to another level
		delete(homeless, e.File.Name)
	}
	seen := map[string]bool{}
	for _, e := range rows {
		for _, d := range e.Vectors.Value {
			if seen[d.DataFile] || gone[d.DataFile] {
				return errs.New(errs.Conflict, "another commit deleted rows of %s", d.DataFile)
			}
			seen[d.DataFile] = true
		}
	}
	if len(homeless) == 0 {
		return nil
	}
	for e, err := range plan.Entries(ctx, v, partitionsOf(latest, c.buckets)) {
		if err != nil {
			return err
		}
		delete(homeless, e.File.Name)
	}
	for name := range homeless {
		return errs.New(errs.Conflict, "another commit compacted or overwrote %s, whose rows this one deletes", name)
	}
	return nil
}

// writeIndexes returns the name of a new index manifest, or "" if it would be empty.
func (c *committer) writeIndexes(ctx context.Context, v *gate.View, rows []manifest.IndexEntry) (string, error) {
	if len(rows) == 0 {
		return "", nil
	}
	data, err := manifest.EncodeIndex(rows, v.Options.ManifestCodec)
	if err != nil {
		return "", err
	}
	name := c.files.name("index-manifest", deltaSide)
	return name, c.files.create(ctx, name, data)
}
