package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/bench/worker"
	"github.com/tarnlake/tarn/store"
)

const lineageArgument = "lineage"

// lineageBench measures a backfill of one column, and the feed after a small change.
type lineageBench struct {
	rows, changed, runs    int
	inOrder, withLance     bool
	dir, profiles, scratch string
	schema                 *arrow.Schema
}

func parseLineageFlags(args []string) *lineageBench {
	l := new(lineageBench)
	flag.IntVar(&l.rows, "rows", 10_000_000, "rows in the table")
	flag.IntVar(&l.changed, "changed", 100, "rows that change before the feed is read")
	flag.IntVar(&l.runs, "runs", 3, "timed runs of each of Tarn's steps; pylance runs once")
	flag.BoolVar(&l.inOrder, "in-order", false, "give the backfill its rows in the table's order, and not shuffled")
	flag.BoolVar(&l.withLance, "pylance", true, "time pylance too")
	flag.StringVar(&l.dir, "dir", "", "keep scratch files under `DIR` (default the system's temporary directory)")
	flag.StringVar(&l.profiles, "cpuprofile", "", "write a CPU profile of each of Tarn's steps to `DIR`/STEP.prof")
	if err := flag.CommandLine.Parse(args); err != nil || flag.NArg() > 0 || min(l.changed, l.runs) < 1 || l.rows < l.changed {
		fmt.Fprintln(os.Stderr, "bench lineage takes only flags, with at least 1 run and 1 changed row, and no fewer rows than change")
		flag.Usage()
		os.Exit(2)
	}
	return l
}

