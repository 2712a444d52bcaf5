// Tarnworker is Tarn as a contender: its public API, and its binary, whose path is the one argument.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime/pprof"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/bench/worker"
	"github.com/tarnlake/tarn/store"
	"github.com/tarnlake/tarn/store/s3store"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: tarnworker BINARY")
	}
	w := tarnWorker{binary: os.Args[1], keys: credentials.NewStaticCredentialsProvider(os.Getenv("BENCH_S3_KEY"), os.Getenv("BENCH_S3_SECRET"), "")}
	if err := worker.Serve(w.prepare); err != nil {
		log.Fatal(err)
	}
}

type tarnWorker struct {
	binary string
	keys   aws.CredentialsProvider
}

type run = func() (worker.Outcome, error)

func (w tarnWorker) prepare(ctx context.Context, r worker.Request, input []arrow.RecordBatch) (job worker.Job, err error) {
	if r.Op == worker.LoadCSV || r.Op == worker.Export {
		job.Run = w.command(ctx, r)
	} else if job.Run, err = w.call(ctx, r, input); err != nil {
		return job, err
	}
	if r.Profile == "" {
		return job, nil
	}
	file, err := os.Create(r.Profile)
	if err != nil {
		return job, err
	}
	job.Finish = func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}
	return job, pprof.StartCPUProfile(file)
}

func (w tarnWorker) open(ctx context.Context, r worker.Request) (*tarn.Catalog, error) {
	if r.Endpoint == "" {
		return tarn.Open(ctx, store.Disk(r.Dir), nil)
	}
	s, err := s3store.Open(ctx, r.Dir, &s3store.Options{Config: &aws.Config{Region: "us-east-1", Credentials: w.keys}, Endpoint: r.Endpoint})
	if err != nil {
		return nil, err
	}
	return tarn.Open(ctx, s, nil)
}

func (w tarnWorker) call(ctx context.Context, r worker.Request, input []arrow.RecordBatch) (run, error) {
	catalog, err := w.open(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.Op == worker.Create {
		return func() (o worker.Outcome, err error) { return o, create(ctx, catalog, r, input[0].Schema()) }, nil
	}
	table, err := catalog.Table(ctx, worker.Table)
	if err != nil {
		return nil, err
	}
	switch r.Op {
	case worker.Write:
		commits := worker.Divide(input, r.Commits)
		return func() (o worker.Outcome, err error) { return o, write(ctx, table, commits) }, nil
	case worker.Scan:
		return func() (worker.Outcome, error) { return scan(ctx, table, r.Discard) }, nil
	case worker.Compact:
		return func() (o worker.Outcome, err error) {
			_, err = table.Compact(ctx, &tarn.CompactOptions{Full: true})
			return o, err
		}, nil
	}
	return nil, fmt.Errorf("unknown operation %q", r.Op)
}

func create(ctx context.Context, catalog *tarn.Catalog, r worker.Request, schema *arrow.Schema) error {
	columns, err := tarn.ColumnsOf(schema)
	if err != nil {
		return err
	}
	_, err = catalog.Create(ctx, worker.Table, tarn.Definition{Columns: columns, Key: r.Key, Options: r.Options})
	return err
}

// write returns once the compaction that the commits set off has ended too.
func write(ctx context.Context, table *tarn.Table, commits [][]arrow.RecordBatch) (err error) {
	w, err := table.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	for _, batches := range commits {
		for _, batch := range batches {
			if err := w.Write(ctx, batch); err != nil {
				return err
			}
		}
		if _, err := w.Commit(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func scan(ctx context.Context, table *tarn.Table, discard bool) (o worker.Outcome, err error) {
	s, err := table.Scan(ctx, nil)
	if err != nil {
		return o, err
	}
	for batch, err := range s.Batches(ctx) {
		if err != nil {
			return o, err
		}
		if !discard {
			o.Rows = append(o.Rows, batch)
		}
	}
	return o, nil
}
