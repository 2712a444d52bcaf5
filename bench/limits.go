package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	limitsArgument = "limits"

	// Resident memory may reach one and a half budgets, and this much for the program and its reading.
	allowedOverhead = 64 << 20
	// The system ends a command at these, so that a missing limit harms nothing else.
	memoryCap, cpuCap, wallCap = 2 << 30, 60 * time.Second, 10 * time.Minute

	quickRefusal = 2 * time.Second
	// Ten times the input may take this many times the CPU: only the larger one sorts on disk.
	allowedGrowth = 20
	// A shorter run is mostly noise, and counts as this long.
	leastTimed = 100 * time.Millisecond
)

// limitsBench runs the binary at and past each limit, and on a usual input and ten times as much.
type limitsBench struct {
	rows, partitions int
	budget           int64
	dir, only, input string

	scratch string
	misses  []error
}

// trial is one command, on a table of its own.
type trial struct {
	name    string
	file    string // the input's name, which gives its format
	write   func(*bufio.Writer) error
	flags   []string // of the load
	scan    []string // if not nil, the flags of a scan that follows the load, and is measured instead
	rows    int      // in the table afterwards
	refusal string   // if not empty, what the command must say, with exit 2
	whole   int64    // the bytes that cannot be divided, and so are held beside the budget
}

// usage is what a command took.
type usage struct {
	cpu  time.Duration
	peak int64
}

func parseLimitsFlags(args []string) *limitsBench {
	l := new(limitsBench)
	flag.IntVar(&l.rows, "rows", 200_000, "rows in a usual input")
	flag.IntVar(&l.partitions, "partitions", 5000, "partitions in the larger partitioned load")
	mib := flag.Int64("memory-mib", 128, "the memory budget, in MiB")
	flag.StringVar(&l.only, "only", "", "run only the trials whose names match `REGEXP`")
	flag.StringVar(&l.dir, "dir", "", "keep scratch files under `DIR` (default the system's temporary directory)")
	flag.StringVar(&l.input, "input", "", "print the input of the trial `NAME`, and run nothing")
	if err := flag.CommandLine.Parse(args); err != nil || flag.NArg() > 0 || l.rows < 1000 || l.partitions < 10 || *mib < 64 {
		fmt.Fprintln(os.Stderr, "bench limits takes only flags, with at least 1000 rows, 10 partitions and 64 MiB")
		flag.Usage()
		os.Exit(2)
	}
	l.budget = *mib << 20
	return l
}

func (l *limitsBench) run() (err error) {
	if l.input != "" {
		return l.printInput()
	}
	chosen, err := regexp.Compile(l.only)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if l.scratch, err = os.MkdirTemp(l.dir, "tarn-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(l.scratch)) }()
	if err := buildTarn(ctx, filepath.Join(l.scratch, "tarn")); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s/%s, %s, --memory %dMiB\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), l.budget>>20)

	fmt.Print("\n| Input | Outcome | CPU s | Peak MiB |\n|---|---|---|---|\n")
	for _, t := range limitTrials() {
		if chosen.MatchString(t.name) && ctx.Err() == nil {
			used, outcome := l.try(ctx, t)
			fmt.Printf("| %s | %s | %.2f | %.0f |\n", t.name, outcome, used.cpu.Seconds(), mebibytes(used.peak))
		}
	}
	fmt.Print("\n| Ten times the usual input | CPU s, usual | CPU s | Ratio | Peak MiB, usual | Peak MiB |\n|---|---|---|---|---|---|\n")
	for i, large := range l.growthTrials(10) {
		if !chosen.MatchString(large.name) || ctx.Err() != nil {
			continue
		}
		one, _ := l.try(ctx, l.growthTrials(1)[i])
		ten, _ := l.try(ctx, large)
		ratio := ten.cpu.Seconds() / one.cpu.Seconds()
		fmt.Printf("| %s | %.2f | %.2f | %.1f | %.0f | %.0f |\n", large.name, one.cpu.Seconds(), ten.cpu.Seconds(), ratio, mebibytes(one.peak), mebibytes(ten.peak))
		if ten.cpu > allowedGrowth*max(one.cpu, leastTimed) {
			l.misses = append(l.misses, fmt.Errorf("%s: time grew %.0f times", large.name, ratio))
		}
	}
	return errors.Join(append(l.misses, ctx.Err())...)
}

