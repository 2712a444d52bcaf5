package main

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
)

// A wide row has an id and this many columns of each kind: a count, an amount, a time, a status and a note.
const wideGroups = 4

func wideColumns() string {
	columns := "id BIGINT NOT NULL"
	for g := range wideGroups {
		columns += fmt.Sprintf(", count%[1]d BIGINT, amount%[1]d DOUBLE, time%[1]d TIMESTAMP(6), status%[1]d STRING, note%[1]d STRING", g)
	}
	return columns
}

// wideRows yields the ids below size, in order, with the columns of the schema.
func wideRows(schema *arrow.Schema, size int) iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		var note []byte
		for from := 0; from < size; from += batchRows {
			to := min(from+batchRows, size)
			b.Reserve(to - from)
			for id := from; id < to; id++ {
				b.Field(0).(*array.Int64Builder).Append(int64(id))
				for g := range wideGroups {
					fields, x := b.Fields()[1+5*g:], mix(uint64(id*wideGroups+g+1))
					y := mix(x)
					fields[0].(*array.Int64Builder).Append(int64(x % 200_000))
					fields[1].(*array.Float64Builder).Append(float64(x>>20%100_000) / 100)
					fields[2].(*array.TimestampBuilder).Append(arrow.Timestamp(1_700_000_000_000_000 + y%30_000_000_000_000))
					fields[3].(*array.StringBuilder).Append(statuses[x>>40%uint64(len(statuses))])
					note = append(append(note[:0], remarks[x>>50%uint64(len(remarks))]...), " ref "...)
					note = strconv.AppendUint(note, y>>16, 36)
					fields[4].(*array.StringBuilder).BinaryBuilder.Append(note)
				}
			}
			if !yield(b.NewRecordBatch()) {
				return
			}
		}
	}
}

// fingerprint is the value that a backfill gives a row. Its 8 bytes do not compress.
func fingerprint(id int64) int64 { return int64(mix(^uint64(id))) }

// fingerprints returns batches of ids and their fingerprints, in a column of the given name.
func fingerprints(name string, count int, idAt func(i int) int64) (batches []arrow.RecordBatch) {
	long := arrow.PrimitiveTypes.Int64
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: long}, {Name: name, Type: long, Nullable: true}}, nil)
	for from := 0; from < count; from += batchRows {
		rows := min(batchRows, count-from)
		ids, values := make([]int64, rows), make([]int64, rows)
		for i := range ids {
			ids[i] = idAt(from + i)
			values[i] = fingerprint(ids[i])
		}
		batches = append(batches, array.NewRecordBatch(schema, []arrow.Array{column.FromValues(long, ids), column.FromValues(long, values)}, int64(rows)))
	}
	return batches
}
