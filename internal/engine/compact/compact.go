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
	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/deletion"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Options configures a compaction.
type Options struct {
	Memory  int64
	TempDir string
	Commit  commit.Options

	// Only, if set, makes AsNeeded the thrifty compaction that follows commits to these buckets.
	Only Buckets
}

// Result is what a compaction did.
type Result struct {
	Snapshot *meta.Snapshot // nil if there was nothing to do

	FilesRead, BytesRead       int64 // of the files that were replaced
	FilesWritten, BytesWritten int64
	FilesMoved                 int64 // to another level, as they were
}

// Full makes each bucket of a keyed table one sorted run on the top level, and merges all the small
// files of an append table, with their column files. If another commit takes one of the files first, it is errs.Conflict.
func Full(ctx context.Context, p *gate.Permit, o Options) (Result, error) {
	return run(ctx, p, o, true)
}

// AsNeeded is Full for only the files that the table's options say are due.
func AsNeeded(ctx context.Context, p *gate.Permit, o Options) (Result, error) {
	return run(ctx, p, o, false)
}

// state is the table that a compaction starts from.
type state struct {
	snapshot  *meta.Snapshot
	view      *gate.View
	deletions map[string]plan.Deletion
	scope     Buckets
}

// look reads the schema after the snapshot: rewriting a file by an older schema would lose columns.
func look(ctx context.Context, p *gate.Permit) (s state, err error) {
	if s.snapshot, err = meta.LatestSnapshot(ctx, p); err != nil {
		return s, err
	}
	if s.view, err = p.Recheck(ctx); err != nil {
		return s, err
	}
	if o := s.view.Options; o.RowTracking && !o.DataEvolution {
		return s, errs.New(errs.Unsupported, "compacting a table with row-tracking.enabled and without data-evolution.enabled is not supported")
	}
	indexes, err := plan.Indexes(ctx, s.view, s.snapshot)
	if err != nil {
		return s, s.explain(ctx, err)
	}
	for _, e := range indexes {
		// Vectors are moved or applied. A global index is by row id, which no compaction changes.
		kept := e.Type == deletion.IndexType && s.view.Options.DeletionVectors || e.Global.Valid && s.view.Options.DataEvolution
		if !kept && e.Type != hashindex.Type { // and no key changes its bucket
			return s, errs.New(errs.Unsupported, "compacting a table with an index of type %s is not supported", e.Type)
		}
	}
	s.deletions, err = plan.Deletions(ctx, s.view, s.snapshot)
	return s, s.explain(ctx, err)
}

// buckets returns the live files, bucket by bucket, and within each in commit order.
func (s state) buckets(ctx context.Context) ([][]*manifest.Entry, error) {
	var buckets [][]*manifest.Entry
	positions, runs := map[commit.Bucket]int{}, newRunCount()
	for e, err := range plan.Entries(ctx, s.view, plan.Request{Snapshot: s.snapshot, RealBuckets: true, KeepStats: true, Partitions: s.scope.partitions()}) {
		if err != nil {
			return nil, err
		}
		b := bucketOf(e)
		if !s.scope.has(b) {
			continue
		}
		i, ok := positions[b]
		if !ok {
			i, positions[b], buckets = len(buckets), len(buckets), append(buckets, nil)
		}
		buckets[i] = append(buckets[i], e)
		runs.add(e)
	}
	runs.report(s.view)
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
	if s.scope = o.Only; !full && o.Only == nil && s.view.Schema.Keyed() {
		if s.scope, err = s.withLevelZero(ctx); err != nil {
			return Result{}, s.explain(ctx, err)
		}
	}
	if s.view.Options.DataEvolution {
		return compactStacks(ctx, p, s, o, full)
	}
	if s.view.Options.Lookup && full {
		return compactLifting(ctx, p, s, o, takeAll)
	} else if s.view.Options.Lookup {
		return compactLifting(ctx, p, s, o, takeDue)
	}
	buckets, err := s.buckets(ctx)
	if err != nil {
		return Result{}, s.explain(ctx, err)
	}
	var w work
	for _, files := range buckets {
		if !s.view.Schema.Keyed() {
			err = w.addAppended(ctx, s, files, full, o.Only != nil)
		} else {
			err = w.addKeyed(files, s.view, full, o.Only != nil)
		}
		if err != nil {
			return Result{}, s.explain(ctx, err)
		}
	}
	out := write.NewRewriter(p, s.view.Schema)
	written, err := rewriteAll(ctx, s, out, w.rewrites, o)
	if err != nil {
		return Result{}, errors.Join(s.explain(ctx, err), out.Discard(ctx))
	}
	var replaced []*manifest.Entry
	for _, r := range w.rewrites {
		replaced = append(replaced, r.files...)
	}
	result, err := exchange{replaced: replaced, written: written, moves: w.moves}.commit(ctx, p, s, o)
	if err != nil {
		return Result{}, errors.Join(err, out.Discard(ctx))
	}
	return result, nil
}

// exchange puts written files in place of replaced ones, whose deletion vectors go with them.
type exchange struct {
	replaced  []*manifest.Entry
	written   []manifest.Entry
	moves     []move
	vectors   []write.Vector // of files that are written or stay
	changelog []manifest.Entry
}

// commit leaves the written files to the caller if it fails.
func (x exchange) commit(ctx context.Context, p *gate.Permit, s state, o Options) (r Result, err error) {
	r = Result{FilesRead: int64(len(x.replaced)), FilesWritten: int64(len(x.written)), FilesMoved: int64(len(x.moves))}
	changes := commit.Changes{Compact: true, Added: x.written, Changelog: x.changelog}
	for i := range x.written {
		r.BytesWritten += x.written[i].File.Size
	}
	for _, e := range x.replaced {
		changes.Deleted, r.BytesRead = append(changes.Deleted, *e), r.BytesRead+e.File.Size
		if _, ok := s.deletions[e.File.Name]; ok {
			x.vectors = append(x.vectors, write.Vector{Partition: e.Partition, Bucket: e.Bucket, File: e.File.Name})
		}
	}
	for _, m := range x.moves {
		moved := *m.file
		moved.File.Level = m.level
		changes.Deleted, changes.Added = append(changes.Deleted, *m.file), append(changes.Added, moved)
	}
	if changes.AddedIndexes, changes.DeletedIndexes, err = write.Vectors(ctx, p, s.snapshot, x.vectors); err != nil {
		return Result{}, s.explain(ctx, err)
	}
	if r.Snapshot, err = commit.Apply(ctx, p, changes, o.Commit); err != nil {
		return Result{}, errors.Join(err, write.Discard(ctx, p, commit.Changes{AddedIndexes: changes.AddedIndexes}))
	}
	return r, nil
}
