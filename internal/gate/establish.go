package gate

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/store"
)

// PermitNew is Permit for a table that does not exist yet, or else errs.Exists. It writes
// nothing: data files can be written first, and the table appears with Establish.
func (w *Warehouse) PermitNew(ctx context.Context, location string, schema *meta.Schema) (*Permit, error) {
	if err := checkLocation(location); err != nil {
		return nil, err
	}
	view, err := w.admit(location, schema, options.Write)
	if err == nil {
		err = w.CheckOwn(location)
	}
	if err != nil {
		return nil, err
	}
	// Snapshots count too: a new table must not adopt those of one that has lost its schema.
	for _, list := range []func(context.Context, store.Reader) ([]int64, error){meta.SchemaIDs, meta.SnapshotIDs} {
		if ids, err := list(ctx, view); err != nil {
			return nil, err
		} else if len(ids) > 0 {
			return nil, errTaken(location)
		}
	}
	floor, err := w.existingAncestor(ctx, location)
	if err != nil {
		return nil, err
	}
	return &Permit{View: view, warehouse: w, owned: map[string]struct{}{}, pending: true, floor: floor}, nil
}

func errTaken(location string) error {
	return errs.New(errs.Exists, "a table already exists at %s", location)
}

// existingAncestor returns the deepest directory above location that is there.
func (w *Warehouse) existingAncestor(ctx context.Context, location string) (string, error) {
	for dir := path.Dir(location); dir != "."; dir = path.Dir(dir) {
		for info, err := range w.store.List(ctx, path.Dir(dir)) {
			if err != nil || info.Name == path.Base(dir) {
				return dir, err
			}
		}
	}
	return ".", nil
}

// Establish makes the table of PermitNew appear, unless it has already. Of racing creators one
// wins, and the others get errs.Exists.
func (p *Permit) Establish(ctx context.Context) error { return p.EstablishWith(ctx, nil) }

// Latest returns the snapshot for a change to start from, or nil. A table that is yet to appear has
// none: whatever is in its directory is another table's.
func (p *Permit) Latest(ctx context.Context) (*meta.Snapshot, error) {
	p.mu.Lock()
	unborn := p.pending && p.establish == nil
	p.mu.Unlock()
	if unborn {
		return nil, nil
	}
	return meta.LatestSnapshot(ctx, p)
}

// AwaitsSnapshot reports whether the table is yet to appear, and can do so with its first snapshot.
func (p *Permit) AwaitsSnapshot() bool {
	p.establishing.Lock()
	defer p.establishing.Unlock()
	return p.pending && p.commitFirst != nil
}

// EstablishWith is Establish for a permit that AwaitsSnapshot. It commits the snapshot too, so the
// table is never seen without its rows.
func (p *Permit) EstablishWith(ctx context.Context, first *meta.Snapshot) error {
	p.establishing.Lock()
	defer p.establishing.Unlock()
	if !p.pending { // written only under both locks
		return nil
	}
	var err error
	switch {
	case p.commitFirst != nil:
		err = p.commitFirst(ctx, first)
	case p.establish != nil:
		err = p.establish(ctx)
	default:
		err = p.storeSchema(ctx)
	}
	if errors.Is(err, errs.OutcomeUnknown) {
		p.Keep(p.Owned()...)
	}
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending, p.floor = false, p.Location
	return nil
}

// EstablishBy leaves it to commit to make the table appear, with its first snapshot if that is not nil.
func (p *Permit) EstablishBy(commit func(ctx context.Context, first *meta.Snapshot) error) {
	p.commitFirst = commit
}

func (p *Permit) storeSchema(ctx context.Context) error {
	data, err := p.Schema.Encode()
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := Outlast(ctx)
	defer cancel()
	name := meta.SchemaPath(p.Schema.ID)
	err = p.CreateBytes(ctx, name, data)
	p.Keep(name)
	if errors.Is(err, fs.ErrExist) {
		return errTaken(p.Location)
	}
	if err != nil {
		if stored, readErr := p.Get(ctx, name); readErr != nil {
			return err
		} else if !bytes.Equal(stored, data) {
			return errTaken(p.Location)
		}
	}
	return nil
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
