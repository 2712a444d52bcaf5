package tarn

import "context"

// DropOptions configure [Catalog.Drop], which borrows them.
type DropOptions struct {
	DryRun bool // report what would be deleted, and change nothing
}

// Dropped is what a dropped table's directory held. It is a plain value.
type Dropped struct {
	Location     string // the directory, from the warehouse's root
	Files, Bytes int64  // deleted, or in a dry run to be deleted
}

// Drop takes a table out of the catalog, which frees its name, and then deletes its directory. Files
// that it cannot delete are reported to the logger, and go when Drop is called for the name again.
func (c *Catalog) Drop(ctx context.Context, name string, opts *DropOptions) (Dropped, error) {
	dropped, err := c.names.Drop(ctx, name, orZero(opts).DryRun)
	return Dropped(dropped), err
}

// Rename gives a table a free name in a namespace that exists. No file moves, so open handles go on
// working, and Java keeps seeing the table under the name of its directory.
func (c *Catalog) Rename(ctx context.Context, name, newName string) error {
	return c.names.Rename(ctx, name, newName)
}

// Declare reserves a name and a directory, which it returns, for a table that [Catalog.Create],
// [Catalog.CreateOnCommit] or another engine makes later.
func (c *Catalog) Declare(ctx context.Context, name string) (location string, err error) {
	return c.names.Declare(ctx, name)
}

// Register names the table at a location, which is a slash-separated path from the warehouse's
// root. A table that has a name already is [ErrExists].
func (c *Catalog) Register(ctx context.Context, name, location string) error {
	return c.names.Register(ctx, name, location)
}

// Deregister takes a table out of the catalog and keeps its files, whose location it returns.
func (c *Catalog) Deregister(ctx context.Context, name string) (location string, err error) {
	return c.names.Deregister(ctx, name)
}

// Migrate records the namespaces and tables that other engines made, and returns the number of those
// tables. It moves nothing. It also finishes any create or drop that was cut short.
func (c *Catalog) Migrate(ctx context.Context) (tables int, err error) {
	return c.names.Migrate(ctx)
}
