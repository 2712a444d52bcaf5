package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/bench/worker"
)

const icebergArgument = "iceberg"

// icebergBench measures what the Iceberg view costs a writer, and how fast DuckDB reads it.
type icebergBench struct {
	rows, runs                     int
	publications, keys, commitRows int
	modes                          []string
	dir, profiles, scratch         string
}

func parseIcebergFlags(args []string) *icebergBench {
	b := &icebergBench{modes: []string{"position-deletes", "deletion-vectors", "no-deletes"}}
	flag.IntVar(&b.rows, "rows", 10_000_000, "rows in the table for upserts and scans; 0 leaves them out")
	flag.IntVar(&b.runs, "runs", 3, "timed upserts, one after another, and timed scans")
	flag.IntVar(&b.publications, "publications", 1000, "small commits that are each published; 0 leaves them out")
	flag.IntVar(&b.keys, "keys", 100_000, "rows in the table that those commits begin with")
	flag.IntVar(&b.commitRows, "commit-rows", 100, "rows in each of those commits")
	flag.StringVar(&b.dir, "dir", "", "keep scratch files under `DIR` (default the system's temporary directory)")
	flag.StringVar(&b.profiles, "cpuprofile", "", "write CPU profiles of each mode's last upsert, and of the small commits, to `DIR`")
	subsetFlag("modes", &b.modes, func(mode string) string { return mode })
	err := flag.CommandLine.Parse(args)
	if err != nil || flag.NArg() > 0 || min(b.runs, b.keys, b.commitRows) < 1 || b.rows != 0 && b.rows < 100 || b.publications != 0 && b.publications < 10 {
		fmt.Fprintln(os.Stderr, "bench iceberg takes only flags, with positive sizes, at least 100 rows and at least 10 publications")
		flag.Usage()
		os.Exit(2)
	}
	return b
}

func (b *icebergBench) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.scratch, err = os.MkdirTemp(b.dir, "tarn-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	fmt.Printf("Medians, with ranges; %d cores, %s/%s, %s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	if b.rows > 0 {
		locations, err := b.measureUpserts(ctx)
		if err != nil {
			return err
		}
		if err := b.measureScans(ctx, locations); err != nil {
			return err
		}
	}
	if b.publications > 0 {
		return b.measurePublications(ctx)
	}
	return nil
}

func (b *icebergBench) profile(name string) string {
	if b.profiles == "" {
		return ""
	}
	return filepath.Join(b.profiles, name+".prof")
}

// upsert replaces a hundredth of the rows, all over the table.
func (b *icebergBench) upsert(run int) iter.Seq[order] {
	version := initial + 1 + uint64(run)
	return func(yield func(order) bool) {
		for i := 0; i < b.rows/100 && yield(newOrder(shuffled(uint64(i), uint64(b.rows), version), version)); i++ {
		}
	}
}

// finalRows is the table after every upsert, worked out without Tarn.
func (b *icebergBench) finalRows(yield func(order) bool) {
	replaced := map[int64]order{}
	for run := range b.runs {
		for row := range b.upsert(run) {
			replaced[row.id] = row
		}
	}
	for id := range int64(b.rows) {
		row, ok := replaced[id]
		if !ok {
			row = newOrder(uint64(id), initial)
		}
		if !yield(row) {
			return
		}
	}
}

// measureUpserts returns the location of each mode's view.
func (b *icebergBench) measureUpserts(ctx context.Context) (locations []string, err error) {
	printSection(fmt.Sprintf("An upsert of %d rows into %d", b.rows/100, b.rows))
	alone, _, err := b.timeUpserts(ctx, "off")
	if err != nil {
		return nil, err
	}
	for _, mode := range b.modes {
		seconds, location, err := b.timeUpserts(ctx, mode)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", mode, err)
		}
		printAtMost("  added, over the upsert's own time", middle(seconds)/middle(alone)-1, 1, "x")
		locations = append(locations, location)
	}
	return locations, nil
}

func (b *icebergBench) timeUpserts(ctx context.Context, mode string) (seconds []float64, location string, err error) {
	dir := filepath.Join(b.scratch, mode)
	table, err := loadOrders(ctx, dir, b.rows, map[string]string{"tarn.iceberg.mode": mode})
	if err != nil {
		return nil, "", err
	}
	before, err := sizeOnDisk(dir)
	if err != nil {
		return nil, "", err
	}
	for run := range b.runs {
		input := slices.Collect(toBatches(b.upsert(run)))
		took, err := timeWrite(ctx, table, input, b.profile(mode))
		if err != nil {
			return nil, "", err
		}
		seconds = append(seconds, took)
		if mode == "off" {
			continue
		}
		// A publication that fails is quick, and fails no commit.
		view, err := table.IcebergStatus(ctx)
		if err != nil {
			return nil, "", err
		}
		if location = view.Location; view.Stale {
			return nil, "", fmt.Errorf("upsert %d left the view out of date", run+1)
		}
	}
	after, err := sizeOnDisk(dir)
	printTime(mode, seconds, fmt.Sprintf("%.1f MiB written by each", mebibytes(after-before)/float64(b.runs)))
	return seconds, location, err
}

func timeWrite(ctx context.Context, table *tarn.Table, input []arrow.RecordBatch, profile string) (seconds float64, err error) {
	runtime.GC()
	err = profiled(profile, func() error {
		started := time.Now()
		defer func() { seconds = time.Since(started).Seconds() }()
		return write(ctx, table, input)
	})
	return seconds, err
}

func (b *icebergBench) measureScans(ctx context.Context, locations []string) error {
	rows := filepath.Join(b.scratch, "rows.arrows")
	if err := worker.WriteStream(rows, orderSchema, toBatches(b.finalRows)); err != nil {
		return err
	}
	python := filepath.Join(checkout, ".tools", "pyiceberg", "bin", "python")
	process := exec.CommandContext(ctx, python, slices.Concat([]string{filepath.Join("python", "view_scan.py"), rows, fmt.Sprint(b.runs)}, locations)...)
	process.Stderr = os.Stderr
	reply, err := process.Output()
	if err != nil {
		return fmt.Errorf("run %s: %w", process, err)
	}
	var duckdb struct {
		Version string
		Plain   []float64
		Views   [][]float64
	}
	if err := json.Unmarshal(reply, &duckdb); err != nil {
		return err
	}
	printSection(fmt.Sprintf("DuckDB %s reads every column, after %d such upserts", duckdb.Version, b.runs))
	printTime("plain Parquet", duckdb.Plain, "")
	for i, seconds := range duckdb.Views {
		printTime(b.modes[i], seconds, "")
		printAtMost("  over plain Parquet", middle(seconds)/middle(duckdb.Plain), 2, "x")
	}
	return nil
}
