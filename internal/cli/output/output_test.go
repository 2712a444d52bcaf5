package output

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// batch builds rows from JSON, as Arrow's own reader understands it.
func batch(t testing.TB, schema, rows string) ([]types.Field, arrow.RecordBatch) {
	t.Helper()
	fields, err := types.ParseFields(schema)
	if err != nil {
		t.Fatal(err)
	}
	rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, types.ArrowSchema(fields), strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	return fields, rec
}

func randomBatch(fields []types.Field, rows int) arrow.RecordBatch {
	b := columntest.Random(rand.New(rand.NewPCG(1, 2)), fields, rows)
	return array.NewRecordBatch(types.ArrowSchema(fields), b.Columns, int64(rows))
}

func render(t testing.TB, f Format, fields []types.Field, batches ...arrow.RecordBatch) string {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, f, fields)
	if err != nil {
		t.Fatal(err)
	}
	for _, rec := range batches {
		if err := w.Write(rec); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextFormats(t *testing.T) {
	tests := []struct{ name, schema, rows, csv, jsonl string }{
		{
			"NULL and the empty string", "s STRING", `[{"s":null},{"s":""},{"s":"NULL"}]`,
			"s\n\n\"\"\nNULL\n", `{"s":null}` + "\n" + `{"s":""}` + "\n" + `{"s":"NULL"}` + "\n",
		},
		{
			"quoting", "`a;b` STRING, `\"` STRING", `[{"a;b":"x,\"y\"\r\n","\"":"\\\u0001é"}]`,
			"\"a;b\",\"\"\"\"\n\"x,\"\"y\"\"\r\n\",\\\x01é\n", `{"a;b":"x,\"y\"\r\n","\"":"\\\u0001é"}` + "\n",
		},
		{
			"numbers", "i BIGINT, d DECIMAL(38,2), f FLOAT, n DOUBLE, m DOUBLE",
			`[{"i":9007199254740993,"d":"123456789012345678901234567890.10","f":0.1,"n":"NaN","m":"-Inf"}]`,
			"i,d,f,n,m\n9007199254740993,123456789012345678901234567890.10,0.1,NaN,-Infinity\n",
			`{"i":9007199254740993,"d":123456789012345678901234567890.10,"f":0.1,"n":"NaN","m":"-Infinity"}` + "\n",
		},
		{
			"times and bytes", "d DATE, t TIMESTAMP(6) WITH LOCAL TIME ZONE, b BYTES, e BYTES",
			`[{"d":"1969-12-31","t":"2024-01-31T13:45:00.000001Z","b":"AP8=","e":""}]`,
			"d,t,b,e\n1969-12-31,2024-01-31T13:45:00.000001Z,\\x00ff,\\x\n",
			`{"d":"1969-12-31","t":"2024-01-31T13:45:00.000001Z","b":"\\x00ff","e":"\\x"}` + "\n",
		},
		{
			"nested", "a ARRAY<INT>, m MAP<INT, ROW<s STRING>>",
			`[{"a":[1,null],"m":[{"key":7,"value":{"s":"x"}},{"key":8,"value":null}]},{"a":[],"m":null}]`,
			"a,m\n" + `"[1,null]","{""7"":{""s"":""x""},""8"":null}"` + "\n[],\n",
			`{"a":[1,null],"m":{"7":{"s":"x"},"8":null}}` + "\n" + `{"a":[],"m":null}` + "\n",
		},
		{"no rows", "a INT, s STRING", `[]`, "a,s\n", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			fields, rec := batch(t, tt.schema, tt.rows)
			for format, want := range map[Format]string{CSV: tt.csv, JSONL: tt.jsonl} {
				if got := render(t, format, fields, rec); got != want {
					t.Errorf("%s:\n got %q\nwant %q", format, got, want)
				}
			}
		})
	}
}

func TestTSVQuotesTabsNotCommas(t *testing.T) {
	fields, rec := batch(t, "a STRING, b STRING", `[{"a":"x,y","b":"x\ty"}]`)
	if got, want := render(t, TSV, fields, rec), "a\tb\nx,y\t\"x\ty\"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONStaysValidForBytesThatAreNotText(t *testing.T) {
	if got, want := string(appendJSONString(nil, []byte("a\xffé\uFFFD"))), "\"a\\ufffdé\uFFFD\""; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStandardLibraryReadsEveryTypeInOrder(t *testing.T) {
	const rows = 3*minShare + 1
	fields := columntest.AllTypes()
	rec := randomBatch(fields, rows)
	records, err := csv.NewReader(strings.NewReader(render(t, CSV, fields, rec))).ReadAll()
	if err != nil || len(records) != rows+1 {
		t.Fatalf("%d CSV records, error %v", len(records), err)
	}
	decoder := json.NewDecoder(strings.NewReader(render(t, JSONL, fields, rec)))
	for row, id := range rec.Column(0).(*array.Int64).Int64Values() {
		var object map[string]json.RawMessage
		if err := decoder.Decode(&object); err != nil {
			t.Fatalf("row %d: %v", row, err)
		}
		if want := strconv.FormatInt(id, 10); records[row+1][0] != want || string(object["id"]) != want {
			t.Fatalf("row %d has id %s in CSV and %s in JSON, want %s", row, records[row+1][0], object["id"], want)
		}
		for c, f := range fields {
			if null := string(object[f.Name]) == "null"; null != rec.Column(c).IsNull(row) {
				t.Fatalf("row %d, column %s is %s", row, f.Name, object[f.Name])
			}
		}
	}
}

func TestNoAllocationPerRow(t *testing.T) {
	const rows = 4000
	fields := columntest.AllTypes()
	rec := randomBatch(fields, rows)
	for _, format := range []Format{CSV, JSONL} {
		w, err := NewWriter(io.Discard, format, fields)
		if err != nil {
			t.Fatal(err)
		}
		allocations := testing.AllocsPerRun(2, func() {
			if err := w.Write(rec); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > rows/10 {
			t.Errorf("%s: %v allocations for %d rows", format, allocations, rows)
		}
	}
}

func BenchmarkWriter(b *testing.B) {
	fields, _ := batch(b, "id BIGINT, n INT, x DOUBLE, s STRING, d DATE, t TIMESTAMP(6), p DECIMAL(12,2)", `[]`)
	rec := randomBatch(fields, 8192)
	for _, format := range Formats {
		b.Run(string(format), func(b *testing.B) {
			w, err := NewWriter(io.Discard, format, fields)
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if err := w.Write(rec); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)*float64(rec.NumRows())/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
