package write

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// reroute returns the same rows, placed by the latest index. A partition whose keys can all stay
// where they are keeps its data files; the others are written again. After an error, the result
// still names the files that were made.
func reroute(ctx context.Context, p *gate.Permit, c commit.Changes, o Options) (next commit.Changes, err error) {
	// Base stays, so that the commit still sees whether the first files were committed meanwhile.
	next = commit.Changes{Base: c.Base, Origin: c.Origin, Overwrite: c.Overwrite, Operation: c.Operation}
	b := newBudget(o.Memory, len(p.Schema.Fields)).withLobby()
	assigner := hashindex.NewAssigner(p, hashindex.NewFiles(p.View, b.indexes), c.Overwrite)
	var misplaced []*manifest.Entry
	added, logged := byPartition(c.Added), byPartition(c.Changelog)
	for _, row := range slices.Sorted(maps.Keys(added)) {
		files := added[row]
		switch err := assigner.Adopt(ctx, files, b.lobby+b.buffer); {
		case err == nil:
			next.Added, next.Changelog = appendEntries(next.Added, files), appendEntries(next.Changelog, logged[row])
		case !errors.Is(err, hashindex.ErrMisplaced):
			return next, errors.Join(explainLoss(ctx, p, files, err), assigner.Discard(ctx))
		// A changelog has the rows as they were before they were merged. Parts of other schemas may lack one.
		case len(logged[row]) > 0 && !slices.ContainsFunc(files, func(e *manifest.Entry) bool { return e.File.SchemaID != files[0].File.SchemaID }):
			misplaced = append(misplaced, logged[row]...)
		default:
			misplaced = append(misplaced, files...)
		}
	}
	if addIndex(&next, assigner); len(misplaced) == 0 {
		return next, nil
	}
	again, err := writeAgain(ctx, p, misplaced, Options{Memory: o.Memory, TempDir: o.TempDir, Overwrite: c.Overwrite})
	next.Added, next.Changelog = append(next.Added, again.Added...), append(next.Changelog, again.Changelog...)
	next.AddedIndexes, next.DeletedIndexes = append(next.AddedIndexes, again.AddedIndexes...), append(next.DeletedIndexes, again.DeletedIndexes...)
	next.RoutedBy.Value = append(next.RoutedBy.Value, again.RoutedBy.Value...)
	return next, explainLoss(ctx, p, misplaced, err)
}

// byPartition keeps the order, in which a later file wins a key.
func byPartition(entries []manifest.Entry) map[string][]*manifest.Entry {
	grouped := map[string][]*manifest.Entry{}
	for i := range entries {
		row := string(entries[i].Partition)
		grouped[row] = append(grouped[row], &entries[i])
	}
	return grouped
}

func appendEntries(dst []manifest.Entry, entries []*manifest.Entry) []manifest.Entry {
	for _, e := range entries {
		dst = append(dst, *e)
	}
	return dst
}

// explainLoss tells a file that another commit of the same rows took away from a damaged table.
func explainLoss(ctx context.Context, p *gate.Permit, files []*manifest.Entry, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, e := range files {
		if path, pathErr := dataPath(p, *e); pathErr == nil {
			if _, statErr := p.Stat(ctx, path); errors.Is(statErr, fs.ErrNotExist) {
				return errs.New(errs.Conflict, "%s is gone: it was committed before, or removed while it waited", path)
			}
		}
	}
	return err
}

// writeAgain passes the rows of files, which were admitted once already, through a new writer.
func writeAgain(ctx context.Context, p *gate.Permit, files []*manifest.Entry, o Options) (commit.Changes, error) {
	reading := newBudget(o.Memory, len(p.Schema.Fields)).rowGroup // which the writer needs only once all is read
	w, err := New(p, o)
	if err != nil {
		return commit.Changes{}, err
	}
	defer func() { _ = w.Abort(ctx) }() // after Prepare it has nothing left
	req := read.Request{
		Schema: p.Schema, Columns: append(slices.Clone(p.Schema.Fields), meta.KindField),
		Limit: -1, KeepRetractions: true, Memory: reading, TempDir: o.TempDir,
	}
	for _, e := range files {
		for b, err := range read.Batches(ctx, p.View, plan.Alone(e), req) {
			if err == nil {
				err = w.add(ctx, b)
			}
			if err != nil {
				return commit.Changes{}, err
			}
		}
	}
	return w.Prepare(ctx)
}
