package changes

import (
	"context"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var rowKinds = [...]int8{deleted: merge.Delete, inserted: merge.Insert, updateBefore: merge.UpdateBefore, updateAfter: merge.UpdateAfter}

// Diff gives out the rows, each with its Paimon row kind, that turn old into now. Both runs have the
// fields, and are in the order of the key's columns.
func Diff(ctx context.Context, fields []types.Field, key []int, old, now merge.Run, out func(column.Batch, []int8) error) error {
	how := newComparison(fields, nil, fields)
	how.key = key
	var named []int8
	return join(ctx, how, pair[batches]{batchesOf(old), batchesOf(now)}, func(b column.Batch, kinds []kind) error {
		named = named[:0]
		for _, k := range kinds {
			named = append(named, rowKinds[k])
		}
		return out(b, named)
	})
}
