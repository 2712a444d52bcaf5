package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const quickScale = 0.002

// comparison times the contenders on the workloads.
type comparison struct {
	workloads                   []workload
	corpora                     []corpus
	contenders                  []contender
	scale                       float64
	runs                        int
	limit                       time.Duration
	quick, docs, installed, pgo bool
	prepare                     bool
	dir, profiles               string
	airports, resultsPath       string

	scratch   string
	library   *library
	s3        *s3Server // nil until it is needed
	processes map[string]*process
	states    map[string]state
	warmed    map[string]bool // the operations that the JVM has done
	faults    []error
}

func parseComparisonFlags(args []string) *comparison {
	c := &comparison{workloads: workloads, corpora: corpora, contenders: contenders}
	subsetFlag("workloads", &c.workloads, func(w workload) string { return w.name })
	subsetFlag("data", &c.corpora, func(d corpus) string { return d.name })
	subsetFlag("contenders", &c.contenders, func(c contender) string { return c.name })
	flag.Float64Var(&c.scale, "scale", 1, "multiply the size of the generated data by this")
	flag.IntVar(&c.runs, "runs", 5, "the most timed runs of a contender on a workload; 0 only reports the saved results")
	flag.DurationVar(&c.limit, "limit", 90*time.Second, "stop a peer whose step takes longer than this, or PyIceberg at a third of it")
	flag.BoolVar(&c.quick, "quick", false, "only check the rows, on tiny data; a peer that fails then fails the command")
	flag.BoolVar(&c.docs, "docs", false, "write all saved results into docs/performance.md and its chart")
	flag.BoolVar(&c.prepare, "prepare", false, "only install, build and generate, so that a later run need not")
	flag.BoolVar(&c.installed, "installed", false, "take the peers as installed")
	flag.BoolVar(&c.pgo, "pgo", true, "build Tarn with cmd/tarn/default.pgo, if that exists")
	flag.StringVar(&c.resultsPath, "results", "", "merge the results into `FILE` (default bench/results.json with --docs, else one under .tools)")
	flag.StringVar(&c.airports, "airports", filepath.Join(checkout, "..", "shared", "data", "ourairports"), "find the OurAirports files in `DIR`")
	flag.StringVar(&c.dir, "dir", "", "keep scratch files under `DIR` (default the system's temporary directory)")
	flag.StringVar(&c.profiles, "cpuprofile", "", "write a CPU profile of each of Tarn's runs to `DIR`/WORKLOAD.DATA.CONTENDER.N.prof")
	if err := flag.CommandLine.Parse(args); err != nil || flag.NArg() > 0 || c.scale <= 0 || c.runs < 0 || c.limit <= 0 || c.quick && c.docs {
		fmt.Fprintln(os.Stderr, "bench takes only flags, with a positive scale and limit, no negative runs, and not both --quick and --docs")
		flag.Usage()
		os.Exit(2)
	}
	if c.quick {
		c.scale, c.runs = quickScale, 1
	}
	if c.resultsPath == "" && c.docs {
		c.resultsPath = "results.json"
	} else if c.resultsPath == "" {
		c.resultsPath = filepath.Join(tools, "bench-results", fmt.Sprintf("scale-%g.json", c.scale))
	}
	return c
}

func (c *comparison) run() error {
	saved, err := loadResults(c.resultsPath, c.scale)
	if err != nil {
		return err
	}
	shown := saved
	if c.runs > 0 {
		if shown, err = c.measure(saved); err != nil {
			return err
		}
	}
	if !c.quick && !c.prepare {
		printTargets(shown)
	}
	if err := errors.Join(c.faults...); err != nil || !c.docs {
		return err
	}
	return writeDocs(saved)
}

// measure returns the results of this run. It merges them into saved, and saves that, as they come.
func (c *comparison) measure(saved *results) (fresh *results, err error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the comparison needs Linux, to measure memory and to choose cores")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer func() { err = errors.Join(err, c.close()) }()
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	fresh = &results{Scale: c.scale}
	saved.Machine, saved.PGO = describeMachine(), c.pgo
	fmt.Printf("Scale %g, zstd level 1, %s\n", c.scale, saved.Machine)
	for _, d := range c.corpora {
		for _, w := range c.workloads {
			started := time.Now()
			cells, err := c.contest(ctx, w, d)
			if err != nil {
				return nil, fmt.Errorf("%s of %s: %w", w.name, d.name, err)
			}
			if len(cells) == 0 {
				continue
			}
			fresh.merge(cells)
			fresh.printContest(cells, time.Since(started))
			saved.merge(cells)
			if err := saved.save(c.resultsPath); err != nil {
				return nil, err
			}
		}
		if err := c.forgetStates(); err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

func (c *comparison) open(ctx context.Context) (err error) {
	c.processes, c.states, c.warmed = map[string]*process{}, map[string]state{}, map[string]bool{}
	if c.profiles != "" {
		if err := os.MkdirAll(c.profiles, 0o777); err != nil {
			return err
		}
	}
	if c.scratch, err = os.MkdirTemp(c.dir, "tarn-bench-"); err != nil {
		return err
	}
	if c.scratch, err = filepath.Abs(c.scratch); err != nil {
		return err
	}
	if err := c.install(ctx); err != nil {
		return err
	}
	c.library, err = openLibrary(c.scale, c.airports)
	return err
}

func (c *comparison) close() error {
	for _, p := range c.processes {
		p.stop()
	}
	if c.library != nil {
		c.library.process.stop()
	}
	if c.s3 != nil {
		c.s3.stop()
	}
	return os.RemoveAll(c.scratch)
}
