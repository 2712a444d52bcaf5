// Package rollback restores an earlier state of a table as a new snapshot.
//
// Paimon assumes that a deleted file never returns: its old DELETE entry would hide it from scans,
// and expiry would remove it. So files come back as copies under new names, with their old entries.
package rollback

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/deletion"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// To commits the rows that the table had at a snapshot or tag, and returns nil if it has those files
// already. The schema stays as it is. A commit that lands meanwhile makes it errs.Conflict, since
// undoing that one was not asked for.
func To(ctx context.Context, p *gate.Permit, at plan.At, o commit.Options) (*meta.Snapshot, error) {
	target, schema, err := plan.Resolve(ctx, p.View, at)
	if err != nil {
		return nil, err
	}
	latest, err := meta.LatestSnapshot(ctx, p)
	if err != nil {
		return nil, err
	}
	v, err := p.Recheck(ctx)
	if err != nil {
		return nil, err
	}
	r := &rollback{permit: p, view: v, schema: schema, then: state{snapshot: target}, now: state{snapshot: latest}, copier: newCopier(p)}
	o.Check = r.check
	var s *meta.Snapshot
	if err = r.prepare(ctx); err == nil {
		s, err = commit.Apply(ctx, p, r.changes, o)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = r.explain(ctx, at, err)
	}
	if err != nil && !errors.Is(err, errs.OutcomeUnknown) {
		return nil, errors.Join(err, write.Discard(ctx, p, r.changes), p.Discard(ctx, r.copier.paths()...))
	}
	p.Keep(r.copier.paths()...) // a commit knows nothing of the extra files among them
	return s, err
}

type rollback struct {
	permit    *gate.Permit
	view      *gate.View
	schema    *meta.Schema // of then
	then, now state

	copier  *copier
	changes commit.Changes
}

// state is what a snapshot holds.
type state struct {
	snapshot  *meta.Snapshot
	files     []*manifest.Entry
	deletions map[string]plan.Deletion
	indexes   []manifest.IndexEntry // other than deletion vectors
}

func (s *state) read(ctx context.Context, v *gate.View) (err error) {
	for e, err := range plan.Entries(ctx, v, plan.Request{Snapshot: s.snapshot, KeepStats: true}) {
		if err != nil {
			return err
		}
		s.files = append(s.files, e)
	}
	if s.deletions, err = plan.Deletions(ctx, v, s.snapshot); err != nil {
		return err
	}
	indexes, err := plan.Indexes(ctx, v, s.snapshot)
	s.indexes = slices.DeleteFunc(slices.Clone(indexes), func(e manifest.IndexEntry) bool { return e.Type == deletion.IndexType })
	return err
}

func (r *rollback) prepare(ctx context.Context) error {
	r.changes = commit.Changes{Restore: true, Operation: "OVERWRITE"}
	for _, s := range []*state{&r.then, &r.now} {
		if err := s.read(ctx, r.view); err != nil {
			return err
		}
	}
	after, err := r.exchangeFiles()
	if err != nil {
		return err
	}
	if err := r.exchangeIndexes(); err != nil {
		return err
	}
	if err := r.checkFit(r.view); err != nil {
		return err
	}
	if err := r.checkValues(ctx, r.view); err != nil {
		return err
	}
	if err := r.exchangeVectors(ctx, after); err != nil {
		return err
	}
	return r.copier.run(ctx)
}

// slot is where a file lies, and what it holds: a copy has the slot of its original.
type slot struct {
	commit.Bucket
	origin string
}

func slotOf(e *manifest.Entry) slot {
	return slot{commit.BucketOf(e), origin(e.File.Name)}
}

// exchangeFiles returns, for each file of then, the live file or the copy that will stand for it.
func (r *rollback) exchangeFiles() (after []*manifest.Entry, err error) {
	live, surplus := map[slot]*manifest.Entry{}, map[commit.Bucket]int{}
	for _, e := range r.now.files {
		live[slotOf(e)] = e
		surplus[slotOf(e).Bucket]++
	}
	lacking := map[commit.Bucket]bool{}
	for _, e := range r.then.files {
		at := slotOf(e)
		surplus[at.Bucket]--
		// With lookups, its level decides what a file's rows mean.
		lacking[at.Bucket] = lacking[at.Bucket] || live[at] == nil || r.view.Options.Lookup && live[at].File.Level != e.File.Level
	}
	staying := map[*manifest.Entry]bool{}
	for _, e := range r.then.files {
		// A file that has moved can keep its new level only among the files that it moved with.
		at := slotOf(e)
		if same := live[at]; same != nil && (same.File.Level == e.File.Level || !lacking[at.Bucket] && surplus[at.Bucket] == 0) {
			after, staying[same] = append(after, same), true
			continue
		}
		copied, err := r.copier.addFile(e)
		if err != nil {
			return nil, err
		}
		after, r.changes.Added = append(after, copied), append(r.changes.Added, *copied)
	}
	for _, e := range r.now.files {
		if !staying[e] {
			r.changes.Deleted = append(r.changes.Deleted, *e)
		}
	}
	return after, nil
}

