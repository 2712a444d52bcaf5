// Package mutate changes rows that are already in a table: it updates, deletes, and merges columns in.
//
// Each of these reads one snapshot, writes files, and commits them only if the latest state still
// has what it read. Otherwise it starts again. States are compared, and never the commits between
// them, so that neither expiry nor a rollback can hide a change.
package mutate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/jitter"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Table is a table to change, and the means to do it with.
type Table struct {
	Open    func(context.Context) (*gate.Permit, error) // with the schema of that moment
	Memory  int64
	TempDir string
}

// Result counts the rows that were changed.
type Result struct {
	Snapshot                   *meta.Snapshot // nil if there were none
	Updated, Deleted, Inserted int64
	AddedColumns               []string
	Permit                     *gate.Permit // that they were changed under
}

const (
	maxRuns    = 12
	firstPause = 2 * time.Millisecond
)

// run is one reading of the table, and what is to be committed because of it.
type run struct {
	Table
	permit *gate.Permit
	base   *meta.Snapshot // nil for an empty table
	spill  *merge.Spill

	Result
	changes commit.Changes
	// checks return errs.Conflict if a state other than base lacks what was read.
	checks []func(ctx context.Context, v *gate.View, latest *meta.Snapshot) error
}

// repeat has prepare fill in a run and commits that, as often as others get in its way.
func (t Table) repeat(ctx context.Context, operation string, prepare func(*run) error) (Result, error) {
	t.Memory = cmp.Or(t.Memory, column.DefaultMemory)
	for runs := 1; ; runs++ {
		r, err := t.start(ctx)
		if err != nil {
			return Result{}, err
		}
		r.changes.Operation = operation
		if err = prepare(r); err == nil {
			err = r.commit(ctx)
		} else if r.expired(ctx, err) {
			err = outdated{errs.New(errs.Conflict, "snapshot %d expired while it was read", r.base.ID)}
		}
		_ = r.spill.Close() // a failure here must not read as a failed commit
		if err == nil {
			r.Permit = r.permit
			return r.Result, nil
		}
		_ = r.permit.Discard(ctx, r.permit.Owned()...) // what stays is an orphan, and the first error matters more
		if _, again := errors.AsType[outdated](err); !again {
			return Result{}, err
		} else if runs == maxRuns {
			return Result{}, errs.New(errs.Conflict, "other writers changed what it had read %d times running; the last time: %w", runs, err)
		}
		select {
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		case <-time.After(jitter.N(firstPause << min(runs, 7))):
		}
	}
}

// outdated is a conflict that a new run may not have.
type outdated struct{ error }

func (e outdated) Unwrap() error { return e.error }

func (t Table) start(ctx context.Context) (r *run, err error) {
	r = &run{Table: t, spill: &merge.Spill{Dir: t.TempDir}}
	if r.permit, err = t.Open(ctx); err != nil {
		return nil, err
	}
	if r.base, err = r.permit.Latest(ctx); err != nil {
		return nil, err
	}
	if r.base != nil && r.base.SchemaID > r.permit.Schema.ID {
		if r.permit, err = t.Open(ctx); err != nil {
			return nil, err
		}
	}
	return r, refuse(r.permit.View)
}

func refuse(v *gate.View) error {
	if o := v.Options; o.RowTracking && !o.DataEvolution {
		return errs.New(errs.Unsupported, "changing rows under row-tracking.enabled without data-evolution.enabled is not supported")
	}
	return nil
}

// expired reports whether err may come from expiry, which takes no file of the latest snapshot.
func (r *run) expired(ctx context.Context, err error) bool {
	if r.base == nil || !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	latest, err := meta.LatestSnapshot(ctx, r.permit)
	return err == nil && !latest.Same(r.base)
}

// commit gives no means to renumber: a keyed file with a rival must not be raised above it.
func (r *run) commit(ctx context.Context) (err error) {
	if r.Updated+r.Deleted+r.Inserted == 0 {
		return nil
	}
	if r.changes.Origin == "" && r.base != nil {
		r.changes.Base, r.changes.Origin = r.base.ID, r.base.DeltaManifestList
	}
	r.Snapshot, err = commit.Apply(ctx, r.permit, r.changes, commit.Options{Check: r.check})
	if errors.Is(err, errs.Conflict) {
		return outdated{err}
	}
	return err
}

func (r *run) check(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
	if latest.Same(r.base) {
		return nil
	}
	for _, check := range r.checks {
		if err := check(ctx, v, latest); err != nil {
			return err
		}
	}
	return nil
}

// reading asks for columns with a quarter of the memory.
func (r *run) reading(columns []types.Field, filter *expr.Predicate) read.Request {
	return read.Request{Schema: r.permit.Schema, Columns: columns, Filter: filter, Limit: -1, Memory: r.Memory / 4, TempDir: r.TempDir}
}

func (r *run) splits(ctx context.Context, filter *expr.Predicate) iter.Seq2[plan.Split, error] {
	req := plan.Request{Snapshot: r.base, Filter: filter}
	if r.permit.Options.HidesLevelZero {
		req.MinLevel = manifest.Some[int32](0) // rows that wait for their lift are committed all the same
	}
	return plan.Splits(ctx, r.permit.View, req)
}

// append writes whole rows to new files, all with one kind, and returns their number.
func (r *run) append(ctx context.Context, rows iter.Seq2[column.Batch, error], kind int8) (int64, error) {
	return r.appendAll(ctx, versions{rows, kind})
}

type versions struct {
	rows iter.Seq2[column.Batch, error]
	kind int8
}

// appendAll returns the number of rows in the last of all.
func (r *run) appendAll(ctx context.Context, all ...versions) (count int64, err error) {
	err = r.write(ctx, r.Memory/2, func(w *write.Writer) error {
		for _, v := range all {
			var kinds []int8
			count = 0
			for b, err := range v.rows {
				if err != nil {
					return err
				}
				for len(kinds) < b.Rows {
					kinds = append(kinds, v.kind)
				}
				if err := w.Write(ctx, b, kinds[:b.Rows]); err != nil {
					return err
				}
				count += int64(b.Rows)
			}
		}
		return nil
	})
	return count, err
}

// write adds the files of the rows that fill writes to the run's changes.
func (r *run) write(ctx context.Context, memory int64, fill func(*write.Writer) error) error {
	w, err := write.New(r.permit, write.Options{Memory: memory, TempDir: r.TempDir})
	if err != nil {
		return err
	}
	defer func() { _ = w.Abort(ctx) }() // after Prepare it has nothing left
	if err := fill(w); err != nil {
		return err
	}
	written, err := w.Prepare(ctx)
	r.changes.Added = append(r.changes.Added, written.Added...)
	r.changes.Changelog = append(r.changes.Changelog, written.Changelog...)
	r.changes.Base, r.changes.Origin = written.Base, written.Origin
	r.changes.AddedIndexes = append(r.changes.AddedIndexes, written.AddedIndexes...)
	r.changes.DeletedIndexes = append(r.changes.DeletedIndexes, written.DeletedIndexes...)
	r.changes.RoutedBy = written.RoutedBy
	return err
}

// mapped applies change to each batch.
func mapped(rows iter.Seq2[column.Batch, error], change func(column.Batch) column.Batch) iter.Seq2[column.Batch, error] {
	return func(yield func(column.Batch, error) bool) {
		for b, err := range rows {
			if err == nil {
				b = change(b)
			}
			if !yield(b, err) || err != nil {
				return
			}
		}
	}
}
