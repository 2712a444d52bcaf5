package catalog

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"strconv"
	"time"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	manifestDir = "__manifest"

	compactEvery  = 8  // snapshots
	keptSnapshots = 64 // so that a reader or writer that stalls for a moment finds its own
)

var (
	manifestKey    = []string{"id", "type"}
	manifestFields = []types.Field{
		{Name: "id", Type: types.String},
		{Name: "type", Type: types.String},
		{Name: "location", Type: types.String},
		{Name: "properties", Type: types.String},
		{Name: "state", Type: types.String},
	}
	// Finding one name reads one bucket, and manifests that are few and small.
	manifestOptions = map[string]string{
		"bucket": "32", "bucket-key": "id", "metadata.stats-mode": "none", "manifest.merge-min-count": "2",
		"commit.min-retry-wait": "1 ms", "commit.max-retry-wait": "100 ms",
	}
)

// manifestPermit returns a permit for __manifest that heeds the catalog's writer flags.
func (c *Catalog) manifestPermit(ctx context.Context, create bool) (*gate.Permit, error) {
	w := c.warehouse.Through(manifestDir, func(ctx context.Context) (*meta.Schema, error) {
		if err := c.CheckWritable(ctx); err != nil {
			return nil, err
		}
		schema, err := meta.LatestSchema(ctx, c.warehouse.Sub(manifestDir))
		if err != nil {
			return nil, err
		}
		return schema, checkManifestSchema(schema)
	})
	p, err := w.Permit(ctx, manifestDir)
	if !create || !errors.Is(err, errs.NotFound) {
		return p, err
	}
	schema, err := Spec{Fields: manifestFields, Key: manifestKey, Options: manifestOptions}.schema(time.Now())
	if err != nil {
		return nil, err
	}
	return w.PermitNew(ctx, manifestDir, schema)
}

// commit puts a transaction's edits directly on top of its version, or fails with errOvertaken.
func (c *Catalog) commit(ctx context.Context, tx *txn) error {
	s, err := c.apply(ctx, tx)
	if errors.Is(err, errOvertaken) || errors.Is(err, errs.Exists) { // another process made __manifest
		return errOvertaken
	} else if err != nil {
		return inManifest(err)
	}
	next := &version{mu: make(lock, 1), snapshot: s, properties: s.Properties, rows: map[key]row{}, complete: true}
	maps.Copy(next.rows, tx.version.rows)
	for k, r := range tx.edits {
		if next.rows[k] = r; !r.exists() {
			delete(next.rows, k)
		}
		if k.kind == tableRow || k.kind == namespaceRow {
			c.warehouse.Observer.Log(ctx, slog.LevelInfo, "changed the catalog", string(k.kind), k.id, "exists", r.exists())
		}
	}
	c.last.Store(next)
	if s.ID%compactEvery == 0 || len(tx.edits) > compactEvery {
		c.warn(ctx, "the catalog was changed, but not compacted", c.upkeep(ctx, next))
	}
	return nil
}

func (c *Catalog) apply(ctx context.Context, tx *txn) (*meta.Snapshot, error) {
	base := tx.version.snapshot
	p, err := c.manifestPermit(ctx, base == nil)
	if err != nil {
		return nil, err
	}
	o := commit.Options{Properties: func(latest *meta.Snapshot) (map[string]string, error) {
		if !latest.Same(base) {
			return nil, errOvertaken
		}
		return c.carry(ctx, latest, tx.lastBirth)
	}}
	if base == nil {
		// An empty snapshot comes first, so that data files without one are known to be damage.
		if base, err = commit.Apply(ctx, p, commit.Changes{Overwrite: true}, o); err != nil {
			return nil, err
		}
	}
	changes, err := prepare(ctx, p, tx.edits)
	if err != nil {
		return nil, err
	}
	s, err := commit.Apply(ctx, p, changes, o)
	if err != nil {
		c.warn(ctx, "unused files were left in "+manifestDir, write.Discard(ctx, p, changes))
	}
	return s, err
}

func prepare(ctx context.Context, p *gate.Permit, edits map[key]row) (changes commit.Changes, err error) {
	batch, kinds, err := batchOf(edits)
	if err != nil {
		return changes, err
	}
	w, err := write.New(p, write.Options{})
	if err != nil {
		return changes, err
	}
	if err = w.Write(ctx, batch, kinds); err == nil {
		changes, err = w.Prepare(ctx)
	}
	if err != nil {
		err = errors.Join(err, w.Abort(ctx))
	}
	return changes, err
}

// carry returns the properties for the snapshot after latest, if its flags allow one.
func (c *Catalog) carry(ctx context.Context, latest *meta.Snapshot, born birth) (map[string]string, error) {
	properties, err := c.propertiesOf(ctx, latest)
	if err != nil {
		return nil, err
	}
	flags := c.warehouse.CatalogFlags()
	if err := flags.Check(properties, options.Write); err != nil {
		return nil, err
	}
	properties = flags.Stamp(properties)
	properties[lastBirthProperty] = strconv.FormatInt(int64(max(born, lastBirthIn(properties))), 10)
	return properties, nil
}
