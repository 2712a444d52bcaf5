// Package compact replaces files by fewer that hold the same rows. Pure pickers choose the files,
// a rewrite reads them as a scan would, and one COMPACT snapshot makes the exchange.
//
// Rows keep their sequence numbers, so whatever is committed meanwhile still outranks them.
package compact

import (
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/gate"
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
	switch table := s.view.Options; {
	case table.DataEvolution:
		return compactStacks(ctx, p, s, o, full)
	case table.Lookup && full:
		return compactLifting(ctx, p, s, o, takeAll)
	case table.Lookup:
		return compactLifting(ctx, p, s, o, takeDue)
	}
	return compactBuckets(ctx, p, s, o, full)
}

func compactBuckets(ctx context.Context, p *gate.Permit, s state, o Options, full bool) (Result, error) {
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
