// Quickstart makes a keyed table in ./warehouse, upserts into it, and shows both versions.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

type order struct {
	ID     int64 `tarn:"id,key"`
	Status string
	Total  string `tarn:"total,type=DECIMAL(10,2)"`
}

func main() {
	if err := run(context.Background(), "warehouse"); err != nil {
		log.Fatal(err)
	}
	fmt.Println("The Paimon table is in warehouse/quickstart.db/orders")
}

func run(ctx context.Context, dir string) error {
	orders, err := openTable(ctx, dir)
	if err != nil {
		return err
	}

	// Overwriting lets every run start from the same three rows.
	first, err := commit(ctx, orders, &tarn.WriteOptions{Overwrite: true}, []order{
		{1, "open", "19.99"}, {2, "open", "5.00"}, {3, "open", "120.50"},
	})
	if err != nil {
		return err
	}
	second, err := commit(ctx, orders, nil, []order{{2, "shipped", "5.00"}, {4, "open", "42.00"}})
	if err != nil {
		return err
	}

	if err := show(ctx, orders, "as first written", first); err != nil {
		return err
	}
	return show(ctx, orders, "after upserting orders 2 and 4", second)
}

func openTable(ctx context.Context, dir string) (*tarn.Table, error) {
	cat, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return nil, err
	}
	def, err := tarn.DefinitionOf[order]()
	if err != nil {
		return nil, err
	}
	return cat.CreateIfNotExists(ctx, "quickstart.orders", def)
}

func commit(ctx context.Context, table *tarn.Table, opts *tarn.WriteOptions, rows []order) (snapshot tarn.Snapshot, err error) {
	w, err := table.NewWriter(ctx, opts)
	if err != nil {
		return snapshot, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if err := tarn.WriteRows(ctx, w, rows); err != nil {
		return snapshot, err
	}
	return w.Commit(ctx, nil)
}

func show(ctx context.Context, table *tarn.Table, title string, version tarn.Snapshot) error {
	scan, err := table.Scan(ctx, &tarn.ScanOptions{Snapshot: version.ID})
	if err != nil {
		return err
	}
	var rows []order
	for row, err := range tarn.Rows[order](ctx, scan) {
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b order) int { return cmp.Compare(a.ID, b.ID) })

	fmt.Printf("Snapshot %d, %s:\n", version.ID, title)
	for _, row := range rows {
		fmt.Printf("  %d  %-8s %7s\n", row.ID, row.Status, row.Total)
	}
	fmt.Println()
	return nil
}
