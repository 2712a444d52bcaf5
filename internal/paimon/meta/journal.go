package meta

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/store"
)

// JournalPrefix starts the path of a journal. Java passes over such a file.
const JournalPrefix = "snapshot/EXPIRING-"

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

// Journals reads those of the expiries that are at work, or died at it.
func Journals(ctx context.Context, r store.Reader) ([]Journal, error) {
	var paths []string
	for info, err := range r.List(ctx, "snapshot") {
		if err != nil {
			return nil, err
		}
		if path := "snapshot/" + info.Name; !info.IsDir && strings.HasPrefix(path, JournalPrefix) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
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
