// Package catalog names the tables of a warehouse.
//
// Its rows are in __manifest, a Paimon table, and each change is one commit there. A directory that
// Java's file-system catalog would take for a namespace or a table is one here too, unless a row
// says otherwise. Directories never move: a name points at one.
package catalog

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/jitter"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

const (
	mostTries = 500
	// parallelLooks is how many directories are examined at once. Each is a round trip to an object store.
	parallelLooks = 16
)

// errOvertaken ends a try that another change to the catalog has made worthless.
var errOvertaken = errors.New("the catalog changed")

// Catalog is the tables of one warehouse. It is safe for goroutines.
type Catalog struct {
	warehouse *gate.Warehouse
	last      atomic.Pointer[version]
	folds     atomic.Pointer[bool] // whether the store ignores case, once that is known
}

// New returns the catalog of a warehouse.
func New(w *gate.Warehouse) *Catalog { return &Catalog{warehouse: w} }

// Flags returns the catalog's feature flags, and those that this build knows. A refusal for an
// unknown reader bit comes with the flags.
func (c *Catalog) Flags(ctx context.Context) (set, known gate.Masks, err error) {
	flags := c.warehouse.CatalogFlags()
	v, err := c.current(ctx, options.Read)
	if v != nil {
		var parseErr error
		if set, parseErr = flags.Parse(v.properties); parseErr != nil {
			return gate.Masks{}, flags.Known, parseErr
		}
	}
	return set, flags.Known, err
}

// CheckWritable returns errs.Incompatible if the catalog's flags forbid changing it.
func (c *Catalog) CheckWritable(ctx context.Context) error {
	_, err := c.current(ctx, options.Write)
	return err
}

// read answers a question as of one moment.
func (c *Catalog) read(ctx context.Context, ask func(*txn) error) error {
	return c.transact(ctx, options.Read, ask)
}

// change is the path that every change takes. It checks the flags, lets decide read one version of
// the catalog and note its edits, and commits them only on top of that version. Otherwise it starts
// over, so decide must have no other effect.
func (c *Catalog) change(ctx context.Context, decide func(*txn) error) error {
	return c.transact(ctx, options.Write, decide)
}

func (c *Catalog) transact(ctx context.Context, access options.Access, decide func(*txn) error) error {
	for try := range mostTries {
		v, err := c.current(ctx, access)
		if err != nil {
			return err
		}
		tx := &txn{catalog: c, version: v, try: try, lastBirth: lastBirthIn(v.properties)}
		if access == options.Write {
			err = tx.loadAll(ctx)
		}
		if err == nil {
			err = decide(tx)
		}
		switch {
		case err == nil && len(tx.edits) > 0:
			err = c.commit(ctx, tx)
		case tx.settled && err == nil, errors.Is(err, errs.Invalid):
		default:
			// What was seen in directories fits the rows only if these stood still meanwhile.
			if now, nowErr := c.current(ctx, access); nowErr != nil {
				return nowErr
			} else if !now.snapshot.Same(v.snapshot) {
				err = errOvertaken
			}
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
		if access == options.Write {
			select {
			case <-ctx.Done():
			case <-time.After(jitter.N(time.Millisecond << min(try+2, 9))):
			}
		}
	}
	return errs.New(errs.Conflict, "other changes to the catalog came first %d times", mostTries)
}

// warn logs work that was left undone after a change had been committed.
func (c *Catalog) warn(ctx context.Context, message string, err error) {
	if err != nil {
		c.warehouse.Observer.Log(ctx, slog.LevelWarn, message, "error", err)
	}
}