func (l *lineageBench) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if l.profiles != "" {
		if err := os.MkdirAll(l.profiles, 0o777); err != nil {
			return err
		}
	}
	if l.scratch, err = os.MkdirTemp(l.dir, "tarn-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(l.scratch)) }()

	fmt.Printf("Medians, with ranges; %d cores, %s/%s, %s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	for _, part := range []func(context.Context) error{l.load, l.measureFeed, l.measureBackfill, l.measureLance} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *lineageBench) warehouse() string { return filepath.Join(l.scratch, "tarn") }

func (l *lineageBench) open(ctx context.Context) (*tarn.Catalog, error) {
	return tarn.Open(ctx, store.Disk(l.warehouse()), &tarn.Options{TempDir: l.scratch})
}

func (l *lineageBench) load(ctx context.Context) (err error) {
	columns, err := tarn.ParseColumns(wideColumns())
	if err != nil {
		return err
	}
	catalog, err := l.open(ctx)
	if err != nil {
		return err
	}
	table, err := catalog.Create(ctx, tableName, tarn.Definition{Columns: columns, Lineage: true})
	if err != nil {
		return err
	}
	w, err := table.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	l.schema = w.Schema()
	for batch := range wideRows(l.schema, l.rows) {
		if err := w.Write(ctx, batch); err != nil {
			return err
		}
	}
	if _, err := w.Commit(ctx, nil); err != nil {
		return err
	}
	size, err := sizeOnDisk(l.warehouse())
	fmt.Printf("%d rows of %d columns, in %.0f MiB\n", l.rows, len(columns), mebibytes(size))
	return err
}

// timed opens the table anew, so that no cache carries over, and returns the seconds that do takes.
func (l *lineageBench) timed(ctx context.Context, step string, do func(*tarn.Table) error) (seconds float64, err error) {
	catalog, err := l.open(ctx)
	if err != nil {
		return 0, err
	}
	table, err := catalog.Table(ctx, tableName)
	if err != nil {
		return 0, err
	}
	var profile string
	if l.profiles != "" && step != "" {
		profile = filepath.Join(l.profiles, step+".prof")
	}
	runtime.GC()
	err = profiled(profile, func() error {
		started := time.Now()
		defer func() { seconds = time.Since(started).Seconds() }()
		return do(table)
	})
	return seconds, err
}

func (l *lineageBench) merge(ctx context.Context, step string, input []arrow.RecordBatch) (float64, error) {
	return l.timed(ctx, step, func(table *tarn.Table) error {
		_, err := table.Merge(ctx, func(yield func(arrow.RecordBatch, error) bool) {
			for i := 0; i < len(input) && yield(input[i], nil); i++ {
			}
		}, &tarn.MergeOptions{On: []string{"id"}})
		return err
	})
}

// read fails unless a scan has the given number of rows, and of those with their fingerprint in a column.
func (l *lineageBench) read(ctx context.Context, step string, start func(*tarn.Table) (*tarn.Scan, error), name string, rows, marked int) (float64, error) {
	return l.timed(ctx, step, func(table *tarn.Table) error {
		scan, err := start(table)
		if err != nil {
			return err
		}
		var gotRows, gotMarked int
		for batch, err := range scan.Batches(ctx) {
			if err != nil {
				return err
			}
			values := batch.Column(batch.Schema().FieldIndices(name)[0]).(*array.Int64).Int64Values()
			for i, id := range batch.Column(0).(*array.Int64).Int64Values() {
				if gotRows++; values[i] == fingerprint(id) {
					gotMarked++
				}
			}
		}
		if gotRows != rows || gotMarked != marked {
			return fmt.Errorf("read %d rows, %d of them with a new %s; want %d and %d", gotRows, gotMarked, name, rows, marked)
		}
		return nil
	})
}

// measureFeed changes rows all over the table, so that they seldom share a page.
func (l *lineageBench) measureFeed(ctx context.Context) error {
	const name = "count0"
	if _, err := l.merge(ctx, "change", fingerprints(name, l.changed, l.shuffledID)); err != nil {
		return err
	}
	scan := func(table *tarn.Table) (*tarn.Scan, error) { return table.Scan(ctx, nil) }
	feed := func(table *tarn.Table) (*tarn.Scan, error) { return table.Changes(ctx, &tarn.ChangeOptions{From: 1}) }
	scans, feeds := make([]float64, l.runs), make([]float64, l.runs)
	for i := range l.runs {
		var err error
		if scans[i], err = l.read(ctx, "scan", scan, name, l.rows, l.changed); err != nil {
			return err
		}
		if feeds[i], err = l.read(ctx, "feed", feed, name, 2*l.changed, l.changed); err != nil {
			return err
		}
	}
	printSection(fmt.Sprintf("The feed after %d changed rows", l.changed))
	printTime("Scan", scans, "")
	printTime("Feed", feeds, "")
	printAtMost("Feed over scan", 100*middle(feeds)/middle(scans), 5, "%")
	return nil
}

func (l *lineageBench) shuffledID(i int) int64 { return int64(shuffled(uint64(i), uint64(l.rows), 1)) }

func (l *lineageBench) backfill(name string) []arrow.RecordBatch {
	if l.inOrder {
		return fingerprints(name, l.rows, func(i int) int64 { return int64(i) })
	}
	return fingerprints(name, l.rows, l.shuffledID)
}

// overColumn returns a number of bytes over those of the backfilled column.
func (l *lineageBench) overColumn(bytes int64) float64 { return float64(bytes) / float64(8*l.rows) }

func (l *lineageBench) measureBackfill(ctx context.Context) error {
	seconds := make([]float64, l.runs)
	var written int64
	for i := range seconds {
		name := fmt.Sprint("fingerprint", i)
		before, err := sizeOnDisk(l.warehouse())
		if err != nil {
			return err
		}
		if seconds[i], err = l.merge(ctx, "backfill", l.backfill(name)); err != nil {
			return err
		}
		after, err := sizeOnDisk(l.warehouse())
		if err != nil {
			return err
		}
		written = max(written, after-before)
		scan := func(table *tarn.Table) (*tarn.Scan, error) {
			return table.Scan(ctx, &tarn.ScanOptions{Columns: []string{"id", name}})
		}
		if _, err := l.read(ctx, "", scan, name, l.rows, l.rows); err != nil {
			return err
		}
	}
	printSection("The backfill of one column")
	printTime("tarn", seconds, "")
	printAtMost("Bytes written over the column's", l.overColumn(written), 1.2, "x")
	return nil
}

func (l *lineageBench) measureLance(ctx context.Context) error {
	if !l.withLance {
		return nil
	}
	rows, values, input := filepath.Join(l.scratch, "rows.arrows"), filepath.Join(l.scratch, "values.arrows"), l.backfill("fingerprint")
	if err := errors.Join(worker.WriteStream(rows, l.schema, wideRows(l.schema, l.rows)), worker.WriteStream(values, input[0].Schema(), slices.Values(input))); err != nil {
		return err
	}
	python := filepath.Join(checkout, ".tools", "pylance", "bin", "python")
	process := exec.CommandContext(ctx, python, filepath.Join("python", "backfill.py"), rows, values, filepath.Join(l.scratch, "lance"))
	process.Stderr = os.Stderr
	reply, err := process.Output()
	if err != nil {
		return fmt.Errorf("run %s: %w", process, err)
	}
	var lance struct {
		Seconds []float64
		Written int64
	}
	if err := json.Unmarshal(reply, &lance); err != nil {
		return err
	}
	printTime("pylance", lance.Seconds, fmt.Sprintf("wrote %.2f times the column's bytes", l.overColumn(lance.Written)))
	return nil
}
