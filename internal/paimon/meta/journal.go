package meta

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarnlake/tarn/store"
)

// JournalDir holds the journals. Java neither reads nor cleans it, and every commit can afford to list it.
const JournalDir = "tarn-expiry"

// Journal is an expiry's memory of snapshots, from before their own files are deleted until after the
// files that they held are. It never decides that a file goes: it only says where to look.
type Journal struct {
	Expired []*Snapshot `json:"expired"` // oldest first
	Next    *Snapshot   `json:"next"`    // whose delta deletes what the last of them held

	Path string `json:"-"`
}

func (j *Journal) check() error {
	for _, s := range append(slices.Clip(j.Expired), j.Next) {
		if s == nil {
			return errors.New("it lacks a snapshot")
		}
		if err := s.check(); err != nil {
			return err
		}
	}
	return nil
}

// After returns the snapshot that follows Expired[i].
func (j *Journal) After(i int) *Snapshot {
	if i+1 < len(j.Expired) {
		return j.Expired[i+1]
	}
	return j.Next
}

// JournalPath returns the place of a journal. The name repeats Next, so that a listing tells it.
func JournalPath(next int64, unique string) string {
	return fmt.Sprintf("%s/before-%d-%s", JournalDir, next, unique)
}

// listJournals returns the journals' paths in order, and the highest Next among them.
func listJournals(ctx context.Context, r store.Reader) (paths []string, highest int64, _ error) {
	for info, err := range r.List(ctx, JournalDir) {
		if err != nil {
			return nil, 0, err
		}
		var next int64
		if _, err := fmt.Sscanf(info.Name, "before-%d-", &next); err == nil && !info.IsDir {
			paths, highest = append(paths, JournalDir+"/"+info.Name), max(highest, next)
		}
	}
	slices.Sort(paths)
	return paths, highest, nil
}

// ExpiringBefore returns the id below which unfinished expiries may have freed numbers, or 0. Ask it
// before EarliestHint, which an expiry sets before it removes its journal.
func ExpiringBefore(ctx context.Context, r store.Reader) (int64, error) {
	_, highest, err := listJournals(ctx, r)
	return highest, err
}

// Journals reads those of the expiries that are at work, or died at it.
func Journals(ctx context.Context, r store.Reader) ([]Journal, error) {
	paths, _, err := listJournals(ctx, r)
	if err != nil {
		return nil, err
	}
	var journals []Journal
	for _, path := range paths {
		j := Journal{Path: path}
		if err := read(ctx, r, path, &j); err == nil {
			journals = append(journals, j)
		} else if !absent(err) {
			return nil, err
		}
	}
	return journals, nil
}

// Replaced reports whether s has the number of another snapshot, which the expiry of one of the
// journals removed.
func Replaced(ctx context.Context, r store.Reader, journals []Journal, s *Snapshot) (bool, error) {
	other := func(old *Snapshot) bool { return old.ID == s.ID && !old.Same(s) }
	for _, j := range journals {
		if s.ID < j.Next.ID && slices.ContainsFunc(j.Expired, other) {
			if stands, err := j.stands(ctx, r); stands || err != nil {
				return stands, err
			}
		}
	}
	return false, nil
}

// stands reports whether the table's history runs through Next. It does not if Java has since rolled
// back to an earlier snapshot, or if the journal is that of a dropped table in the same directory.
func (j *Journal) stands(ctx context.Context, r store.Reader) (bool, error) {
	latest, err := LatestSnapshot(ctx, r)
	if latest == nil || latest.ID < j.Next.ID {
		return false, err
	}
	stored, err := FindSnapshot(ctx, r, j.Next.ID)
	if stored == nil || stored.Same(j.Next) {
		return err == nil, err
	}
	journals, err := Journals(ctx, r) // a later expiry may have freed that number too
	if err != nil {
		return false, err
	}
	return Replaced(ctx, r, journals, stored)
}
