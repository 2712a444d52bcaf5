package cli

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/intake"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// measureAbove is the size of input past which an extra pass pays: taking all of it for one
// partition would give every partition too many buckets.
const measureAbove = 4 << 30

// sizesBuckets reports whether the largest partition decides the bucket count of a new table.
func sizesBuckets(def tarn.Definition) bool {
	return len(def.PartitionBy) > 0 && len(def.Key) > 0 && def.Options["bucket"] == ""
}

// largestPartition returns the share of the input's rows that its largest partition holds. A bad
// definition or value gives 1, and is left for the load to report in full.
func largestPartition(ctx context.Context, in *intake.Input, def tarn.Definition) (float64, error) {
	fields, err := fieldsOf(def.Columns)
	if err != nil {
		return 0, err
	}
	fields = slices.DeleteFunc(fields, func(f types.Field) bool {
		return !slices.Contains(def.PartitionBy, f.Name) || !f.Type.Scalar()
	})
	if len(fields) != len(def.PartitionBy) {
		return 1, nil
	}
	var (
		encoder       = binrow.NewEncoder(fields)
		counts        = map[string]*int64{}
		largest, rows int64
	)
	for batch, err := range in.Batches(ctx, fields, intake.ReadOptions{IgnoreUnknown: true}) {
		if err != nil {
			return 0, err
		}
		b, _, err := conform.Batch(batch.Record, fields, nil)
		if err != nil {
			return 1, nil
		}
		encoder.Reset(b.Columns)
		for i := range b.Rows {
			partition := encoder.Row(i)
			count := counts[string(partition)]
			if count == nil {
				count = new(int64)
				counts[string(partition)] = count
			}
			*count++
			largest = max(largest, *count)
		}
		rows += int64(b.Rows)
	}
	return float64(largest) / float64(max(rows, 1)), nil
}
