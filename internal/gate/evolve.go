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
	err = p.CreateBytes(ctx, name, data)
	p.Keep(name)
	if err == nil {
		return nil
	}
	if !errors.Is(err, fs.ErrExist) {
		switch stored, readErr := p.Get(ctx, name); {
		case errors.Is(readErr, fs.ErrNotExist):
			return err
		case readErr != nil:
			return errs.New(errs.OutcomeUnknown, "%s may or may not have been written: %w", name, err)
		case bytes.Equal(stored, data):
			return nil
		}
	}
	return errs.New(errs.Exists, "another writer made %s", name)
}

// Ahead returns a permit to write by next, the schema after the permit's, before that is stored.
// Its Establish calls store.
func (p *Permit) Ahead(next *meta.Schema, store func(context.Context) error) (*Permit, error) {
	view, err := p.warehouse.admit(p.Location, next, options.Write)
	if err != nil {
		return nil, err
	}
	return &Permit{View: view, warehouse: p.warehouse, establish: store, owned: map[string]struct{}{}, pending: true, floor: p.Location}, nil
}
