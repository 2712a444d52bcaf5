package gate

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// evolveTries is how often a failing store is given a schema before its outcome is declared unknown.
const evolveTries = 3

// Evolve stores next, the schema after the permit's, provided that Tarn could still write the
// table. If another has taken its id the error is errs.Exists.
func (p *Permit) Evolve(ctx context.Context, next *meta.Schema) error {
	if _, err := check(next, options.Write); err != nil {
		return err
	}
	data, err := next.Encode()
	if err != nil {
		return err
	}
	if _, err := p.Recheck(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := Outlast(ctx)
	defer cancel()
	name := meta.SchemaPath(next.ID)
	taken := errs.New(errs.Exists, "another writer made %s", name)
	// A request that timed out can still take effect, so the file's absence proves nothing: only
	// filling its place does.
	var unclear error
	for range evolveTries {
		err := p.CreateBytes(ctx, name, data)
		sent := p.Owns(name)
		switch p.Keep(name); {
		case err == nil:
			return nil
		case unclear != nil:
		case errors.Is(err, fs.ErrExist):
			return taken
		case !sent:
			return err
		default:
			unclear = err
		}
		if stored, err := p.Get(ctx, name); err == nil && bytes.Equal(stored, data) {
			return nil
		} else if err == nil {
			return taken
		}
	}
	return errs.New(errs.OutcomeUnknown, "%s may or may not have been written: %w", name, unclear)
}
