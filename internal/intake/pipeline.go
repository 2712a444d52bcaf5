package intake

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// pipelineBytes bounds the input between the reader and the caller. Parsed, it takes at most
	// three times as much again.
	pipelineBytes = 6 << 20
	maxChunkBytes = 1 << 20
	maxWorkers    = 32
)

// submitter queues a job over size bytes of input. It waits for room, and fails once the pass ends.
type submitter[T any] func(size int, job func() (T, error)) error

type future[T any] struct {
	weight int64
	ready  chan struct{}
	value  T
	err    error
}

// pass calls read for each source on a goroutine of its own, runs the jobs that it submits in
// parallel, and yields their results in order. No goroutine that uses a file outlives the loop.
func pass[T any](ctx context.Context, in *Input, read func(context.Context, *source, submitter[T]) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		room := semaphore.NewWeighted(pipelineBytes)
		queue := make(chan *future[T], 2*in.workers)
		submit := func(size int, job func() (T, error)) error {
			f := &future[T]{weight: int64(min(size, pipelineBytes)), ready: make(chan struct{})}
			if err := room.Acquire(ctx, f.weight); err != nil {
				return err
			}
			select {
			case queue <- f:
			case <-ctx.Done():
				return ctx.Err()
			}
			running.Go(func() {
				defer close(f.ready)
				f.value, f.err = job()
			})
			return nil
		}
		var readErr error
		in.startProgress()
		running.Go(func() {
			defer close(queue)
			for _, s := range in.sources {
				if readErr = read(ctx, s, submit); readErr != nil {
					return
				}
			}
		})

		for f := range queue {
			if <-f.ready; ctx.Err() != nil {
				break
			}
			if !yield(f.value, f.err) || f.err != nil {
				return
			}
			room.Release(f.weight)
		}
		// An interrupted read can look like a damaged file, so the interruption comes first.
		var none T
		if err := ctx.Err(); err != nil {
			yield(none, err)
		} else if readErr != nil {
			yield(none, readErr)
		}
	}
}
