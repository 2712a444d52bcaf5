package write

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/fold"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// sorter is the sink that brings rows together by bucket, and by key if there is one.
type sorter struct {
	*Writer
	router *router
	layout merge.Layout
	buffer *merge.Buffer
	spill  merge.Spill
	runs   [][]merge.Run // for each place, oldest first
	spills int64
}

func newSorter(w *Writer) (*sorter, error) {
	router, err := newRouter(w.files, w.budget.workers)
	schema := w.permit.Schema
	layout := merge.Layout{Fields: schema.Fields, Sequence: merge.None, Kind: merge.None}
	if schema.Keyed() {
		layout.Fields = append(slices.Clone(schema.Fields), meta.KindField)
		layout.Key, layout.Kind = positions(schema.Fields, schema.KeyFields()), len(schema.Fields)
		if !w.rules.Plain() || w.logsInput() {
			layout = fold.Ordered(w.rules, layout)
		}
	}
	buffer := merge.NewBuffer(layout)
	buffer.Workers = w.budget.workers
	return &sorter{Writer: w, router: router, layout: layout, buffer: buffer, spill: merge.Spill{Dir: w.opts.TempDir}}, err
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

// drain ends each place's runs with its buffered rows, and returns the places that have any.
func (s *sorter) drain() (groups []int) {
	s.runs = append(s.runs, make([][]merge.Run, len(s.router.places)-len(s.runs))...)
	for group, rows := range s.buffer.Lend(s.budget.batch) {
		if rows != nil {
			s.runs[group], groups = append(s.runs[group], rows), append(groups, group)
		}
	}
	return groups
}

func (s *sorter) spillBuffer(ctx context.Context) error { return s.spillLast(ctx, s.drain()) }

// spillLast moves the last run of each of the places to disk.
func (s *sorter) spillLast(ctx context.Context, groups []int) error {
	s.spills++
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(s.budget.workers)
	for _, group := range groups {
		workers.Go(func() (err error) {
			last := &s.runs[group][len(s.runs[group])-1]
			*last, err = s.spill.Write(ctx, *last)
			return err
		})
	}
	return workers.Wait()
}

func (s *sorter) release() error {
	s.buffer, s.runs = nil, nil
	return s.spill.Close()
}
