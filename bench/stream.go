package main

import (
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Rows pass between processes as Arrow IPC streams, in batches of this many.
const batchRows = 1 << 16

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

func writeStream(path string, schema *arrow.Schema, batches iter.Seq[arrow.RecordBatch]) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := ipc.NewWriter(file, ipc.WithSchema(schema))
	defer func() { err = errors.Join(err, w.Close(), file.Close()) }()
	for batch := range batches {
		if err := w.Write(batch); err != nil {
			return err
		}
	}
	return nil
}

// readStream calls use with each batch, which is valid until use returns unless it is retained.
func readStream(path string, use func(arrow.RecordBatch) error) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	r, err := ipc.NewReader(file)
	if err != nil {
		return err
	}
	defer r.Release()
	for r.Next() {
		if err := use(r.RecordBatch()); err != nil {
			return err
		}
	}
	return r.Err()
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

// checkStream fails unless the file holds exactly the wanted rows.
func checkStream(path string, want digest) error {
	var got digest
	if err := readStream(path, got.addBatch); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("the %d rows read are not the %d expected", got.rows, want.rows)
	}
	return nil
}
