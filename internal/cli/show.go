package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
)

var metadataTables = []string{"snapshots", "manifests", "files", "partitions", "schemas", "options", "tags", "consumers", "writers"}

func (a *app) showCommand() *cobra.Command {
	var selection scanFlags
	cmd := &cobra.Command{
		Use:   "show TABLE [WHAT]",
		Short: "Describe a table, or list its snapshots, files and more",
		Long: `Describe a table: its columns, key, options and size, its files by level and
by bucket, and its recent commits.

With WHAT, print that part of its metadata as rows, which can be filtered like
any others. WHAT is one of: ` + strings.Join(metadataTables, ", ") + ".",
		Example: `  tarn show runways
  tarn show runways snapshots
  tarn show runways files --snapshot 1 --where 'level = 0'`,
		SuggestFor: []string{"describe", "desc", "info", "schema", "log", "snapshots", "tags", "status"},
		Args:       arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			opts, err := selection.options()
			if err != nil {
				return err
			}
			if len(args) == 1 && (selection.columns != nil || selection.where != "" || selection.limit.set) {
				return usagef("--columns, --where and --limit need WHAT, as in 'tarn show TABLE files'; 'tarn scan' prints the table's rows")
			}
			table, err := a.table(ctx, args[0])
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return a.describe(ctx, table, opts)
			}
			scan, err := table.Metadata(ctx, args[1], opts)
			if err != nil {
				return err
			}
			a.metadata = true
			return a.printScan(ctx, scan, selection.noRows(), nil)
		},
	}
	selection.register(cmd)
	return cmd
}

// listed returns all the rows of a metadata table.
func listed[T any](ctx context.Context, table *tarn.Table, what string, opts *tarn.ScanOptions) (rows []T, _ error) {
	scan, err := table.Metadata(ctx, what, opts)
	if err != nil {
		return nil, err
	}
	for row, err := range tarn.Rows[T](ctx, scan) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
