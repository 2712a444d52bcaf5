package column

import (
	"sync"
	"sync/atomic"
)

// Parallel calls do for each job, on the caller's goroutine and up to workers-1 others.
func Parallel(jobs, workers int, do func(job int)) {
	var next atomic.Int64
	work := func() {
		for job := int(next.Add(1)) - 1; job < jobs; job = int(next.Add(1)) - 1 {
			do(job)
		}
	}
	var others sync.WaitGroup
	for range min(workers, jobs) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}
