// Mirror applies a database's inserts, updates and deletes to a table in ./warehouse, and prints the
// SQL that reads the copy through Iceberg:
//
//	go run ./examples/mirror | duckdb
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

type customer struct {
	ID   int64 `tarn:"id,key"`
	Name string
	Plan string
}

type change struct {
	Kind tarn.RowKind `tarn:"_row_kind"`
	customer
}

// transactions stand for the database's replication log.
var transactions = []struct {
	position int64
	changes  []change
}{
	{100, []change{
		{tarn.Insert, customer{1, "Ada", "free"}},
		{tarn.Insert, customer{2, "Bo", "free"}},
		{tarn.Insert, customer{3, "Cy", "team"}},
	}},
	{140, []change{
		{tarn.UpdateAfter, customer{1, "Ada", "team"}},
		{tarn.Delete, customer{ID: 2}}, // a delete needs only the key
	}},
	{175, []change{
		{tarn.Insert, customer{4, "Di", "free"}},
	}},
}

func main() {
	if err := run(context.Background(), "warehouse"); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	cat, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return err
	}
	def, err := tarn.DefinitionOf[customer]()
	if err != nil {
		return err
	}
	def.Iceberg = true // every commit also brings the Iceberg view up to date
	customers, err := cat.CreateIfNotExists(ctx, "crm.customers", def)
	if err != nil {
		return err
	}
	if err := apply(ctx, customers); err != nil {
		return err
	}

	view, err := customers.IcebergStatus(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("-- The Iceberg view shows snapshot %d, and lags by %d.\n", view.Snapshot, view.Lag)
	fmt.Printf("SELECT * FROM iceberg_scan('%s') ORDER BY id;\n", strings.ReplaceAll(view.Location, "'", "''"))
	return nil
}

// apply makes each transaction one commit. Its position in the log is the checkpoint, so one that is
// delivered again changes nothing.
func apply(ctx context.Context, customers *tarn.Table) (err error) {
	w, err := customers.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	for _, tx := range transactions {
		if err := tarn.WriteRows(ctx, w, tx.changes); err != nil {
			return err
		}
		snapshot, err := w.Commit(ctx, &tarn.CommitOptions{WriterID: "crm", Checkpoint: tx.position})
		if err != nil {
			return err
		}
		if snapshot.ID != 0 {
			fmt.Printf("-- Position %d is snapshot %d.\n", tx.position, snapshot.ID)
		}
	}
	return nil
}
