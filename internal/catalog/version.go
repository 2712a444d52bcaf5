package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// lastBirthProperty is in every snapshot of __manifest that Tarn commits.
const lastBirthProperty = "tarn.catalog.last-birth"

// version is the catalog as of one snapshot of __manifest, with the rows read so far.
type version struct {
	snapshot   *meta.Snapshot // nil until the first change
	properties map[string]string

	mu       lock
	view     *gate.View
	rows     map[key]row     // never changed once complete
	asked    map[string]bool // ids
	complete bool
}

// lock is held while the store is read, so a context must be able to give up on it.
type lock chan struct{}

func lastBirthIn(properties map[string]string) birth {
	n, _ := strconv.ParseInt(properties[lastBirthProperty], 10, 64) // none is zero
	return birth(n)
}

// current returns the latest version, provided that its flags allow the access.
func (c *Catalog) current(ctx context.Context, access options.Access) (*version, error) {
	v := c.last.Load()
	snapshot, err := c.latestSnapshot(ctx, v)
	if err != nil {
		return nil, inManifest(err)
	}
	properties, err := c.propertiesOf(ctx, snapshot)
	if err != nil {
		return nil, inManifest(err)
	}
	if v == nil || !v.snapshot.Same(snapshot) || !maps.Equal(v.properties, properties) {
		v = &version{mu: make(lock, 1), snapshot: snapshot, properties: properties, complete: snapshot == nil}
		c.last.Store(v)
	}
	return v, c.warehouse.CatalogFlags().Check(properties, access)
}

// inManifest keeps a fault of __manifest from passing for a table that is not found.
func inManifest(err error) error {
	if errors.Is(err, errs.NotFound) {
		return errs.New(errs.Corrupt, "%s: %v", manifestDir, err)
	}
	return fmt.Errorf("%s: %w", manifestDir, err)
}

// latestSnapshot takes two requests if nothing was committed since last, and one if nothing ever was.
func (c *Catalog) latestSnapshot(ctx context.Context, last *version) (*meta.Snapshot, error) {
	r := c.warehouse.Sub(manifestDir)
	if last != nil && last.snapshot != nil {
		// Expiry removes the oldest first, so the next has not expired if this one is there afterwards.
		switch _, err := r.Stat(ctx, meta.SnapshotPath(last.snapshot.ID+1)); {
		case errors.Is(err, fs.ErrNotExist):
			if s, err := meta.FindSnapshot(ctx, r, last.snapshot.ID); err != nil || s.Same(last.snapshot) {
				return s, err
			}
		case err != nil:
			return nil, err
		}
	}
	var names []string
	for info, err := range r.List(ctx, ".") {
		if err != nil {
			return nil, err
		}
		names = append(names, info.Name)
	}
	if slices.Contains(names, "_versions") {
		return nil, errs.New(errs.Unsupported, "it is a Lance dataset, so this is the root of a Lance directory namespace and not a warehouse")
	}
	if len(names) == 0 {
		return nil, nil
	}
	s, err := meta.LatestSnapshot(ctx, r)
	if s != nil || err != nil {
		return s, err
	}
	// The first snapshot is empty, so no other file comes before it.
	for _, name := range names {
		if name != "schema" && name != "manifest" && name != "snapshot" {
			return nil, errs.New(errs.Corrupt, "it holds %s but no snapshot", name)
		}
	}
	return nil, nil
}

// propertiesOf looks past the commits of engines that do not carry properties on, as Java does not.
func (c *Catalog) propertiesOf(ctx context.Context, s *meta.Snapshot) (properties map[string]string, err error) {
	for s != nil && err == nil {
		if _, ours := s.Properties[lastBirthProperty]; ours || c.warehouse.CatalogFlags().Present(s.Properties) {
			return s.Properties, nil
		}
		s, err = meta.FindSnapshot(ctx, c.warehouse.Sub(manifestDir), s.ID-1)
	}
	return nil, err
}

// load reads the rows that are stored under an id, or given "" all rows.
func (v *version) load(ctx context.Context, w *gate.Warehouse, id string) error {
	select {
	case v.mu <- struct{}{}:
		defer func() { <-v.mu }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if v.complete || v.asked[id] {
		return nil
	}
	if v.view == nil {
		view, err := w.View(ctx, manifestDir)
		if err != nil {
			return inManifest(err)
		}
		v.view, v.rows, v.asked = view, map[key]row{}, map[string]bool{}
	}
	var filter expr.Expr
	if id != "" {
		filter = expr.Compare(expr.Eq, "id", id)
	}
	if err := v.scan(ctx, filter); err != nil {
		return inManifest(err)
	}
	v.asked[id], v.complete = true, id == ""
	return nil
}

func (v *version) scan(ctx context.Context, filter expr.Expr) error {
	schema := v.view.Schema
	if err := checkManifestSchema(schema); err != nil {
		return err
	}
	predicate, err := expr.Bind(filter, schema.Fields)
	if err != nil {
		return err
	}
	splits := plan.Splits(ctx, v.view, plan.Request{Snapshot: v.snapshot, Filter: predicate})
	request := read.Request{Schema: schema, Columns: schema.Fields, Filter: predicate, Limit: -1}
	for batch, err := range read.Batches(ctx, v.view, splits, request) {
		if err != nil {
			return err
		}
		for i := range batch.Rows {
			r, err := rowAt(batch, i)
			if err != nil {
				return err
			}
			v.rows[r.key] = r
		}
	}
	return nil
}

func checkManifestSchema(s *meta.Schema) error {
	same := func(a, b types.Field) bool { return a.Name == b.Name && a.Type.Kind == b.Type.Kind }
	if !slices.EqualFunc(s.Fields, manifestFields, same) || !slices.Equal(s.PrimaryKeys, manifestKey) {
		return errs.New(errs.Corrupt, "its columns (%s) or its key are not a catalog's", strings.Join(types.Names(s.Fields), ", "))
	}
	return nil
}

// row returns a row that has been loaded.
func (v *version) row(k key) row {
	v.mu <- struct{}{}
	defer func() { <-v.mu }()
	return v.rows[k]
}
