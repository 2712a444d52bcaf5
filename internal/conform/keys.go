package conform

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Keys is Batch for a record that must have exactly the columns of a key, and no NULL in them.
func Keys(rec arrow.RecordBatch, key []types.Field) (column.Batch, error) {
	if rec == nil {
		return column.Batch{}, errs.New(errs.Invalid, "the batch of keys is nil")
	}
	given, names := fieldNames(rec.Schema().Fields()), types.Names(key)
	if !slices.Equal(slices.Sorted(slices.Values(given)), slices.Sorted(slices.Values(names))) {
		return column.Batch{}, errs.New(errs.Invalid, "its key is %q, not %q", names, given)
	}
	key = slices.Clone(key)
	for i := range key {
		key[i].Type = key[i].Type.Required()
	}
	keys, _, err := Batch(rec, key, nil)
	return keys, err
}
