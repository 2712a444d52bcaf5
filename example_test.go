package tarn_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

type Order struct {
	ID     int64 `tarn:"id,key"`
	Status string
}

// newOrders returns a table in memory that holds the given rows.
func newOrders(ctx context.Context, rows ...Order) *tarn.Table {
	cat := must(tarn.Open(ctx, store.Memory(), nil))
	def := must(tarn.DefinitionOf[Order]())
	def.Options = map[string]string{"bucket": "1"}
	orders := must(cat.Create(ctx, "shop.orders", def))
	upsert(ctx, orders, rows...)
	return orders
}

func upsert[T any](ctx context.Context, table *tarn.Table, rows ...T) {
	w := must(table.NewWriter(ctx, nil))
	check(tarn.WriteRows(ctx, w, rows))
	must(w.Commit(ctx, nil))
	check(w.Close())
}

func printOrders(ctx context.Context, scan *tarn.Scan) {
	for order, err := range tarn.Rows[Order](ctx, scan) {
		fmt.Println(must(order, err))
	}
}

func Example() {
	ctx := context.Background()
	cat, err := tarn.Open(ctx, store.Memory(), nil) // or store.Disk("warehouse")
	if err != nil {
		log.Fatal(err)
	}
	type Order struct {
		ID     int64 `tarn:"id,key"`
		Status string
	}
	def, err := tarn.DefinitionOf[Order]()
	if err != nil {
		log.Fatal(err)
	}
	orders, err := cat.Create(ctx, "shop.orders", def)
	if err != nil {
		log.Fatal(err)
	}

	w, err := orders.NewWriter(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, rows := range [][]Order{{{1, "open"}, {2, "open"}}, {{1, "shipped"}}} {
		if err := tarn.WriteRows(ctx, w, rows); err != nil {
			log.Fatal(err)
		}
		if _, err := w.Commit(ctx, nil); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	scan, err := orders.Scan(ctx, &tarn.ScanOptions{Filter: tarn.Eq("status", "open")})
	if err != nil {
		log.Fatal(err)
	}
	for order, err := range tarn.Rows[Order](ctx, scan) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%+v\n", order)
	}
	// Output: {ID:2 Status:open}
}

func ExampleWriteRows() {
	ctx := context.Background()
	cat := must(tarn.Open(ctx, store.Memory(), nil)) // or store.Disk("warehouse")
	def := must(tarn.DefinitionOf[Order]())
	orders := must(cat.CreateIfNotExists(ctx, "shop.orders", def))

	w := must(orders.NewWriter(ctx, nil))
	check(tarn.WriteRows(ctx, w, []Order{{1, "open"}, {2, "open"}, {1, "paid"}}))
	must(w.Commit(ctx, nil))
	check(w.Close())

	scan := must(orders.Scan(ctx, &tarn.ScanOptions{Filter: tarn.Eq("status", "open")}))
	for order, err := range tarn.Rows[Order](ctx, scan) {
		check(err)
		fmt.Println(order)
	}
	// Output: {2 open}
}

func ExampleDefinitionOf() {
	type Sale struct {
		Day    time.Time `tarn:"day,key,partition,type=DATE"`
		SaleID int64     `tarn:",key"`
		Total  string    `tarn:",type=DECIMAL(10,2)"`
		Note   *string
	}
	def := must(tarn.DefinitionOf[Sale]())
	for _, c := range def.Columns {
		fmt.Println(c.Name, c.Type)
	}
	fmt.Println(def.Key, def.PartitionBy)
	// Output:
	// day DATE NOT NULL
	// sale_id BIGINT NOT NULL
	// total DECIMAL(10, 2) NOT NULL
	// note STRING
	// [day sale_id] [day]
}

func ExampleRowKind() {
	ctx := context.Background()
	orders := newOrders(ctx, Order{1, "open"}, Order{2, "open"})

	type Change struct {
		Order
		Kind tarn.RowKind `tarn:"_row_kind"`
	}
	upsert(ctx, orders, Change{Order{ID: 1}, tarn.Delete}, Change{Order{2, "paid"}, tarn.UpdateAfter})

	printOrders(ctx, must(orders.Scan(ctx, nil)))
	// Output: {2 paid}
}

func ExampleWriter_Write() {
	ctx := context.Background()
	orders := newOrders(ctx)

	w := must(orders.NewWriter(ctx, nil))
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, w.Schema(), strings.NewReader(`[{"id": 7, "status": "open"}]`))
	check(err)
	check(w.Write(ctx, batch))
	batch.Release()
	must(w.Commit(ctx, nil))
	check(w.Close())

	scan := must(orders.Scan(ctx, &tarn.ScanOptions{Columns: []string{"id"}}))
	for batch, err := range scan.Batches(ctx) {
		check(err)
		fmt.Println(batch.Column(0).(*array.Int64).Int64Values())
	}
	// Output: [7]
}

