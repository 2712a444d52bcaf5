package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tarnlake/tarn"
)

const (
	tasksEach = 3

	// longestTask is more than all the stalls of a seed together.
	longestTask = 24 * time.Hour
)

// process runs tasks, one after another, and starts afresh after a crash.
type process struct {
	world *world
	name  string
	role  []plan

	// The scheduler's.
	task         *task
	cancel       context.CancelFunc
	busy         bool // it may have files that nothing refers to yet
	troubled     bool // a fault has met its task
	dead         bool
	outage       int // how many more of its calls fail
	stalledUntil int

	// Its own.
	catalog *tarn.Catalog
	table   *tarn.Table
	writer  *tarn.Writer // stays open between tasks, so that its upkeep runs in the background
}

// task is one use of the API, and what the model expects of it.
type task struct {
	name     string
	run      func(context.Context) error
	change   *change           // nil unless it changes rows or names
	refusals []error           // that it may end with though no fault met it
	judge    func(error) error // if set, is given the result, which after a crash is unknown
}

func newProcess(w *world, i int) *process {
	p := &process{world: w, name: fmt.Sprint("p", i+1), cancel: func() {}}
	p.role = w.model.role(i)
	return p
}

func (p *process) die() {
	p.dead, p.troubled, p.stalledUntil = true, true, 0
	p.cancel()
}

// turn runs do on the scheduler's goroutine.
func (p *process) turn(do func()) {
	_ = p.world.await(&call{proc: p, method: "turn", effect: func(bool) error { do(); return nil }})
}

func (p *process) live() {
	for i := range tasksEach {
		if i == tasksEach-1 && p.world.rest != nil {
			p.closeWriter()
			p.turn(func() { p.busy = false })
			p.world.rest.Done()
			p.world.rest.Wait()
		}
		var ctx context.Context
		var t *task
		var dead bool
		if p.turn(func() { dead = p.dead }); dead {
			p.closeWriter()
			p.catalog, p.table = nil, nil
		}
		p.turn(func() { ctx, t = p.begin() })
		err := p.open(ctx)
		if err == nil {
			err = t.run(ctx)
		}
		p.turn(func() { p.end(err) })
	}
	p.closeWriter()
	p.turn(func() { p.busy = false })
}

func (p *process) open(ctx context.Context) (err error) {
	if p.catalog == nil {
		p.catalog, err = p.world.open(&scheduled{p, p.world.medium.open()})
	}
	if err == nil && p.table == nil {
		p.table, err = p.catalog.Table(ctx, tableName)
	}
	return err
}

func (p *process) closeWriter() {
	if p.writer != nil {
		_ = p.writer.Close() // it can only leave orphans
		p.writer = nil
	}
}

func (p *process) begin() (ctx context.Context, _ *task) {
	w := p.world
	if !slices.ContainsFunc(w.procs, func(other *process) bool { return other.busy }) {
		time.Sleep(longestTask) // so that cleaning may take whatever is there
	}
	if p.catalog == nil {
		p.dead, p.outage = false, 0
	}
	if p.writer == nil {
		p.busy, p.troubled = true, p.dead
	}
	ctx, p.cancel = context.WithCancel(w.ctx)
	p.task = pick(w.rng, p.role...)(w.model, p)
	w.note(p.name, "BEGIN", p.task.name, nil)
	return ctx, p.task
}

func (p *process) end(err error) {
	w, t := p.world, p.task
	w.note(p.name, "END", t.name, err)
	p.cancel()
	if p.task = nil; p.writer == nil {
		p.busy = false
	}
	if err != nil && p.dead {
		err = tarn.ErrOutcomeUnknown
	}
	var verdict error
	if err != nil && !p.troubled && !slices.ContainsFunc(t.refusals, func(kind error) bool { return errors.Is(err, kind) }) {
		verdict = fmt.Errorf("no fault met it, but it failed: %w", err)
	}
	if t.change != nil && verdict == nil {
		verdict = t.change.settle(w, err)
	}
	if t.judge != nil && verdict == nil {
		verdict = t.judge(err)
	}
	if verdict != nil {
		w.fail(fmt.Errorf("%s, %s: %w", p.name, t.name, verdict))
	}
	if err == nil {
		w.seen["tasks done"]++
	} else {
		w.seen["tasks failed"]++
	}
}
