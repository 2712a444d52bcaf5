package catalog

import (
	"context"
	"path"

	"github.com/tarnlake/tarn/internal/errs"
)

// Rename gives a table another name, in a namespace that exists. Its directory stays where it is.
func (c *Catalog) Rename(ctx context.Context, name, newName string) error {
	return c.change(ctx, func(tx *txn) error {
		to, err := parseTable(newName)
		if err != nil {
			return err
		}
		table, s, err := tx.changeable(ctx, name)
		if err != nil {
			return err
		}
		if err := tx.checkDestination(ctx, to); err != nil {
			return err
		}
		tx.unbind(table, s)
		tx.bind(to, table.Location, s)
		return nil
	})
}

func (tx *txn) checkDestination(ctx context.Context, t tableName) error {
	if err := tx.checkUnused(ctx, t); err != nil {
		return err
	}
	return tx.needParent(ctx, t.String())
}

// Deregister takes a table out of the catalog and keeps its files. It returns their directory.
func (c *Catalog) Deregister(ctx context.Context, name string) (location string, err error) {
	var unfinished bool
	err = c.change(ctx, func(tx *txn) error {
		table, s, err := tx.changeable(ctx, name)
		if err == nil {
			location, unfinished = table.Location, s.unfinished()
			tx.unbind(table, s)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	if unfinished {
		c.warn(ctx, "the table was deregistered, but its schema is not stored", c.resume(ctx, location))
	}
	return location, nil
}

// Register gives a name to a table in the warehouse that has none.
func (c *Catalog) Register(ctx context.Context, name, location string) error {
	return c.change(ctx, func(tx *txn) error {
		t, err := parseTable(name)
		if err != nil {
			return err
		}
		if err := checkLocation(location); err != nil {
			return err
		}
		if err := c.warehouse.CheckOwn(location); err != nil {
			return err
		}
		if err := tx.checkDestination(ctx, t); err != nil {
			return err
		}
		s, err := tx.unnamed(ctx, location)
		if err == nil {
			tx.bind(t, location, s)
		}
		return err
	})
}

// unnamed returns the state of a directory that holds a table, provided that no name leads to its files.
func (tx *txn) unnamed(ctx context.Context, location string) (state, error) {
	found, err := tx.catalog.look(ctx, location)
	if err != nil {
		return state{}, err
	}
	d := tx.get(directoryRow, location)
	if !found.isTable || d.Dropped != "" && found.is(d.Birth) {
		return state{}, errs.New(errs.NotFound, "there is no table at %s", location)
	}
	for _, name := range []string{d.Owner, naturalName(location)} {
		t, err := parseTable(name)
		if err != nil {
			continue
		}
		if table, err := tx.find(ctx, t); err != nil {
			return state{}, err
		} else if table != nil && table.Location == location {
			return state{}, errs.New(errs.Exists, "%s is already the table %s; rename that, or deregister it first", location, name)
		}
	}
	if alias, err := tx.isAlias(ctx, location); err != nil {
		return state{}, err
	} else if alias {
		return state{}, errs.New(errs.Invalid, "location %q is another spelling of a directory", location)
	}
	s := state{Birth: found.birth, Holds: d.Holds}
	if d.Birth == found.birth {
		s.Schema, s.First = d.Schema, d.First
	}
	return s, tx.checkApart(ctx, location)
}

// checkApart refuses a directory inside another table or around one, as dropping either would take both.
func (tx *txn) checkApart(ctx context.Context, location string) error {
	other, err := tx.overlap(ctx, location)
	for dir := path.Dir(location); dir != "." && other == "" && err == nil; dir = path.Dir(dir) {
		var found occupant
		if found, err = tx.catalog.look(ctx, dir); found.isTable {
			other = dir
		}
	}
	if err == nil && other != "" {
		err = errs.New(errs.Exists, "%s overlaps the table at %s", location, other)
	}
	return err
}

// Migrate gives a row to each namespace and table that has only a directory, and returns how many
// tables those were. It also finishes the creates and drops that were cut short.
func (c *Catalog) Migrate(ctx context.Context) (recorded int, err error) {
	var unfinished []string
	err = c.change(ctx, func(tx *txn) error {
		recorded, unfinished = 0, nil
		for d := range tx.all(directoryRow) {
			if d.unfinished() {
				unfinished = append(unfinished, d.id)
			}
		}
		namespaces, err := tx.namespaces(ctx)
		if err != nil {
			return err
		}
		for _, namespace := range namespaces {
			tables, err := tx.tables(ctx, namespace)
			if err != nil {
				return err
			}
			tx.recordNamespace(namespace)
			for _, t := range tables {
				if !t.recorded {
					name := tableName{namespace, path.Base(t.Location)}
					tx.bind(name, t.Location, state{Birth: t.birth, Holds: tx.get(directoryRow, t.Location).Holds})
					recorded++
				}
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	for _, location := range unfinished {
		c.warn(ctx, "work in "+location+" remains unfinished", c.resume(ctx, location))
	}
	return recorded, nil
}
