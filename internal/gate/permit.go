package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// graceTime bounds work that goes on after its caller's context has ended.
const graceTime = time.Minute

// Permit is the right to create and delete files inside one table. It is safe for goroutines.
type Permit struct {
	*View
	warehouse *Warehouse
	within    string // if set, the only directory that it may change

	establishing sync.Mutex
	establish    func(context.Context) error                 // if Establish does other than store the schema
	commitFirst  func(context.Context, *meta.Snapshot) error // see EstablishBy

	mu      sync.Mutex
	owned   map[string]struct{} // files it created and has not given up
	pending bool                // the table does not exist yet
	floor   string              // the deepest directory that pruning leaves alone
}

// Permit opens the table at location for writing: errs.NotFound if there is none, and
// errs.Unsupported if Tarn could not write it rightly.
func (w *Warehouse) Permit(ctx context.Context, location string) (*Permit, error) {
	view, err := w.open(ctx, location, options.Write)
	if err == nil {
		err = w.CheckOwn(location)
	}
	if err != nil {
		return nil, err
	}
	return &Permit{View: view, warehouse: w, owned: map[string]struct{}{}, floor: location}, nil
}

// PermitWithin is Permit for one directory of the table, whose files are derived from the rest. So
// it is enough that Tarn can read the table, and knows its writer flags.
func (w *Warehouse) PermitWithin(ctx context.Context, location, dir string) (*Permit, error) {
	p := &Permit{warehouse: w, within: dir + "/", owned: map[string]struct{}{}, floor: location}
	var err error
	if p.View, err = p.reopen(ctx, location); err == nil {
		err = w.CheckOwn(location)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Permit) reopen(ctx context.Context, location string) (*View, error) {
	if p.within == "" {
		return p.warehouse.open(ctx, location, options.Write)
	}
	view, err := p.warehouse.open(ctx, location, options.Read)
	if err != nil {
		return nil, err
	}
	return view, p.warehouse.TableFlags().Check(view.Schema.Options, options.Write)
}

// Outlast returns a context for work that must finish even if ctx ends: cleaning up, or learning
// the outcome of a commit.
func Outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), graceTime)
}

// Recheck passes the table's latest schema through the gate again. A table that was dropped
// since the permit was given, and perhaps made again, is errs.Conflict.
func (p *Permit) Recheck(ctx context.Context) (*View, error) {
	view, err := p.reopen(ctx, p.Location)
	if errors.Is(err, errs.NotFound) {
		return nil, errs.New(errs.Conflict, "the table was dropped")
	}
	if err != nil {
		return nil, err
	}
	if err := view.checkSameTable(ctx, p.Schema); err != nil {
		return nil, err
	}
	return view, nil
}