// printInput runs in a process of its own, because Linux counts a parent's peak into its child's.
func (l *limitsBench) printInput() error {
	for _, t := range slices.Concat(limitTrials(), l.growthTrials(1), l.growthTrials(10)) {
		if t.name == l.input {
			w := bufio.NewWriterSize(os.Stdout, 1<<20)
			return errors.Join(t.write(w), w.Flush())
		}
	}
	return fmt.Errorf("no trial is named %q", l.input)
}

func (l *limitsBench) makeInput(ctx context.Context, t trial, path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	maker := exec.CommandContext(ctx, self, limitsArgument, "--input", t.name, "--rows", strconv.Itoa(l.rows), "--partitions", strconv.Itoa(l.partitions))
	maker.Stdout, maker.Stderr = file, os.Stderr
	return errors.Join(maker.Run(), file.Close())
}

// try notes a miss and goes on, so that one run shows them all.
func (l *limitsBench) try(ctx context.Context, t trial) (used usage, outcome string) {
	dir := filepath.Join(l.scratch, "trial")
	used, err := l.measure(ctx, t, dir)
	// A value that is held whole is copied as it is read, parsed, buffered, encoded and compressed.
	const copies = 8
	switch allowed := l.budget*3/2 + allowedOverhead + copies*t.whole; {
	case err != nil:
	case used.peak > allowed:
		err = fmt.Errorf("it peaked above %.0f MiB", mebibytes(allowed))
	case t.refusal != "" && used.cpu > quickRefusal:
		err = fmt.Errorf("the refusal took over %s", quickRefusal)
	}
	switch err = errors.Join(err, os.RemoveAll(dir)); {
	case err != nil:
		l.misses = append(l.misses, fmt.Errorf("%s: %w", t.name, err))
		return used, "FAILED"
	case t.refusal != "":
		return used, "refused"
	}
	return used, "done"
}

func (l *limitsBench) measure(ctx context.Context, t trial, dir string) (usage, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return usage{}, err
	}
	if err := l.makeInput(ctx, t, filepath.Join(dir, t.file)); err != nil {
		return usage{}, err
	}
	used, _, err := l.capped(ctx, dir, append([]string{"load", "t", t.file}, t.flags...)...)
	if t.scan != nil && err == nil {
		used, _, err = l.capped(ctx, dir, append([]string{"scan", "t", "-o", "out.arrows"}, t.scan...)...)
	}
	if t.refusal != "" {
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || !strings.Contains(err.Error(), t.refusal) {
			return used, errors.Join(fmt.Errorf("want exit 2 and %q", t.refusal), err)
		}
		return used, nil
	}
	if err != nil {
		return used, err
	}
	_, count, err := l.capped(ctx, dir, "scan", "t", "--count")
	if err == nil && !slices.Contains(strings.Fields(count), strconv.Itoa(t.rows)) {
		err = fmt.Errorf("the table has %q rows, not %d", count, t.rows)
	}
	return used, err
}

// capped runs the binary in dir under the caps.
func (l *limitsBench) capped(ctx context.Context, dir string, args ...string) (used usage, output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, wallCap)
	defer cancel()
	script := fmt.Sprintf(`ulimit -d %d && ulimit -t %.0f && exec "$@" --warehouse warehouse --memory %dMiB`, memoryCap>>10, cpuCap.Seconds(), l.budget>>20)
	process := exec.CommandContext(ctx, "sh", append([]string{"-c", script, "sh", filepath.Join(l.scratch, "tarn")}, args...)...)
	var stderr bytes.Buffer
	process.Dir, process.Stderr = dir, &stderr
	stdout, err := process.Output()
	if state := process.ProcessState; state != nil {
		used = usage{state.UserTime() + state.SystemTime(), peakMemory(state)}
	}
	if err != nil {
		const shown = 600 // from the end, since an inferred schema comes first
		err = fmt.Errorf("%w: %s", err, stderr.Bytes()[max(stderr.Len()-shown, 0):])
	}
	return used, string(stdout), err
}
