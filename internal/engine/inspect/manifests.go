package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

type listRow struct {
	manifest.Meta
	list                       string
	addedSnapshot              manifest.Maybe[int64]
	minPartition, maxPartition manifest.Maybe[string]
}

// The partition bounds are taken column by column, so they need not be partitions that exist.
var manifestColumns = []columnOf[*listRow]{
	required("name", asText, func(m *listRow) string { return m.Name }),
	required("list", asText, func(m *listRow) string { return m.list }),
	optional("added_snapshot", asLong, func(m *listRow) manifest.Maybe[int64] { return m.addedSnapshot }),
	required("file_size", asLong, func(m *listRow) int64 { return m.Size }),
	required("added_files", asLong, func(m *listRow) int64 { return m.Added }),
	required("deleted_files", asLong, func(m *listRow) int64 { return m.Deleted }),
	required("schema_id", asLong, func(m *listRow) int64 { return m.SchemaID }),
	optional("min_partition", asText, func(m *listRow) manifest.Maybe[string] { return m.minPartition }),
	optional("max_partition", asText, func(m *listRow) manifest.Maybe[string] { return m.maxPartition }),
	required("partition_null_counts", asCounts, func(m *listRow) []int64 { return m.PartitionStats.Nulls }),
	optional("min_bucket", asInt, func(m *listRow) manifest.Maybe[int32] { return m.MinBucket }),
	optional("max_bucket", asInt, func(m *listRow) manifest.Maybe[int32] { return m.MaxBucket }),
	optional("min_level", asInt, func(m *listRow) manifest.Maybe[int32] { return m.MinLevel }),
	optional("max_level", asInt, func(m *listRow) manifest.Maybe[int32] { return m.MaxLevel }),
	optional("min_row_id", asLong, func(m *listRow) manifest.Maybe[int64] { return m.MinRowID }),
	optional("max_row_id", asLong, func(m *listRow) manifest.Maybe[int64] { return m.MaxRowID }),
}

func manifests(ctx context.Context, at State, emit func(*listRow) error) error {
	if at.Snapshot == nil {
		return nil
	}
	base, delta, err := plan.Manifests(ctx, at.View, at.Snapshot)
	if err != nil {
		return err
	}
	added, err := at.firstListings(ctx, base)
	if err != nil {
		return err
	}
	printer := partitionPrinter(at.Schema.PartitionFields())
	for i, m := range slices.Concat(base, delta) {
		row := listRow{Meta: m, list: "base", addedSnapshot: nonZero(added[m.Name])}
		if i >= len(base) {
			row.list, row.addedSnapshot = "delta", manifest.Some(at.Snapshot.ID)
		}
		if stats := m.PartitionStats; !stats.Empty() {
			row.minPartition, row.maxPartition = printer.print(stats.Min), printer.print(stats.Max)
		}
		if printer.err != nil {
			return fmt.Errorf("read the partition bounds of %s: %w", meta.ManifestPath(m.Name), printer.err)
		}
		if err := emit(&row); err != nil {
			return err
		}
	}
	return nil
}

// firstListings returns the snapshot that wrote each manifest of the base list, whether as its
// delta or by merging others. Lists do not record it, so history is walked back until all are
// found. Those that reach into expired history are left out.
func (at State) firstListings(ctx context.Context, base []manifest.Meta) (map[string]int64, error) {
	first := map[string]int64{}
	pending := slices.Clone(base) // all in the base list of snapshot id
	for id := at.Snapshot.ID; len(pending) > 0; id-- {
		previous, err := at.previous(ctx, id)
		if previous == nil {
			return first, err
		}
		previousBase, previousDelta, err := plan.Manifests(ctx, at.View, previous)
		if errors.Is(at.orExpired(ctx, previous, err), errs.NotFound) {
			return first, nil
		} else if err != nil {
			return nil, err
		}
		inBase, inDelta := nameSet(previousBase), nameSet(previousDelta)
		pending = slices.DeleteFunc(pending, func(m manifest.Meta) bool {
			switch {
			case inBase[m.Name]:
				return false
			case inDelta[m.Name]:
				first[m.Name] = id - 1
			default:
				first[m.Name] = id
			}
			return true
		})
	}
	return first, nil
}

func nameSet(rows []manifest.Meta) map[string]bool {
	names := make(map[string]bool, len(rows))
	for _, m := range rows {
		names[m.Name] = true
	}
	return names
}
