package tarn

import (
	"context"
	"fmt"
	"time"

	"github.com/tarnlake/tarn/internal/catalog"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Table is a handle to a table. Each call sees the schema and the snapshots as they are then, whoever
// changed them. The handle follows the table through a rename. Once the table is dropped or
// deregistered, calls fail with [ErrNotFound], even if another has taken its name.
//
// It holds no open file and needs no closing, and goroutines may share it. Its methods borrow their
// arguments, and their results are the caller's own.
type Table struct {
	catalog        *Catalog
	name, location string
	entry          *catalog.Table
	publishing     chan struct{} // a lock that a context can give up on
}

// Name returns the table's name, with its namespace, as it was when the handle was made.
func (t *Table) Name() string { return t.name }

// Location returns the table's directory, from the warehouse's root.
func (t *Table) Location() string { return t.location }

// Definition returns the table's current definition, even if Tarn cannot read its rows.
func (t *Table) Definition(ctx context.Context) (Definition, error) {
	schema, err := t.entry.Schema(ctx)
	if err != nil {
		return Definition{}, t.named(err)
	}
	return definitionOf(schema), nil
}

func (t *Table) view(ctx context.Context) (*gate.View, error) {
	v, err := t.entry.View(ctx)
	return v, t.named(err)
}

func (t *Table) permit(ctx context.Context) (*gate.Permit, error) {
	p, err := t.entry.Permit(ctx)
	return p, t.named(err)
}

// named says which table an error of the engine is about.
func (t *Table) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", t.name, err)
}

// Snapshot is one version of a table. The zero Snapshot stands for none. It is a plain value.
type Snapshot struct {
	ID   int64     // from 1, rising by one with each commit
	Time time.Time // of the commit, to the millisecond
}

func schemaOf(s *meta.Snapshot) int64 {
	if s == nil {
		return 0
	}
	return s.SchemaID
}

func snapshotOf(s *meta.Snapshot) Snapshot {
	if s == nil {
		return Snapshot{}
	}
	return Snapshot{ID: s.ID, Time: s.Time()}
}
