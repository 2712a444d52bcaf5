package meta

import (
	"context"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

// The hints: files that hold the id of a snapshot, and may be absent or wrong.
const (
	LatestHint   = "snapshot/LATEST"
	EarliestHint = "snapshot/EARLIEST"
)

// CheckInHistory returns errs.NotFound if a snapshot that was just read lies below ReadableFrom, or has
// no neighbour and yet is not the latest. It has then expired, or was never committed: a writer that
// stalls can create its file in a number that expiry has freed, and die before it withdraws it.
func CheckInHistory(ctx context.Context, r store.Reader, s *Snapshot) error {
	id := s.ID
	_, err := r.Stat(ctx, SnapshotPath(id-1))
	first := absent(err)
	if err != nil && !first {
		return err
	}
	if earliest, err := ReadableFrom(ctx, r); err != nil {
		return err
	} else if id < earliest {
		return errs.New(errs.NotFound, "snapshot %d has expired; the earliest is %d", id, earliest)
	}
	if !first {
		return nil
	}
	if _, err := r.Stat(ctx, SnapshotPath(id+1)); !absent(err) {
		return err
	}
	latest, err := LatestSnapshot(ctx, r)
	if err != nil || latest == nil || latest.ID <= id {
		return err
	}
	if _, err := r.Stat(ctx, SnapshotPath(id+1)); !absent(err) { // committed since the first look
		return err
	}
	return errs.New(errs.NotFound, "snapshot %d has expired; the latest is %d", id, latest.ID)
}

// LatestSnapshot reads the newest snapshot, and returns nil if nothing was ever committed.
func LatestSnapshot(ctx context.Context, r store.Reader) (*Snapshot, error) {
	hint, err := ReadHint(ctx, r, LatestHint)
	if err != nil {
		return nil, err
	}
	if hint > 0 {
		if s, err := followHint(ctx, r, hint); s != nil || err != nil {
			return s, err
		}
	}
	for missing := int64(0); ; {
		ids, err := SnapshotIDs(ctx, r)
		switch {
		case err != nil:
			return nil, err
		case len(ids) == 0 && hint > 0:
			return nil, errs.New(errs.Corrupt, "%s is missing: %s names it, and the table has no other", SnapshotPath(hint), LatestHint)
		case len(ids) == 0:
			return nil, nil
		case ids[len(ids)-1] == missing:
			return nil, errs.New(errs.Corrupt, "%s is listed but cannot be opened", SnapshotPath(missing))
		}
		missing = ids[len(ids)-1]
		if s, err := FindSnapshot(ctx, r, missing); s != nil || err != nil {
			return s, err
		}
	}
}

// followHint finds the newest snapshot at or shortly after id without a listing, or returns nil.
func followHint(ctx context.Context, r store.Reader, id int64) (*Snapshot, error) {
	const probes = 8
	for range probes {
		// Expiry removes the oldest first. So if id is there after id+1 was not, id+1 had not
		// expired: it had not been made.
		switch _, err := r.Stat(ctx, SnapshotPath(id+1)); {
		case absent(err):
			return findWithParent(ctx, r, id)
		case err != nil:
			return nil, err
		}
		id++
	}
	return nil, nil
}

// findWithParent returns nil unless the snapshot before id is still there afterwards. Without it, id
// may be a number that expiry freed and a stalled writer took. No hint can tell, as both may be old.
func findWithParent(ctx context.Context, r store.Reader, id int64) (*Snapshot, error) {
	s, err := FindSnapshot(ctx, r, id)
	if s == nil {
		return nil, err
	}
	if _, err := r.Stat(ctx, SnapshotPath(id-1)); absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s, nil
}

// ReadHint returns 0 for a hint that is absent or unreadable.
func ReadHint(ctx context.Context, r store.Reader, name string) (int64, error) {
	data, err := r.Get(ctx, name)
	if err != nil && !absent(err) {
		return 0, err
	}
	return ParseHint(data), nil
}

// ParseHint returns the snapshot that a hint names, or 0 if it is unreadable.
func ParseHint(data []byte) int64 {
	id, err := strconv.ParseUint(strings.TrimSpace(string(data)), 10, 62)
	if err != nil {
		return 0
	}
	return int64(id)
}

// EarliestSnapshotID returns the id of the oldest snapshot, or 0 if there is none. It passes over
// those that stalled writers have left in numbers that an expiry freed, even one that has not finished.
func EarliestSnapshotID(ctx context.Context, r store.Reader) (int64, error) {
	expiring, err := ExpiringBefore(ctx, r)
	if err != nil {
		return 0, err
	}
	return earliestID(ctx, r, expiring)
}

// ReadableFrom is EarliestSnapshotID for readers, to whom a snapshot has expired once a journal names
// it. Its file proves nothing from then on: a stalled writer can have made it again, byte for byte.
func ReadableFrom(ctx context.Context, r store.Reader) (int64, error) {
	journals, err := Journals(ctx, r) // before the hint, which an expiry sets before it removes its journal
	if err != nil {
		return 0, err
	}
	var expiring, floor int64
	for _, j := range journals {
		expiring = max(expiring, j.Next.ID)
		if stands, err := j.stands(ctx, r); err != nil {
			return 0, err
		} else if stands {
			floor = max(floor, j.Next.ID)
		}
	}
	earliest, err := earliestID(ctx, r, expiring)
	return max(earliest, floor), err
}

// earliestID is EarliestSnapshotID for a caller that has just looked at the journals.
func earliestID(ctx context.Context, r store.Reader, expiring int64) (int64, error) {
	hint, err := ReadHint(ctx, r, EarliestHint)
	if err != nil {
		return 0, err
	}
	if hint > 0 && hint >= expiring {
		if _, err := r.Stat(ctx, SnapshotPath(hint)); !absent(err) {
			return hint, err
		}
	}
	ids, err := SnapshotIDs(ctx, r)
	if len(ids) == 0 {
		return 0, err
	}
	// The hint has moved on since it was read, or is damaged if all snapshots lie below it.
	first, _ := slices.BinarySearch(ids, hint)
	first %= len(ids)
	// Expiry removes the oldest first, so what it has yet to remove has no gap.
	for i := first + 1; i < len(ids) && ids[i-1] < expiring; i++ {
		if ids[i] != ids[i-1]+1 {
			first = i
		}
	}
	return ids[first], err
}

// SnapshotAt reads the last snapshot committed at or before t, or fails with errs.NotFound.
func SnapshotAt(ctx context.Context, r store.Reader, t time.Time) (*Snapshot, error) {
	ids, err := SnapshotIDs(ctx, r)
	if err != nil {
		return nil, err
	}
	var before, after *Snapshot
	sort.Search(len(ids), func(i int) bool {
		var s *Snapshot
		if err == nil {
			s, err = FindSnapshot(ctx, r, ids[i])
		}
		if s != nil && s.Time().After(t) {
			after = s
			return true
		}
		before = s // nil if it expired since the listing, as then did all before it
		return false
	})
	switch asked := t.UTC().Format(time.RFC3339Nano); {
	case err != nil:
		return nil, err
	case before != nil:
		return before, nil
	case after == nil:
		return nil, errs.New(errs.NotFound, "no snapshot at or before %s; the table has no snapshots", asked)
	case after.ID > 1:
		return nil, errs.New(errs.NotFound, "no snapshot at or before %s; those before snapshot %d, of %s, have expired",
			asked, after.ID, after.Time().Format(time.RFC3339Nano))
	default:
		return nil, errs.New(errs.NotFound, "no snapshot at or before %s; the first is of %s", asked, after.Time().Format(time.RFC3339Nano))
	}
}
