package tarn

import (
	"cmp"
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/catalog"
)

// Create makes an empty table, and its namespace if that is missing. If the name is taken it fails
// with [ErrExists].
func (c *Catalog) Create(ctx context.Context, name string, def Definition) (*Table, error) {
	spec, err := c.spec(ctx, def)
	if err != nil {
		return nil, err
	}
	made, err := c.names.Create(ctx, name, spec)
	if err != nil {
		return nil, err
	}
	t := c.handle(made)
	if hasIcebergMode(spec.Options) {
		t.redefined(ctx)
	}
	return t, nil
}

// CreateIfNotExists returns the table of that name, and makes it if there is none. Processes that
// start together all get the same table. As in SQL, one that exists is not compared with def.
func (c *Catalog) CreateIfNotExists(ctx context.Context, name string, def Definition) (*Table, error) {
	if t, err := c.Table(ctx, name); !errors.Is(err, ErrNotFound) {
		return t, err
	}
	t, err := c.Create(ctx, name, def)
	if errors.Is(err, ErrExists) {
		// If there is still no table, a namespace has the name.
		if rival, findErr := c.Table(ctx, name); !errors.Is(findErr, ErrNotFound) {
			return rival, findErr
		}
	}
	return t, err
}

// CreateOnCommit returns a writer for a table that appears only when the writer commits, so a first
// load that fails leaves no empty table. If the name is taken, now or by then, the error is
// [ErrExists]. The caller closes the writer.
func (c *Catalog) CreateOnCommit(ctx context.Context, name string, def Definition, opts *WriteOptions) (*Writer, error) {
	staged, err := c.stage(ctx, name, def)
	if err != nil {
		return nil, err
	}
	if len(orZero(opts).AddColumns) > 0 {
		return nil, invalid("a new table takes no AddColumns; put them in its definition")
	}
	return c.handle(staged.Table).newWriter(staged.Permit, orZero(opts), true)
}

func (c *Catalog) stage(ctx context.Context, name string, def Definition) (*catalog.Staged, error) {
	spec, err := c.spec(ctx, def)
	if err != nil {
		return nil, err
	}
	return c.names.Stage(ctx, name, spec)
}

// spec blames a definition only if the catalog's flags allow a new table: it may be right for a later Tarn.
func (c *Catalog) spec(ctx context.Context, def Definition) (catalog.Spec, error) {
	spec, err := def.spec()
	if err != nil {
		err = cmp.Or(c.names.CheckWritable(ctx), err)
	}
	return spec, err
}
