// Package inspect presents a table's metadata as tables of its own: snapshots, manifests, files
// and so on, in batches like those of a scan.
package inspect

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
)

// state is the version of a table that is being looked at.
type state struct {
	view     *gate.View
	snapshot *meta.Snapshot // nil for an empty table
	schema   *meta.Schema
}

type lister func(context.Context, state) ([]types.Field, iter.Seq2[column.Batch, error])

var listers = map[string]lister{
	"snapshots":  listing(snapshotColumns, snapshots),
	"manifests":  listing(manifestColumns, manifests),
	"files":      listing(fileColumns, files),
	"partitions": listing(partitionColumns, partitions),
	"schemas":    listing(schemaColumns, schemas),
	"options":    listing(optionColumns, options),
	"tags":       listing(tagColumns, tags),
	"consumers":  listing(consumerColumns, consumers),
}

// Table returns the columns and rows of one listing, as of a snapshot, which is nil for an empty
// table, and its schema. Tags and consumers have no history and are listed as they are now.
// Nothing is read until the batches are, and each iteration reads anew.
func Table(ctx context.Context, v *gate.View, what string, s *meta.Snapshot, schema *meta.Schema) (fields []types.Field, batches iter.Seq2[column.Batch, error], err error) {
	list := listers[what]
	if list == nil {
		names := slices.Sorted(maps.Keys(listers))
		return nil, nil, errs.New(errs.Invalid, "%q is not one of %s%s", what, strings.Join(names, ", "), suggest.Hint(what, names))
	}
	fields, batches = list(ctx, state{view: v, snapshot: s, schema: schema})
	return fields, batches, nil
}
