package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tarnlake/tarn/bench/worker"
	"github.com/tarnlake/tarn/interop/minio"
)

var errStopped = errors.New("stopped at the time limit")

// measurement is one run.
type measurement struct {
	seconds       float64
	peak, written int64
	traffic       *traffic
}

// perform takes a worker through the phases of a step. After a failure the worker is gone.
func (c *comparison) perform(ctx context.Context, who contender, r worker.Request) (m measurement, err error) {
	p, err := c.processOf(who)
	if err != nil {
		return m, err
	}
	defer func() {
		if err != nil {
			c.dismiss(who)
		}
	}()
	var reply worker.Reply
	r.Phase = worker.Prepare
	if err := p.ask(ctx, r, &reply); err != nil {
		return m, err
	}
	if err := p.resetPeak(); err != nil {
		return m, err
	}
	limited := ctx
	if !who.isTarn() {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, c.limitOf(who), fmt.Errorf("%w of %g s", errStopped, c.limitOf(who).Seconds()))
		defer cancel()
	}
	if who.s3 {
		c.s3.proxy.begin(who.delay)
	}
	r.Phase = worker.Run
	started := time.Now()
	if err := p.ask(limited, r, &reply); err != nil {
		return m, err
	}
	m.seconds, m.peak = time.Since(started).Seconds(), reply.Peak
	if who.s3 {
		m.traffic = c.s3.proxy.end()
		m.written = m.traffic.Sent
	}
	if m.peak == 0 {
		if m.peak, err = p.peak(); err != nil {
			return m, err
		}
	}
	r.Phase = worker.Finish
	return m, p.ask(ctx, r, &reply)
}

func (c *comparison) limitOf(who contender) time.Duration {
	if who.hopeless {
		return c.limit / 3
	}
	return c.limit
}

func (c *comparison) processOf(who contender) (*process, error) {
	if p := c.processes[who.name]; p != nil {
		return p, nil
	}
	command, err := c.commandOf(who)
	if err != nil {
		return nil, err
	}
	p, err := startProcess(command, "TMPDIR="+c.scratch, "BENCH_S3_KEY="+minio.Root.AccessKeyID, "BENCH_S3_SECRET="+minio.Root.SecretAccessKey)
	if err == nil {
		c.processes[who.name] = p
	}
	return p, err
}

// retire ends a worker, so that the memory of its next workload owes nothing to this one.
func (c *comparison) retire(who contender) {
	if !who.jvm && !c.quick {
		c.dismiss(who)
	}
}

func (c *comparison) dismiss(who contender) {
	if p := c.processes[who.name]; p != nil {
		p.stop()
		delete(c.processes, who.name)
	}
}

// request words a step on the entrant's table for who, and makes its input if need be.
func (c *comparison) request(ctx context.Context, e *entrant, who contender, s step) (r worker.Request, err error) {
	r = worker.Request{Op: s.op, Dir: e.location, Key: e.key(), Commits: c.commitsOf(s)}
	if who.s3 && c.s3 != nil {
		r.Endpoint = c.s3.front.URL
	}
	if s.writeOnly {
		r.Options = map[string]string{"write-only": "true"}
	}
	if r.Input, err = c.streamOf(ctx, e.corpus, s); err != nil {
		return r, err
	}
	switch {
	case s.op == worker.LoadCSV || s.bounded:
		r.Input, err = c.library.converted(ctx, e.corpus, r.Input, ".csv")
	case s.op == worker.Write && who.jvm:
		r.Input, err = c.library.converted(ctx, e.corpus, r.Input, ".parquet")
	}
	if err == nil && s.bounded {
		r.Memory, err = budgetFor(r.Input)
	}
	return r, err
}

// streamOf returns the path of the rows that a step writes, or else of all the data set's rows.
func (c *comparison) streamOf(ctx context.Context, d corpus, s step) (string, error) {
	if s.op != worker.Write {
		s = writeAll
	} else if s.corpus != "" {
		d = corpusNamed(s.corpus)
	}
	return c.library.rows(ctx, d, s.shape, c.commitsOf(s))
}

// streamsOf returns the paths of all the rows that the entrant's table is given.
func (c *comparison) streamsOf(ctx context.Context, e *entrant) (streams []string, err error) {
	for _, s := range e.steps {
		if s.op == worker.Write || s.op == worker.LoadCSV {
			stream, err := c.streamOf(ctx, e.corpus, s)
			if err != nil {
				return nil, err
			}
			streams = append(streams, stream)
		}
	}
	return streams, nil
}

// makeInputs fills the library with all that the entrants would ask of it.
func (c *comparison) makeInputs(ctx context.Context, entrants []*entrant) error {
	for _, e := range entrants {
		if e.cell.Failure != "" {
			continue
		}
		streams, err := c.streamsOf(ctx, e)
		if err != nil {
			return err
		}
		if _, err := c.library.expected(ctx, streams, e.key()); err != nil {
			return err
		}
		if _, err := c.request(ctx, e, e.contender, e.timed()); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) commitsOf(s step) int {
	if c.quick {
		return min(s.commits, 6) // enough to set off a compaction
	}
	return s.commits
}

// budgetFor returns a tenth of a file's size in whole MiB, but no budget too small to work in.
func budgetFor(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return max(info.Size()/10>>20, 16) << 20, nil
}
