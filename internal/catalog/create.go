package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Staged is a table that has passed every check but does not exist yet. Establishing its permit
// makes it appear, and fails with errs.Exists if another creator came first.
type Staged struct {
	*Table
	Permit *gate.Permit

	name tableName
	base *meta.Snapshot // of the catalog, when the directory was chosen
}

// Stage checks a new table and chooses its directory. If the name is taken it fails with errs.Exists.
func (c *Catalog) Stage(ctx context.Context, name string, spec Spec) (s *Staged, err error) {
	var unfinished bool
	stage := func(tx *txn) error {
		s, err = tx.stage(ctx, name, spec)
		tx.settled = true // all is checked again when the table is established
		unfinished = err == nil && tx.get(directoryRow, s.name.location()).abandoned()
		return err
	}
	// A drop that failed halfway must not cost the name its own directory.
	if err = c.change(ctx, stage); err == nil && unfinished {
		c.warn(ctx, "files of a dropped table remain", c.resume(ctx, s.name.location()))
		err = c.change(ctx, stage)
	}
	return s, err
}

func (tx *txn) stage(ctx context.Context, name string, spec Spec) (*Staged, error) {
	t, err := parseTable(name)
	if err != nil {
		return nil, err
	}
	schema, err := spec.schema(time.Now())
	if err != nil {
		return nil, err
	}
	w := tx.catalog.warehouse
	schema.Options = w.TableFlags().Stamp(schema.Options)
	declared, err := tx.checkFree(ctx, t)
	if err != nil {
		return nil, err
	}
	s := &Staged{Table: declared, name: t, base: tx.version.snapshot}
	if declared == nil {
		s.Table = &Table{Name: t.String(), catalog: tx.catalog}
		if s.Location, err = tx.allot(ctx, t); err != nil {
			return nil, err
		}
	}
	if s.Permit, err = w.Through(s.Name, s.storedSchema).PermitNew(ctx, s.Location, schema); err != nil {
		return nil, err
	}
	s.Permit.EstablishBy(s.establish)
	return s, nil
}

// checkFree fails with errs.Exists if a table or a namespace has the name. It returns the name's
// declaration, if any.
func (tx *txn) checkFree(ctx context.Context, t tableName) (declared *Table, err error) {
	if table, err := tx.find(ctx, t); err != nil || table != nil && table.declared() {
		return table, err
	} else if table != nil {
		return nil, errTaken(t)
	}
	if namespaces, err := tx.namespaces(ctx); err != nil {
		return nil, err
	} else if slices.Contains(namespaces, t.String()) {
		return nil, errs.New(errs.Exists, "%s already exists as a namespace, so it cannot be a table", t)
	}
	return nil, tx.checkNoTable(ctx, t.namespace)
}

// checkUnused is checkFree for a change that cannot fill a declaration.
func (tx *txn) checkUnused(ctx context.Context, t tableName) error {
	declared, err := tx.checkFree(ctx, t)
	if declared != nil {
		return errs.New(errs.Exists, "table %s is already declared", t)
	}
	return err
}

func errTaken(t tableName) error { return errs.New(errs.Exists, "table %s already exists", t) }

// allot returns the directory that Java would give a name, or if that is not vacant one beside it.
func (tx *txn) allot(ctx context.Context, t tableName) (string, error) {
	if vacant, err := tx.vacant(ctx, t.location()); vacant || err != nil {
		return t.location(), err
	}
	const longestStem, suffixLength = 200, 10
	stem := strings.ToValidUTF8(t.table[:min(len(t.table), longestStem)], "")
	return tableName{t.namespace, stem + "_" + strings.ToLower(rand.Text()[:suffixLength])}.location(), nil
}

// establish commits the table's row, from when on it exists. Until its schema and its first
// snapshot, if it is given one, are in files, they are in the row of its directory.
func (s *Staged) establish(ctx context.Context, first *meta.Snapshot) error {
	var begun state
	if first != nil {
		snapshot, err := first.Encode()
		if err != nil {
			return err
		}
		begun.First = string(snapshot)
	}
	h := s.catalog.newHold(s.Location)
	err := s.catalog.change(ctx, func(tx *txn) error {
		if err := s.checkStillFree(ctx, tx); err != nil {
			return err
		}
		tx.lastBirth = max(tx.lastBirth+1, birthAt(time.Now().UnixMilli()))
		s.birth, s.Permit.Schema.TimeMillis = tx.lastBirth, int64(tx.lastBirth)
		schema, err := s.Permit.Schema.Encode()
		begun.Birth, begun.Schema = s.birth, string(schema)
		tx.bind(s.name, s.Location, h.take(begun))
		return err
	})
	if err != nil {
		return err
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	// After any other failure the table's next writer stores them.
	if err = h.finish(ctx, begun); errors.Is(err, errs.Exists) {
		return errTaken(s.name) // by an engine that does not ask the catalog
	}
	if err != nil && first != nil {
		if ids, _ := meta.SnapshotIDs(ctx, s.Permit); len(ids) == 0 { // so Java could still commit in its place
			return errs.New(errs.OutcomeUnknown, "the table and its rows are in the catalog, but their snapshot may not be stored; "+
				"run 'tarn catalog migrate' before another engine writes to the table: %v", err)
		}
	}
	s.catalog.warn(ctx, "the table was made, but other engines may not see it before its next write", err)
	return nil
}

var errDisplaced = errs.New(errs.Conflict, "another table had the new table's directory meanwhile")

func (s *Staged) checkStillFree(ctx context.Context, tx *txn) error {
	declared, err := tx.checkFree(ctx, s.name)
	if err != nil {
		return err
	}
	ours := declared != nil && declared.Location == s.Location
	if declared == nil {
		if ours, err = tx.vacant(ctx, s.Location); err != nil {
			return err
		}
	}
	if !ours {
		return errDisplaced
	}
	if tx.version.snapshot.Same(s.base) {
		return nil
	}
	// The drop of such a table would have taken the data files that wait for this one.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLooks)
	for _, name := range s.Permit.Owned() {
		group.Go(func() error {
			_, err := s.Permit.Stat(ctx, name)
			if errors.Is(err, fs.ErrNotExist) {
				return errDisplaced
			}
			return err
		})
	}
	return group.Wait()
}

// Create makes an empty table, and the namespaces above it.
func (c *Catalog) Create(ctx context.Context, name string, spec Spec) (*Table, error) {
	for {
		s, err := c.Stage(ctx, name, spec)
		if err != nil {
			return nil, err
		}
		if err := s.Permit.Establish(ctx); !errors.Is(err, errDisplaced) {
			return s.Table, err
		}
	}
}

// Declare reserves a name and a directory for a table that will be made later, and returns the directory.
func (c *Catalog) Declare(ctx context.Context, name string) (location string, err error) {
	err = c.change(ctx, func(tx *txn) error {
		t, err := parseTable(name)
		if err != nil {
			return err
		}
		if err := tx.checkUnused(ctx, t); err != nil {
			return err
		}
		if location, err = tx.allot(ctx, t); err == nil {
			tx.bind(t, location, state{Birth: anyBirth})
		}
		return err
	})
	return location, err
}
