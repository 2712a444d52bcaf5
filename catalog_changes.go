package tarn

import "context"

// CreateNamespace makes a namespace, which may have no properties. One such as "a.b" lies inside "a",
// which must exist. Making a table makes its namespaces without this call.
func (c *Catalog) CreateNamespace(ctx context.Context, name string, properties map[string]string) error {
	return c.names.CreateNamespace(ctx, name, properties)
}

// NamespaceProperties returns the properties of a namespace, which Tarn only stores.
func (c *Catalog) NamespaceProperties(ctx context.Context, name string) (map[string]string, error) {
	return c.names.Properties(ctx, name)
}

// AlterNamespace removes some properties of a namespace and then sets some, in one change.
func (c *Catalog) AlterNamespace(ctx context.Context, name string, set map[string]string, unset []string) error {
	return c.names.AlterNamespace(ctx, name, set, unset)
}

// DropNamespace removes a namespace, or fails with [ErrNotEmpty].
func (c *Catalog) DropNamespace(ctx context.Context, name string) error {
	return c.names.DropNamespace(ctx, name)
}

// DropOptions configure [Catalog.Drop].
type DropOptions struct {
	DryRun bool // report what would be deleted, and change nothing
}

// Dropped is what a dropped table's directory held.
type Dropped struct {
	Location     string
	Files, Bytes int64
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

// Flags are a catalog's feature flags: a bit for each feature that a reader, or a writer, must know.
type Flags struct {
	Reader, Writer           uint64
	KnownReader, KnownWriter uint64 // to this build
}

// Flags returns the catalog's feature flags. Like every call, it fails with [ErrIncompatible] on a
// reader flag that this build does not know, but it returns the flags with that error.
func (c *Catalog) Flags(ctx context.Context) (Flags, error) {
	set, known, err := c.names.Flags(ctx)
	return Flags{set.Reader, set.Writer, known.Reader, known.Writer}, err
}
