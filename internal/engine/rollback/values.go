package rollback

import (
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
)

// checkValues refuses to bring back values that a later change of type would not have let pass.
func (r *rollback) checkValues(ctx context.Context, v *gate.View) error {
	audit := read.NewAudit(v, r.schema, v.Schema, nil)
	if audit == nil {
		return nil
	}
	if err := audit.Trust(ctx, r.now.snapshot); err != nil {
		return err
	}
	err := audit.Check(ctx, r.then.snapshot)
	if misfit, ok := errors.AsType[*read.Misfit](err); ok {
		return errs.New(errs.Unsupported, "in snapshot %d, %w: set its old type again first", r.then.snapshot.ID, misfit)
	}
	return err
}
