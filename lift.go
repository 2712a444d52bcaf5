package tarn

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/compact"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// reveal follows every commit, and every call that had nothing to commit, for which written is nil.
// It makes the rows visible to every engine, and returns the first snapshot that shows them.
func (t *Table) reveal(ctx context.Context, permit *gate.Permit, written *meta.Snapshot) (Snapshot, error) {
	snapshot, err := t.lift(ctx, permit, written)
	if err == nil {
		t.republish(ctx, permit.View, schemaOf(written))
	}
	return snapshot, err
}

// lift empties level 0 where the table's options ask for that.
func (t *Table) lift(ctx context.Context, permit *gate.Permit, written *meta.Snapshot) (Snapshot, error) {
	o := permit.Options
	if !o.Lookup || o.WriteOnly && !o.HidesLevelZero {
		return snapshotOf(written), nil
	}
	lifted, err := compact.Lift(ctx, permit, t.compacting(t.catalog.options.Memory))
	switch {
	case !o.HidesLevelZero:
		if err != nil {
			t.catalog.options.Logger.Warn("level 0 was not lifted; the next write or compaction will do it", "table", t.name, "error", err)
		}
		return snapshotOf(written), nil
	case written == nil:
		return Snapshot{}, err
	case err != nil:
		// The cause is not wrapped: a kind such as ErrConflict would say that nothing was committed.
		return snapshotOf(written), errs.New(ErrNotVisible,
			"the rows are committed in snapshot %d but not yet visible; do not write them again, as the next write or compaction will show them: %s", written.ID, err.Error())
	}
	return snapshotOf(compact.Revealing(ctx, permit.View, written, lifted)), nil
}
