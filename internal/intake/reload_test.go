package intake

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestWhatScanWritesLoadsBack(t *testing.T) {
	fields := columntest.AllTypes()
	for i, f := range fields {
		if f.Type.Kind == types.Vector { // a table takes no vector with NULL in it
			fields[i].Type.Elem = new(f.Type.Elem.Required())
		}
	}
	want := columntest.Random(rand.New(rand.NewPCG(1, 2)), fields, 1000)
	for _, format := range []output.Format{"csv", "tsv", "jsonl", "parquet", "arrow"} {
		var file bytes.Buffer
		w, err := output.NewWriter(&file, format, fields)
		if err != nil {
			t.Fatal(err)
		}
		if err := w.Write(array.NewRecordBatch(types.ArrowSchema(fields), want.Columns, int64(want.Rows))); err != nil {
			t.Fatal(err)
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		row := 0
		in := open(t, Options{Format: string(format), Stdin: &file}, "-")
		in.chunkBytes, in.pageBytes = 50_000, 50_000
		for b, err := range in.Batches(t.Context(), fields, ReadOptions{}) {
			if err != nil {
				t.Fatalf("%s: %v", format, err)
			}
			got, _, err := conform.Batch(b.Record, fields, nil)
			if err != nil {
				t.Fatalf("%s: %v", format, err)
			}
			for i, f := range fields {
				part := want.Slice(row, row+got.Rows).Columns[i]
				if !array.ApproxEqual(got.Columns[i], part, array.WithNaNsEqual(true), array.WithAbsTolerance(0)) {
					t.Errorf("%s: %s differs after row %d\ngot  %.300v\nwant %.300v", format, f.Type, row, got.Columns[i], part)
				}
			}
			row += got.Rows
		}
		if row != want.Rows {
			t.Errorf("%s: got %d rows", format, row)
		}
	}
}
