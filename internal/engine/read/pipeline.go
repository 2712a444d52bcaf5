package read

import (
	"context"
	"iter"
	"sync"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/stackroom"
)

// task produces one stretch of a read's output.
type task func(ctx context.Context, emit func(column.Batch) error) error

// maxLanes bounds how far finished tasks with little output run ahead of the caller.
const maxLanes = 256

// inOrder runs tasks side by side and yields their batches as if they had run one after another.
// No goroutine outlives the iteration.
func inOrder(ctx context.Context, tasks func(context.Context) iter.Seq2[task, error], b budget) iter.Seq2[column.Batch, error] {
	return func(yield func(column.Batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		p := &pipeline{budget: b}
		p.changed.L = &p.mu
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		running.Go(func() {
			<-ctx.Done()
			p.update(func() { p.stopped = context.Cause(ctx) })
		})
		running.Go(func() {
			stackroom.Reserve()
			p.launch(ctx, tasks(ctx), &running)
		})
		for {
			batch, more, err := p.take()
			if err != nil {
				yield(column.Batch{}, err)
			}
			if !more || !yield(batch, nil) {
				return
			}
		}
	}
}

// lane is the output of one task.
type lane struct {
	batches []column.Batch
	ended   bool
	err     error
}

type pipeline struct {
	budget budget

	mu       sync.Mutex
	changed  sync.Cond
	lanes    []*lane // the caller reads the first
	working  int
	waiting  int64 // bytes in all lanes
	launched bool  // there will be no more lanes
	stopped  error
}

func (p *pipeline) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// when makes a change as soon as ready holds, unless the pipeline stops first.
func (p *pipeline) when(ready func() bool, change func()) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.stopped == nil && !ready() {
		p.changed.Wait()
	}
	if p.stopped == nil {
		change()
		p.changed.Broadcast()
	}
	return p.stopped
}

func (p *pipeline) launch(ctx context.Context, tasks iter.Seq2[task, error], running *sync.WaitGroup) {
	defer p.update(func() { p.launched = true })
	room := func() bool {
		return len(p.lanes) == 0 || p.working < p.budget.workers && len(p.lanes) < maxLanes && p.waiting < p.budget.ahead
	}
	for run, err := range tasks {
		if err != nil {
			p.update(func() { p.lanes = append(p.lanes, &lane{ended: true, err: err}) })
			return
		}
		l := new(lane)
		if p.when(room, func() { p.lanes, p.working = append(p.lanes, l), p.working+1 }) != nil {
			return
		}
		running.Go(func() {
			stackroom.Reserve()
			err := run(ctx, func(b column.Batch) error { return p.put(l, b) })
			p.update(func() { l.ended, l.err, p.working = true, err, p.working-1 })
		})
	}
}

func weight(b column.Batch) int64 { return b.Bytes() + int64(len(b.Columns))*column.BytesPerArray }

// put waits for room. The first lane always has room for one batch, or later lanes could starve it.
func (p *pipeline) put(l *lane, b column.Batch) error {
	if b.Rows == 0 {
		return nil
	}
	size := weight(b)
	return p.when(
		func() bool { return p.waiting < p.budget.ahead || l == p.lanes[0] && len(l.batches) == 0 },
		func() { l.batches, p.waiting = append(l.batches, b), p.waiting+size },
	)
}

func (p *pipeline) take() (batch column.Batch, more bool, err error) {
	ready := func() bool {
		if len(p.lanes) == 0 {
			return p.launched
		}
		return len(p.lanes[0].batches) > 0 || p.lanes[0].ended
	}
	for finished := false; !more && !finished && err == nil; {
		stopped := p.when(ready, func() {
			if finished = len(p.lanes) == 0; finished {
				return
			}
			l := p.lanes[0]
			if more = len(l.batches) > 0; more {
				batch, l.batches[0] = l.batches[0], column.Batch{}
				l.batches, p.waiting = l.batches[1:], p.waiting-weight(batch)
			} else if err = l.err; err == nil {
				p.lanes = p.lanes[1:]
			}
		})
		if stopped != nil {
			err = stopped
		}
	}
	return batch, more, err
}
