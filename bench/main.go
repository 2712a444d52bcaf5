// Bench times Tarn beside its peers on the same generated data, and checks the memory bound of a
// large load. Run interop/install python, then from the checkout:
//
//	go run -C bench .
//
// With the argument metadata it times plans and commits on large tables, and needs Java too. With
// lineage it times a backfill and the change feed, and needs pylance. With upkeep it follows a
// table through many small commits, and times gets. With iceberg it times the Iceberg view, and
// needs DuckDB. With limits it tries each stated limit, and ten times a usual input.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
)

// checkout is the repository's root: go run -C starts the program in this directory.
const checkout = ".."

type config struct {
	rows, runs, buckets, csvMiB int
	dir, profiles               string
	workloads                   []workload
	contenders                  []contender
}

func main() {
	var err error
	switch args := os.Args[1:]; {
	case slices.Equal(args, []string{workerArgument}):
		err = work(context.Background(), os.Stdin, os.Stdout)
	case slices.Equal(args, []string{metadataWorkerArgument}):
		err = workOnMetadata(context.Background(), os.Stdin, os.Stdout)
	case len(args) > 0 && args[0] == metadataArgument:
		err = parseMetadataFlags(args[1:]).run()
	case len(args) > 0 && args[0] == lineageArgument:
		err = parseLineageFlags(args[1:]).run()
	case len(args) > 0 && args[0] == upkeepArgument:
		err = parseUpkeepFlags(args[1:]).run()
	case len(args) > 0 && args[0] == icebergArgument:
		err = parseIcebergFlags(args[1:]).run()
	case len(args) > 0 && args[0] == limitsArgument:
		err = parseLimitsFlags(args[1:]).run()
	default:
		err = run(parseFlags())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() config {
	c := config{workloads: workloads, contenders: contenders}
	flag.IntVar(&c.rows, "rows", 1_000_000, "rows in a load; an upsert has half as many")
	flag.IntVar(&c.runs, "runs", 3, "timed runs of each contender on each workload; 0 leaves only the CSV load")
	flag.IntVar(&c.buckets, "buckets", 4, "buckets in a keyed table")
	flag.IntVar(&c.csvMiB, "csv-mib", 2048, "size of the CSV file for the memory check; 0 leaves it out")
	flag.StringVar(&c.dir, "dir", "", "keep scratch files under `DIR` (default the system's temporary directory)")
	flag.StringVar(&c.profiles, "cpuprofile", "", "write a CPU profile of Tarn's timed step to `DIR`/WORKLOAD.prof")
	subsetFlag("workloads", &c.workloads, func(w workload) string { return w.name })
	subsetFlag("contenders", &c.contenders, func(c contender) string { return c.name })
	flag.Parse()
	if flag.NArg() > 0 || c.rows < 2 || c.buckets < 1 || c.runs < 0 || c.csvMiB < 0 {
		fmt.Fprintln(os.Stderr, "bench takes only flags, with at least 2 rows and 1 bucket, and no negative number")
		flag.Usage()
		os.Exit(2)
	}
	return c
}

// subsetFlag defines a flag that narrows items to those named.
func subsetFlag[T any](flagName string, items *[]T, nameOf func(T) string) {
	all := *items
	names := make([]string, len(all))
	for i, item := range all {
		names[i] = nameOf(item)
	}
	flag.Func(flagName, "run only these `NAMES`, of "+strings.Join(names, ","), func(list string) error {
		*items = nil
		for name := range strings.SplitSeq(list, ",") {
			i := slices.Index(names, name)
			if i < 0 {
				return fmt.Errorf("no %q among %s", name, strings.Join(names, ", "))
			}
			*items = append(*items, all[i])
		}
		return nil
	})
}

func run(c config) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp(c.dir, "tarn-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	if c.runs > 0 {
		if err := compare(ctx, c, scratch); err != nil {
			return err
		}
	}
	if c.csvMiB > 0 {
		return checkCSVLoad(ctx, c.csvMiB, scratch)
	}
	return nil
}
