package plan

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/tarnlake/tarn/internal/stackroom"
)

// inOrder yields work's result for each item in turn, and ends after an error. It works ahead on a
// few items, enough to use the cores and hide the storage's delay. No goroutine outlives the loop.
func inOrder[In, Out any](ctx context.Context, items []In, work func(context.Context, In) (Out, error)) iter.Seq2[Out, error] {
	type result struct {
		out Out
		err error
	}
	return func(yield func(Out, error) bool) {
		if len(items) == 1 { // a new goroutine would spend longer on growing its stack
			yield(work(ctx, items[0]))
			return
		}
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		lookahead := min(2*runtime.GOMAXPROCS(0), 12)
		var pending []chan result
		for rest := items; len(rest)+len(pending) > 0; pending = pending[1:] {
			for ; len(rest) > 0 && len(pending) < lookahead; rest = rest[1:] {
				item, done := rest[0], make(chan result, 1)
				pending = append(pending, done)
				running.Go(func() {
					stackroom.Reserve()
					out, err := work(ctx, item)
					done <- result{out, err}
				})
			}
			if r := <-pending[0]; !yield(r.out, r.err) || r.err != nil {
				return
			}
		}
	}
}
