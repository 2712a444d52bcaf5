package tarn

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/lance"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

// ExportLance writes the rows of a scan from [Table.Scan] as the new Lance dataset name+".lance" at
// the root of dst, and returns their number. The dataset's version is the snapshot's id, and the rows
// of a table with lineage keep their ids and versions.
//
// A dataset that exists is [ErrExists]. A map or a NULL struct is [ErrUnsupported], and a Lance
// catalog in dst that has a feature flag is [ErrIncompatible]. A failure leaves no file behind,
// unless it is [ErrOutcomeUnknown]. The call borrows dst, and uses it from several goroutines.
func (s *Scan) ExportLance(ctx context.Context, dst store.Store, name string) (rows int64, err error) {
	if s.wanted == nil {
		return 0, invalid("only a scan of a table's rows, from Table.Scan, can be exported")
	}
	if dst == nil {
		return 0, invalid("the store to export to is nil")
	}
	if err := s.recheck(ctx); err != nil {
		return 0, s.failed(ctx, err)
	}
	request := s.request
	request.Memory /= 2 // the rest is for the dataset's pages
	d := lance.Dataset{
		Name: name, Columns: slices.DeleteFunc(slices.Clone(request.Columns), func(f types.Field) bool { return meta.IsLineage(f.ID) }),
		Version: max(s.snapshot.ID, 1), Lineage: s.view.Options.RowTracking,
		Memory: request.Memory, TempDir: request.TempDir,
	}
	if d.Lineage {
		request.Columns = slices.Concat(d.Columns, meta.LineageFields)
	}
	if snapshot := s.wanted.Snapshot; snapshot != nil && snapshot.NextRowID != nil {
		d.NextRowID = *snapshot.NextRowID
	}
	result, err := lance.Export(ctx, dst, d, func(yield func(column.Batch, error) bool) {
		for b, err := range read.Batches(ctx, s.view, s.splits(ctx), request) {
			if !yield(b, s.failed(ctx, err)) {
				return
			}
		}
	})
	if result.UnknownCreation > 0 {
		s.table.catalog.options.Logger.WarnContext(ctx, "rows whose creation version is unknown were exported as created at version 1",
			"table", s.table.name, "rows", result.UnknownCreation)
	}
	return result.Rows, err
}
