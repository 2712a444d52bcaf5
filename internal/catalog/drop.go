package catalog

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/store"
)

// Dropped is what a table's directory held.
type Dropped struct {
	Location     string
	Files, Bytes int64
}

// Drop takes a table out of the catalog, and then deletes its files. Given a name whose drop was cut
// short, it deletes the rest.
func (c *Catalog) Drop(ctx context.Context, name string, dryRun bool) (Dropped, error) {
	var (
		dropped   Dropped
		h         hold
		leftovers []string
	)
	err := c.change(ctx, func(tx *txn) error {
		h, leftovers = hold{}, nil
		if t, err := parseTable(name); err == nil && !dryRun {
			for d := range tx.all(directoryRow) {
				if d.Dropped == t.String() {
					leftovers = append(leftovers, d.id)
				}
			}
		}
		table, s, err := tx.changeable(ctx, name)
		if err != nil {
			return err
		}
		if !table.declared() { // a table that is itself a link loses just the link
			if err := c.warehouse.CheckOwn(path.Dir(table.Location)); err != nil {
				return fmt.Errorf("%w; 'tarn deregister' forgets a table and keeps its files", err)
			}
		}
		if dropped.Location != table.Location {
			dropped = Dropped{Location: table.Location}
			if err := dropped.count(ctx, c.warehouse.Sub(table.Location), "."); err != nil {
				dropped = Dropped{}
				return err
			}
		}
		if dryRun {
			return nil
		}
		if tx.unbind(table, s); !table.declared() {
			h = c.newHold(table.Location)
			tx.putDirectory(table.Location, h.take(state{Birth: s.Birth, Dropped: table.Name, Holds: s.Holds}))
		}
		return nil
	})
	const remain = "the table was dropped, but some of its files remain; drop it again to delete them"
	if err == nil && h.token != "" {
		c.warn(ctx, remain, h.finish(ctx, state{}))
	}
	if err == nil || errors.Is(err, errs.NotFound) {
		for _, location := range leftovers {
			c.warn(ctx, remain, c.resume(ctx, location))
		}
	}
	if err != nil {
		return Dropped{}, err
	}
	return dropped, nil
}

func (d *Dropped) count(ctx context.Context, r store.Reader, dir string) error {
	var dirs []string
	for info, err := range r.List(ctx, dir) {
		switch {
		case err != nil:
			return err
		case info.IsDir:
			dirs = append(dirs, path.Join(dir, info.Name))
		default:
			d.Files, d.Bytes = d.Files+1, d.Bytes+info.Size
		}
	}
	for _, sub := range dirs {
		if err := d.count(ctx, r, sub); err != nil {
			return err
		}
	}
	return nil
}

// changeable finds a table or a declaration whose own flags allow a change, and the state of its directory.
func (tx *txn) changeable(ctx context.Context, name string) (*Table, state, error) {
	table, err := tx.existing(ctx, name)
	if err != nil {
		return nil, state{}, err
	}
	s := tx.get(directoryRow, table.Location).state
	if s.Birth != table.birth {
		s = state{Birth: table.birth, Holds: s.Holds}
	}
	if table.declared() {
		return table, s, nil
	}
	found, err := tx.open(ctx, table)
	if err == nil {
		err = tx.catalog.warehouse.TableFlags().Check(found.schema.Options, options.Write)
	}
	if err != nil {
		return nil, state{}, fmt.Errorf("table %s: %w", table.Name, err)
	}
	return table, s, nil
}

// unbind takes a table's name away, and hides its directory.
func (tx *txn) unbind(table *Table, s state) {
	tx.recordNamespace(parentOf(table.Name)) // which outlives its last table
	tx.remove(tableRow, table.Name)
	if table.declared() {
		tx.remove(directoryRow, table.Location)
	} else {
		s.Owner = ""
		tx.putDirectory(table.Location, s)
	}
}
