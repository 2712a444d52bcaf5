package structs

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// EncodeKeys encodes structs of a key's columns, or plain values of its only one.
func EncodeKeys[K any](key []types.Field, keys []K) (arrow.RecordBatch, error) {
	t := reflect.TypeFor[K]()
	if isRow(t) {
		plan, err := NewPlan[K](key)
		if err != nil {
			return nil, err
		}
		return plan.Encode(keys)
	}
	if len(key) > 1 {
		return nil, errs.New(errs.Invalid, "its key is %q, which takes a struct, not %s", types.Names(key), t)
	}
	columns, err := bind([]member{{name: key[0].Name, goType: t}}, key, conform.InColumn)
	if err != nil {
		return nil, err
	}
	return (&Plan[K]{columns}).Encode(keys)
}
