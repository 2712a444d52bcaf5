package tarn

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/upkeep"
)

// CreateTagOptions configure [Table.CreateTag], which borrows them.
type CreateTagOptions struct {
	Snapshot int64 // the one to tag; 0 for the latest
}

// CreateTag names a snapshot, and returns it. A tag stays readable after its snapshot has expired.
// A name that is taken is [ErrExists]; one of only digits is refused.
func (t *Table) CreateTag(ctx context.Context, name string, opts *CreateTagOptions) (Snapshot, error) {
	permit, err := t.permit(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	s, err := upkeep.CreateTag(ctx, permit, name, orZero(opts).Snapshot)
	if err == nil {
		t.republish(ctx, permit.View, 0)
	}
	return snapshotOf(s), t.named(err)
}

// DeleteTagOptions configure [Table.DeleteTag], which borrows them.
type DeleteTagOptions struct {
	DryRun bool // report what would be removed, and change nothing
}

// DeleteTag removes a tag, and the files that only it kept.
func (t *Table) DeleteTag(ctx context.Context, name string, opts *DeleteTagOptions) (Removal, error) {
	dryRun := orZero(opts).DryRun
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
