package sim

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"
)

type fault int

const (
	none         fault = iota
	failBefore         // the call has no effect
	failAfter          // its answer is lost; a Delete may be half done
	outage             // as one of those two, and the process's next calls fail too
	shortRead          // ReadAt fills half of its buffer, or a listing breaks off
	stall              // the process stops while others go on, perhaps for longer than its timeouts
	cancel             // the task's context ends
	kill               // the process dies, before the call or after
	powerFailure       // all processes die, and what was not synced may be lost
)

var faultNames = []string{"", "fail before", "fail after", "outage", "short read", "stall", "cancel", "kill", "power failure"}

var (
	errInjected = errors.New("the store failed")
	errDead     = errors.New("the process is dead")
)

// decides reports whether a call makes a snapshot.
func (c *call) decides() bool {
	return c.method == "Commit" && strings.Contains(c.name, "/snapshot/snapshot-")
}

// chooseFault favours the few calls that change something, and above all those that make a snapshot.
func (w *world) chooseFault(c *call) fault {
	rate, stallRate := w.faultRate/2, 0.002
	switch {
	case c.decides():
		rate, stallRate = 30*w.faultRate, 0.15
	case c.method == "Delete", c.method == "Swap", c.method == "Put", c.method == "Commit" && !strings.Contains(c.name, "/manifest/"):
		rate, stallRate = 4*w.faultRate, 0.02
	case c.method == "ReadAt" || c.method == "List":
		if w.rng.Float64() < rate/2 {
			return shortRead
		}
	}
	switch chance := w.rng.Float64(); {
	case chance < rate:
		return pick(w.rng, failBefore, failAfter, failAfter, outage, outage, cancel, kill, powerFailure)
	case chance < rate+stallRate:
		return stall
	}
	return none
}

// serve gives a call its turn.
func (w *world) serve(c *call) {
	p := c.proc
	if c.ctx == nil {
		c.done <- c.effect(false)
		return
	}
	f := failBefore
	if p.outage > 0 {
		p.outage--
	} else if f = w.chooseFault(c); f != none {
		w.seen[faultNames[f]]++
	}
	at := len(w.trace)
	w.trace = append(w.trace, event{w.step, p.name, c.method, c.name, f, nil})
	if f == stall {
		p.stalledUntil = w.step + pick(w.rng, 50, 300, 2000)
		if w.rng.IntN(8) == 0 {
			time.Sleep(2 * time.Minute)
			for _, other := range w.procs {
				other.troubled = true // any of them may have timed out
			}
		}
		w.update(func() { w.queue = append(w.queue, c) })
		return
	}
	err := w.apply(c, f)
	w.trace[at].err = err
	c.done <- err
}

func (w *world) apply(c *call, f fault) (err error) {
	p := c.proc
	p.troubled = p.troubled || f != none
	if f == none || f == failAfter || f == shortRead || f != failBefore && w.rng.IntN(3) > 0 {
		if err = c.effect(f != none); err == nil && c.decides() {
			w.fail(w.model.observe(p, c.name))
		}
	}
	switch f {
	case none:
		return err
	case shortRead:
		return &fs.PathError{Op: c.method, Path: c.name, Err: io.ErrUnexpectedEOF}
	case outage:
		p.outage = pick(w.rng, 1, 3, 10, 30)
	case cancel:
		p.cancel()
	case kill:
		p.die()
	case powerFailure:
		for _, other := range w.procs {
			other.die()
		}
		w.fail(w.medium.losePower(w))
		w.fail(w.model.restart())
	}
	return errInjected
}