func ExampleValueError() {
	ctx := context.Background()
	w := must(newOrders(ctx).NewWriter(ctx, nil))
	err := tarn.WriteRows(ctx, w, []Order{{1, "open"}, {2, "\xff"}})
	if bad, ok := errors.AsType[*tarn.ValueError](err); ok {
		fmt.Println(bad.Row, bad.Column, bad.Err)
	}
	check(w.Close())
	// Output: 1 status not valid UTF-8
}

func ExampleWhere() {
	ctx := context.Background()
	orders := newOrders(ctx, Order{1, "open"}, Order{2, "held"}, Order{3, "paid"})

	filter := tarn.Where("id > ? AND status IN (?)", 1, []string{"open", "held"})
	printOrders(ctx, must(orders.Scan(ctx, &tarn.ScanOptions{Filter: filter})))
	// Output: {2 held}
}

func ExampleTable_Scan_timeTravel() {
	ctx := context.Background()
	orders := newOrders(ctx, Order{1, "open"})
	upsert(ctx, orders, Order{1, "paid"})

	printOrders(ctx, must(orders.Scan(ctx, &tarn.ScanOptions{Snapshot: 1})))
	printOrders(ctx, must(orders.Scan(ctx, nil)))
	// Output:
	// {1 open}
	// {1 paid}
}

func ExampleGetRows() {
	ctx := context.Background()
	orders := newOrders(ctx, Order{7, "open"}, Order{8, "paid"})

	scan := must(orders.Scan(ctx, nil))
	fmt.Println(must(tarn.GetRows[Order](ctx, scan, []int64{8, 9})))
	// Output: [{8 paid}]
}

func ExampleTable_Update() {
	ctx := context.Background()
	orders := newOrders(ctx, Order{1, "open"}, Order{2, "open"})

	must(orders.Update(ctx, map[string]any{"status": "paid"}, tarn.Eq("id", 1)))
	must(orders.Delete(ctx, tarn.Where("status <> ?", "paid")))

	printOrders(ctx, must(orders.Scan(ctx, nil)))
	// Output: {1 paid}
}

func ExampleTable_Changes_consumer() {
	ctx := context.Background()
	orders := newOrders(ctx)

	type Change struct {
		Kind tarn.RowKind `tarn:"_change_type"`
		Order
	}
	for _, status := range []string{"open", "paid"} {
		upsert(ctx, orders, Order{1, status})

		feed := must(orders.Changes(ctx, &tarn.ChangeOptions{Consumer: "billing"}))
		for change, err := range tarn.Rows[Change](ctx, feed) {
			fmt.Println(must(change, err))
		}
		check(orders.SetConsumer(ctx, "billing", feed.Snapshot().ID)) // once the changes are safe
	}
	// Output:
	// {insert {1 open}}
	// {update_before {1 open}}
	// {update_after {1 paid}}
}

func ExampleTable_Metadata() {
	ctx := context.Background()
	orders := newOrders(ctx, Order{1, "open"}, Order{2, "open"})

	type File struct{ Bucket, RowCount int64 }
	for file, err := range tarn.Rows[File](ctx, must(orders.Metadata(ctx, "files", nil))) {
		fmt.Printf("%+v\n", must(file, err))
	}
	// Output: {Bucket:0 RowCount:2}
}

func ExampleScan_Splits() {
	ctx := context.Background()
	orders := newOrders(ctx, Order{1, "open"}, Order{2, "paid"})

	scan := must(orders.Scan(ctx, &tarn.ScanOptions{Filter: tarn.Eq("status", "paid")}))
	for split, err := range scan.Splits(ctx) {
		check(err)
		// The split is bytes: any process that opens the table can do this part.
		printOrders(ctx, must(orders.ScanSplit(ctx, split)))
	}
	// Output: {2 paid}
}

func ExampleWriter_Prepare() {
	ctx := context.Background()
	orders := newOrders(ctx)

	var parts []tarn.Prepared
	for id := range int64(3) {
		// Each turn could be a process of its own, which sends its bytes back.
		w := must(orders.NewWriter(ctx, nil))
		check(tarn.WriteRows(ctx, w, []Order{{id, "open"}}))
		parts = append(parts, must(w.Prepare(ctx)))
		check(w.Close())
	}
	snapshot := must(orders.CommitPrepared(ctx, parts, nil))

	fmt.Println(must(must(orders.Scan(ctx, nil)).Count(ctx)), "rows in snapshot", snapshot.ID)
	// Output: 3 rows in snapshot 1
}
