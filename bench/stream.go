package main

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
)

const (
	tableName = "bench.orders"
	batchRows = 1 << 16
)

const orderColumns = "id BIGINT NOT NULL, customer BIGINT, amount DOUBLE, status STRING, note STRING, updated TIMESTAMP(6)"

var orderSchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "customer", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "amount", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
	{Name: "status", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "note", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "updated", Type: &arrow.TimestampType{Unit: arrow.Microsecond}, Nullable: true},
}, nil)

func toBatches(rows iter.Seq[order]) iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		b := array.NewRecordBuilder(memory.DefaultAllocator, orderSchema)
		for row := range rows {
			b.Field(0).(*array.Int64Builder).Append(row.id)
			b.Field(1).(*array.Int64Builder).Append(row.customer)
			b.Field(2).(*array.Float64Builder).Append(row.amount)
			b.Field(3).(*array.StringBuilder).Append(row.status)
			b.Field(4).(*array.StringBuilder).Append(row.note)
			b.Field(5).(*array.TimestampBuilder).Append(arrow.Timestamp(row.updated))
			if b.Field(0).Len() == batchRows && !yield(b.NewRecordBatch()) {
				return
			}
		}
		if b.Field(0).Len() > 0 {
			yield(b.NewRecordBatch())
		}
	}
}

func write(ctx context.Context, table *tarn.Table, batches []arrow.RecordBatch) (err error) {
	w, err := table.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	for _, batch := range batches {
		if err := w.Write(ctx, batch); err != nil {
			return err
		}
	}
	_, err = w.Commit(ctx, nil)
	return err
}

// digest stands for a multiset of rows, within one process.
type digest struct {
	rows int
	sum  uint64
}

var digestSeed = maphash.MakeSeed()

func (d *digest) add(row order) {
	d.rows++
	d.sum += maphash.Comparable(digestSeed, row)
}

func (d *digest) addBatch(batch arrow.RecordBatch) error {
	columns := batch.Columns()
	if len(columns) != orderSchema.NumFields() {
		return fmt.Errorf("%d columns, want %d", len(columns), orderSchema.NumFields())
	}
	for i, f := range orderSchema.Fields() {
		if c := columns[i]; !arrow.TypeEqual(c.DataType(), f.Type) || c.NullN() > 0 {
			return fmt.Errorf("column %s is %s with %d NULLs, want %s with none", f.Name, c.DataType(), c.NullN(), f.Type)
		}
	}
	for i := range int(batch.NumRows()) {
		d.add(order{
			id:       columns[0].(*array.Int64).Value(i),
			customer: columns[1].(*array.Int64).Value(i),
			amount:   columns[2].(*array.Float64).Value(i),
			status:   columns[3].(*array.String).Value(i),
			note:     columns[4].(*array.String).Value(i),
			updated:  int64(columns[5].(*array.Timestamp).Value(i)),
		})
	}
	return nil
}

func digestOf(rows iter.Seq[order]) (d digest) {
	for row := range rows {
		d.add(row)
	}
	return d
}
