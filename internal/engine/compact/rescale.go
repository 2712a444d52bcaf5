package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/alter"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// rescaleTries allows for commits that passed their checks just before the option changed.
const rescaleTries = 3

// Rescale gives a table another number of buckets. open returns a permit for its latest schema.
//
// It sets the option first, which shuts writers out of every partition that has another count, and
// then exchanges the files of all those partitions in one commit. So a key is never in two buckets.
// A failure sets the option back; after a crash, a second Rescale finishes the work.
func Rescale(ctx context.Context, open func(context.Context) (*gate.Permit, error), buckets int32, o Options) (Result, error) {
	p, err := open(ctx)
	if err != nil {
		return Result{}, err
	}
	before := p.Options.Bucket
	if before < 0 && p.Schema.Keyed() {
		return Result{}, errs.New(errs.Invalid, "the table has dynamic buckets, which grow by themselves and cannot be rescaled")
	} else if before < 0 {
		return Result{}, errs.New(errs.Invalid, "the table has no buckets to rescale")
	}
	if _, err := look(ctx, p); err != nil {
		return Result{}, err
	}
	if err := setBuckets(ctx, p, buckets); err != nil {
		return Result{}, err
	}
	var result Result
	for range rescaleTries {
		if result, err = redistribute(ctx, open, buckets, o); !errors.Is(err, errs.Conflict) {
			break
		}
	}
	if err == nil || before == buckets || errors.Is(err, errs.OutcomeUnknown) {
		return result, err
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	p, undoErr := open(ctx)
	if undoErr == nil && p.Options.Bucket == buckets {
		undoErr = setBuckets(ctx, p, before)
	}
	if undoErr != nil {
		err = fmt.Errorf("%w; the option bucket stays at %d, so rescale again before writing", err, buckets)
	}
	return Result{}, err
}

func setBuckets(ctx context.Context, p *gate.Permit, buckets int32) error {
	return alter.Apply(ctx, p, []alter.Change{alter.SetOption("bucket", fmt.Sprint(buckets))}, func(_, _ *meta.Schema) error { return nil })
}

func redistribute(ctx context.Context, open func(context.Context) (*gate.Permit, error), buckets int32, o Options) (Result, error) {
	p, err := open(ctx)
	if err != nil {
		return Result{}, err
	}
	if _, err := Lift(ctx, p, o); err != nil {
		return Result{}, err
	}
	s, err := look(ctx, p)
	if err != nil {
		return Result{}, err
	}
	if s.view.Schema.ID != p.Schema.ID || p.Options.Bucket != buckets {
		return Result{}, errs.New(errs.Conflict, "the table was altered while it was being rescaled")
	}
	old, err := s.buckets(ctx)
	if err != nil {
		return Result{}, s.explain(ctx, err)
	}
	stale := map[string]bool{}
	for _, e := range slices.Concat(old...) {
		if s.view.Options.Lookup && e.File.Level == 0 && e.TotalBuckets != buckets {
			return Result{}, errs.New(errs.Conflict, "rows were written while the table was being rescaled")
		}
		stale[string(e.Partition)] = stale[string(e.Partition)] || e.TotalBuckets != buckets
	}
	old = slices.DeleteFunc(old, func(files []*manifest.Entry) bool { return !stale[string(files[0].Partition)] })

	memory := cmp.Or(o.Memory, column.DefaultMemory)
	w, err := write.New(p, write.Options{Memory: memory - memory/3, TempDir: o.TempDir, Overwrite: true, Stored: true})
	if err != nil {
		return Result{}, err
	}
	if err := copyRows(ctx, s, old, w, read.Request{Memory: memory / 3, TempDir: o.TempDir}); err != nil {
		return Result{}, errors.Join(s.explain(ctx, err), w.Abort(ctx))
	}
	changes, err := w.Prepare(ctx)
	if err != nil {
		return Result{}, errors.Join(err, w.Abort(ctx))
	}
	for i := range changes.Added {
		f := &changes.Added[i].File
		if f.Source = manifest.Some[int32](manifest.SourceCompact); p.Schema.Keyed() {
			f.Level = p.Options.TopLevel // a writer makes one sorted run for each bucket
		}
	}
	result, err := exchange{replaced: slices.Concat(old...), written: changes.Added}.commit(ctx, p, s, o)
	if err != nil {
		return Result{}, errors.Join(err, write.Discard(ctx, p, changes))
	}
	return result, nil
}

func copyRows(ctx context.Context, s state, buckets [][]*manifest.Entry, w *write.Writer, req read.Request) error {
	v := s.view
	splits := func(yield func(plan.Split, error) bool) {
		for _, files := range buckets {
			if inReadingOrder(files); !yield(s.splitOf(files), nil) {
				return
			}
		}
	}
	req.Schema, req.Columns, req.Limit = v.Schema, v.Schema.Fields, -1
	if v.Schema.Keyed() {
		rules, err := v.Schema.MergeRules()
		if err != nil {
			return err
		}
		req.Columns, req.KeepRetractions = append(slices.Clone(req.Columns), meta.KindField), rules.KeepsRetractions() && !v.Options.Lookup
	}
	for b, err := range read.Batches(ctx, v, splits, req) {
		if err == nil {
			err = w.Write(ctx, b, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
