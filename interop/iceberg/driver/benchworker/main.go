// Benchworker is iceberg-go as a contender in the benchmark. It lives here to share the driver's version.
package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/hadoop"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/bench/worker"
)

const (
	batchRows = 1 << 16
	// Below this, a second file costs a commit more than a second core saves.
	rowsWorthACore = 10_000
)

func main() {
	if err := worker.Serve(prepare); err != nil {
		log.Fatal(err)
	}
}

func prepare(ctx context.Context, r worker.Request, input []arrow.RecordBatch) (job worker.Job, err error) {
	warehouse, err := hadoop.NewCatalog("bench", r.Dir, nil)
	if err != nil {
		return job, err
	}
	name := strings.Split(worker.Table, ".")
	if r.Op == worker.Create {
		job.Run = func() (o worker.Outcome, err error) { return o, create(ctx, warehouse, name, input[0]) }
		return job, nil
	}
	t, err := warehouse.LoadTable(ctx, name)
	switch r.Op {
	case worker.Write:
		commits := worker.Divide(input, r.Commits)
		job.Run = func() (o worker.Outcome, err error) {
			for i := 0; i < len(commits) && err == nil; i++ {
				t, err = commit(ctx, t, commits[i])
			}
			return o, err
		}
	case worker.Scan:
		job.Run = func() (worker.Outcome, error) { return scan(ctx, t) }
	default:
		err = fmt.Errorf("unknown operation %q", r.Op)
	}
	return job, err
}

func create(ctx context.Context, warehouse *hadoop.Catalog, name table.Identifier, sample arrow.RecordBatch) error {
	schema, err := table.ArrowSchemaToIcebergWithFreshIDs(sample.Schema(), false)
	if err != nil {
		return err
	}
	properties := iceberg.Properties{table.ParquetCompressionKey: "zstd", table.ParquetCompressionLevelKey: "1"}
	for i, column := range sample.Columns() {
		properties["write.parquet.dict-encoding-enabled.column."+sample.ColumnName(i)] = fmt.Sprint(repetitive(column))
	}
	if err := warehouse.CreateNamespace(ctx, name[:1], nil); err != nil {
		return err
	}
	_, err = warehouse.CreateTable(ctx, name, schema, catalog.WithProperties(properties))
	return err
}

// repetitive says whether a dictionary pays.
func repetitive(column arrow.Array) bool {
	distinct := map[string]bool{}
	for i := range column.Len() {
		distinct[column.ValueStr(i)] = true
	}
	return len(distinct) < column.Len()/10
}

// commit writes a file on each core, where Table.Append would write one file on one.
func commit(ctx context.Context, t *table.Table, batches []arrow.RecordBatch) (*table.Table, error) {
	parts := [][]arrow.RecordBatch{batches}
	if len(batches) > 2 || batches[0].NumRows() >= rowsWorthACore {
		parts = worker.Divide(batches, runtime.GOMAXPROCS(0))
	}
	files := make([][]iceberg.DataFile, len(parts))
	var writers errgroup.Group
	for i, part := range parts {
		writers.Go(func() (err error) {
			files[i], err = writeFiles(ctx, t, part)
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		return nil, err
	}
	tx := t.NewTransaction()
	if err := tx.AddDataFiles(ctx, slices.Concat(files...), nil, table.WithoutDuplicateCheck(), table.WithoutAutoNameMapping()); err != nil {
		return nil, err
	}
	return tx.Commit(ctx)
}

func writeFiles(ctx context.Context, t *table.Table, batches []arrow.RecordBatch) (files []iceberg.DataFile, err error) {
	records := func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range batches {
			// WriteRecords releases it.
			if batch.Retain(); !yield(batch, nil) {
				return
			}
		}
	}
	for file, err := range table.WriteRecords(ctx, t, batches[0].Schema(), records) {
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func scan(ctx context.Context, t *table.Table) (o worker.Outcome, err error) {
	_, batches, err := t.Scan(table.WithArrowBatchSize(batchRows)).ToArrowRecords(ctx)
	if err != nil {
		return o, err
	}
	for batch, err := range batches {
		if err != nil {
			return o, err
		}
		o.Rows = append(o.Rows, batch)
	}
	return o, nil
}
