package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Table is one table for as long as it is in the catalog, under whatever name. It never comes to
// mean another that takes its name or its directory.
type Table struct {
	Name     string // in full, when it was found
	Location string // from the warehouse's root; "" if there is no such table

	catalog  *Catalog
	birth    birth
	recorded bool // it has a row
}

func (t *Table) declared() bool { return t.birth == anyBirth }

// Table finds a table, or fails with errs.NotFound.
func (c *Catalog) Table(ctx context.Context, name string) (table *Table, err error) {
	err = c.read(ctx, func(tx *txn) error {
		if table, err = tx.existing(ctx, name); err != nil {
			return err
		}
		if table.declared() {
			return errs.New(errs.NotFound, "table %s is declared, but does not exist yet; create or load it", table.Name)
		}
		tx.settled = table.recorded
		return nil
	})
	return table, err
}

// existing finds a table or a declaration, or fails with errs.NotFound.
func (tx *txn) existing(ctx context.Context, name string) (*Table, error) {
	t, err := parseTable(name)
	if err != nil {
		return nil, err
	}
	table, err := tx.find(ctx, t)
	if table == nil && err == nil {
		err = errs.New(errs.NotFound, "table %s does not exist%s", t, tx.hint(ctx, t))
	}
	return table, err
}

// find returns the table or declaration that has a name, or nil.
func (tx *txn) find(ctx context.Context, t tableName) (*Table, error) {
	name, c := t.String(), tx.catalog
	if err := tx.load(ctx, tableRow, name); err != nil { // and with it the row of its natural directory
		return nil, err
	}
	if r := tx.get(tableRow, name); r.exists() {
		if table, err := tx.follow(ctx, r); table != nil || err != nil {
			return table, err
		}
	}
	found, err := c.look(ctx, t.location())
	if d := tx.get(directoryRow, t.location()); err != nil || !found.isTable || d.exists() && found.is(d.Birth) {
		return nil, err
	}
	if alias, err := tx.isAlias(ctx, t.location()); err != nil || alias {
		return nil, err
	}
	return &Table{Name: name, Location: t.location(), catalog: c, birth: found.birth}, nil
}

// follow returns the table of a row, or nil if another engine has dropped it.
func (tx *txn) follow(ctx context.Context, r row) (*Table, error) {
	if err := tx.load(ctx, directoryRow, r.location); err != nil {
		return nil, err
	}
	d := tx.get(directoryRow, r.location)
	if d.exists() && d.Owner != r.id || !d.exists() && naturalName(r.location) != r.id {
		return nil, nil
	}
	table := &Table{Name: r.id, Location: r.location, catalog: tx.catalog, birth: r.Birth, recorded: true}
	switch found, err := tx.catalog.look(ctx, r.location); {
	case err != nil:
		return nil, err
	case found.is(r.Birth):
		if table.declared() {
			table.birth = found.birth
		}
	case found.isTable || d.Schema == "" && !table.declared():
		return nil, nil
	}
	return table, nil
}

// hint suggests a table of that name in another namespace, or else one of a similar name in the
// same. It is a courtesy, so a listing that fails gives none.
func (tx *txn) hint(ctx context.Context, missing tableName) string {
	const mostNamespaces = 32
	exists := func(t tableName) bool {
		table, _ := tx.find(ctx, t)
		return table != nil
	}
	namespaces, _ := tx.namespaces(ctx)
	for _, namespace := range namespaces[:min(len(namespaces), mostNamespaces)] {
		if other := (tableName{namespace, missing.table}); other != missing && exists(other) {
			return "; there is a table " + other.String()
		}
	}
	names, _ := tx.candidates(ctx, missing.namespace)
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == missing.table || suggest.Hint(missing.table, []string{name}) == ""
	})
	names = slices.DeleteFunc(names[:min(len(names), mostNamespaces)], func(name string) bool {
		return !exists(tableName{missing.namespace, name})
	})
	hint := suggest.Hint(missing.table, names)
	if missing.namespace == defaultNamespace {
		return hint
	}
	return strings.Replace(hint, `"`, `"`+missing.namespace+".", 1)
}
