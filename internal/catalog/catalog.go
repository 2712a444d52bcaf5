// Package catalog finds tables by name and makes new ones. A namespace is a directory whose name
// ends in .db, and a table is a directory inside it that holds a schema, as in Java's file-system
// catalog.
package catalog

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Catalog is the tables of one warehouse. It is safe for goroutines.
type Catalog struct{ warehouse *gate.Warehouse }

// New returns the catalog of a warehouse.
func New(w *gate.Warehouse) *Catalog { return &Catalog{warehouse: w} }

// Entry is a namespace or a table.
type Entry struct {
	Name     string // in full
	IsTable  bool
	Location string // from the warehouse's root
}

// Locate returns a table's full name and directory, or errs.NotFound.
func (c *Catalog) Locate(ctx context.Context, name string) (fullName, location string, err error) {
	t, err := parseTable(name)
	if err != nil {
		return "", "", err
	}
	switch found, err := c.exists(ctx, t); {
	case err != nil:
		return "", "", err
	case !found:
		return "", "", errs.New(errs.NotFound, "table %s does not exist%s", t, c.hint(ctx, t))
	}
	return t.String(), t.location(), nil
}

func (c *Catalog) exists(ctx context.Context, t tableName) (bool, error) {
	ids, err := meta.SchemaIDs(ctx, c.warehouse.Sub(t.location()))
	return len(ids) > 0, err
}

// hint suggests a table of that name in another namespace, or else one of a similar name in the
// same. It is a courtesy, so a listing that fails gives none.
func (c *Catalog) hint(ctx context.Context, missing tableName) string {
	const mostNamespaces = 32
	namespaces, _ := c.directories(ctx, ".", namespaceSuffix)
	for _, namespace := range namespaces[:min(len(namespaces), mostNamespaces)] {
		other := tableName{namespace, missing.table}
		if found, _ := c.exists(ctx, other); found && other != missing {
			return "; there is a table " + other.String()
		}
	}
	tables, _ := c.directories(ctx, missing.namespace+namespaceSuffix, "")
	hint := suggest.Hint(missing.table, slices.DeleteFunc(tables, func(name string) bool { return name == missing.table }))
	if missing.namespace == defaultNamespace {
		return hint
	}
	return strings.Replace(hint, `"`, `"`+missing.namespace+".", 1)
}

// List returns the namespaces of the warehouse if namespace is "", or else the tables in that
// namespace, sorted by name.
func (c *Catalog) List(ctx context.Context, namespace string) ([]Entry, error) {
	if namespace != "" {
		return c.listTables(ctx, namespace)
	}
	names, err := c.directories(ctx, ".", namespaceSuffix)
	var entries []Entry
	for _, name := range names {
		entries = append(entries, Entry{Name: name, Location: name + namespaceSuffix})
	}
	return entries, err
}

func (c *Catalog) listTables(ctx context.Context, namespace string) ([]Entry, error) {
	if err := checkNamespace(namespace); err != nil {
		return nil, err
	}
	names, err := c.directories(ctx, namespace+namespaceSuffix, "")
	if err != nil {
		return nil, err
	}
	if len(names) == 0 && namespace != defaultNamespace {
		known, err := c.directories(ctx, ".", namespaceSuffix)
		if err == nil && !slices.Contains(known, namespace) {
			err = errs.New(errs.NotFound, "namespace %s does not exist%s", namespace, suggest.Hint(namespace, known))
		}
		return nil, err
	}
	entries := make([]Entry, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16) // each look is a round trip to an object store
	for i, name := range names {
		group.Go(func() error {
			t := tableName{namespace, name}
			found, err := c.exists(ctx, t)
			entries[i] = Entry{Name: t.String(), IsTable: found, Location: t.location()}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return !e.IsTable }), nil
}

// directories lists, sorted and without the suffix, the directories in dir that a name can reach.
func (c *Catalog) directories(ctx context.Context, dir, suffix string) ([]string, error) {
	var names []string
	for info, err := range c.warehouse.Reader().List(ctx, dir) {
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutSuffix(info.Name, suffix); ok && info.IsDir && flaw(name) == "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
