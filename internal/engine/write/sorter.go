package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/fold"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// sorter is the sink that brings rows together by bucket, and by key if there is one.
type sorter struct {
	*Writer
	router  *router
	layout  merge.Layout
	buffer  *merge.Buffer
	spill   merge.Spill
	spilled [][]merge.Run // for each place, oldest first
	spills  int64
}

func newSorter(w *Writer) (*sorter, error) {
	router, err := newRouter(w.files)
	schema := w.permit.Schema
	layout := merge.Layout{Fields: schema.Fields, Sequence: merge.None, Kind: merge.None}
	if schema.Keyed() {
		layout.Fields = append(slices.Clone(schema.Fields), meta.KindField)
		layout.Key, layout.Kind = positions(schema.Fields, schema.KeyFields()), len(schema.Fields)
		if !w.rules.Plain() || w.logsInput() {
			layout = fold.Ordered(w.rules, layout)
		}
	}
	return &sorter{Writer: w, router: router, layout: layout, buffer: merge.NewBuffer(layout), spill: merge.Spill{Dir: w.opts.TempDir}}, err
}

func (s *sorter) add(ctx context.Context, b column.Batch) error {
	groups, err := s.router.route(b)
	if err != nil {
		return err
	}
	return s.take(ctx, b, groups)
}

// take buffers rows, given the number of each one's place.
func (s *sorter) take(ctx context.Context, b column.Batch, groups []int32) error {
	if s.buffer.Bytes() > 0 && s.buffer.Bytes()+b.Bytes() > s.budget.buffer {
		if err := s.spillBuffer(ctx); err != nil {
			return err
		}
	}
	s.buffer.Add(b, groups)
	return nil
}

// drain empties the buffer, and calls do on several goroutines for each place with its buffered
// rows, which are nil if there are none.
func (s *sorter) drain(ctx context.Context, do func(ctx context.Context, group int, rows merge.Run) error) error {
	places := len(s.router.places)
	s.spilled = append(s.spilled, make([][]merge.Run, places-len(s.spilled))...)
	runs := s.buffer.Drain(s.budget.batch)
	runs = append(runs, make([]merge.Run, places-len(runs))...)
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(s.budget.workers)
	for group, rows := range runs {
		workers.Go(func() error { return do(ctx, group, rows) })
	}
	return workers.Wait()
}

func (s *sorter) spillBuffer(ctx context.Context) error {
	s.spills++
	return s.drain(ctx, func(ctx context.Context, group int, rows merge.Run) error {
		if rows == nil {
			return nil
		}
		run, err := s.spill.Write(ctx, rows)
		s.spilled[group] = append(s.spilled[group], run)
		return err
	})
}

func (s *sorter) finish(ctx context.Context) ([]manifest.Entry, commit.Start, error) {
	places := s.router.places
	workers := int64(min(s.budget.workers, len(places)))
	// Spilling the last rows too is cheaper than merging all the others twice.
	mergeBytes := s.budget.merges / workers
	if (s.spills+1)*s.runBytes() > mergeBytes && s.spills > 0 {
		if err := s.spillBuffer(ctx); err != nil {
			return nil, commit.Start{}, err
		}
		mergeBytes += s.budget.buffer / workers
	}
	var buckets []commit.Bucket
	if s.router.total > 0 || s.permit.Schema.Keyed() {
		for _, to := range places {
			buckets = append(buckets, to.id())
		}
	}
	start, err := commit.Begin(ctx, s.permit, buckets, s.opts.Overwrite)
	if err != nil {
		return nil, commit.Start{}, err
	}
	added, logged := make([][]manifest.Entry, len(places)), make([][]manifest.Entry, len(places))
	err = s.drain(ctx, func(ctx context.Context, group int, last merge.Run) error {
		runs := s.spilled[group]
		if last != nil {
			runs = append(runs, last)
		}
		rows, err := s.combine(ctx, runs, mergeBytes)
		if err != nil {
			return err
		}
		added[group], logged[group], err = s.store(ctx, rows, places[group], start.Sequence[places[group].id()], s.budget.rowGroup/workers)
		return err
	})
	s.logged = slices.Concat(logged...)
	return slices.Concat(added...), start, err
}

// runBytes is what a spilled run holds while it is merged: a batch, and its keys.
func (s *sorter) runBytes() int64 { return 2 * s.budget.batch }

func (s *sorter) combine(ctx context.Context, runs []merge.Run, memory int64) (merge.Run, error) {
	if len(s.layout.Key) == 0 || len(runs) == 1 {
		return merge.Concat(runs), nil
	}
	inputs := make([]merge.Input, len(runs))
	for i, run := range runs {
		inputs[i] = merge.Input{Run: run, Bytes: s.runBytes()}
	}
	return merge.Bounded(ctx, s.layout, inputs, merge.Options{BatchBytes: s.budget.batch}, memory, &s.spill)
}

// store writes one bucket's data files, and its changelog if there is one.
func (s *sorter) store(ctx context.Context, rows merge.Run, to place, sequence, memory int64) (added, logged []manifest.Entry, err error) {
	sequences := column.Constant{Type: meta.SequenceField.Type, Value: types.IntValue(sequence)}
	numbered := func(b column.Batch) column.Batch {
		if kind := s.layout.Kind; kind != merge.None {
			b.Columns = slices.Concat([]arrow.Array{sequences.Array(b.Rows), b.Columns[kind]}, b.Columns[:kind])
		}
		return b
	}
	log := s.files.changelog(to, memory/2)
	defer log.Close()
	if s.logsInput() {
		rows, memory = tapped{rows, func(b column.Batch) error { return log.Write(ctx, numbered(b)) }}, memory/2
	}
	if s.layout.KeepAll {
		rows = fold.Run(s.permit.Schema, s.rules, s.layout, rows, merge.Options{})
	}
	out := s.files.roller(to, memory)
	defer out.abandon()
	out.nextSequence = sequence
	if err := merge.Each(ctx, rows, func(b column.Batch) error { return out.write(ctx, numbered(b)) }); err != nil {
		return nil, nil, err
	}
	if logged, err = log.Finish(); err != nil {
		return nil, nil, err
	}
	added, err = out.finish()
	return added, logged, err
}

func (s *sorter) release() error {
	s.buffer, s.spilled = nil, nil
	return s.spill.Close()
}
