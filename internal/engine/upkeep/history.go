package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// history returns the latest snapshot, and the ids of all up to it, oldest first.
func history(ctx context.Context, v *gate.View) (*meta.Snapshot, []int64, error) {
	// In this order, as a listing may miss what is created while it runs.
	latest, err := meta.LatestSnapshot(ctx, v)
	if latest == nil {
		return nil, nil, err
	}
	ids, err := meta.SnapshotIDs(ctx, v)
	older, _ := slices.BinarySearch(ids, latest.ID)
	return latest, append(ids[:older], latest.ID), err
}

// checkHistory looks for a snapshot that is missing between two others, or after the last.
func checkHistory(ctx context.Context, v *gate.View) error {
	hint, err := meta.ReadHint(ctx, v, meta.LatestHint)
	if err != nil {
		return err
	}
	latest, ids, err := history(ctx, v)
	if latest == nil || err != nil {
		return err
	}
	if hint > latest.ID {
		return errs.New(errs.Corrupt, "%s is missing: %s names it", meta.SnapshotPath(hint), meta.LatestHint)
	}
	// Below the earliest lie only snapshots that expired during the listing, and those of stalled writers.
	earliest, err := meta.EarliestSnapshotID(ctx, v)
	if err != nil {
		return err
	}
	for i, id := range ids[:len(ids)-1] {
		if id >= earliest && ids[i+1] != id+1 {
			return errs.New(errs.Corrupt, "%s is missing", meta.SnapshotPath(id+1))
		}
	}
	return nil
}

// Explain turns the failure to find a file of a snapshot into errs.NotFound, if the snapshot has
// expired and no tag keeps it. Any other error it returns as it is.
func Explain(ctx context.Context, v *gate.View, id int64, err error) error {
	if !errors.Is(err, fs.ErrNotExist) || id == 0 {
		return err
	}
	if earliest, findErr := meta.ReadableFrom(ctx, v); findErr != nil || earliest <= id {
		return err
	}
	tags, listErr := meta.TagNames(ctx, v)
	for _, name := range tags {
		if tag, readErr := meta.ReadTag(ctx, v, name); readErr != nil || tag.ID == id {
			return err
		}
	}
	if listErr != nil {
		return err
	}
	return errs.New(errs.NotFound, "snapshot %d expired while it was being read", id)
}
