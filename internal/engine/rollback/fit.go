package rollback

import (
	"context"
	"errors"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// checkFit refuses a state that would not mean under the view's schema what it meant under its own.
func (r *rollback) checkFit(v *gate.View) error {
	if len(r.then.files) == 0 {
		return nil
	}
	id := r.then.snapshot.ID
	was, err := options.Parse(r.schema.Options, r.schema.Keyed())
	if err != nil {
		return err
	}
	if what := commit.LayoutChange(r.schema, v.Schema, was, v.Options); what != "" {
		return errs.New(errs.Unsupported, "%s has changed since snapshot %d, so its files cannot be restored", what, id)
	}
	if name := newlyRequired(r.schema.Fields, v.Schema.Fields); name != "" {
		return errs.New(errs.Unsupported, "column %q is NOT NULL, and snapshot %d may have NULLs in it", name, id)
	}
	for i := range r.changes.Added {
		if count := r.changes.Added[i].TotalBuckets; count > 0 && count != v.Options.Bucket {
			return errs.New(errs.Unsupported, "snapshot %d has files for %d buckets, and the table has %d: run tarn compact --buckets %[2]d first",
				id, count, v.Options.Bucket)
		}
	}
	retracts := func(e *manifest.Entry) bool { return e.File.MayRetract() }
	if v.Schema.Keyed() && v.Options.IgnoreDelete != was.IgnoreDelete && slices.ContainsFunc(r.then.files, retracts) {
		return errs.New(errs.Unsupported, "the option ignore-delete has changed since snapshot %d, which holds deletions: set it back first", id)
	}
	return nil
}

// newlyRequired names a column that may not be NULL now, or has such a part, but could be then.
func newlyRequired(then, now []types.Field) string {
	for _, f := range now {
		i := types.IndexOfID(then, f.ID)
		if i < 0 && f.Type.NotNull || i >= 0 && tightened(then[i].Type, f.Type) {
			return f.Name
		}
	}
	return ""
}

func tightened(then, now types.Type) bool {
	return now.NotNull && !then.NotNull || newlyRequired(then.Fields, now.Fields) != "" ||
		then.Elem != nil && now.Elem != nil && tightened(*then.Elem, *now.Elem)
}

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
