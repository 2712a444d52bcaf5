package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// warmUpRows is the size at which a process first rehearses its workload, to load its code.
const warmUpRows = 100

// comparison times every contender on every workload.
type comparison struct {
	config
	scratch string
}

func compare(ctx context.Context, cfg config, scratch string) error {
	c := comparison{cfg, scratch}
	if c.profiles != "" {
		if err := os.MkdirAll(c.profiles, 0o777); err != nil {
			return err
		}
	}
	for _, size := range []int{warmUpRows, c.rows} {
		for _, d := range []dataset{initial, changes} {
			if err := writeStream(c.inputPath(d, size), orderSchema, toBatches(d.rows(size))); err != nil {
				return err
			}
		}
	}
	printHeading(cfg)
	for _, w := range c.workloads {
		results, err := c.measure(ctx, w)
		if err != nil {
			return err
		}
		printResults(w.name, results)
	}
	return nil
}

// measure has the contenders take turns, so that a slow spell of the machine falls on all of them.
func (c comparison) measure(ctx context.Context, w workload) ([]result, error) {
	want := digestOf(w.result(c.rows))
	results := make([]result, len(c.contenders))
	for range c.runs {
		for i, who := range c.contenders {
			results[i].contender = who.name
			if err := c.runOnce(ctx, w, who, want, &results[i]); err != nil {
				return nil, fmt.Errorf("%s by %s: %w", w.name, who.name, err)
			}
		}
	}
	return results, nil
}

func (c comparison) runOnce(ctx context.Context, w workload, who contender, want digest, r *result) (err error) {
	dir, err := os.MkdirTemp(c.scratch, w.name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	steps := c.steps(w, filepath.Join(dir, "table"), c.rows)
	setup, timed := steps[:len(steps)-1], steps[len(steps)-1]
	if _, err := who.do(ctx, setup...); err != nil {
		return err
	}
	timed.Output = filepath.Join(dir, "rows.arrows")
	if c.profiles != "" {
		timed.Profile = filepath.Join(c.profiles, w.name+".prof")
	}
	m, err := who.do(ctx, append(c.steps(w, filepath.Join(dir, "warm-up"), warmUpRows), timed)...)
	if err != nil {
		return err
	}
	r.runs = append(r.runs, m)
	if len(r.runs) > 1 {
		return nil
	}

	if r.bytes, err = sizeOnDisk(timed.Dir); err != nil {
		return err
	}
	if timed.Op != opScan {
		if _, err := who.do(ctx, step{Op: opScan, Dir: timed.Dir, Buckets: timed.Buckets, Output: timed.Output}); err != nil {
			return err
		}
	}
	return checkStream(timed.Output, want)
}

// steps returns all of a workload at the given size. The last step is the timed one.
func (c comparison) steps(w workload, dir string, size int) []step {
	buckets := 0
	if w.keyed {
		buckets = c.buckets
	}
	var steps []step
	for _, o := range slices.Insert(w.operations(), 0, operation{op: opCreate}) {
		s := step{Op: o.op, Dir: dir, Buckets: buckets}
		switch o.op {
		case opCreate:
			s.Input = c.inputPath(initial, warmUpRows)
		case opWrite:
			s.Input = c.inputPath(o.input, size)
		}
		steps = append(steps, s)
	}
	return steps
}

func (c comparison) inputPath(d dataset, size int) string {
	return filepath.Join(c.scratch, fmt.Sprintf("input-%d-%d.arrows", d, size))
}

func sizeOnDisk(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}
