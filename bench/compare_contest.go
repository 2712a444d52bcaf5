package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tarnlake/tarn/bench/worker"
)

const (
	// A first run shorter than this is dropped, since loading code is a large part of it.
	warmUp = 1.5
	// The JVM's runs are dropped until they add up to jvmWarmUp seconds, or there are jvmWarmUps.
	jvmWarmUp, jvmWarmUps = 3.0, 10
	// Repeats end once the runs add up to this many seconds, but Tarn and the bare limits get leastRuns.
	enough, leastRuns = 2.5, 3
)

// entrant is a contender at work on one workload and data set.
type entrant struct {
	contender
	workload workload
	corpus   corpus
	steps    []step
	cell     cell
	dropped  []float64 // the seconds of the runs that warmed it up
	location string    // of its table
}

// contest has the contenders take turns, so that a slow spell of the machine falls on all of them.
func (c *comparison) contest(ctx context.Context, w workload, d corpus) (cells []cell, err error) {
	var entrants []*entrant
	for _, who := range c.contenders {
		if w.enters(d.name, who.name) {
			entrants = append(entrants, &entrant{contender: who, workload: w, corpus: d, steps: w.stepsOf(who), cell: cell{
				Workload: w.name, Corpus: d.name, Contender: who.name, Failure: c.library.lacks(d),
			}})
		}
	}
	if c.prepare {
		return nil, c.makeInputs(ctx, entrants)
	}
	for busy := true; busy; {
		busy = false
		for _, e := range entrants {
			if c.done(e) {
				continue
			}
			busy = true
			if err := c.turn(ctx, e); ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if err != nil {
				c.fail(e, err)
			}
			if c.done(e) {
				c.retire(e.contender)
			}
		}
	}
	for _, e := range entrants {
		cells = append(cells, e.cell)
	}
	return cells, nil
}

func (c *comparison) fail(e *entrant, err error) {
	e.cell.Seconds, e.cell.Failure = nil, err.Error()
	if e.isTarn() || c.quick || errors.Is(err, errWrongRows) {
		c.faults = append(c.faults, fmt.Errorf("%s of %s by %s: %w", e.workload.name, e.corpus.name, e.name, err))
	}
}

func (e *entrant) timed() step { return e.steps[len(e.steps)-1] }

func (c *comparison) done(e *entrant) bool {
	runs, least := len(e.cell.Seconds), 1
	if e.isTarn() && !e.s3 || e.isBare() {
		least = leastRuns
	}
	return e.cell.Failure != "" || runs >= c.runs || runs >= 1 && e.workload.once || runs >= least && sum(e.cell.Seconds) >= enough
}

// warming says whether a run only served to warm the contender up.
func (c *comparison) warming(e *entrant, seconds float64) bool {
	switch {
	case c.quick || e.workload.once || len(e.cell.Seconds) > 0:
		return false
	case !e.jvm:
		return len(e.dropped) == 0 && seconds < warmUp
	}
	kind := fmt.Sprint(e.timed().op, e.workload.keyed)
	first := !c.warmed[kind]
	c.warmed[kind] = true
	return first || len(e.dropped) < jvmWarmUps && sum(e.dropped)+seconds < jvmWarmUp
}

// turn is one run. The rows of the first scan are checked, and those of the last write.
func (c *comparison) turn(ctx context.Context, e *entrant) error {
	run, reads := len(e.dropped)+len(e.cell.Seconds), e.timed().reads()
	if run == 0 || !reads {
		if err := c.setUp(ctx, e); err != nil {
			return fmt.Errorf("its table could not be made: %w", err)
		}
	}
	r, err := c.request(ctx, e, e.contender, e.timed())
	if err != nil {
		return err
	}
	if run == 0 && reads {
		r.Output = c.outputOf(e.contender)
	} else {
		r.Discard = e.streams
	}
	if c.profiles != "" && e.isTarn() {
		r.Profile = filepath.Join(c.profiles, fmt.Sprintf("%s.%s.%s.%d.prof", e.workload.name, e.corpus.name, e.name, run))
	}
	m, err := c.observe(ctx, e, r)
	if errors.Is(err, errStopped) {
		e.cell.StoppedAt = c.limitOf(e.contender).Seconds()
	}
	if err != nil && e.ownsState() {
		c.states[e.stateKey(e.steps)] = state{err: err}
	}
	if err != nil {
		return err
	}
	if c.warming(e, m.seconds) {
		e.dropped = append(e.dropped, m.seconds)
	} else {
		e.cell.add(m, r.Memory)
	}
	if reads && run == 0 || !reads && c.done(e) {
		return c.check(ctx, e, r.Output)
	}
	return nil
}

// observe performs the timed step, and finds what it wrote or sent.
func (c *comparison) observe(ctx context.Context, e *entrant, r worker.Request) (measurement, error) {
	if e.s3 || e.timed().reads() {
		return c.perform(ctx, e.contender, r)
	}
	before, err := sizeOnDisk(r.Dir)
	if err != nil {
		return measurement{}, err
	}
	// Or Tarn's syncs would wait for what the contender before it left unsynced.
	syscall.Sync()
	m, err := c.perform(ctx, e.contender, r)
	if err != nil {
		return m, err
	}
	after, err := sizeOnDisk(r.Dir)
	m.written = after - before
	return m, err
}

// check compares the rows that a scan saved in output, or else those of the table, with the right ones.
func (c *comparison) check(ctx context.Context, e *entrant, output string) (err error) {
	if output == "" {
		if output, err = c.readBack(ctx, e); err != nil {
			return err
		}
	}
	defer func() { _ = os.RemoveAll(output) }()
	streams, err := c.streamsOf(ctx, e)
	if err != nil {
		return err
	}
	return c.library.check(ctx, output, streams, e.key())
}

func (c *comparison) readBack(ctx context.Context, e *entrant) (string, error) {
	reader := e.keeper()
	if e.s3 {
		reader = e.contender
	}
	if reader.name != e.name {
		// Tarn's own worker may have runs left, whose memory must owe nothing to this.
		reader.name += "-reader"
		defer c.retire(reader)
	}
	r, err := c.request(ctx, e, reader, scanAll)
	if err != nil {
		return "", err
	}
	r.Output = c.outputOf(reader)
	if _, err := c.perform(ctx, reader, r); err != nil {
		return "", fmt.Errorf("%w: %w", errWrongRows, err)
	}
	if e.ownsState() {
		err = c.keepState(e, e.steps, e.location)
	}
	return r.Output, err
}

func (c *comparison) outputOf(who contender) string {
	if who.jvm {
		return filepath.Join(c.scratch, "output.parquet")
	}
	return filepath.Join(c.scratch, "output.arrows")
}

// stepsOf leaves out the compaction of a table that has no key to merge by.
func (w workload) stepsOf(who contender) []step {
	return slices.DeleteFunc(slices.Clone(w.steps), func(s step) bool { return s.op == worker.Compact && !who.paimon })
}

// key returns the table's key. Only Paimon has one to declare: others need it only to upsert.
func (e *entrant) key() []string {
	upserts := slices.ContainsFunc(e.steps, func(s step) bool { return s.shape == shapeUniform || s.shape == shapeRecent })
	if e.workload.keyed && (e.paimon || upserts) {
		return e.corpus.key
	}
	return nil
}

func sum(seconds []float64) (total float64) {
	for _, s := range seconds {
		total += s
	}
	return total
}
