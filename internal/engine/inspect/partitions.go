package inspect

import (
	"context"
	"maps"
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

type partition struct {
	values                 []types.Value
	text                   manifest.Maybe[string]
	files, rows, bytes     int64
	totalBuckets           int32 // of the newest file
	lastTime, lastSnapshot manifest.Maybe[int64]
}

var totalColumns = []columnOf[*partition]{
	optional("partition", asText, func(p *partition) manifest.Maybe[string] { return p.text }),
	required("file_count", asLong, func(p *partition) int64 { return p.files }),
	required("row_count", asLong, func(p *partition) int64 { return p.rows }),
	required("file_size", asLong, func(p *partition) int64 { return p.bytes }),
}

var partitionColumns = slices.Concat(totalColumns, []columnOf[*partition]{
	required("total_buckets", asInt, func(p *partition) int32 { return p.totalBuckets }),
})

// partitions lists those that have files.
func partitions(ctx context.Context, at State, emit func(*partition) error) error {
	totals := newTotals(at.Schema)
	if err := at.eachEntry(ctx, func(e *manifest.Entry) error { return totals.add(e, nil) }); err != nil {
		return err
	}
	return totals.each(emit)
}

// totals sums files by partition.
type totals struct {
	printer *rowPrinter
	byRow   map[string]*partition
}

func newTotals(s *meta.Schema) totals {
	return totals{partitionPrinter(s.PartitionFields()), map[string]*partition{}}
}

// add counts a file. by is the snapshot that added it, or nil if that is unknown.
func (t totals) add(e *manifest.Entry, by *meta.Snapshot) error {
	p := t.byRow[string(e.Partition)]
	if p == nil {
		values, err := binrow.Decode(nil, t.printer.fields, e.Partition)
		if err != nil {
			return entryError(e, err)
		}
		p = &partition{values: values, text: t.printer.print(e.Partition)}
		t.byRow[string(e.Partition)] = p
	}
	p.files++
	p.rows += e.File.Rows
	p.bytes += e.File.Size
	p.totalBuckets = e.TotalBuckets
	if by != nil {
		p.lastTime = manifest.Some(max(p.lastTime.Value, by.TimeMillis))
		p.lastSnapshot = manifest.Some(max(p.lastSnapshot.Value, by.ID))
	}
	return nil
}

// each emits the partitions in the order of their values.
func (t totals) each(emit func(*partition) error) error {
	byValues := func(a, b *partition) int { return slices.CompareFunc(a.values, b.values, types.Compare) }
	for _, p := range slices.SortedFunc(maps.Values(t.byRow), byValues) {
		if err := emit(p); err != nil {
			return err
		}
	}
	return nil
}
