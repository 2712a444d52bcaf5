package write

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/fold"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// share is the memory of one worker at the end.
type share struct{ merge, rowGroup int64 }

// settle ends the intake, and shares out what memory the buffer leaves.
func (s *sorter) settle(ctx context.Context, workers int64) (share, error) {
	spare, buffered := max(s.budget.buffer-s.buffer.Bytes(), 0), s.drain()
	s.buffer = nil
	var widest int64
	for _, runs := range s.runs {
		if len(runs) > 1 && len(s.layout.Key) > 0 {
			widest = max(widest, total(runs, merge.Footprint))
		}
	}
	// Spilling the last rows too is cheaper than merging all the others twice.
	if widest > s.budget.merges/workers {
		if err := s.spillLast(ctx, buffered); err != nil {
			return share{}, err
		}
		return share{merge: (s.budget.merges + s.budget.buffer) / workers, rowGroup: s.budget.rowGroup / workers}, nil
	}
	if s.spills > 0 { // the buffer still has all its memory
		spare = 0
	}
	return share{merge: s.budget.merges / workers, rowGroup: (s.budget.rowGroup + spare/2) / workers}, nil
}

func total(runs []merge.Run, measure func(merge.Run) int64) (bytes int64) {
	for _, run := range runs {
		bytes += measure(run)
	}
	return bytes
}

func (s *sorter) finish(ctx context.Context) ([]manifest.Entry, commit.Start, error) {
	places := s.router.places
	workers := int64(min(s.budget.workers, len(places)))
	memory, err := s.settle(ctx, workers)
	if err != nil {
		return nil, commit.Start{}, err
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
	err = s.eachPlace(ctx, workers, func(ctx context.Context, group int, runs []merge.Run, encoded func()) error {
		rows, err := merge.Weave(ctx, s.layout, runs, s.budget.batch, memory.merge, &s.spill)
		if err == nil {
			added[group], logged[group], err = s.store(ctx, rows, places[group], start.Sequence[places[group].id()], memory.rowGroup, encoded)
		}
		return err
	})
	s.logged = slices.Concat(logged...)
	return slices.Concat(added...), start, err
}

// A small file is mostly waiting for the store, so several are written in the memory of one worker.
const (
	maxOpenFiles       = 16
	fileBytes          = 256 << 10
	fileBytesPerColumn = 4 << 10
	fileBytesPerByte   = 4 // sorted, gathered, encoded and compressed
)

// eachPlace calls do on several goroutines, and hands it each place's runs. Once do has called
// encoded, it only waits for the store, and the next place may start.
func (s *sorter) eachPlace(ctx context.Context, workers int64, do func(ctx context.Context, group int, runs []merge.Run, encoded func()) error) error {
	whole := max(s.budget.rowGroup/workers, 1)
	room := semaphore.NewWeighted(whole * workers)
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(max(maxOpenFiles, int(workers)))
	for group, runs := range s.runs {
		need := min(fileBytes+fileBytesPerColumn*int64(len(s.layout.Fields))+fileBytesPerByte*total(runs, merge.Size), whole)
		if room.Acquire(ctx, need) != nil {
			return cmp.Or(running.Wait(), context.Cause(ctx))
		}
		s.runs[group] = nil
		running.Go(func() error {
			encoded := sync.OnceFunc(func() { room.Release(need) })
			defer encoded()
			return do(ctx, group, runs, encoded)
		})
	}
	return running.Wait()
}

// owned copies the batches that a run only lends.
type owned struct{ merge.Run }

func (o owned) Next() (column.Batch, error) {
	b, err := o.Run.Next()
	if err == nil && b.Rows > 0 {
		b = b.Clone()
	}
	return b, err
}

// store writes one bucket's data files, and its changelog if there is one.
func (s *sorter) store(ctx context.Context, rows merge.Run, to place, sequence, memory int64, encoded func()) (added, logged []manifest.Entry, err error) {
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
		rows = fold.Run(s.permit.Schema, s.rules, s.layout, owned{rows}, merge.Options{})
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
	if err := out.seal(); err != nil {
		return nil, nil, err
	}
	encoded()
	added, err = out.finish()
	return added, logged, err
}
