// Package upkeep removes what a table no longer needs, and checks what it does need.
//
// Expiry, cleaning and verifying all ask two questions, and each has one answer here: which
// snapshots hold files (holders.go), and which files a snapshot refers to (files.go).
package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// kind is what a file is. Only a file of a later kind can name one of an earlier kind.
type kind uint8

const (
	dataFile kind = iota // or a changelog file
	extraFile
	indexFile
	statisticsFile
	manifestFile // or an index manifest
	listFile
	kinds
)

// file is one that metadata refers to. Names are unique within a table, whatever the directory.
type file struct {
	kind  kind
	name  string
	size  int64                // 0 if the metadata does not say
	entry *manifest.Entry      // of a data or extra file
	index *manifest.IndexEntry // of an index file

	changed bool // found in a list of changes, and not among the live files
}

func (f file) path(v *gate.View) (string, error) {
	switch {
	case f.entry != nil && f.entry.File.ExternalPath.Valid:
		return "", errs.New(errs.Unsupported, "%s: files outside the table (external paths) are not supported", f.name)
	case f.entry != nil:
		return meta.DataPath(v.Schema, v.Options, f.entry.Partition, f.entry.Bucket, f.name)
	case f.index != nil:
		return plan.IndexPath(v, f.index)
	case f.kind == statisticsFile:
		return "statistics/" + f.name, nil
	}
	return meta.ManifestPath(f.name), nil
}

// walker visits the files that holders refer to, some more than once. It reads each manifest once.
type walker struct {
	view  *gate.View
	visit func(file)
	// wants, if set, lets the walker forget data files. Once false for a name it must stay false.
	wants     func(name string) bool
	keepStats bool

	entries map[string][]*manifest.Entry // the wanted ones, by manifest
}

// walk visits all that h refers to.
func (w *walker) walk(ctx context.Context, h holder) error {
	if err := w.metadata(ctx, h); err != nil {
		return err
	}
	return w.data(ctx, h)
}

// metadata visits all but the files that hold the table's rows.
func (w *walker) metadata(ctx context.Context, h holder) error {
	if _, err := w.list(ctx, h.BaseManifestList, h.BaseManifestListSize, h.partial()); err != nil {
		return err
	}
	if _, err := w.list(ctx, h.DeltaManifestList, h.DeltaManifestListSize, h.partial()); err != nil {
		return err
	}
	if h.ChangelogManifestList != "" && h.role != tagged {
		// A branch starts with the copy of a tag, and tags do not keep changelogs.
		partial := h.partial() || h.role == branched
		if err := w.changes(ctx, h.ChangelogManifestList, h.ChangelogManifestListSize, manifest.Add, partial); err != nil {
			return err
		}
	}
	if h.role == changelog {
		return nil
	}
	if h.Statistics != "" {
		w.visit(file{kind: statisticsFile, name: h.Statistics})
	}
	if h.IndexManifest == "" {
		return nil
	}
	w.visit(file{kind: manifestFile, name: h.IndexManifest})
	indexes, err := plan.Indexes(ctx, w.view, h.Snapshot)
	for i := range indexes {
		w.visit(file{kind: indexFile, name: indexes[i].Name, size: indexes[i].Size, index: &indexes[i]})
	}
	return forgive(err, h.partial())
}

// data visits the files that hold h's rows.
func (w *walker) data(ctx context.Context, h holder) error {
	if h.role == changelog {
		if h.ChangelogManifestList != "" {
			return nil
		}
		return w.changes(ctx, h.DeltaManifestList, h.DeltaManifestListSize, manifest.Add, true)
	}
	base, delta, err := plan.Manifests(ctx, w.view, h.Snapshot)
	if err != nil {
		return err
	}
	entries, err := w.read(ctx, append(base, delta...))
	if err != nil {
		return err
	}
	// Counting keeps a file that was added again, even though a scan hides it behind its old DELETE.
	balance := map[manifest.Identity]int{}
	for _, e := range entries {
		if e.Kind == manifest.Add {
			balance[e.Identity()]++
		} else {
			balance[e.Identity()]--
		}
	}
	for _, e := range entries {
		if e.Kind == manifest.Add && balance[e.Identity()] > 0 {
			w.visitEntry(e, false)
		}
	}
	return nil
}

func (w *walker) visitEntry(e *manifest.Entry, changed bool) {
	w.visit(file{kind: dataFile, name: e.File.Name, size: e.File.Size, entry: e, changed: changed})
	for _, name := range e.File.ExtraFiles {
		w.visit(file{kind: extraFile, name: name, entry: e, changed: changed})
	}
}

// list visits a manifest list and its manifests.
func (w *walker) list(ctx context.Context, name string, size int64, partial bool) ([]manifest.Meta, error) {
	rows, err := plan.List(ctx, w.view, name, size)
	if err != nil {
		return nil, forgive(err, partial)
	}
	w.visit(file{kind: listFile, name: name, size: size})
	for i := range rows {
		w.visit(file{kind: manifestFile, name: rows[i].Name, size: rows[i].Size})
	}
	return rows, nil
}

// changes visits a list of changes, its manifests, and the files that they add, or else delete.
func (w *walker) changes(ctx context.Context, name string, size int64, change manifest.Kind, partial bool) error {
	rows, err := w.list(ctx, name, size, partial)
	if err != nil {
		return err
	}
	for _, m := range rows {
		if change == manifest.Delete && m.Deleted == 0 {
			continue
		}
		entries, err := w.read(ctx, []manifest.Meta{m})
		if forgive(err, partial) != nil {
			return err
		}
		for _, e := range entries {
			if e.Kind == change {
				w.visitEntry(e, true)
			}
		}
	}
	return nil
}

// read returns the entries of manifests that name a wanted file.
func (w *walker) read(ctx context.Context, rows []manifest.Meta) ([]*manifest.Entry, error) {
	if w.entries == nil {
		w.entries = map[string][]*manifest.Entry{}
	}
	unread := slices.DeleteFunc(slices.Clone(rows), func(m manifest.Meta) bool { return w.entries[m.Name] != nil })
	found := make([][]*manifest.Entry, len(unread))
	opts := manifest.DecodeOptions{SkipKeyStats: !w.keepStats, SkipValueStats: !w.keepStats}
	err := plan.ReadManifests(ctx, w.view, unread, opts, func(i int, e *manifest.Entry) error {
		if !w.unwanted(e) {
			found[i] = append(found[i], new(e.Clone()))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, m := range unread {
		w.entries[m.Name] = append([]*manifest.Entry{}, found[i]...)
	}
	var entries []*manifest.Entry
	for _, m := range rows {
		w.entries[m.Name] = slices.DeleteFunc(w.entries[m.Name], w.unwanted)
		entries = append(entries, w.entries[m.Name]...)
	}
	return entries, nil
}

func (w *walker) unwanted(e *manifest.Entry) bool {
	return w.wants != nil && !w.wants(e.File.Name) && !slices.ContainsFunc(e.File.ExtraFiles, w.wants)
}

// forgive drops the error of a missing file, where it may be missing.
func forgive(err error, mayBeMissing bool) error {
	if mayBeMissing && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
