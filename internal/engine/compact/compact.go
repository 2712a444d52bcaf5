// Package compact replaces files by fewer that hold the same rows. Pure pickers choose the files,
// a rewrite reads them as a scan would, and one COMPACT snapshot makes the exchange.
//
// Rows keep their sequence numbers, so whatever is committed meanwhile still outranks them.
package compact

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Options configures a compaction.
type Options struct {
	Memory  int64
	TempDir string
	Commit  commit.Options
}

// Result is what a compaction did.
type Result struct {
	Snapshot *meta.Snapshot // nil if there was nothing to do

	FilesRead, BytesRead       int64 // of the files that were replaced
	FilesWritten, BytesWritten int64
	FilesMoved                 int64 // to another level, as they were
}

// Full makes each bucket of a keyed table one sorted run on the top level, and merges all the small
// files of an append table. If another commit takes one of the files first, it is errs.Conflict.
func Full(ctx context.Context, p *gate.Permit, o Options) (Result, error) {
	return run(ctx, p, o, true)
}

// AsNeeded is Full for only the files that the table's options say are due.
func AsNeeded(ctx context.Context, p *gate.Permit, o Options) (Result, error) {
	return run(ctx, p, o, false)
}

// state is the table that a compaction starts from.
type state struct {
	snapshot *meta.Snapshot
	view     *gate.View
}

// look reads the schema after the snapshot: rewriting a file by an older schema would lose columns.
func look(ctx context.Context, p *gate.Permit) (s state, err error) {
	if s.snapshot, err = meta.LatestSnapshot(ctx, p); err != nil {
		return s, err
	}
	if s.view, err = p.Recheck(ctx); err != nil {
		return s, err
	}
	switch o := s.view.Options; {
	case o.RowTracking:
		return s, errs.New(errs.Unsupported, "compacting a table with row ids (row-tracking.enabled) is not supported")
	case o.DeletionVectors:
		return s, errs.New(errs.Unsupported, "compacting a table with deletion vectors (deletion-vectors.enabled) is not supported")
	}
	indexes, err := plan.Indexes(ctx, s.view, s.snapshot)
	if len(indexes) > 0 {
		return s, errs.New(errs.Unsupported, "compacting a table with an index of type %s is not supported", indexes[0].Type)
	}
	return s, s.explain(ctx, err)
}

// buckets returns the live files, bucket by bucket, and within each in commit order.
func (s state) buckets(ctx context.Context) ([][]*manifest.Entry, error) {
	var buckets [][]*manifest.Entry
	positions := map[commit.Bucket]int{}
	for e, err := range plan.Entries(ctx, s.view, plan.Request{Snapshot: s.snapshot, RealBuckets: true, KeepStats: true}) {
		if err != nil {
			return nil, err
		}
		b := commit.Bucket{Partition: string(e.Partition), Number: e.Bucket}
		i, ok := positions[b]
		if !ok {
			i, positions[b], buckets = len(buckets), len(buckets), append(buckets, nil)
		}
		buckets[i] = append(buckets[i], e)
	}
	return buckets, nil
}

// explain tells a file that expiry took from one that is lost.
func (s state) explain(ctx context.Context, err error) error {
	if errors.Is(err, fs.ErrNotExist) && s.snapshot != nil {
		if now, findErr := meta.FindSnapshot(ctx, s.view, s.snapshot.ID); findErr == nil && !now.Same(s.snapshot) {
			return errs.New(errs.Conflict, "snapshot %d expired while it was being compacted", s.snapshot.ID)
		}
	}
	return err
}

func run(ctx context.Context, p *gate.Permit, o Options, full bool) (Result, error) {
	s, err := look(ctx, p)
	if err != nil {
		return Result{}, err
	}
	buckets, err := s.buckets(ctx)
	if err != nil {
		return Result{}, s.explain(ctx, err)
	}
	var w work
	for _, files := range buckets {
		if !s.view.Schema.Keyed() {
			w.addAppended(files, s.view.Options, full)
		} else if err := w.addKeyed(files, s.view.Schema.KeyFields(), s.view.Options, full); err != nil {
			return Result{}, err
		}
	}
	out := write.NewRewriter(p, s.view.Schema)
	written, err := rewriteAll(ctx, s.view, out, w.rewrites, o)
	if err != nil {
		return Result{}, errors.Join(s.explain(ctx, err), out.Discard(ctx))
	}
	var replaced []*manifest.Entry
	for _, r := range w.rewrites {
		replaced = append(replaced, r.files...)
	}
	result, err := exchange(ctx, p, o, replaced, written, w.moves)
	if err != nil {
		return Result{}, errors.Join(err, out.Discard(ctx))
	}
	return result, nil
}

// exchange commits the written files in place of the replaced ones.
func exchange(ctx context.Context, p *gate.Permit, o Options, replaced []*manifest.Entry, written []manifest.Entry, moves []move) (r Result, err error) {
	r = Result{FilesRead: int64(len(replaced)), FilesWritten: int64(len(written)), FilesMoved: int64(len(moves))}
	changes := commit.Changes{Compact: true, Added: written}
	for i := range written {
		r.BytesWritten += written[i].File.Size
	}
	for _, e := range replaced {
		changes.Deleted, r.BytesRead = append(changes.Deleted, *e), r.BytesRead+e.File.Size
	}
	for _, m := range moves {
		moved := *m.file
		moved.File.Level = m.level
		changes.Deleted, changes.Added = append(changes.Deleted, *m.file), append(changes.Added, moved)
	}
	r.Snapshot, err = commit.Apply(ctx, p, changes, o.Commit)
	return r, err
}
