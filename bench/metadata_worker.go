package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/store"
)

// metadataWorkerArgument makes this program do one task, so that no cache or memory carries over.
const metadataWorkerArgument = "metadata-worker"

const (
	taskGenerate      = "generate"
	taskPlan          = "plan"
	taskPlanPartition = "plan-partition"
	taskStartWriter   = "start-writer"
)

type task struct {
	Op, Dir, Profile string
	Table            shape
	Partition        int // to plan, or to write to
}

// outcome is what a worker prints, be it Tarn or a peer.
type outcome struct {
	Seconds []float64 `json:"seconds"`
	Files   int       `json:"files"` // that a plan selected

	peak int64 // bytes
}

func workOnMetadata(ctx context.Context, in io.Reader, out io.Writer) error {
	var t task
	if err := json.NewDecoder(in).Decode(&t); err != nil {
		return err
	}
	var o outcome
	err := profiled(t.Profile, func() (err error) {
		started := time.Now()
		o.Files, err = t.do(ctx)
		o.Seconds = []float64{time.Since(started).Seconds()}
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(o)
}

func (t task) do(ctx context.Context) (files int, err error) {
	if t.Op == taskGenerate {
		return 0, t.Table.generate(ctx, t.Dir)
	}
	warehouse, location := gate.New(store.Disk(t.Dir)), t.Table.Location
	switch t.Op {
	case taskPlan, taskPlanPartition:
		return t.plan(ctx, warehouse, location)
	case taskStartWriter:
		return 0, t.startWriter(ctx, warehouse, location)
	}
	return 0, fmt.Errorf("unknown task %q", t.Op)
}

func (t task) plan(ctx context.Context, warehouse *gate.Warehouse, location string) (files int, err error) {
	view, err := warehouse.View(ctx, location)
	if err != nil {
		return 0, err
	}
	var req plan.Request
	if req.Snapshot, req.Schema, err = plan.Resolve(ctx, view, plan.At{}); err != nil {
		return 0, err
	}
	if t.Op == taskPlanPartition {
		filter, err := expr.Parse("day = ?", dayOf(t.Partition).Format(time.DateOnly))
		if err != nil {
			return 0, err
		}
		if req.Filter, err = expr.Bind(filter, req.Schema.Fields); err != nil {
			return 0, err
		}
	}
	for split, err := range plan.Splits(ctx, view, req) {
		if err != nil {
			return 0, err
		}
		files += len(split.Files)
	}
	return files, nil
}

// startWriter does all that comes before a writer's first data file, whose sync would drown the rest.
func (t task) startWriter(ctx context.Context, warehouse *gate.Warehouse, location string) error {
	permit, err := warehouse.Permit(ctx, location)
	if err != nil {
		return err
	}
	bucket := commit.Bucket{Partition: string(partitionRow(permit.Schema, t.Partition))}
	start, err := commit.Begin(ctx, permit, []commit.Bucket{bucket}, false)
	if err == nil && start.Sequence[bucket] != start.Base {
		err = fmt.Errorf("the writer starts at sequence number %d after %d commits that took one each", start.Sequence[bucket], start.Base)
	}
	return err
}
