// Package gate alone holds a warehouse's writable store. It hands out a View of a table that Tarn
// can read rightly, and a Permit for one that it can write rightly, so no caller can forget to ask.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/tarnlake/tarn/internal/cache"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/observe"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/store"
)

const cacheBytes = 32 << 20

// Warehouse is a store of tables. It is safe for goroutines.
type Warehouse struct {
	Observer observe.Observer

	store  store.Store
	bare   store.Store // without the Observer's timing
	cache  *cache.Cache
	build  Build
	latest func(context.Context) (*meta.Schema, error) // see Through
}

// New puts a store behind the gate.
func New(s store.Store) *Warehouse { return NewFor(thisBuild, s) }

// NewFor is New for a program that knows other feature flags.
func NewFor(b Build, s store.Store) *Warehouse {
	return &Warehouse{store: s, bare: s, cache: cache.New(cacheBytes), build: b}
}

// Observed returns the warehouse, telling o of its work.
func (w *Warehouse) Observed(o observe.Observer) *Warehouse {
	observed := *w
	observed.Observer, observed.store = o, o.Store(w.bare)
	return &observed
}

// Through returns the warehouse for opening the named table, whose latest schema it gets from latest on
// every open and every later check. That gives a catalog its say in all that the gate lets through.
func (w *Warehouse) Through(table string, latest func(context.Context) (*meta.Schema, error)) *Warehouse {
	guarded := *w
	guarded.Observer.Table, guarded.latest = table, latest
	return &guarded
}

func (w *Warehouse) latestSchema(ctx context.Context, location string) (*meta.Schema, error) {
	if w.latest != nil {
		return w.latest(ctx)
	}
	return meta.LatestSchema(ctx, w.Sub(location))
}

// Reader returns the whole warehouse, read-only.
func (w *Warehouse) Reader() store.Reader { return w.Sub(".") }

// Sub returns one directory of the warehouse, read-only.
func (w *Warehouse) Sub(dir string) store.Reader { return subtree{reader: w.store, dir: dir} }

// View is a table that passed the gate for reading. It is safe for goroutines.
type View struct {
	store.Reader // rooted at the table
	Location     string
	URL          string       // of the table, for other programs
	Schema       *meta.Schema // the latest when the view was made
	Options      *options.Options
	Cache        *cache.Cache // shared by all tables of the warehouse
	Observer     observe.Observer

	schemas sync.Map // of admitted, by id; not in Cache, as a table that is made again reuses ids
}

// View opens the table at location for reading: errs.NotFound if there is none, and
// errs.Unsupported if Tarn would misread it.
func (w *Warehouse) View(ctx context.Context, location string) (*View, error) {
	return w.open(ctx, location, options.Read)
}

func (w *Warehouse) open(ctx context.Context, location string, access options.Access) (*View, error) {
	if err := checkLocation(location); err != nil {
		return nil, err
	}
	schema, err := w.latestSchema(ctx, location)
	if err != nil {
		return nil, err
	}
	return w.admit(location, schema, access)
}

func (w *Warehouse) admit(location string, schema *meta.Schema, access options.Access) (*View, error) {
	if err := w.TableFlags().Check(schema.Options, access); err != nil {
		return nil, err
	}
	o, err := check(schema, access)
	if err != nil {
		return nil, err
	}
	return &View{
		Reader: w.Sub(location), Location: location, URL: w.store.URL() + "/" + location,
		Schema: schema, Options: o, Cache: w.cache, Observer: w.Observer,
	}, nil
}

func checkLocation(location string) error {
	if location == "." || !validName(location) {
		return errs.New(errs.Invalid, "%q is not a directory inside the warehouse", location)
	}
	return nil
}

// CheckOwn refuses a directory that is a symbolic link, or lies behind one. The store would refuse
// each write there, but by then the catalog might have changed.
func (w *Warehouse) CheckOwn(dir string) error {
	if disk, ok := w.bare.(interface{ CheckOwn(dir string) error }); ok {
		return disk.CheckOwn(dir)
	}
	return nil
}

// SchemaByID returns one of the table's schemas, provided that Tarn can read what was written under it.
func (v *View) SchemaByID(ctx context.Context, id int64) (*meta.Schema, error) {
	a, err := v.byID(ctx, id)
	return a.schema, err
}

// OptionsByID returns the options that the files of one schema were written under.
func (v *View) OptionsByID(ctx context.Context, id int64) (*options.Options, error) {
	a, err := v.byID(ctx, id)
	return a.options, err
}

// admitted is a schema that has passed the gate, and its options.
type admitted struct {
	schema  *meta.Schema
	options *options.Options
}

func (v *View) byID(ctx context.Context, id int64) (admitted, error) {
	if id == v.Schema.ID {
		return admitted{v.Schema, v.Options}, nil
	}
	if a, ok := v.schemas.Load(id); ok {
		return a.(admitted), nil
	}
	schema, err := meta.ReadSchema(ctx, v, id)
	if err != nil {
		return admitted{}, err
	}
	o, err := check(schema, options.ReadFiles)
	if err != nil {
		return admitted{}, fmt.Errorf("schema %d: %w", id, err)
	}
	v.schemas.Store(id, admitted{schema, o})
	return admitted{schema, o}, nil
}

// checkSameTable returns errs.Conflict unless schema is one of this table's, rather than of a table
// that had its place before.
func (v *View) checkSameTable(ctx context.Context, schema *meta.Schema) error {
	stored := v.Schema
	if schema.ID != stored.ID {
		var err error
		if stored, err = meta.ReadSchema(ctx, v, schema.ID); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if stored == nil || !stored.Same(schema) {
		return errs.New(errs.Conflict, "the table is not the one that the rows were written for: it was dropped and made again, or is another")
	}
	return nil
}
