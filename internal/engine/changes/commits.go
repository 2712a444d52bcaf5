package changes

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

const (
	// Reading a commit's manifests costs about as much as reading this many rows.
	rowsPerCommit = 10_000
	fewCommits    = 32
)

// written returns the files that the commits in between removed and added, leaving out compactions.
// Those are often far smaller than the files by which the states differ, and account for the same
// change. It reports false if they are unknown, or no smaller.
func (f *feed) written(ctx context.Context, differ pair[[]file]) (files pair[[]file], ok bool, err error) {
	rows := countRows(differ[:]...)
	if len(differ[before]) == 0 || f.To.ID-f.From.ID > max(fewCommits, rows/rowsPerCommit) || f.From.IndexManifest != "" {
		return files, false, nil
	}
	// A tag can outlive a history whose ids were then used again.
	if first, err := meta.FindSnapshot(ctx, f.view, f.From.ID); err != nil || !first.Same(f.From) {
		return files, false, err
	}
	for id := f.From.ID + 1; id <= f.To.ID; id++ {
		s, err := meta.FindSnapshot(ctx, f.view, id)
		if err != nil || s == nil || s.IndexManifest != "" || id == f.To.ID && !s.Same(f.To) {
			return files, false, err
		}
		var delta pair[[]file]
		for e, err := range plan.Delta(ctx, f.view, s, plan.Request{Schema: f.Schema}) {
			if err != nil || e.Bucket < 0 {
				return files, false, err
			}
			side := after
			if e.Kind == manifest.Delete {
				side = before
			}
			delta[side] = append(delta[side], file{File: &e.File, partition: e.Partition, bucket: e.Bucket, totalBuckets: e.TotalBuckets})
		}
		if compaction, err := f.keepsRows(ctx, s, unshared(delta)); err != nil {
			return files, false, err
		} else if !compaction {
			files[before], files[after] = append(files[before], delta[before]...), append(files[after], delta[after]...)
		}
	}
	return files, countRows(files[:]...) < rows, nil
}

// keepsRows reports whether a commit surely changed no row. Its kind does not settle that: engines
// have called a delete a compaction, and some options make a real one drop or reveal rows.
func (f *feed) keepsRows(ctx context.Context, s *meta.Snapshot, delta pair[[]file]) (bool, error) {
	written := func(f file) bool { return f.Source != manifest.Some[int32](manifest.SourceCompact) }
	if s.CommitKind != meta.CommitCompact || len(delta[after]) == 0 || slices.ContainsFunc(delta[after], written) {
		return false, nil
	}
	if !f.Schema.Keyed() {
		return countRows(delta[before]) == countRows(delta[after]), nil
	}
	schema, err := f.view.SchemaByID(ctx, s.SchemaID)
	if err != nil {
		return false, err
	}
	_, expires := schema.Options["record-level.expire-time"]
	o := f.view.Options
	return !expires && o.MergeEngine == meta.Deduplicate && !o.IgnoreDelete && !o.DeletionVectors, nil
}
