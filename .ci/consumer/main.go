// Consumer upserts the CSV files that it is given into a keyed table, and prints the table.
// .ci/adopt builds it in a module of its own.
package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

type order struct {
	ID     string `tarn:"id,key,type=BIGINT"`
	Status string
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	ctx := context.Background()
	catalog := must(tarn.Open(ctx, store.Disk("warehouse"), nil))
	table := must(catalog.Create(ctx, "orders", must(tarn.DefinitionOf[order]())))
	for _, path := range os.Args[1:] {
		var orders []order
		for _, record := range must(csv.NewReader(must(os.Open(path))).ReadAll())[1:] {
			orders = append(orders, order{record[0], record[1]})
		}
		w := must(table.NewWriter(ctx, nil))
		written := tarn.WriteRows(ctx, w, orders)
		must(w.Commit(ctx, nil))
		if err := errors.Join(written, w.Close()); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("id,status")
	for row, err := range tarn.Rows[order](ctx, must(table.Scan(ctx, nil))) {
		fmt.Printf("%s,%s\n", must(row, err).ID, row.Status)
	}
}
