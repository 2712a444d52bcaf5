package intake

import (
	"fmt"
	"strings"
	"testing"
)

const (
	ordersSchema = "id BIGINT, customer STRING, note STRING, quantity INT, price DOUBLE, at TIMESTAMP(6)"
	ordersHeader = "id,customer,note,quantity,price,at\n"
	ordersCSV    = "%d,customer-%d,\"an order, with a note\",%d,%d.%02d,2024-03-%02d 10:15:00\n"
	ordersJSON   = `{"id":%d,"customer":"customer-%d","note":"an order, with a note","quantity":%d,"price":%d.%02d,"at":"2024-03-%02d 10:15:00"}` + "\n"
)

func orders(tb testing.TB, name string, rows int) *Input {
	tb.Helper()
	var content strings.Builder
	line := ordersJSON
	if strings.HasSuffix(name, ".csv") {
		line = ordersCSV
		content.WriteString(ordersHeader)
	}
	for i := range rows {
		fmt.Fprintf(&content, line, i, i*7919%100_000, i%50, i%1000, i%100, 1+i%28)
	}
	return open(tb, Options{}, writeFile(tb, name, content.String()))
}

func readAll(tb testing.TB, in *Input) {
	tb.Helper()
	for _, err := range in.Batches(tb.Context(), fieldsOf(tb, ordersSchema), ReadOptions{}) {
		if err != nil {
			tb.Fatal(err)
		}
	}
}

func inferAll(tb testing.TB, in *Input) {
	tb.Helper()
	if _, err := in.Infer(tb.Context()); err != nil {
		tb.Fatal(err)
	}
}

var passes = map[string]func(testing.TB, *Input){"read": readAll, "infer": inferAll}

func BenchmarkText(b *testing.B) {
	for _, format := range []string{"csv", "jsonl"} {
		in := orders(b, "orders."+format, 400_000)
		for name, run := range passes {
			b.Run(format+"/"+name, func(b *testing.B) {
				b.SetBytes(in.Size())
				b.ReportAllocs()
				for b.Loop() {
					run(b, in)
				}
			})
		}
	}
}

func TestNoAllocationPerRow(t *testing.T) {
	const rows = 20_000
	for _, format := range []string{"csv", "jsonl"} {
		in := orders(t, "orders."+format, rows)
		for name, run := range passes {
			if n := testing.AllocsPerRun(1, func() { run(t, in) }); n > rows/5 {
				t.Errorf("%s, %s: %v allocations for %d rows", format, name, n, rows)
			}
		}
	}
}
