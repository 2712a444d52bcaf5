package tarn

import (
	"context"

	"github.com/tarnlake/tarn/internal/catalog"
	"github.com/tarnlake/tarn/internal/engine/alter"
)

// Change is one change to a table's definition, for [Table.Alter].
type Change struct {
	step alter.Change
	err  error
}

// SetOption gives one of Paimon's table options a value.
//
// A new "bucket" count applies to partitions that are new or are overwritten. The others stay
// readable, and any other write to them fails with [ErrConflict].
func SetOption(key, value string) Change { return Change{step: alter.SetOption(key, value)} }

// UnsetOption gives an option its default.
func UnsetOption(key string) Change { return Change{step: alter.UnsetOption(key)} }

// Alter makes all of the changes, in order, or none. They become one new schema, which applies at
// once and makes no snapshot. A race with another Alter is retried.
//
// A change that Paimon forbids, as it does many once the table has data, is [ErrInvalid]. One after
// which Tarn could not read and write the table is [ErrUnsupported].
func (t *Table) Alter(ctx context.Context, changes ...Change) error {
	steps := make([]alter.Change, len(changes))
	for i, c := range changes {
		if c.err != nil {
			return c.err
		}
		if steps[i] = c.step; c.step == nil {
			return invalid("change %d is the zero Change", i+1)
		}
	}
	permit, err := t.permit(ctx)
	if err != nil {
		return err
	}
	if err := alter.Apply(ctx, permit, steps, catalog.CheckAltered); err != nil {
		return t.named(err)
	}
	t.redefined(ctx)
	return nil
}
