package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tarnlake/tarn/bench/worker"
)

// state is a table as some steps left it, or why they could not be done.
type state struct {
	dir string
	err error
}

// keeper returns the contender who sets up the entrant's table and reads it back.
func (e *entrant) keeper() contender {
	if e.paimon {
		return contenders[0]
	}
	return e.contender
}

// ownsState says whether the table that the entrant leaves is one to start other workloads from.
func (e *entrant) ownsState() bool { return e.keeper().name == e.name }

func (e *entrant) stateKey(steps []step) string { return fmt.Sprint(e.keeper().name, e.key(), steps) }

// setUp gives the entrant a fresh copy of the table that its timed step starts from.
func (c *comparison) setUp(ctx context.Context, e *entrant) error {
	// Iceberg's metadata holds absolute paths, so a contender's table is always in the same place.
	e.location = filepath.Join(c.scratch, "tables", e.name)
	start, err := c.stateAfter(ctx, e, e.steps[:len(e.steps)-1])
	if err != nil {
		return err
	}
	if !e.s3 {
		return cloneTree(start, e.location)
	}
	if c.s3 == nil {
		if c.s3, err = startS3(ctx, filepath.Join(c.scratch, "minio")); err != nil {
			return err
		}
	}
	e.location, err = c.s3.upload(ctx, start)
	return err
}

// stateAfter returns the directory of a table that has had the steps, and takes only those steps
// that no earlier workload has taken.
func (c *comparison) stateAfter(ctx context.Context, e *entrant, steps []step) (string, error) {
	if len(steps) == 0 {
		empty := filepath.Join(c.scratch, "empty")
		return empty, os.MkdirAll(empty, 0o777)
	}
	key := e.stateKey(steps)
	if _, known := c.states[key]; !known {
		if err := c.buildState(ctx, e, steps); err != nil {
			c.states[key] = state{err: err}
		}
	}
	return c.states[key].dir, c.states[key].err
}

func (c *comparison) buildState(ctx context.Context, e *entrant, steps []step) error {
	before, err := c.stateAfter(ctx, e, steps[:len(steps)-1])
	if err != nil {
		return err
	}
	if err := cloneTree(before, e.location); err != nil {
		return err
	}
	builder, last := e.keeper(), steps[len(steps)-1]
	if builder.name != e.name || last.op != worker.Create {
		// In a process of its own, so that the memory of the timed one owes nothing to this.
		builder.name += "-builder"
		defer c.retire(builder)
	}
	r, err := c.request(ctx, e, builder, last)
	if err != nil {
		return err
	}
	if _, err := c.perform(ctx, builder, r); err != nil {
		return err
	}
	return c.keepState(e, steps, e.location)
}

func (c *comparison) keepState(e *entrant, steps []step, dir string) error {
	key := e.stateKey(steps)
	if _, known := c.states[key]; known {
		return nil
	}
	kept := filepath.Join(c.scratch, "states", strconv.Itoa(len(c.states)))
	if err := cloneTree(dir, kept); err != nil {
		return err
	}
	c.states[key] = state{dir: kept}
	return nil
}

func (c *comparison) forgetStates() error {
	clear(c.states)
	return os.RemoveAll(filepath.Join(c.scratch, "states"))
}

// cloneTree replaces one directory with a copy of another. Data files never change, so they are linked.
func cloneTree(from, to string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		source, copied := filepath.Join(from, name), filepath.Join(to, name)
		switch extension := filepath.Ext(name); {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(copied, 0o777)
		case extension == ".parquet" || extension == ".lance":
			return os.Link(source, copied)
		}
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		return os.WriteFile(copied, data, 0o666)
	})
}
