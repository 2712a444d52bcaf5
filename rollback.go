package tarn

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/rollback"
)

// RollbackOptions name the state that [Table.Rollback] restores, by one of the fields. The call
// borrows them.
type RollbackOptions struct {
	Snapshot int64  // its id
	Tag      string // its name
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
