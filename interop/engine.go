// Package interop drives Tarn, Java Paimon and pypaimon through one interface, so that its tests can
// have each read what the others wrote. Run ./install before them.
package interop

import "context"

// Engine is an implementation of the Paimon table format.
type Engine interface {
	Name() string
	Create(ctx context.Context, t Table) error
	Write(ctx context.Context, t Table, c Commit) error
	Read(ctx context.Context, t Table, q Query) ([]Row, error)
	// List returns the bare names of the tables in t's database.
	List(ctx context.Context, t Table) ([]string, error)
}

// Table says where a table is, and what Create makes there.
type Table struct {
	Warehouse   string            `json:"-"`
	Name        string            `json:"-"` // db.table
	Columns     string            `json:"-"` // SQL: "id BIGINT NOT NULL, name STRING"
	Key         []string          `json:"key,omitempty"`
	PartitionBy []string          `json:"partitionBy,omitempty"`
	Options     map[string]string `json:"options,omitempty"`
}

// Commit is one batch of changes.
type Commit struct {
	Rows      []Row  `json:"rows,omitempty"`
	Kinds     []int8 `json:"kinds,omitempty"` // Paimon's row kind of each row; nil inserts them all
	Overwrite bool   `json:"overwrite,omitempty"`
}

// Query selects rows. Its zero value selects all of the latest snapshot.
type Query struct {
	Snapshot int64       `json:"snapshot,omitempty"`
	Columns  []string    `json:"columns,omitempty"` // for a peer, these must include the columns of Where
	Where    []Condition `json:"where,omitempty"`   // all must hold
}

// Condition tests one column.
type Condition struct {
	Column string `json:"column"`
	Op     string `json:"op"` // =, <>, <, <=, >, >=, IN, IS NULL or IS NOT NULL
	Values Row    `json:"values,omitempty"`
}

// Change is one step of a schema change.
type Change struct {
	Op   string `json:"op"` // add-column, drop-column, rename-column, set-type (Java only) or set
	Name string `json:"name"`
	To   string `json:"to,omitempty"`   // the new name, or the option's value
	Type string `json:"type,omitempty"` // SQL; scalar types only
}

// Split is a unit of a peer's read plan.
type Split struct {
	Partition Row // Java only
	Bucket    int
	Files     []File
}

// File is a data file that a peer plans to read.
type File struct {
	Path  string
	Level int
	Rows  int64
}
