// Bench times Tarn beside its peers on the same data, and sets each figure beside its target. It
// installs the peers first. From the checkout:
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
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
)

// checkout is the repository's root: go run -C starts the program in this directory.
const checkout = ".."

func main() {
	var err error
	switch args := os.Args[1:]; {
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
		err = parseComparisonFlags(args).run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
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
