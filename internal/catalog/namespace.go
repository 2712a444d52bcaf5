package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Entry is a namespace or a table.
type Entry struct {
	Name     string // in full
	IsTable  bool
	Location string // from the warehouse's root
	Declared bool   // the table has a name and a directory, but does not exist yet
}

// List returns what lies directly inside a namespace, sorted by name. The root is "".
func (c *Catalog) List(ctx context.Context, namespace string) (entries []Entry, err error) {
	// A long listing of a busy catalog might never fall between two changes.
	const mostListings = 8
	err = c.read(ctx, func(tx *txn) error {
		if namespace != "" && namespace != defaultNamespace {
			if err := tx.needNamespace(ctx, namespace); err != nil {
				return err
			}
		}
		tx.settled = tx.try >= mostListings
		entries, err = tx.children(ctx, namespace)
		return err
	})
	return entries, err
}

func (tx *txn) children(ctx context.Context, namespace string) (entries []Entry, err error) {
	namespaces, err := tx.namespaces(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range namespaces {
		if parentOf(name) == namespace {
			entries = append(entries, Entry{Name: name, Location: name + namespaceSuffix})
		}
	}
	if namespace == "" {
		return entries, nil
	}
	tables, err := tx.tables(ctx, namespace)
	for _, t := range tables {
		entries = append(entries, Entry{Name: t.Name, IsTable: true, Location: t.Location, Declared: t.declared()})
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, err
}

// namespaces returns, sorted, those that have a row or a directory, and all above them.
func (tx *txn) namespaces(ctx context.Context) ([]string, error) {
	if err := tx.loadAll(ctx); err != nil {
		return nil, err
	}
	found := map[string]bool{}
	add := func(name string) {
		for ; name != ""; name = parentOf(name) {
			found[name] = true
		}
	}
	for r := range tx.all(namespaceRow) {
		add(r.id)
	}
	dirs, err := tx.catalog.directories(ctx, ".")
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		name, ok := strings.CutSuffix(dir, namespaceSuffix)
		if !ok || found[name] || checkNamespace(name) != nil {
			continue
		}
		// The directory of a dropped namespace counts again once another engine makes a table there.
		if tx.get(droppedNamespaceRow, name).exists() {
			if tables, err := tx.tables(ctx, name); err != nil {
				return nil, err
			} else if len(tables) == 0 {
				continue
			}
		}
		add(name)
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// candidates returns, sorted, the last parts of the names that tables of a namespace may have.
func (tx *txn) candidates(ctx context.Context, namespace string) ([]string, error) {
	if err := tx.loadAll(ctx); err != nil {
		return nil, err
	}
	names, err := tx.catalog.directories(ctx, namespace+namespaceSuffix)
	names = slices.DeleteFunc(names, func(name string) bool { return flaw(name) != "" })
	for r := range tx.all(tableRow) {
		if parentOf(r.id) == namespace {
			names = append(names, r.id[len(namespace)+1:])
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// tables returns the tables and declarations directly inside a namespace.
func (tx *txn) tables(ctx context.Context, namespace string) ([]*Table, error) {
	names, err := tx.candidates(ctx, namespace)
	if err != nil {
		return nil, err
	}
	tables := make([]*Table, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLooks)
	for i, name := range names {
		group.Go(func() (err error) {
			tables[i], err = tx.find(ctx, tableName{namespace, name})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(tables, func(t *Table) bool { return t == nil }), nil
}

func (tx *txn) needNamespace(ctx context.Context, name string) error {
	if err := checkNamespace(name); err != nil {
		return err
	}
	if err := tx.load(ctx, namespaceRow, name); err != nil || tx.get(namespaceRow, name).exists() {
		return err
	}
	known, err := tx.namespaces(ctx)
	if err == nil && !slices.Contains(known, name) {
		err = errs.New(errs.NotFound, "namespace %s does not exist%s", name, suggest.Hint(name, known))
	}
	return err
}

// needParent is needNamespace for what holds name. The root and the default namespace need no making.
func (tx *txn) needParent(ctx context.Context, name string) error {
	if parent := parentOf(name); parent != "" && parent != defaultNamespace {
		return tx.needNamespace(ctx, parent)
	}
	return nil
}

// checkNoTable refuses a namespace that has no row yet, and whose name or whose ancestor's is a table's.
func (tx *txn) checkNoTable(ctx context.Context, namespace string) error {
	for name := namespace; parentOf(name) != "" && !tx.get(namespaceRow, name).exists(); name = parentOf(name) {
		parent := parentOf(name)
		if table, err := tx.find(ctx, tableName{parent, name[len(parent)+1:]}); err != nil {
			return err
		} else if table != nil {
			return errs.New(errs.Exists, "%s already exists as a table, so it cannot be a namespace", name)
		}
	}
	return nil
}

// CreateNamespace makes a namespace inside one that exists.
func (c *Catalog) CreateNamespace(ctx context.Context, name string, properties map[string]string) error {
	return c.change(ctx, func(tx *txn) error {
		if err := checkNamespace(name); err != nil {
			return err
		}
		if err := checkProperties(properties); err != nil {
			return err
		}
		if known, err := tx.namespaces(ctx); err != nil {
			return err
		} else if slices.Contains(known, name) {
			return errs.New(errs.Exists, "namespace %s already exists", name)
		}
		if err := tx.checkNoTable(ctx, name); err != nil {
			return err
		}
		if err := tx.needParent(ctx, name); err != nil {
			return err
		}
		tx.setProperties(name, maps.Clone(properties))
		return nil
	})
}

func (tx *txn) setProperties(namespace string, properties map[string]string) {
	tx.recordNamespace(namespace)
	r := tx.get(namespaceRow, namespace)
	r.properties = properties
	tx.put(r)
}

func checkProperties(properties map[string]string) error {
	for name, value := range properties {
		if name == "" || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return errs.New(errs.Invalid, "property %q=%q has no name, or is not UTF-8", name, value)
		}
	}
	return nil
}

// Properties returns those of a namespace.
func (c *Catalog) Properties(ctx context.Context, namespace string) (properties map[string]string, err error) {
	err = c.read(ctx, func(tx *txn) error {
		err := tx.needNamespace(ctx, namespace)
		r := tx.get(namespaceRow, namespace)
		properties, tx.settled = map[string]string{}, r.exists()
		maps.Copy(properties, r.properties)
		return err
	})
	if err != nil {
		return nil, err
	}
	return properties, nil
}

// AlterNamespace removes some properties of a namespace, and then sets some.
func (c *Catalog) AlterNamespace(ctx context.Context, name string, set map[string]string, unset []string) error {
	return c.change(ctx, func(tx *txn) error {
		if err := checkProperties(set); err != nil {
			return err
		}
		if err := tx.needNamespace(ctx, name); err != nil {
			return err
		}
		before, after := tx.get(namespaceRow, name).properties, map[string]string{}
		maps.Copy(after, before)
		for _, key := range unset {
			delete(after, key)
		}
		if maps.Copy(after, set); !maps.Equal(before, after) {
			tx.setProperties(name, after)
		}
		return nil
	})
}

// DropNamespace removes a namespace, or fails with errs.NotEmpty. It deletes no file.
func (c *Catalog) DropNamespace(ctx context.Context, name string) error {
	err := c.change(ctx, func(tx *txn) error {
		if err := tx.needNamespace(ctx, name); err != nil {
			return err
		}
		if children, err := tx.children(ctx, name); err != nil {
			return err
		} else if len(children) > 0 {
			return errs.New(errs.NotEmpty, "namespace %s is not empty: it holds %s", name, children[0].Name)
		}
		tx.recordNamespace(parentOf(name)) // which may have existed only by holding this one
		tx.remove(namespaceRow, name)
		tx.put(row{key: key{name, droppedNamespaceRow}})
		return nil
	})
	if err != nil {
		return err
	}
	c.warn(ctx, "the namespace was dropped, but its directory remains", c.warehouse.Site(name+namespaceSuffix, c.CheckWritable).RemoveIfEmpty(ctx))
	return nil
}
