package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// mostSteps is far above what a seed needs, so a seed that reaches it makes no progress.
const mostSteps = 100_000

// world is one seed. But for its queue, only the scheduler's goroutine touches it.
type world struct {
	ctx     context.Context
	tempDir string
	rng     *rand.Rand
	medium  *medium
	model   *model
	procs   []*process
	rest    *sync.WaitGroup // if set, all processes pause before their last task, and their files grow old

	burst     float64 // the chance that a process goes on where another could
	faultRate float64
	step      int
	trace     []event
	seen      map[string]int
	failure   error

	mu      sync.Mutex
	queue   []*call
	running int
	arrived chan struct{}
}

// call is a store call, or the start or end of a task, that waits for its turn.
type call struct {
	ctx          context.Context // nil unless it is a store call
	proc         *process
	method, name string
	detail       int64 // tells apart the calls on one name
	effect       func(partly bool) error
	done         chan error
}

type event struct {
	step               int
	proc, method, name string
	fault              fault
	err                error
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		ctx: t.Context(), tempDir: t.TempDir(), rng: rand.New(rand.NewPCG(seed, 0)),
		seen: map[string]int{}, arrived: make(chan struct{}, 1),
	}
	w.burst, w.faultRate = pick(w.rng, 0.3, 0.8, 0.95, 0.99), pick(w.rng, 0, 0.002, 0.005, 0.01)
	w.medium = newMedium(t, seed%diskEvery == 0)
	return w
}

func pick[T any](rng *rand.Rand, among ...T) T { return among[rng.IntN(len(among))] }

func (w *world) fail(err error) {
	if err != nil && w.failure == nil {
		w.failure = err
		w.note("model", "FAILED", "", err)
	}
}

func (w *world) note(proc, method, name string, err error) {
	w.trace = append(w.trace, event{w.step, proc, method, name, none, err})
}

func (w *world) lines() []string {
	lines := make([]string, len(w.trace))
	for i, e := range w.trace {
		lines[i] = fmt.Sprintf("%d %s %s %s", e.step, e.proc, e.method, e.name)
		if e.fault != none {
			lines[i] += " [" + faultNames[e.fault] + "]"
		}
		if e.err != nil {
			lines[i] += ": " + strings.ReplaceAll(e.err.Error(), w.medium.root, "")
		}
	}
	return lines
}

func (w *world) run() {
	var err error
	if w.model, err = newModel(w); err != nil {
		w.fail(err)
		return
	}
	w.running = 3 + w.rng.IntN(2)
	if w.rng.IntN(3) == 0 {
		w.rest = new(sync.WaitGroup)
		w.rest.Add(w.running)
	}
	for i := range w.running {
		w.procs = append(w.procs, newProcess(w, i))
	}
	for _, p := range w.procs {
		go func() {
			p.live()
			w.update(func() { w.running-- })
		}()
	}
	var last *process
	for c := w.next(last); c != nil; c = w.next(last) {
		if w.step++; w.step == mostSteps {
			w.fail(errors.New("the processes make no progress"))
		}
		last = c.proc
		w.serve(c)
	}
	if w.failure == nil {
		w.fail(w.model.audit())
	}
}

func (w *world) update(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	select {
	case w.arrived <- struct{}{}:
	default:
	}
}

// await returns once the scheduler has served the call.
func (w *world) await(c *call) error {
	c.done = make(chan error, 1)
	w.update(func() { w.queue = append(w.queue, c) })
	return <-c.done
}

// next lets time pass until all goroutines wait, and takes a call. It returns nil once all have ended.
func (w *world) next(last *process) *call {
	for {
		time.Sleep(time.Duration(1 + w.rng.IntN(int(time.Millisecond))))
		for synctest.Wait(); w.refuse(); {
			synctest.Wait()
		}
		select {
		case <-w.arrived:
		default:
		}
		if c, ended := w.take(last); c != nil || ended {
			return c
		}
		<-w.arrived // all pause between tries
	}
}

// refuse fails the calls that can have no effect, and reports whether there were any. They take no
// turn, since how many a cancelled task makes is up to Go's select.
func (w *world) refuse() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	waiting := len(w.queue)
	w.queue = slices.DeleteFunc(w.queue, func(c *call) bool {
		switch {
		case c.ctx == nil:
			return false
		case c.ctx.Err() != nil:
			c.done <- c.ctx.Err()
		case c.proc.dead || w.failure != nil:
			c.done <- errDead
		default:
			return false
		}
		return true
	})
	return len(w.queue) < waiting
}

func (w *world) take(last *process) (_ *call, ended bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		return nil, w.running == 0
	}
	// The order of arrival is the Go scheduler's, which no seed fixes.
	slices.SortFunc(w.queue, func(a, b *call) int {
		return cmp.Or(cmp.Compare(a.proc.name, b.proc.name), cmp.Compare(a.name, b.name), cmp.Compare(a.method, b.method), cmp.Compare(a.detail, b.detail))
	})
	ready := narrow(w.queue, func(c *call) bool { return c.proc.stalledUntil <= w.step })
	if w.rng.Float64() < w.burst {
		ready = narrow(ready, func(c *call) bool { return c.proc == last })
	}
	c := pick(w.rng, ready...)
	w.queue = slices.DeleteFunc(w.queue, func(other *call) bool { return other == c })
	return c, false
}

// narrow returns the calls that are preferred, or all if none is.
func narrow(calls []*call, prefer func(*call) bool) []*call {
	if !slices.ContainsFunc(calls, prefer) {
		return calls
	}
	return slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return !prefer(c) })
}
