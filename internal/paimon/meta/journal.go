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

// Replaced reports whether s has the number of another snapshot, which the journal's expiry removed.
func (j *Journal) Replaced(s *Snapshot) bool {
	return slices.ContainsFunc(j.Expired, func(old *Snapshot) bool { return old.ID == s.ID && !old.Same(s) })
}
