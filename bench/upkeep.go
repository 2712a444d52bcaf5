package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

const upkeepArgument = "upkeep"

// upkeepBench shows whether a table under a stream of small commits stays the same size and speed,
// and what a get costs beside a scan.
type upkeepBench struct {
	commits, reports, keys, commitRows, retained int
	getRows, gets                                int
	dir, profiles                                string
}

func parseUpkeepFlags(args []string) *upkeepBench {
	u := new(upkeepBench)
	flag.IntVar(&u.commits, "commits", 5000, "small upsert commits; 0 leaves them out")
	flag.IntVar(&u.reports, "reports", 10, "lines to print over those commits")
	flag.IntVar(&u.keys, "keys", 100_000, "rows in the table that they update")
	flag.IntVar(&u.commitRows, "commit-rows", 100, "rows in each commit")
	flag.IntVar(&u.retained, "retained", 20, "the most snapshots that the table keeps")
	flag.IntVar(&u.getRows, "get-rows", 10_000_000, "rows in the table for gets; 0 leaves them out")
	flag.IntVar(&u.gets, "gets", 2000, "timed gets of each kind")
	flag.StringVar(&u.dir, "dir", "", "keep scratch files under `DIR` (default the system's temporary directory)")
	flag.StringVar(&u.profiles, "cpuprofile", "", "write CPU profiles to `DIR`/commits.prof and get.prof")
	err := flag.CommandLine.Parse(args)
	if err != nil || flag.NArg() > 0 || min(u.commits, u.getRows) < 0 || min(u.reports, u.commitRows, u.retained, u.gets) < 1 || u.keys < u.commitRows {
		fmt.Fprintln(os.Stderr, "bench upkeep takes only flags, with positive sizes and at least as many keys as a commit has rows")
		flag.Usage()
		os.Exit(2)
	}
	return u
}

func (u *upkeepBench) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp(u.dir, "tarn-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	fmt.Printf("%d cores, %s/%s, %s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	if u.commits > 0 {
		err = profiled(u.profile("commits"), func() error { return u.stream(ctx, filepath.Join(scratch, "commits")) })
	}
	if u.getRows > 0 && err == nil {
		err = u.timeGets(ctx, filepath.Join(scratch, "get"))
	}
	return err
}

func (u *upkeepBench) profile(name string) string {
	if u.profiles == "" {
		return ""
	}
	return filepath.Join(u.profiles, name+".prof")
}

// loadOrders makes a keyed table of the initial rows, with Tarn's defaults but for the options.
func loadOrders(ctx context.Context, dir string, rows int, options map[string]string) (_ *tarn.Table, err error) {
	catalog, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return nil, err
	}
	columns, err := tarn.ParseColumns(orderColumns)
	if err != nil {
		return nil, err
	}
	table, err := catalog.Create(ctx, tableName, tarn.Definition{Columns: columns, Key: []string{"id"}, Options: options})
	if err != nil {
		return nil, err
	}
	w, err := table.NewWriter(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	return table, commitOrders(ctx, w, initialOrders(rows))
}

func commitOrders(ctx context.Context, w *tarn.Writer, rows iter.Seq[order]) error {
	for batch := range toBatches(rows) {
		if err := w.Write(ctx, batch); err != nil {
			return err
		}
	}
	_, err := w.Commit(ctx, nil)
	return err
}

// stream commits through one writer, and checks the table's rows at each report.
func (u *upkeepBench) stream(ctx context.Context, dir string) (err error) {
	table, err := loadOrders(ctx, dir, u.keys, map[string]string{
		"snapshot.time-retained":    "1 s",
		"snapshot.num-retained.min": strconv.Itoa((u.retained + 1) / 2),
		"snapshot.num-retained.max": strconv.Itoa(u.retained),
	})
	if err != nil {
		return err
	}
	w, err := table.NewWriter(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	model := make([]order, u.keys)
	for row := range initialOrders(u.keys) {
		model[row.id] = row
	}
	fmt.Printf("\n%d commits of %d upserts to %d rows, keeping at most %d snapshots\n", u.commits, u.commitRows, u.keys, u.retained)
	fmt.Printf("%8s %7s %9s %8s %17s %15s\n", "commit", "files", "disk MiB", "scan ms", "commit ms, median", "commit ms, mean")
	var times []float64
	rows := make([]order, u.commitRows)
	for commit := 1; commit <= u.commits; commit++ {
		for i := range rows {
			id := mix(uint64(commit*u.commitRows+i)) % uint64(u.keys)
			rows[i] = newOrder(id, uint64(commit))
			model[id] = rows[i]
		}
		started := time.Now()
		if err := commitOrders(ctx, w, slices.Values(rows)); err != nil {
			return err
		}
		if times = append(times, time.Since(started).Seconds()); commit%max(u.commits/u.reports, 1) == 0 || commit == u.commits {
			if err := reportUpkeep(ctx, table, dir, commit, times, digestOf(slices.Values(model))); err != nil {
				return err
			}
			times = times[:0]
		}
	}
	return nil
}

func reportUpkeep(ctx context.Context, table *tarn.Table, dir string, commit int, times []float64, want digest) error {
	files, bytes, err := filesUnder(dir)
	if err != nil {
		return err
	}
	scanSeconds, err := timeScan(ctx, table, want)
	if err != nil {
		return fmt.Errorf("after commit %d: %w", commit, err)
	}
	var total float64
	for _, seconds := range times {
		total += seconds
	}
	slices.Sort(times)
	fmt.Printf("%8d %7d %9.1f %8.1f %17.2f %15.2f\n", commit, files, mebibytes(bytes), 1000*scanSeconds, 1000*median(times), 1000*total/float64(len(times)))
	return nil
}

// filesUnder passes over files that the writer's upkeep removes meanwhile.
func filesUnder(dir string) (files int, bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				files, bytes = files+1, bytes+info.Size()
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return files, bytes, err
}

// timeScan checks the rows of one scan, and returns the median time of three more that drop theirs.
func timeScan(ctx context.Context, table *tarn.Table, want digest) (float64, error) {
	var got digest
	times := make([]float64, 4)
	for i := range times {
		started := time.Now()
		scan, err := table.Scan(ctx, nil)
		if err != nil {
			return 0, err
		}
		for batch, err := range scan.Batches(ctx) {
			if err == nil && i == 0 {
				err = got.addBatch(batch)
			}
			if err != nil {
				return 0, err
			}
		}
		times[i] = time.Since(started).Seconds()
	}
	if got != want {
		return 0, fmt.Errorf("the %d rows read are not the %d expected", got.rows, want.rows)
	}
	slices.Sort(times[1:])
	return median(times[1:]), nil
}
