package gate

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Site is the right to begin or end the table in one directory, whatever features it uses. It is
// for the catalog, which knows when the directory is its own.
type Site struct {
	warehouse *Warehouse
	location  string
	check     func(context.Context) error
}

// Site returns a site that calls check before it writes, and before each batch of deletes.
func (w *Warehouse) Site(location string, check func(context.Context) error) *Site {
	return &Site{w, location, func(ctx context.Context) error {
		if err := checkLocation(location); err != nil {
			return err
		}
		return check(ctx)
	}}
}

// StoreSchema stores a table's first schema, unless it is there. If another is, the error is errs.Exists.
func (s *Site) StoreSchema(ctx context.Context, schema []byte) error {
	return s.create(ctx, meta.SchemaPath(0), schema)
}

// StoreSnapshot is StoreSchema for the table's first snapshot.
func (s *Site) StoreSnapshot(ctx context.Context, snapshot []byte) error {
	if err := s.create(ctx, meta.SnapshotPath(1), snapshot); err != nil {
		return err
	}
	p := s.permit()
	ids, err := meta.SnapshotIDs(ctx, p)
	if err != nil || len(ids) == 0 {
		return err
	}
	if ids[len(ids)-1] == 1 {
		_ = p.Put(ctx, meta.LatestHint, []byte("1")) // a hint is never needed
		_ = p.Swap(ctx, meta.EarliestHint, nil, []byte("1"))
		return nil
	}
	// Expiry removes the oldest first, so a gap means that others stored this one, and expired it.
	if _, err = p.Stat(ctx, meta.SnapshotPath(2)); errors.Is(err, fs.ErrNotExist) {
		return p.remove(ctx, []string{meta.SnapshotPath(1)})
	}
	return err
}

func (s *Site) permit() *Permit {
	view := &View{Reader: s.warehouse.Sub(s.location), Location: s.location}
	return &Permit{View: view, warehouse: s.warehouse, owned: map[string]struct{}{}, floor: s.location}
}

func (s *Site) create(ctx context.Context, name string, data []byte) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	p := s.permit()
	err := p.CreateBytes(ctx, name, data)
	if err == nil {
		return nil
	}
	switch stored, readErr := p.Get(ctx, name); {
	case readErr != nil:
		return err
	case !bytes.Equal(stored, data):
		return errTaken(s.location)
	}
	return nil
}

// RemoveIfEmpty removes the directory if it is one of a disk, and holds nothing.
func (s *Site) RemoveIfEmpty(ctx context.Context) error {
	for _, err := range s.warehouse.store.List(ctx, s.location) {
		return err
	}
	return s.delete(ctx, s.location)
}

// Clear removes everything in the directory. The schemas go first, and with them the table as other
// engines see it; then the snapshots, which a table made there by another engine would adopt.
func (s *Site) Clear(ctx context.Context) error {
	schemas, snapshots := path.Join(s.location, "schema"), path.Join(s.location, "snapshot")
	if err := s.delete(ctx, s.location, schemas, snapshots, path.Join(s.location, meta.SchemaPath(0))); err != nil {
		return err
	}
	for _, dir := range []string{schemas, snapshots, s.location} {
		if err := s.clear(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

// clear deletes each name before it looks inside. That leaves a directory with files as it is, but
// unlinks a symbolic link, so the walk never follows one out of the table.
func (s *Site) clear(ctx context.Context, dir string) error {
	var names, dirs []string
	for info, err := range s.warehouse.store.List(ctx, dir) {
		if err != nil {
			return err
		}
		name := dir + "/" + info.Name
		if !fs.ValidPath(name) {
			return errs.New(errs.Corrupt, "%q is not a path inside %s", name, s.location)
		}
		if names = append(names, name); info.IsDir {
			dirs = append(dirs, name)
		}
	}
	const batchSize = 1000
	for batch := range slices.Chunk(names, batchSize) {
		if err := s.delete(ctx, batch...); err != nil {
			return err
		}
	}
	for _, sub := range dirs {
		if err := s.clear(ctx, sub); err != nil {
			return err
		}
	}
	return s.warehouse.store.Delete(ctx, dir) // only if it is empty, so it needs no check
}

func (s *Site) delete(ctx context.Context, names ...string) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	return s.warehouse.store.Delete(ctx, names...)
}
