package tarn

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/upkeep"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// IcebergView describes the Iceberg table that shows a table's rows to other engines. Its locations
// are empty if it was never published. It is the caller's own, and later commits do not change it.
type IcebergView struct {
	Mode             string // the option tarn.iceberg.mode; empty if the view is published only on demand
	Location         string // the Iceberg table's root, as a URL
	MetadataLocation string // its current metadata file
	Metadata         []byte // that file's JSON

	Snapshot int64 // that it shows; 0 for none
	Lag      int64 // how many snapshots it is behind
	Stale    bool  // publishing would change it: it lags, or a schema, a tag or the table's place is new
	// FilesGone says that another engine's expiry removed a file that it needs, or that the table
	// has moved. Only [Table.IcebergStatus] looks.
	FilesGone bool
}

// PublishIceberg brings the table's Iceberg view up to date, and makes it if there is none. It writes
// nothing if the view is current. A table with [Definition.Iceberg] needs this only after another
// engine's commits, or a publication that failed.
//
// A type that Iceberg cannot carry, or tarn.iceberg.mode=off, is [ErrUnsupported].
func (t *Table) PublishIceberg(ctx context.Context) (IcebergView, error) {
	view, err := t.publish(ctx)
	if err == nil && view.Mode == options.NoView {
		err = errs.New(ErrUnsupported, "it has no Iceberg view, since %s=%s; unset that option to have one", options.IcebergMode, options.NoView)
	}
	if err != nil {
		return IcebergView{}, t.named(err)
	}
	return view, nil
}

// IcebergStatus describes the table's Iceberg view, and writes nothing.
func (t *Table) IcebergStatus(ctx context.Context) (IcebergView, error) {
	view, err := t.view(ctx)
	if err != nil {
		return IcebergView{}, err
	}
	status, err := iceberg.Inspect(ctx, view)
	return IcebergView(status), t.named(err)
}

func (t *Table) publish(ctx context.Context) (IcebergView, error) {
	// Goroutines that raced would only repeat each other's work.
	select {
	case t.publishing <- struct{}{}:
		defer func() { <-t.publishing }()
	case <-ctx.Done():
		return IcebergView{}, ctx.Err()
	}
	result, err := iceberg.Publisher{
		Open:   func(ctx context.Context) (*gate.Permit, error) { return t.entry.PermitWithin(ctx, ledger.Dir) },
		Memory: t.catalog.options.Memory, TempDir: t.catalog.options.TempDir,
	}.Publish(ctx)
	if len(result.Released) > 0 {
		if permit, err := t.entry.Permit(ctx); err == nil { // else the table's files are another engine's to remove
			t.warn(upkeep.Release(ctx, permit, result.Released))
		}
	}
	return IcebergView(result.Status), err
}

// republish follows a change that has landed, and so cannot fail it. schemaID is that of the
// change's snapshot, if there is one, and may be later than v's.
func (t *Table) republish(ctx context.Context, v *gate.View, schemaID int64) {
	schema, err := v.SchemaByID(ctx, max(schemaID, v.Schema.ID))
	if err == nil && options.HasIceberg(schema.Options) {
		_, err = t.publish(ctx)
	}
	t.warnUnpublished(err)
}

// redefined is republish after a new schema, which may also have switched the view off.
func (t *Table) redefined(ctx context.Context) {
	schema, err := t.entry.Schema(ctx)
	if err == nil && hasIcebergMode(schema.Options) {
		_, err = t.publish(ctx)
	}
	t.warnUnpublished(err)
}

// hasIcebergMode is also true of a view that is switched off, which a publication removes.
func hasIcebergMode(given map[string]string) bool { return given[options.IcebergMode] != "" }

func (t *Table) warnUnpublished(err error) {
	if err != nil {
		t.catalog.options.Logger.Warn("the data was committed, but the Iceberg view was not brought up to date; the next commit or publication will do it",
			"table", t.name, "error", err)
	}
}
