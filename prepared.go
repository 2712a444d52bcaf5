package tarn

import (
	"context"
	"fmt"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/handoff"
	"github.com/tarnlake/tarn/internal/engine/write"
)

// Prepared stands for rows that are in the store but not yet in the table. It lets many processes
// write, and one commit all of their rows with [Table.CommitPrepared]. The bytes are opaque, and are
// meant for a process that runs the same version of Tarn. They are the caller's own, and a commit
// only borrows them.
type Prepared []byte

const preparedKind = "prepared commit"

// Prepare writes out the rows written since the last commit, in place of committing them. From then
// on their files outlive the writer, and stay in the store even if nobody commits them.
func (w *Writer) Prepare(ctx context.Context) (prepared Prepared, err error) {
	if w.creates.Load() {
		return nil, invalid("a writer cannot prepare rows for a table or a column that does not exist yet; create it first")
	}
	err = w.do(ctx, func() error {
		if _, err := w.permit.Recheck(ctx); err != nil {
			return err
		}
		changes, err := w.engine.Prepare(ctx)
		if err != nil {
			return err
		}
		if prepared, err = handoff.Pack(preparedKind, w.permit.View, w.permit.Schema, changes); err != nil {
			w.table.warn(write.Discard(ctx, w.permit, changes))
			return err
		}
		write.Keep(w.permit, changes)
		return nil
	})
	return prepared, err
}

// CommitPrepared makes the rows of all the parts visible in one snapshot, as [Writer.Commit] does.
// Where parts have the same key, the later part wins. Either all of them overwrite, or none.
//
// After an error the parts can be given again. One whose rows were committed before is
// [ErrConflict], unless the options repeat that commit's checkpoint.
func (t *Table) CommitPrepared(ctx context.Context, parts []Prepared, opts *CommitOptions) (Snapshot, error) {
	o := orZero(opts)
	if err := o.check(); err != nil {
		return Snapshot{}, err
	}
	permit, err := t.permit(ctx)
	if err != nil || len(parts) == 0 && o.WriterID == "" {
		return Snapshot{}, err
	}
	// The files of parts that were committed may be gone, and must not be looked at.
	if len(parts) == 0 || o.repeats(ctx, permit.View) {
		snapshot, err := t.apply(ctx, permit, commit.Changes{}, o)
		return snapshot, t.named(err)
	}
	unpacked := make([]commit.Changes, len(parts))
	for i, part := range parts {
		if unpacked[i], _, err = handoff.Unpack[commit.Changes](ctx, preparedKind, permit.View, part); err != nil {
			return Snapshot{}, t.named(fmt.Errorf("part %d: %w", i, err))
		}
	}
	changes, err := write.Combine(ctx, permit, unpacked)
	if err != nil {
		return Snapshot{}, t.named(err)
	}
	snapshot, err := t.apply(ctx, permit, changes, o)
	if err != nil {
		t.warn(write.Discard(ctx, permit, changes)) // only the copies that Combine made are the permit's
	} else {
		t.lookAfter(ctx, permit.View, snapshot)
	}
	return snapshot, t.named(err)
}
