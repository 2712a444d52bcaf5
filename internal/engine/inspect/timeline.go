package inspect

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// parallelReads is how many snapshots are read at once. Each is a round trip to an object store.
const parallelReads = 32

// TimeRange chooses snapshots by their time. Both ends are inclusive, and a zero one is open.
type TimeRange struct {
	After, Before time.Time
}

func (r TimeRange) unbounded() bool { return r.After.IsZero() && r.Before.IsZero() }

func (r TimeRange) has(s *meta.Snapshot) bool {
	return !s.Time().Before(r.After) && (r.Before.IsZero() || !s.Time().After(r.Before))
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// timeline returns the snapshots from the first within the range up to the state's own. It looks
// at every one, since other engines do not keep commit times in order when clocks disagree.
func (at State) timeline(ctx context.Context, r TimeRange) ([]*meta.Snapshot, error) {
	if !r.Before.IsZero() && r.After.After(r.Before) {
		return nil, errs.New(errs.Invalid, "the range begins at %s, which is after its end, %s", timeText(r.After), timeText(r.Before))
	}
	kept, err := at.keptSnapshots(ctx)
	if len(kept) == 0 {
		return nil, err
	}
	if oldest := kept[0]; oldest.ID > 1 && !r.unbounded() && r.After.Before(oldest.Time()) {
		return nil, errs.New(errs.NotFound, "the range reaches into expired history: begin it at or after %s, the time of snapshot %d, which is the oldest",
			timeText(oldest.Time()), oldest.ID)
	}
	if first := slices.IndexFunc(kept, r.has); first >= 0 {
		return kept[first:], nil
	}
	return nil, nil
}

// keptSnapshots returns the state's snapshot and those before it that have not expired, oldest first.
func (at State) keptSnapshots(ctx context.Context) ([]*meta.Snapshot, error) {
	if at.Snapshot == nil {
		return nil, nil
	}
	kept := []*meta.Snapshot{at.Snapshot}
	for {
		last := kept[len(kept)-1].ID
		window := make([]*meta.Snapshot, min(len(kept), parallelReads))
		group, inGroup := errgroup.WithContext(ctx)
		for i := range window {
			group.Go(func() (err error) {
				window[i], err = at.previous(inGroup, last-int64(i))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if end := slices.Index(window, nil); end >= 0 {
			kept = append(kept, window[:end]...)
			slices.Reverse(kept)
			earliest, err := meta.ReadableFrom(ctx, at.View)
			if err != nil {
				return nil, err
			}
			return slices.DeleteFunc(kept, func(s *meta.Snapshot) bool { return s.ID < earliest && s != at.Snapshot }), nil
		}
		kept = append(kept, window...)
	}
}

// previous returns the snapshot before id, or nil if there was none or it has expired. Expiry takes
// the oldest first, so a gap is damage.
func (at State) previous(ctx context.Context, id int64) (*meta.Snapshot, error) {
	if id--; id < 1 {
		return nil, nil
	}
	if s, err := meta.FindSnapshot(ctx, at.View, id); s != nil || err != nil {
		return s, err
	}
	earliest, err := meta.EarliestSnapshotID(ctx, at.View)
	if err == nil && 0 < earliest && earliest < id {
		err = errs.New(errs.Corrupt, "%s is missing", meta.SnapshotPath(id))
	}
	return nil, err
}

// orExpired tells a file of s that is missing because s has just expired, which is errs.NotFound,
// from one that is lost.
func (at State) orExpired(ctx context.Context, s *meta.Snapshot, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		if earliest, findErr := meta.ReadableFrom(ctx, at.View); findErr == nil && s.ID < earliest {
			return errs.New(errs.NotFound, "snapshot %d expired while it was being read", s.ID)
		}
	}
	return err
}
