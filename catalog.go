package tarn

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/tarnlake/tarn/internal/cache"
	"github.com/tarnlake/tarn/internal/catalog"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/store"
)

const defaultMemory = 512 << 20

// Options apply to everything done through one [Catalog]. [Open] copies them.
type Options struct {
	// Memory is the budget, in bytes, for the buffers of each Writer and of each running Scan.
	// Past it, rows spill to TempDir. The default is 512 MiB. Reads by key share a cache of an
	// eighth as much.
	Memory int64

	// TempDir is the local directory for spills. The default is os.TempDir().
	TempDir string

	// Logger is warned of faults that fail no call, such as a file that could not be cleaned up.
	// Commits, expiries and publications are logged as Info. The default discards everything.
	Logger *slog.Logger

	// Metrics, if set, is given each [Metric] as it is measured. It is called from several goroutines
	// at once, in the midst of their work, so it must be quick and must not call Tarn.
	Metrics func(Metric)
}

// Catalog is the tables of one warehouse. It holds no open file and needs no closing, and
// goroutines may share it. Its methods borrow their arguments, and their results are the caller's own.
//
// A table's name is "namespace.table", or "table" for one in the namespace "default". Namespaces
// nest: "a.b.table" lies in "a.b", and that in "a". Each change to a catalog is atomic.
type Catalog struct {
	names   *catalog.Catalog
	options Options
	files   *cache.Cache // footers and page indexes, for reads by key
}

// Open returns the catalog of the warehouse in s, which may be empty. It writes nothing. The
// catalog keeps s, the logger and the metrics hook, and calls them from several goroutines.
func Open(ctx context.Context, s store.Store, opts *Options) (*Catalog, error) {
	o := orZero(opts)
	switch {
	case s == nil:
		return nil, invalid("the store is nil; pass one such as store.Disk(dir)")
	case o.Memory < 0:
		return nil, invalid("the memory budget %d is negative", o.Memory)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	o.Memory = cmp.Or(o.Memory, defaultMemory)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	names := catalog.New(gate.New(s).Observed(o.observer()))
	return &Catalog{names: names, options: o, files: cache.New(o.Memory / 8)}, nil
}

func orZero[T any](given *T) (value T) {
	if given != nil {
		value = *given
	}
	return value
}

// Table finds a table, or fails with [ErrNotFound].
func (c *Catalog) Table(ctx context.Context, name string) (*Table, error) {
	found, err := c.names.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.handle(found), nil
}

func (c *Catalog) handle(t *catalog.Table) *Table {
	return &Table{catalog: c, name: t.Name, location: t.Location, entry: t, publishing: make(chan struct{}, 1)}
}

// Entry is a namespace or a table, as [Catalog.List] found it. It is a plain value.
type Entry struct {
	Name     string // in full
	IsTable  bool   // and not a namespace
	Location string // the directory, from the warehouse's root
	Declared bool   // the table is only declared: see [Catalog.Declare]
}

// List returns what lies directly inside a namespace, sorted by name. The namespace "" is the root,
// and holds the others.
func (c *Catalog) List(ctx context.Context, namespace string) ([]Entry, error) {
	found, err := c.names.List(ctx, namespace)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(found))
	for i, e := range found {
		entries[i] = Entry(e)
	}
	return entries, nil
}

// FeatureFlags are those of a catalog: a bit for each feature that a reader, or a writer, must know.
// They are a plain value.
type FeatureFlags struct {
	Reader, Writer           uint64 // set in the catalog
	KnownReader, KnownWriter uint64 // to this build
}

// FeatureFlags returns the catalog's feature flags. Like every call, it fails with [ErrIncompatible]
// on a reader flag that this build does not know, but it returns the flags with that error.
func (c *Catalog) FeatureFlags(ctx context.Context) (FeatureFlags, error) {
	set, known, err := c.names.Flags(ctx)
	return FeatureFlags{set.Reader, set.Writer, known.Reader, known.Writer}, err
}
