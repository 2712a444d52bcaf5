package s3store_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/interop/fakes3"
)

type order struct {
	ID     int64 `tarn:"id,key"`
	Status string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func commit[T any](f fixture, table *tarn.Table, rows ...T) {
	w := must(table.NewWriter(f.Context(), nil))
	f.want(tarn.WriteRows(f.Context(), w, rows), nil)
	must(w.Commit(f.Context(), nil))
	f.want(w.Close(), nil)
}

func TestRequestsAreAsDocumented(t *testing.T) {
	ctx, f := t.Context(), fixture{T: t, Server: fakes3.Start(t)}
	manual := string(must(os.ReadFile("../../docs/warehouse.md")))
	documented := func(step string) {
		t.Helper()
		requests, counts := f.Requests(), map[string]int{}
		for _, request := range requests {
			counts[strings.Fields(request)[0]]++
		}
		row := fmt.Sprintf("| %s | %d | %d | %d | %d | %d | %d |",
			step, len(requests), counts["Get"], counts["Head"], counts["List"], counts["Put"], counts["Delete"])
		if !strings.Contains(manual, row) {
			t.Errorf("docs/warehouse.md lacks the row\n%s\nfor\n%s", row, strings.Join(requests, "\n"))
		}
	}
	open := func() *tarn.Table { return must(must(tarn.Open(ctx, f.Open(t, "w"), nil)).Table(ctx, "shop.orders")) }

	var orders []order
	for id := range int64(100) {
		orders = append(orders, order{id, "open"})
	}
	cat := must(tarn.Open(ctx, f.Open(t, "w"), nil))
	commit(f, must(cat.Create(ctx, "shop.orders", must(tarn.DefinitionOf[order]()))), orders...)
	f.Requests()

	table := open()
	documented("Open a table")

	var found []order
	for row, err := range tarn.Rows[order](ctx, must(table.Scan(ctx, &tarn.ScanOptions{Filter: tarn.Eq("id", 7)}))) {
		found = append(found, must(row, err))
	}
	if documented("Read one key"); len(found) != 1 || found[0] != orders[7] {
		t.Errorf("read %v", found)
	}

	table = open()
	f.Requests()
	commit(f, table, order{7, "paid"})
	documented("Commit one row")
	commit(f, table, order{7, "sent"})
	documented("Commit another")
}

func TestNeighbouringColumnsShareARequest(t *testing.T) {
	type wide struct{ A, B, C, D, E []byte }
	ctx, f := t.Context(), start(t)
	table := must(must(tarn.Open(ctx, f.store, nil)).Create(ctx, "t", must(tarn.DefinitionOf[wide]())))
	value := noise(200 << 10)
	commit(f, table, wide{value, value, value, value, value})
	for columns, want := range map[string]int{"a": 2, "a,b,c,d,e": 2, "a,b,e": 3} { // one is for the footer
		f.Requests()
		for _, err := range must(table.Scan(ctx, &tarn.ScanOptions{Columns: strings.Split(columns, ",")})).Batches(ctx) {
			f.want(err, nil)
		}
		if got := strings.Count(strings.Join(f.Requests(), "\n"), ".parquet"); got != want {
			t.Errorf("reading %s took %d requests, want %d", columns, got, want)
		}
	}
}
