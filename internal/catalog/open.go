package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"path"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/store"
)

// opened is a table as the catalog and its directory show it together.
type opened struct {
	schema   *meta.Schema // the latest
	unstored []unstored   // of its first schema and its first snapshot
}

// View opens the table for reading.
func (t *Table) View(ctx context.Context) (*gate.View, error) {
	var found opened
	v, err := t.catalog.warehouse.Through(t.Name, func(ctx context.Context) (_ *meta.Schema, err error) {
		found, err = t.open(ctx)
		return found.schema, err
	}).View(ctx, t.Location)
	if err != nil {
		return nil, err
	}
	for _, file := range found.unstored {
		v.Reader = withUnstored{v.Reader, file}
	}
	return v, nil
}

// CheckReadable returns errs.Incompatible if a reader flag has been set since the view was made.
func (t *Table) CheckReadable(ctx context.Context, v *gate.View) error {
	switch _, err := v.Stat(ctx, meta.SchemaPath(v.Schema.ID+1)); {
	case errors.Is(err, fs.ErrNotExist): // so the table's own flags are as they were
		_, err = t.catalog.current(ctx, options.Read)
		return err
	case err != nil:
		return err
	}
	_, err := t.open(ctx)
	return err
}

// Permit opens the table for writing. Whenever the permit checks again, it asks the catalog too.
func (t *Table) Permit(ctx context.Context) (*gate.Permit, error) {
	return t.catalog.warehouse.Through(t.Name, t.storedSchema).Permit(ctx, t.Location)
}

// PermitWithin is Permit for one directory of derived files.
func (t *Table) PermitWithin(ctx context.Context, dir string) (*gate.Permit, error) {
	return t.catalog.warehouse.Through(t.Name, t.storedSchema).PermitWithin(ctx, t.Location, dir)
}

// Schema returns the table's latest schema, provided that the reader flags of the catalog and of the
// table allow it. A table that has left the catalog is errs.NotFound.
func (t *Table) Schema(ctx context.Context) (*meta.Schema, error) {
	found, err := t.open(ctx)
	return found.schema, err
}

// storedSchema is Schema for a writer, and so completes a table whose creator has stopped halfway.
func (t *Table) storedSchema(ctx context.Context) (*meta.Schema, error) {
	found, err := t.open(ctx)
	if err != nil || len(found.unstored) == 0 {
		return found.schema, err
	}
	if err := t.catalog.resume(ctx, t.Location); err != nil {
		return nil, err
	}
	return t.Schema(ctx)
}

func (t *Table) open(ctx context.Context) (found opened, err error) {
	err = t.catalog.read(ctx, func(tx *txn) error {
		found, err = tx.open(ctx, t)
		// A drop deletes nothing before its commit, and a later table would have another birth.
		tx.settled = true
		return err
	})
	return found, err
}

func (tx *txn) open(ctx context.Context, t *Table) (opened, error) {
	if err := tx.load(ctx, directoryRow, t.Location); err != nil {
		return opened{}, err
	}
	gone := errs.New(errs.NotFound, "the table does not exist any more: it was dropped or deregistered")
	d, files := tx.get(directoryRow, t.Location), tx.catalog.warehouse.Sub(t.Location)
	if d.exists() && d.Owner == "" && d.Birth == t.birth {
		return opened{}, gone
	}
	schema, err := meta.LatestSchema(ctx, files)
	var found opened
	if errors.Is(err, errs.NotFound) {
		if d.Schema == "" {
			return opened{}, gone
		}
		schema, found.unstored = new(meta.Schema), []unstored{{meta.SchemaPath(0), d.Schema}}
		if err = json.Unmarshal([]byte(d.Schema), schema); err != nil {
			err = errs.New(errs.Corrupt, "%s: the schema in row %q: %v", manifestDir, d.id, err)
		}
	}
	if err != nil {
		return opened{}, err
	}
	there := occupant{true, birthAt(schema.TimeMillis)}
	if schema.ID != 0 {
		if there, err = tx.catalog.look(ctx, t.Location); err != nil {
			return opened{}, err
		}
	}
	if !there.is(t.birth) {
		return opened{}, gone
	}
	found.schema = schema
	if d.First != "" && d.Birth == t.birth {
		if ids, err := meta.SnapshotIDs(ctx, files); err != nil {
			return opened{}, err
		} else if len(ids) == 0 {
			found.unstored = append(found.unstored, unstored{meta.SnapshotPath(1), d.First})
		}
	}
	return found, tx.catalog.warehouse.TableFlags().Check(schema.Options, options.Read)
}

// unstored is a file of a table that is only in the catalog so far.
type unstored struct{ path, data string }

func (f unstored) info() store.Info {
	return store.Info{Name: path.Base(f.path), Size: int64(len(f.data))}
}

// withUnstored shows a reader such a file as if it were stored.
type withUnstored struct {
	store.Reader
	file unstored
}

func (r withUnstored) Get(ctx context.Context, name string) ([]byte, error) {
	if name == r.file.path {
		return []byte(r.file.data), nil
	}
	return r.Reader.Get(ctx, name)
}

func (r withUnstored) Stat(ctx context.Context, name string) (store.Info, error) {
	if name == r.file.path {
		return r.file.info(), nil
	}
	return r.Reader.Stat(ctx, name)
}

func (r withUnstored) List(ctx context.Context, dir string) iter.Seq2[store.Info, error] {
	if dir != path.Dir(r.file.path) {
		return r.Reader.List(ctx, dir)
	}
	return func(yield func(store.Info, error) bool) {
		own := r.file.info()
		for info, err := range r.Reader.List(ctx, dir) {
			if info.Name != own.Name && !yield(info, err) || err != nil {
				return
			}
		}
		yield(own, nil)
	}
}
