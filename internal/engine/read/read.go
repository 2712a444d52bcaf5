// Package read turns splits into batches: it merges the versions of each key, brings old files to
// the wanted schema, and filters and projects exactly.
//
// A split becomes jobs (split.go, merged.go), which open their files and fetch the first bytes of
// their tasks ahead of time (job.go, early.go, parts.go). The tasks decode side by side (pipeline.go).
package read

import (
	"cmp"
	"context"
	"iter"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/cache"
	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Request says which rows and columns are wanted.
type Request struct {
	Schema *meta.Schema // rows are read as of this schema
	// Columns are top-level fields of Schema, in output order. There are also meta.PositionField and
	// meta.OriginField, in a keyed table meta.SequenceField and meta.KindField, and with row tracking meta.LineageFields.
	Columns []types.Field
	Filter  *expr.Predicate // bound to Schema's fields; nil for all rows
	Limit   int64           // negative for none
	// PruneOnly lets the rows of files that need no merge pass the Filter, unless statistics rule them out.
	PruneOnly bool
	// KeepRetractions returns the winning version of a key even if that removes the key.
	KeepRetractions bool
	// EveryVersion returns all stored rows of a key, in no fixed order, and merges none. It needs
	// KeepRetractions, and takes a Filter on the key only.
	EveryVersion bool
	// AnyOrder lets a keyed split's rows come out of key order, where that saves a merge.
	AnyOrder bool
	// KeepDeleted returns the rows that deletion vectors hide, too.
	KeepDeleted bool
	// RowIDs, unless nil, are the only rows wanted of a table with data evolution.
	RowIDs []RowRange
	// Positions are the only rows wanted of the files that it names, and none is empty. It needs some Columns.
	Positions map[string]*roaring.Bitmap
	// Paths say where the files lie that are not in their bucket's directory, by name.
	Paths map[string]string

	Memory  int64
	TempDir string
	Files   *cache.Cache // keeps the footers and page indexes of a read by key; may be nil
}

const (
	// A limit this low is usually met by the first batch, so reading ahead would be wasted.
	lowLimit = 10_000
)

// budget shares out a request's memory.
type budget struct {
	workers int
	ahead   int64 // batches that wait for the caller
	fetch   int64 // files that are opened before their turn, and as much again for fetched parts
	merge   int64 // the open runs of one worker
	part    int64 // the batches of one part of a file
	batch   int64
}

func (r Request) budget() budget {
	memory := cmp.Or(r.Memory, column.DefaultMemory)
	b := budget{
		workers: column.Workers(memory),
		ahead:   memory / 8,
		fetch:   memory / 16,
		batch:   min(max(memory/256, 64<<10), 4<<20),
	}
	if r.Limit >= 0 && r.Limit <= lowLimit {
		b.workers, b.ahead, b.fetch = 1, 0, 0
	}
	b.merge, b.part = memory*3/4/int64(b.workers), b.ahead/int64(b.workers)
	return b
}

// Batches yields the rows of the splits in the splits' order, and by key within each. No batch is
// empty, and each is the caller's to keep.
func Batches(ctx context.Context, v *gate.View, splits iter.Seq2[plan.Split, error], req Request) iter.Seq2[column.Batch, error] {
	r := &reader{view: v, Request: req, budget: req.budget(), byKey: req.listsKeys()}
	return r.batches(ctx, splits, r.splitJobs)
}

func (r *reader) batches(ctx context.Context, splits iter.Seq2[plan.Split, error], divide func(context.Context, plan.Split) ([]job, error)) iter.Seq2[column.Batch, error] {
	tasks := func(ctx context.Context) iter.Seq2[task, error] {
		return r.budget.tasks(expand(splits, func(split plan.Split) ([]job, error) { return divide(ctx, split) }))
	}
	return func(yield func(column.Batch, error) bool) {
		left := r.Limit
		if left == 0 {
			return
		}
		for batch, err := range inOrder(ctx, tasks, r.budget) {
			if err != nil {
				yield(column.Batch{}, err)
				return
			}
			if left > 0 {
				batch = batch.Slice(0, int(min(left, int64(batch.Rows))))
				left -= int64(batch.Rows)
			}
			if !yield(batch, nil) || left == 0 {
				return
			}
		}
	}
}

// Count returns the number of rows that Batches would yield. It opens only the files that must be
// merged or filtered.
func Count(ctx context.Context, v *gate.View, splits iter.Seq2[plan.Split, error], req Request) (int64, error) {
	req.Columns = nil
	var rows int64
	for batch, err := range Batches(ctx, v, splits, req) {
		if err != nil {
			return 0, err
		}
		rows += int64(batch.Rows)
	}
	return rows, nil
}
