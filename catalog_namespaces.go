package tarn

import "context"

// CreateNamespace makes a namespace, which may have no properties. One such as "a.b" lies inside "a",
// which must exist. Making a table makes its namespaces without this call.
func (c *Catalog) CreateNamespace(ctx context.Context, name string, properties map[string]string) error {
	return c.names.CreateNamespace(ctx, name, properties)
}

// NamespaceProperties returns a copy of the properties of a namespace, which Tarn only stores.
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
