// Manywriters has four processes write to one table in ./warehouse, and commits all of their rows
// as one snapshot. The workers could as well run on other machines, over a store that all can reach.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

const (
	tableName     = "manywriters.readings"
	rowsPerWorker = 1000
)

type reading struct {
	Sensor int64 `tarn:"sensor,key"`
	Minute int64 `tarn:"minute,key"`
	Value  float64
}

func main() {
	var err error
	if len(os.Args) == 4 && os.Args[1] == "worker" {
		err = work(context.Background(), os.Args[2], os.Args[3])
	} else {
		err = coordinate(context.Background(), "warehouse", []string{"1", "2", "3", "4"})
	}
	if err != nil {
		log.Fatal(err)
	}
}

// coordinate runs a worker for each sensor. If any of them fails, it commits nothing.
func coordinate(ctx context.Context, dir string, sensors []string) error {
	table, err := openTable(ctx, dir) // a worker can only prepare rows for a table that exists
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}

	parts := make([]tarn.Prepared, len(sensors))
	var workers errgroup.Group
	for i, sensor := range sensors {
		workers.Go(func() (err error) {
			worker := exec.CommandContext(ctx, self, "worker", dir, sensor)
			worker.Stderr = os.Stderr
			if parts[i], err = worker.Output(); err != nil {
				return fmt.Errorf("the worker for sensor %s: %w", sensor, err)
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}

	snapshot, err := table.CommitPrepared(ctx, parts, nil)
	if err != nil {
		return err
	}
	fmt.Printf("Snapshot %d of %s has the rows of %d processes\n", snapshot.ID, tableName, len(parts))
	return nil
}

// work writes one sensor's rows to the store, and prints the bytes that stand for them.
func work(ctx context.Context, dir, sensor string) (err error) {
	id, err := strconv.ParseInt(sensor, 10, 64)
	if err != nil {
		return err
	}
	rows := make([]reading, rowsPerWorker)
	for minute := range rows {
		rows[minute] = reading{Sensor: id, Minute: int64(minute), Value: float64(id) + float64(minute)/4}
	}

	table, err := openTable(ctx, dir)
	if err != nil {
		return err
	}
	w, err := table.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if err := tarn.WriteRows(ctx, w, rows); err != nil {
		return err
	}
	prepared, err := w.Prepare(ctx)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(prepared)
	return err
}

func openTable(ctx context.Context, dir string) (*tarn.Table, error) {
	cat, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return nil, err
	}
	def, err := tarn.DefinitionOf[reading]()
	if err != nil {
		return nil, err
	}
	return cat.CreateIfNotExists(ctx, tableName, def)
}