// exchangeIndexes treats index files as it does data files, since expiry does too.
func (r *rollback) exchangeIndexes() error {
	live, staying := map[string]bool{}, map[string]bool{}
	for _, e := range r.now.indexes {
		live[origin(e.Name)] = true
	}
	for _, e := range r.then.indexes {
		if staying[origin(e.Name)] = true; live[origin(e.Name)] {
			continue
		}
		if r.view.Schema.Keyed() && e.Global.Valid {
			return errs.New(errs.Unsupported, "restoring an index of type %s, which names data files, is not supported", e.Type)
		}
		copied, err := r.copier.addIndex(e)
		if err != nil {
			return err
		}
		r.changes.AddedIndexes = append(r.changes.AddedIndexes, copied)
	}
	for _, e := range r.now.indexes {
		if !staying[origin(e.Name)] {
			r.changes.DeletedIndexes = append(r.changes.DeletedIndexes, e)
		}
	}
	return nil
}

// exchangeVectors gives each stack the deletion vector that it had, under its anchor's new name.
func (r *rollback) exchangeVectors(ctx context.Context, after []*manifest.Entry) error {
	files, positions := make([]*manifest.File, len(after)), map[*manifest.File]int{}
	for i, e := range after {
		files[i], positions[&e.File] = &e.File, i
	}
	stacks, err := plan.Stacks(r.view, files)
	if err != nil {
		return err
	}
	var vectors []write.Vector
	anchors := map[string]bool{}
	for _, stack := range stacks {
		var wanted plan.Deletion
		for _, f := range stack { // new names can reorder files of one version
			if d, ok := r.then.deletions[r.then.files[positions[f]].File.Name]; ok {
				wanted = d
			}
		}
		e := after[positions[stack.Anchor()]]
		current := r.now.deletions[e.File.Name]
		if anchors[e.File.Name] = true; wanted == current {
			continue
		}
		was, err := wanted.Load(ctx, r.view, e.File.Rows)
		if err != nil {
			return err
		}
		is, err := current.Load(ctx, r.view, e.File.Rows)
		if err != nil {
			return err
		}
		if !was.Equals(is) {
			vectors = append(vectors, write.Vector{Partition: e.Partition, Bucket: e.Bucket, File: e.File.Name, Positions: was})
		}
	}
	for _, e := range r.now.files {
		if _, ok := r.now.deletions[e.File.Name]; ok && !anchors[e.File.Name] {
			vectors = append(vectors, write.Vector{Partition: e.Partition, Bucket: e.Bucket, File: e.File.Name})
		}
	}
	added, deleted, err := write.Vectors(ctx, r.permit, r.now.snapshot, vectors)
	r.changes.AddedIndexes, r.changes.DeletedIndexes = append(r.changes.AddedIndexes, added...), append(r.changes.DeletedIndexes, deleted...)
	return err
}

func (r *rollback) check(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
	if !latest.Same(r.now.snapshot) {
		return errs.New(errs.Conflict, "another commit landed during the rollback: roll back again to undo that one too")
	}
	if err := r.checkFit(v); err != nil || v.Schema.ID == r.view.Schema.ID {
		return err
	}
	return r.checkValues(ctx, v)
}

// explain tells a file that expiry took from one that is lost.
func (r *rollback) explain(ctx context.Context, at plan.At, missing error) error {
	if _, _, err := plan.Resolve(ctx, r.view, at); errors.Is(err, errs.NotFound) {
		return err
	}
	if latest, err := meta.LatestSnapshot(ctx, r.view); err == nil && !latest.Same(r.now.snapshot) {
		return r.check(ctx, r.view, latest)
	}
	return missing
}
