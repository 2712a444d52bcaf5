package structs

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// NewBatcher returns a function that copies rows into a batch of the columns that T itself describes.
func NewBatcher[T any]() (func([]T) (arrow.RecordBatch, error), error) {
	d, err := Describe(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	plan, err := NewPlan[T](d.Fields)
	if err != nil {
		return nil, err
	}
	if len(plan.columns) > len(d.Fields) {
		return nil, errs.New(errs.Invalid, "%s has the field %s, which only a writer takes; use WriteRows", reflect.TypeFor[T](), conform.RowKindColumn)
	}
	schema := types.ArrowSchema(d.Fields)
	return func(rows []T) (arrow.RecordBatch, error) {
		encoded, err := plan.Encode(rows)
		if err != nil {
			return nil, err
		}
		b, _, err := conform.Borrow(encoded, d.Fields, nil)
		if err != nil {
			return nil, err
		}
		return array.NewRecordBatch(schema, b.Columns, int64(b.Rows)), nil
	}, nil
}
