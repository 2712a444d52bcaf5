package commit

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// stamp returns the added files as the snapshot with the given id lists them, and the next row id.
//
// A file with sequence number 0 has never been committed, so its bytes are new: it takes the
// snapshot's id as its version, and fresh row ids unless it holds columns of old rows. Any other
// file, whether compacted, restored or carried forward, keeps its version, and files that the
// commit does not add are never touched. Nothing else about a file plays a part.
func stamp(added []manifest.Entry, snapshotID, nextRowID int64) ([]manifest.Entry, int64) {
	stamped := slices.Clone(added)
	for i := range stamped {
		f := &stamped[i].File
		if f.MinSequence != 0 {
			continue
		}
		f.MinSequence, f.MaxSequence = snapshotID, snapshotID
		if !f.FirstRowID.Valid {
			f.FirstRowID = manifest.Some(nextRowID)
			nextRowID += f.Rows
		}
	}
	return stamped, nextRowID
}

// orderBySnapshot gives files the snapshot's id, which readers then take for their rows' sequence number.
// Rewritten files store the numbers that their rows had.
func orderBySnapshot(added []manifest.Entry, snapshotID int64) []manifest.Entry {
	stamped := slices.Clone(added)
	for i := range stamped {
		if f := &stamped[i].File; f.Source.Value == manifest.SourceAppend {
			f.MinSequence, f.MaxSequence = snapshotID, snapshotID
		}
	}
	return stamped
}

// checkRowRanges keeps the files of a row zippable: ranges that overlap must be equal, and a new
// column file must lie on rows that are still there.
func (c *committer) checkRowRanges(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
	var files []*manifest.File
	columnFiles := map[*manifest.File]bool{}
	for i := range c.Added {
		if f := &c.Added[i].File; f.FirstRowID.Valid {
			files, columnFiles[f] = append(files, f), f.MinSequence == 0
		} else if c.Compact && v.Options.RowTracking {
			return errs.New(errs.Unsupported, "this compaction would give new ids to the rows of a table with row-tracking.enabled")
		}
	}
	if !v.Options.DataEvolution || len(files)+len(c.Deleted) == 0 {
		return nil
	}
	type start struct {
		partition string
		rowID     int64
	}
	gone, emptied, staying := map[string]bool{}, map[start]bool{}, map[start]bool{}
	for _, e := range c.Deleted {
		gone[e.File.Name], emptied[start{string(e.Partition), e.File.FirstRowID.Value}] = true, true
	}
	if !c.Overwrite {
		for e, err := range plan.Entries(ctx, v, partitionsOf(latest, c.buckets)) {
			if err != nil {
				return err
			}
			if gone[e.File.Name] {
				continue
			}
			at := start{string(e.Partition), e.File.FirstRowID.Value}
			if emptied[at] && !c.Restore {
				return errs.New(errs.Conflict, "another commit wrote %s for rows whose other files this one replaces", e.File.Name)
			}
			files, staying[at] = append(files, &e.File), true
		}
	}
	for i := range c.Added {
		if e := &c.Added[i]; columnFiles[&e.File] && !staying[start{string(e.Partition), e.File.FirstRowID.Value}] {
			return errs.New(errs.Conflict, "the rows that %s has columns for were compacted or overwritten", e.File.Name)
		}
	}
	if _, err := plan.Stacks(v, files); err != nil {
		return errs.New(errs.Conflict, "another commit compacted the rows: %v", err)
	}
	return nil
}
