package inspect

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const batchRows = 4096

// A source emits the rows of a listing, and returns at once any error that emit returns.
type source[R any] func(ctx context.Context, at State, emit func(R) error) error

var errStopped = errors.New("the reader stopped")

func listing[R any](columns []columnOf[R], rows source[R]) lister {
	return func(at State) Listing {
		fields := make([]types.Field, len(columns))
		for i, c := range columns {
			fields[i] = types.Field{ID: i, Name: c.name, Type: c.dataType}
		}
		return Listing{fields, func(ctx context.Context) iter.Seq2[column.Batch, error] { return batches(ctx, at, columns, rows) }}
	}
}

func batches[R any](ctx context.Context, at State, columns []columnOf[R], rows source[R]) iter.Seq2[column.Batch, error] {
	return func(yield func(column.Batch, error) bool) {
		b := newBatcher(columns)
		err := rows(ctx, at, func(row R) error {
			if b.add(row); b.rows == batchRows && !yield(b.take(), nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(column.Batch{}, err)
		} else if b.rows > 0 {
			yield(b.take(), nil)
		}
	}
}

type batcher[R any] struct {
	columns  []columnOf[R]
	builders []array.Builder
	rows     int
}

func newBatcher[R any](columns []columnOf[R]) *batcher[R] {
	b := &batcher[R]{columns: columns}
	for _, c := range columns {
		b.builders = append(b.builders, array.NewBuilder(memory.DefaultAllocator, c.dataType.Arrow()))
	}
	return b
}

func (b *batcher[R]) add(row R) {
	for i, builder := range b.builders {
		b.columns[i].add(builder, row)
	}
	b.rows++
}

func (b *batcher[R]) take() column.Batch {
	batch := column.Batch{Rows: b.rows}
	for _, builder := range b.builders {
		batch.Columns = append(batch.Columns, builder.NewArray())
	}
	b.rows = 0
	return batch
}

// columnOf is a column of a listing whose rows are of type R.
type columnOf[R any] struct {
	name     string
	dataType types.Type
	add      func(array.Builder, R)
}

func required[R, V any](name string, c cell[V], get func(R) V) columnOf[R] {
	return columnOf[R]{name, c.dataType.Required(), func(b array.Builder, row R) { c.add(b, get(row)) }}
}

func optional[R, V any](name string, c cell[V], get func(R) manifest.Maybe[V]) columnOf[R] {
	return columnOf[R]{name, c.dataType, func(b array.Builder, row R) {
		if v := get(row); v.Valid {
			c.add(b, v.Value)
		} else {
			b.AppendNull()
		}
	}}
}

// nonZero is for the values that metadata leaves zero when it lacks them.
func nonZero[V comparable](v V) manifest.Maybe[V] {
	var zero V
	return manifest.Maybe[V]{Value: v, Valid: v != zero}
}

func nonNil[V any](v *V) manifest.Maybe[V] {
	if v == nil {
		return manifest.Maybe[V]{}
	}
	return manifest.Some(*v)
}

// cell says how a Go value is shown.
type cell[V any] struct {
	dataType types.Type
	add      func(array.Builder, V)
}

func addValue[V any](b array.Builder, v V) { b.(interface{ Append(V) }).Append(v) }

func addMillis(b array.Builder, v int64) { addValue(b, arrow.Timestamp(v)) }

// addCount shows an unknown count, which is negative, as NULL.
func addCount(b array.Builder, n int64) {
	if n < 0 {
		b.AppendNull()
	} else {
		addValue(b, n)
	}
}

func listOf[V any](item cell[V]) cell[[]V] {
	return cell[[]V]{types.Type{Kind: types.Array, Elem: &item.dataType}, func(b array.Builder, items []V) {
		list := b.(*array.ListBuilder)
		list.Append(true)
		for _, v := range items {
			item.add(list.ValueBuilder(), v)
		}
	}}
}

var (
	asInt       = cell[int32]{types.Type{Kind: types.Int}, addValue[int32]}
	asLong      = cell[int64]{types.Type{Kind: types.BigInt}, addValue[int64]}
	asText      = cell[string]{types.String, addValue[string]}
	asInstant   = cell[int64]{types.Type{Kind: types.TimestampLTZ, Precision: 3}, addMillis}
	asWallClock = cell[int64]{types.Type{Kind: types.Timestamp, Precision: 3}, addMillis}

	asNames  = listOf(asText)
	asCounts = listOf(cell[int64]{asLong.dataType, addCount})
	asPairs  = cell[map[string]string]{types.Type{Kind: types.Map, Key: &types.String, Elem: &types.String}, func(b array.Builder, pairs map[string]string) {
		m := b.(*array.MapBuilder)
		m.Append(true)
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			addValue(m.KeyBuilder(), key)
			addValue(m.ItemBuilder(), pairs[key])
		}
	}}
)
