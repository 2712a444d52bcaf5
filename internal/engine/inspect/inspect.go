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

// State is the version of a table that is being looked at.
type State struct {
	View     *gate.View
	Snapshot *meta.Snapshot // nil for an empty table
	Schema   *meta.Schema
}

// Listing is metadata as rows. Each iteration of the batches reads them anew.
type Listing struct {
	Fields  []types.Field
	Batches func(context.Context) iter.Seq2[column.Batch, error]
}

type lister func(State) Listing

var listers = map[string]lister{
	"snapshots":  listing(snapshotColumns, snapshots),
	"manifests":  listing(manifestColumns, manifests),
	"files":      listing(fileColumns, files),
	"partitions": listing(partitionColumns, partitions),
	"schemas":    listing(schemaColumns, schemas),
	"options":    listing(optionColumns, options),
	"tags":       listing(tagColumns, tags),
	"consumers":  listing(consumerColumns, consumers),
	"writers":    listing(writerColumns, writers),
}

// Table returns one listing by name. Tags, consumers and writers have no history and are listed as they are
// when they are read.
func Table(at State, what string) (Listing, error) {
	list := listers[what]
	if list == nil {
		names := slices.Sorted(maps.Keys(listers))
		return Listing{}, errs.New(errs.Invalid, "%q is not one of %s%s", what, strings.Join(names, ", "), suggest.Hint(what, names))
	}
	return list(at), nil
}
