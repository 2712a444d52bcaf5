package upkeep

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/tarnlake/tarn/internal/gate"
)

// Report is what was removed, or in a dry run would be.
type Report struct {
	Snapshots    int64
	Files, Bytes int64    // those of the snapshots included
	Paths        []string // from the table's root, sorted
}

func (r Report) log(ctx context.Context, p *gate.Permit, message string) {
	p.Observer.Log(ctx, slog.LevelInfo, message, "snapshots", r.Snapshots, "files", r.Files, "bytes", r.Bytes)
}

// target is a file to delete.
type target struct {
	path string
	size int64 // 0 if unknown
}

// add counts the targets that exist. It asks the store about those of unknown size.
func (r *Report) add(ctx context.Context, v *gate.View, targets []target) error {
	slices.SortFunc(targets, func(a, b target) int { return cmp.Compare(a.path, b.path) }) // so that the calls have a fixed order
	gone := make([]bool, len(targets))
	err := inParallel(ctx, len(targets), func(ctx context.Context, i int) error {
		if targets[i].size > 0 {
			return nil
		}
		info, err := v.Stat(ctx, targets[i].path)
		targets[i].size, gone[i] = info.Size, errors.Is(err, fs.ErrNotExist)
		return forgive(err, true)
	})
	for i, t := range targets {
		if !gone[i] {
			r.Files, r.Bytes, r.Paths = r.Files+1, r.Bytes+t.size, append(r.Paths, t.path)
		}
	}
	slices.Sort(r.Paths)
	return err
}

// remove deletes in batches, so that the table passes the gate again every so often.
func remove(ctx context.Context, p *gate.Permit, targets []target) error {
	for batch := range slices.Chunk(targets, 1000) {
		paths := make([]string, len(batch))
		for i, t := range batch {
			paths[i] = t.path
		}
		if err := p.Delete(ctx, paths...); err != nil {
			return err
		}
	}
	return nil
}

// sparing returns a census that takes out of suspects, which are keyed by name, the files that are
// held. Without data it reads no data manifest, so suspects must have no data or extra file.
func sparing[T any](v *gate.View, suspects map[string]T, data bool) *census {
	w := &walker{
		view:  v,
		visit: func(f file) { delete(suspects, f.name) },
		wants: func(name string) bool { _, ok := suspects[name]; return ok },
	}
	c := &census{view: v, each: w.metadata, skip: map[string]bool{}}
	if data {
		c.each = w.walk
	}
	return c
}
