package read

import (
	"context"
	"iter"

	"github.com/tarnlake/tarn/internal/column"
)

// job opens the files of a stack or a section. Each step of its result fetches the first bytes of a task.
type job = step[[]step[task]]

// single is a job of one task, which opens its files itself.
func single(t task) job { return ready([]step[task]{ready(t)}) }

// tasks opens and fetches ahead of the tasks that run, so that those seldom wait for the store.
func (b budget) tasks(jobs iter.Seq2[job, error]) iter.Seq2[task, error] {
	if b.fetch == 0 {
		return expand(jobs, func(j job) ([]task, error) { return []task{inTurn(j)}, nil })
	}
	return early(expand(early(jobs, filesAhead, b.fetch), itself), partsAhead, b.fetch)
}

// inTurn does all of a job as one task.
func inTurn(j job) task {
	return func(ctx context.Context, emit func(column.Batch) error) error {
		steps, err := j.do()
		for i := 0; i < len(steps) && err == nil; i++ {
			var run task
			if run, err = steps[i].do(); err == nil {
				err = run(ctx, emit)
			}
		}
		return err
	}
}
