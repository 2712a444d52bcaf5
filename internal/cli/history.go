package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
)

// rangeFlags choose commits by their time.
type rangeFlags struct{ after, before moment }

func (r *rangeFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&r.after, "after", "only commits at or after `TIME`: RFC 3339, a local date or date-time, or an age such as 2h")
	cmd.Flags().Var(&r.before, "before", "only commits at or before `TIME`")
}

func (r *rangeFlags) timeRange() tarn.TimeRange {
	return tarn.TimeRange{After: r.after.time, Before: r.before.time}
}

// printListing prints the rows that list makes of a table.
func (a *app) printListing(ctx context.Context, name string, selection *scanFlags, list func(*tarn.Table, *tarn.ScanOptions) (*tarn.Scan, error)) error {
	opts, err := selection.options()
	if err != nil {
		return err
	}
	table, err := a.table(ctx, name)
	if err != nil {
		return err
	}
	a.watch("Reading snapshots", nil)
	scan, err := list(table, opts)
	if err != nil {
		return err
	}
	a.metadata = true
	return a.printScan(ctx, scan, selection.noRows(), nil)
}

func (a *app) summaryCommand() *cobra.Command {
	var (
		selection scanFlags
		within    rangeFlags
	)
	cmd := &cobra.Command{
		Use:   "summary TABLE",
		Short: "Print the files, rows, bytes and last change of each partition",
		Long: `Print the files, rows, bytes and last change of each partition.

--after and --before count only the live files that were added in that time.
Rows are summed over files, so a keyed table's include replaced ones.`,
		Example: `  tarn summary orders --after 24h
  tarn summary orders --where "day >= '2026-01-01'" --limit 10`,
		Args: arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.printListing(cmd.Context(), args[0], &selection, func(table *tarn.Table, opts *tarn.ScanOptions) (*tarn.Scan, error) {
				return table.Summary(cmd.Context(), within.timeRange(), opts)
			})
		},
	}
	selection.register(cmd)
	within.register(cmd)
	cmd.Flags().Lookup("where").Usage = "keep the partitions for which this `SQL` condition on partition columns is true"
	return cmd
}

func (a *app) historyCommand() *cobra.Command {
	var (
		selection scanFlags
		within    rangeFlags
		files     []string
	)
	cmd := &cobra.Command{
		Use:   "history TABLE",
		Short: "Print each snapshot that added, moved or removed a data file",
		Example: `  tarn show orders files --columns name
  tarn history orders --file data-5f0c1a2e-0.parquet --after 7d`,
		Args: arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(files) == 0 {
				return usagef("history needs --file, with a name from 'tarn show TABLE files'; 'tarn show TABLE snapshots' lists the table's commits")
			}
			ctx := cmd.Context()
			return a.printListing(ctx, args[0], &selection, func(table *tarn.Table, opts *tarn.ScanOptions) (*tarn.Scan, error) {
				scan, err := table.FileHistory(ctx, files, within.timeRange(), opts)
				if err == nil && within == (rangeFlags{}) {
					err = a.warnOfExpiry(ctx, table)
				}
				return scan, err
			})
		},
	}
	cmd.Flags().StringArrayVar(&files, "file", nil, "the data file's `NAME` or path (repeatable)")
	selection.register(cmd)
	within.register(cmd)
	return cmd
}

// warnOfExpiry keeps a history that lacks its beginning from passing for a whole one.
func (a *app) warnOfExpiry(ctx context.Context, table *tarn.Table) error {
	oldest, err := listed[struct{ ID int64 }](ctx, table, "snapshots", &tarn.ScanOptions{Limit: 1})
	if len(oldest) > 0 && oldest[0].ID > 1 {
		a.warnf("the snapshots before %d have expired, so their changes are not shown", oldest[0].ID)
	}
	return err
}
