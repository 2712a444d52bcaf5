package datafile

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// parallelBytes is the least work that repays waking another thread.
const parallelBytes = 64 << 10

// forEach calls do on every job, on several cores if their costs in bytes add up to enough, and
// returns the first job's error. It reorders jobs, dearest first, so that the cores end together.
func forEach[T any](jobs []T, cost func(T) int, do func(T) error) error {
	return startEach(jobs, cost, do)()
}

// startEach is forEach that sets the other cores to work and returns. The caller's core joins them
// in finish. If that is never called, they end by themselves.
func startEach[T any](jobs []T, cost func(T) int, do func(T) error) (finish func() error) {
	total := 0
	for _, job := range jobs {
		total += cost(job)
	}
	workers := min(len(jobs), 1+total/parallelBytes)
	if workers > 1 {
		workers = min(workers, runtime.GOMAXPROCS(0))
		slices.SortStableFunc(jobs, func(a, b T) int { return cmp.Compare(cost(b), cost(a)) })
	}
	failures := make([]error, len(jobs))
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(jobs)); i = next.Add(1) - 1 {
			failures[i] = do(jobs[i])
		}
	}
	var wg sync.WaitGroup
	for range workers - 1 {
		wg.Go(work)
	}
	return func() error {
		work()
		wg.Wait()
		return cmp.Or(failures...)
	}
}
