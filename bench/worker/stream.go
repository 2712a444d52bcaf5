package worker

import (
	"errors"
	"iter"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// WriteStream saves batches as an Arrow IPC stream, in which rows pass between processes.
func WriteStream(path string, schema *arrow.Schema, batches iter.Seq[arrow.RecordBatch]) (err error) {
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

func readStream(path string, firstOnly bool) (batches []arrow.RecordBatch, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	r, err := ipc.NewReader(file)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	for r.Next() {
		r.RecordBatch().Retain()
		if batches = append(batches, r.RecordBatch()); firstOnly {
			break
		}
	}
	return batches, r.Err()
}

// Divide cuts batches into n parts with equal numbers of rows, and copies nothing.
func Divide(batches []arrow.RecordBatch, n int) [][]arrow.RecordBatch {
	var total, done int64
	for _, batch := range batches {
		total += batch.NumRows()
	}
	parts, each := make([][]arrow.RecordBatch, n), (total+int64(n)-1)/int64(n)
	for _, batch := range batches {
		for from := int64(0); from < batch.NumRows(); {
			rows := min(batch.NumRows()-from, each-done%each)
			parts[done/each] = append(parts[done/each], batch.NewSlice(from, from+rows))
			from, done = from+rows, done+rows
		}
	}
	return parts
}
