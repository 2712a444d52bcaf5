// Package alter changes a table's definition by storing its next schema. No data file is touched,
// and no snapshot is made.
package alter

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Change is one step from a schema to the next.
type Change func(*draft) error

// draft is the next schema in the making.
type draft struct {
	meta.Schema
	hasData bool
	lossy   []int // the ids of the columns whose values may change
}

func (d *draft) flag(option string, otherwise bool) bool {
	if value, ok := d.Options[option]; ok {
		return strings.EqualFold(value, "true")
	}
	return otherwise
}

func (d *draft) options() options.Edit {
	return options.Edit{Options: d.Options, Columns: types.Names(d.Fields), Partitioned: len(d.PartitionKeys) > 0, HasData: d.hasData}
}

// SetOption gives an option a value.
func SetOption(key, value string) Change {
	return func(d *draft) error { return d.options().Set(key, value) }
}

// UnsetOption gives an option its default.
func UnsetOption(key string) Change {
	return func(d *draft) error { return d.options().Unset(key) }
}

// Check is the caller's say on a schema that is about to be stored.
type Check func(last, next *meta.Schema) error

// Apply makes the changes in order, as one new schema, or none if they change nothing. After losing
// a race it applies them again, with every check, to the winner's schema.
func Apply(ctx context.Context, p *gate.Permit, changes []Change, check Check) error {
	for v := p.View; ; {
		next, err := nextSchema(ctx, v, changes)
		if next == nil {
			return err
		}
		if err := check(v.Schema, &next.Schema); err != nil {
			return err
		}
		if err := next.store(ctx, p, v); !errors.Is(err, errs.Exists) {
			return err
		}
		if v, err = p.Recheck(ctx); err != nil {
			return err
		}
		if v.Schema.ID < next.ID {
			return errs.New(errs.Corrupt, "%s is in the way, but is not listed as a schema", meta.SchemaPath(next.ID))
		}
	}
}

// nextSchema returns nil if there is nothing to change.
func nextSchema(ctx context.Context, v *gate.View, changes []Change) (*draft, error) {
	latest, err := meta.LatestSnapshot(ctx, v)
	if err != nil {
		return nil, err
	}
	d := &draft{Schema: *v.Schema, hasData: latest != nil}
	d.Options = maps.Clone(d.Options)
	for _, change := range changes {
		if err := change(d); err != nil {
			return nil, err
		}
	}
	if d.Same(v.Schema) {
		return nil, nil
	}
	// A table that another engine took past a limit can still be altered.
	if err := types.CheckLimits(d.Fields); err != nil && types.CheckLimits(v.Schema.Fields) == nil {
		return nil, errs.New(errs.Invalid, "%w", err)
	}
	o, err := d.options().Finish(v.Options, d.Keyed())
	if err != nil {
		return nil, err
	}
	// Even if the latest snapshot has no vectors, an older one or a running delete may.
	if d.hasData && v.Options.DeletionVectors && !o.DeletionVectors {
		return nil, errs.New(errs.Invalid, "option deletion-vectors.enabled cannot be switched off once the table has data, as deleted rows would come back")
	}
	if d.Keyed() && o.IgnoreDelete && !v.Options.IgnoreDelete {
		if err := refuseStoredDeletions(ctx, v, latest); err != nil {
			return nil, err
		}
	}
	if err := refuseRetypingIndexed(ctx, v, latest, d.Fields); err != nil {
		return nil, err
	}
	d.Version, d.ID, d.TimeMillis = meta.Version, d.ID+1, time.Now().UnixMilli()
	return d, nil
}

// refuseStoredDeletions keeps ignore-delete, which readers apply to old files too, from bringing
// deleted rows back.
func refuseStoredDeletions(ctx context.Context, v *gate.View, s *meta.Snapshot) error {
	for e, err := range plan.Entries(ctx, v, plan.Request{Snapshot: s}) {
		if err != nil {
			return err
		}
		if deletions := e.File.DeleteRows; !deletions.Valid || deletions.Value > 0 {
			return errs.New(errs.Invalid,
				"option ignore-delete cannot be switched on while %s may hold deletions, as their rows would come back; compact the table fully first", e.File.Name)
		}
	}
	return nil
}
