package output

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestBinaryFormatsKeepEveryType(t *testing.T) {
	for _, field := range columntest.AllTypes() {
		t.Run(field.Type.String(), func(t *testing.T) {
			fields := []types.Field{field}
			rec := randomBatch(fields, 300)
			parts := []arrow.RecordBatch{rec.NewSlice(0, 101), rec.NewSlice(101, 300)}
			want := render(t, JSONL, fields, rec)

			stream, err := ipc.NewReader(strings.NewReader(render(t, Arrow, fields, parts...)))
			if err != nil {
				t.Fatal(err)
			}
			table, err := pqarrow.ReadTable(t.Context(), strings.NewReader(render(t, Parquet, fields, parts...)),
				nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
			if err != nil {
				t.Fatal(err)
			}
			for format, r := range map[Format]array.RecordReader{Arrow: stream, Parquet: array.NewTableReader(table, 0)} {
				var got string
				for r.Next() {
					got += render(t, JSONL, fields, r.RecordBatch())
				}
				if got != want {
					t.Errorf("%s (error %v):\n got %.300s\nwant %.300s", format, r.Err(), got, want)
				}
			}
		})
	}
}
