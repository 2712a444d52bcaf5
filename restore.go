package tarn

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/rollback"
	"github.com/tarnlake/tarn/internal/engine/upkeep"
)

// CreateTag names a snapshot, or the latest if snapshot is 0, and returns it. A tag stays readable
// after its snapshot has expired. A name that is taken is [ErrExists]; one of only digits is refused.
func (t *Table) CreateTag(ctx context.Context, name string, snapshot int64) (Snapshot, error) {
	permit, err := t.permit(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	s, err := upkeep.CreateTag(ctx, permit, name, snapshot)
	if err == nil {
		t.republish(ctx, permit.View, 0)
	}
	return snapshotOf(s), t.named(err)
}

// DeleteTag removes a tag, and the files that only it kept. A dry run only lists them.
func (t *Table) DeleteTag(ctx context.Context, name string, dryRun bool) (Removal, error) {
	permit, err := t.permit(ctx)
	if err != nil {
		return Removal{}, err
	}
	report, err := upkeep.DeleteTag(ctx, permit, name, dryRun)
	if err == nil && !dryRun {
		t.republish(ctx, permit.View, 0)
	}
	return t.removal(report, err)
}

// RollbackOptions name the state that [Table.Rollback] restores, by one of the fields.
type RollbackOptions struct {
	Snapshot int64
	Tag      string
}

// Rollback commits the rows of an earlier state as a new snapshot, or returns the zero Snapshot if
// the table has that state's files. History and the schema stay, and rows keep the ids and versions
// that they had. Files that have left the table since are copied.
//
// If another commit lands meanwhile it is [ErrConflict]. A state that does not fit today's schema
// or bucket count is [ErrUnsupported].
func (t *Table) Rollback(ctx context.Context, opts *RollbackOptions) (Snapshot, error) {
	o := orZero(opts)
	permit, err := t.permit(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	if o == (RollbackOptions{}) {
		return Snapshot{}, invalid("say which snapshot or tag to roll back to")
	}
	s, err := rollback.To(ctx, permit, plan.At{Snapshot: o.Snapshot, Tag: o.Tag}, commit.Options{})
	if err != nil {
		return Snapshot{}, t.named(err)
	}
	snapshot, err := t.reveal(ctx, permit, s)
	return snapshot, t.named(err)
}
