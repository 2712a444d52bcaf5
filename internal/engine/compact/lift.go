package compact

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/jitter"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// A lift takes all of level 0, so whoever beats it has mostly done its work. Few tries are needed.
const liftTries = 50

// Lift empties level 0 of a table whose options ask for lookups, and leaves another alone. Unless
// the table is write-only, the same commit merges the runs that are due in those buckets. After a
// lost race it starts again. It returns its own snapshot, or the one in which it found nothing to do.
func Lift(ctx context.Context, p *gate.Permit, o Options) (*meta.Snapshot, error) {
	for tries := 1; ; tries++ {
		s, err := liftOnce(ctx, p, o)
		// A lift that landed unseen has left nothing for the next to repeat.
		if !errors.Is(err, errs.Conflict) && !errors.Is(err, errs.OutcomeUnknown) || tries == liftTries {
			return s, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(jitter.N(time.Millisecond << min(tries-1, 6))):
		}
	}
}

func liftOnce(ctx context.Context, p *gate.Permit, o Options) (*meta.Snapshot, error) {
	s, err := look(ctx, p)
	if err != nil || !s.view.Options.Lookup {
		return s.snapshot, err
	}
	if s.scope, err = s.withLevelZero(ctx); err != nil || len(s.scope) == 0 {
		return s.snapshot, s.explain(ctx, err)
	}
	a := takeDue
	if s.view.Options.WriteOnly {
		a = takeLevelZero
	}
	r, err := compactLifting(ctx, p, s, o, a)
	return r.Snapshot, err
}

// appetite is how many of a bucket's runs a compaction with lookups takes.
type appetite int

const (
	takeLevelZero appetite = iota
	takeDue
	takeAll
)

func (a appetite) pick(runs []runSize, o options.Compaction) (n int) {
	for n < len(runs) && runs[n].level == 0 {
		n++
	}
	if n > 0 {
		n = extendBySize(runs, n, o.SizeRatio)
	}
	switch a {
	case takeAll:
		return len(runs)
	case takeDue:
		return max(n, pickUniversal(runs, o))
	}
	return n
}

// compactLifting is every compaction of a table with lookups, so no file leaves level 0 without one.
func compactLifting(ctx context.Context, p *gate.Permit, s state, o Options, a appetite) (Result, error) {
	buckets, err := s.buckets(ctx)
	if err != nil {
		return Result{}, s.explain(ctx, err)
	}
	rules, err := s.view.Schema.MergeRules()
	if err != nil {
		return Result{}, err
	}
	l := lifting{state: s, rules: rules, relied: map[string]int32{}, lifted: Buckets{}}
	for _, files := range buckets {
		if err := l.add(ctx, files, a); err != nil {
			return Result{}, err
		}
	}
	out := write.NewRewriter(p, s.view.Schema)
	x, err := l.run(ctx, out, o)
	if err != nil {
		return Result{}, errors.Join(s.explain(ctx, err), out.Discard(ctx))
	}
	o.Commit.Check = l.check
	result, err := x.commit(ctx, p, s, o)
	if err != nil {
		return Result{}, errors.Join(err, out.Discard(ctx))
	}
	return result, nil
}

// lifting is the work of one compaction with lookups.
type lifting struct {
	state
	work
	rules   *meta.MergeRules
	lookups []*lookup

	lifted Buckets
	relied map[string]int32 // the files above level 0 in those buckets, and their levels
}

// add plans one bucket.
func (l *lifting) add(ctx context.Context, entries []*manifest.Entry, a appetite) error {
	o := l.view.Options
	files := make([]*manifest.File, len(entries))
	for i, e := range entries {
		files[i] = &e.File
	}
	unmarked, err := plan.FindUnmarked(ctx, l.view, files, l.deletions)
	if err != nil {
		return err
	}
	if unmarked.Unsettled { // merging only some of them would drop retractions that still hide rows
		a = takeAll
	}
	t, err := treeOf(entries, l.view.Schema.KeyFields())
	if err != nil {
		return err
	}
	n := a.pick(t.sizes, o.Compaction)
	if n == 0 {
		return nil
	}
	level, n := outputLevel(t.sizes, n, o.TopLevel)
	// A deletion vector does a retraction's work.
	like := rewrite{level: level, keepRetractions: n < len(t.runs) && !o.DeletionVectors}
	var w work
	w.merge(slices.Concat(t.runs[:n]...), like, o.SmallFileSize(), func(f keyedFile) bool {
		if d, ok := l.deletions[f.File.Name]; ok {
			return a == takeAll || float64(d.Cardinality.Value) > o.Compaction.DeleteRatio*float64(f.File.Rows)
		}
		return f.File.Level == 0 && (l.rules.Engine == meta.Aggregation && f.mayRetract() ||
			!l.newLookup(t, rewrite{files: []*manifest.Entry{f.Entry}, level: level}).outranks())
	})
	for _, m := range w.moves {
		if l.moves = append(l.moves, m); m.file.File.Level == 0 {
			like.files = []*manifest.Entry{m.file}
			k := l.newLookup(t, like)
			k.moves, l.lookups = true, append(l.lookups, k)
		}
	}
	for _, r := range w.rewrites {
		if k := l.newLookup(t, r); len(k.fresh) > 0 {
			l.lookups = append(l.lookups, k)
		} else {
			l.rewrites = append(l.rewrites, r)
		}
	}
	if t.sizes[0].level == 0 {
		l.lifted[commit.BucketOf(entries[0])] = true
		for _, e := range entries {
			if e.File.Level > 0 {
				l.relied[e.File.Name] = e.File.Level
			}
		}
	}
	return nil
}

