package catalog

import (
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/compact"
	"github.com/tarnlake/tarn/internal/engine/upkeep"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// upkeep compacts and expires __manifest, after the commit of v.
func (c *Catalog) upkeep(ctx context.Context, v *version) error {
	p, err := c.manifestPermit(ctx, false)
	if err != nil {
		return err
	}
	carry := func(latest *meta.Snapshot) (map[string]string, error) { return c.carry(ctx, latest, 0) }
	result, err := compact.Full(ctx, p, compact.Options{Commit: commit.Options{Properties: carry}})
	if errors.Is(err, errs.Conflict) { // another process is at it
		return nil
	} else if err != nil {
		return err
	}
	if s := result.Snapshot; s != nil && s.ID == v.snapshot.ID+1 {
		c.last.Store(&version{mu: make(lock, 1), snapshot: s, properties: s.Properties, rows: v.rows, complete: true})
	}
	_, err = upkeep.Expire(ctx, p, upkeep.Retention{Keep: keptSnapshots})
	return err
}
