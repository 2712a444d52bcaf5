package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

// workerArgument makes this program the contender for Tarn.
const workerArgument = "tarn-worker"

const tableName = "bench.orders"

func work(ctx context.Context, in io.Reader, out io.Writer) error {
	var steps []step
	err := json.NewDecoder(in).Decode(&steps)
	var took time.Duration
	for i := 0; i < len(steps) && err == nil; i++ {
		took, err = timeStep(ctx, steps[i])
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(took.Seconds())
}

func timeStep(ctx context.Context, s step) (took time.Duration, err error) {
	var input, output []arrow.RecordBatch
	if s.Op == opWrite {
		err := readStream(s.Input, func(batch arrow.RecordBatch) error {
			batch.Retain()
			input = append(input, batch)
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	runtime.GC()
	err = profiled(s.Profile, func() error {
		started := time.Now()
		output, err = doStep(ctx, s, input)
		took = time.Since(started)
		return err
	})
	// The peers hold their input throughout, so the peaks compare only if Tarn does too.
	runtime.KeepAlive(input)
	if err == nil && len(output) > 0 && s.Output != "" {
		err = writeStream(s.Output, output[0].Schema(), slices.Values(output))
	}
	return took, err
}

func profiled(path string, do func() error) (err error) {
	if path == "" {
		return do()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return do()
}

func doStep(ctx context.Context, s step, input []arrow.RecordBatch) ([]arrow.RecordBatch, error) {
	catalog, err := tarn.Open(ctx, store.Disk(s.Dir), nil)
	if err != nil {
		return nil, err
	}
	if s.Op == opCreate {
		return nil, create(ctx, catalog, s.Buckets)
	}
	table, err := catalog.Table(ctx, tableName)
	if err != nil {
		return nil, err
	}
	switch s.Op {
	case opWrite:
		return nil, write(ctx, table, input)
	case opScan:
		return scan(ctx, table)
	}
	return nil, fmt.Errorf("unknown operation %q", s.Op)
}

func create(ctx context.Context, catalog *tarn.Catalog, buckets int) error {
	columns, err := tarn.ParseColumns(orderColumns)
	if err != nil {
		return err
	}
	def := tarn.Definition{Columns: columns, Options: map[string]string{"file.compression": "zstd", "file.compression.zstd-level": "1"}}
	if buckets > 0 {
		def.Key, def.Options["bucket"] = []string{"id"}, strconv.Itoa(buckets)
	}
	_, err = catalog.Create(ctx, tableName, def)
	return err
}

func write(ctx context.Context, table *tarn.Table, batches []arrow.RecordBatch) (err error) {
	w, err := table.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	for _, batch := range batches {
		if err := w.Write(ctx, batch); err != nil {
			return err
		}
	}
	_, err = w.Commit(ctx, nil)
	return err
}

func scan(ctx context.Context, table *tarn.Table) (batches []arrow.RecordBatch, err error) {
	s, err := table.Scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	for batch, err := range s.Batches(ctx) {
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch)
	}
	return batches, nil
}