func (l *lifting) run(ctx context.Context, out *write.Rewriter, o Options) (x exchange, err error) {
	x.moves = l.moves
	if x.written, err = rewriteAll(ctx, l.state, out, l.rewrites, o); err != nil {
		return x, err
	}
	err = sideBySide(ctx, len(l.lookups), o, func(ctx context.Context, i int, memory int64) error {
		l.lookups[i].memory, l.lookups[i].tempDir = memory, o.TempDir
		return l.lookups[i].run(ctx, out)
	})
	if err != nil {
		return x, err
	}
	for _, r := range l.rewrites {
		x.replaced = append(x.replaced, r.files...)
	}
	for _, k := range l.lookups {
		if x.written, x.changelog = append(x.written, k.written...), append(x.changelog, k.changelog...); !k.moves {
			x.replaced = append(x.replaced, k.files...)
		}
	}
	if l.view.Options.DeletionVectors {
		err = l.supersede(ctx, &x)
	}
	return x, err
}

// supersede marks the rows that the lookups found below their output. A file with no row left goes.
func (l *lifting) supersede(ctx context.Context, x *exchange) error {
	var files []*manifest.Entry
	marked := map[*manifest.Entry]*roaring.Bitmap{}
	for _, k := range l.lookups {
		for _, e := range k.holders(k.below) {
			if marked[e] == nil {
				earlier, err := l.deletions[e.File.Name].Load(ctx, l.view, e.File.Rows)
				if err != nil {
					return err
				}
				marked[e], files = earlier, append(files, e)
			}
			marked[e].Or(k.found[e.File.Name])
		}
	}
	for _, e := range files {
		if int64(marked[e].GetCardinality()) == e.File.Rows {
			x.replaced = append(x.replaced, e)
		} else {
			x.vectors = append(x.vectors, write.Vector{Partition: e.Partition, Bucket: e.Bucket, File: e.File.Name, Positions: marked[e]})
		}
	}
	return nil
}

// check holds that the lookups saw every row above level 0. A writer that did not know our files
// may have lifted its own meanwhile, which takes none of ours away.
func (l *lifting) check(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
	if latest.Same(l.snapshot) || len(l.lifted) == 0 {
		return nil
	}
	now := map[string]int32{}
	for e, err := range plan.Entries(ctx, v, plan.Request{Snapshot: latest, Partitions: l.lifted.partitions(), MinLevel: manifest.Some[int32](1)}) {
		if err != nil {
			return err
		}
		if l.lifted[commit.BucketOf(e)] {
			now[e.File.Name] = e.File.Level
		}
	}
	if !maps.Equal(now, l.relied) {
		return errs.New(errs.Conflict, "another commit changed the levels in which keys were looked up")
	}
	return nil
}

// Revealing returns the first snapshot in which none of the files that written added is on level 0,
// given that this holds for last. If history cannot tell, it is last: the rows are visible, so
// nothing may fail their commit.
func Revealing(ctx context.Context, v *gate.View, written, last *meta.Snapshot) *meta.Snapshot {
	hidden := map[string]bool{}
	for s := written; s != nil && s.ID < last.ID; s, _ = meta.FindSnapshot(ctx, v, s.ID+1) {
		for e, err := range plan.Delta(ctx, v, s, plan.Request{MaxLevel: manifest.Some[int32](0)}) {
			switch {
			case err != nil:
				return last
			case e.Kind == manifest.Delete:
				delete(hidden, e.File.Name)
			case s == written:
				hidden[e.File.Name] = true
			}
		}
		if len(hidden) == 0 {
			return s
		}
	}
	return last
}
