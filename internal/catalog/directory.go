package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// birth is the time in a table's first schema, which never changes. It tells apart the tables that
// one directory holds in turn: Tarn gives no two the same.
type birth int64

const (
	unknownBirth birth = 0  // the first schema is missing or damaged
	ancientBirth birth = -1 // it has no time
	anyBirth     birth = -2 // of a declared table: whichever is made in its directory
)

func birthAt(millis int64) birth {
	if millis <= 0 {
		return ancientBirth
	}
	return birth(millis)
}

// occupant is what a directory holds.
type occupant struct {
	isTable bool
	birth   birth
}

// is reports whether the directory holds a table that may be the one of the given birth.
func (o occupant) is(b birth) bool {
	return o.isTable && (o.birth == b || o.birth == unknownBirth || b == anyBirth)
}

// look takes one request for a table, and two to find none.
func (c *Catalog) look(ctx context.Context, location string) (occupant, error) {
	r := c.warehouse.Sub(location)
	data, err := r.Get(ctx, meta.SchemaPath(0))
	if errors.Is(err, fs.ErrNotExist) {
		ids, err := meta.SchemaIDs(ctx, r)
		return occupant{isTable: len(ids) > 0}, err
	} else if err != nil {
		return occupant{}, err
	}
	found := occupant{isTable: true}
	var first struct{ TimeMillis int64 }
	if json.Unmarshal(data, &first) == nil { // damage is reported when the table is read
		found.birth = birthAt(first.TimeMillis)
	}
	return found, nil
}

// directories lists, sorted, the directories in dir.
func (c *Catalog) directories(ctx context.Context, dir string) ([]string, error) {
	var names []string
	for info, err := range c.warehouse.Reader().List(ctx, dir) {
		if err != nil {
			return nil, err
		}
		if info.IsDir {
			names = append(names, info.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// foldsCase asks a table that exists whether the store takes names that differ in case for one.
func (c *Catalog) foldsCase(ctx context.Context, table string) (bool, error) {
	if folds := c.folds.Load(); folds != nil {
		return *folds, nil
	}
	ids, err := meta.SchemaIDs(ctx, c.warehouse.Sub(table))
	if err != nil || len(ids) == 0 {
		return false, err
	}
	_, err = c.warehouse.Sub(table).Stat(ctx, strings.ToUpper(meta.SchemaPath(ids[0])))
	folds := err == nil
	if !folds && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	c.folds.Store(&folds)
	return folds, nil
}

// isAlias reports whether location, where a table was found, is only another spelling of a directory.
func (tx *txn) isAlias(ctx context.Context, location string) (bool, error) {
	if folds, err := tx.catalog.foldsCase(ctx, location); err != nil || !folds {
		return false, err
	}
	if err := tx.loadAll(ctx); err != nil {
		return false, err
	}
	for other := range tx.claims() {
		if other != location && strings.EqualFold(other, location) {
			return true, nil
		}
	}
	for dir := location; dir != "."; dir = path.Dir(dir) {
		if names, err := tx.catalog.directories(ctx, path.Dir(dir)); err != nil || !slices.Contains(names, path.Base(dir)) {
			return true, err
		}
	}
	return false, nil
}

// claims yields the directories that rows are about.
func (tx *txn) claims() iter.Seq[string] {
	return func(yield func(string) bool) {
		for k, r := range tx.version.rows {
			if k.kind == tableRow && !yield(r.location) || k.kind == directoryRow && !yield(k.id) {
				return
			}
		}
	}
}

// overlap returns a directory other than location that a row is about, and that is the same as it,
// lies inside it or contains it. It returns "" if there is none.
func (tx *txn) overlap(ctx context.Context, location string) (string, error) {
	folded := strings.ToLower(location)
	for other := range tx.claims() {
		switch {
		case other == location:
		case nested(other, location):
			return other, nil
		case nested(strings.ToLower(other), folded):
			if folds, err := tx.catalog.foldsCase(ctx, manifestDir); err != nil || folds {
				return other, err
			}
		}
	}
	return "", nil
}

// nested reports whether one of two paths is the other, or lies inside it.
func nested(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return strings.HasPrefix(b, a) && (len(a) == len(b) || b[len(a)] == '/')
}

// reserved reports whether a row keeps a directory for a table that has no schema there, or for
// work that may still change it.
func (tx *txn) reserved(location string) bool {
	d, natural := tx.get(directoryRow, location), tx.get(tableRow, naturalName(location))
	return d.Dropped != "" || d.Schema != "" || len(d.liveHolds()) > 0 || d.Birth == anyBirth ||
		natural.location == location && natural.Birth == anyBirth
}

// vacant reports whether a new table can have a directory.
func (tx *txn) vacant(ctx context.Context, location string) (bool, error) {
	if tx.reserved(location) {
		return false, nil
	}
	if other, err := tx.overlap(ctx, location); err != nil || other != "" {
		return false, err
	}
	// A new table must not adopt the snapshots of one that has lost its schemas.
	for _, dir := range []string{"schema", "snapshot"} {
		for _, err := range tx.catalog.warehouse.Sub(location).List(ctx, dir) {
			return false, err
		}
	}
	return true, nil
}
