package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/lance"
)

func (a *app) exportCommand() *cobra.Command {
	var (
		selection scanFlags
		dir       string
	)
	cmd := &cobra.Command{
		Use:   "export TABLE",
		Short: "Write a snapshot as a Lance dataset",
		Long: `Write a snapshot as the new Lance dataset DIR/<name>.lance, where <name> is the
table's name without its namespace. The rows of a table with lineage keep their
ids and versions.

Lance's file version 2.0 holds no MAP and no ROW that is NULL: leave those out
with --columns or --where. For CSV, Parquet or Arrow, use 'tarn scan -o FILE'.`,
		Example: `  tarn export shop.orders --lance lake
  tarn export shop.orders --lance s3://bucket/lake --tag monday`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("lance") {
				return errors.New("export needs --lance DIR")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "lance", "", "make the dataset in `DIR` or s3://bucket/prefix")
	selection.register(cmd)
	cmd.Flags().Lookup("columns").Usage = "export only these `COLUMNS`, in this order"
	return a.onTable(cmd, "Exporting", func(ctx context.Context, table *tarn.Table) (result, error) {
		opts, err := selection.options()
		if err != nil {
			return nil, err
		}
		if selection.noRows() {
			return nil, usagef("--limit 0 leaves nothing to export")
		}
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			return nil, usagef("--lance %s is not a directory", dir)
		}
		dst, err := openStore(ctx, dir)
		if err != nil {
			return nil, err
		}
		scan, err := table.Scan(ctx, opts)
		if err != nil {
			return nil, err
		}
		name := table.Name()[strings.LastIndexByte(table.Name(), '.')+1:]
		a.watch("Exporting", scanEstimate(ctx, table, opts))
		rows, err := scan.ExportLance(ctx, dst, name)
		if err != nil {
			return nil, fmt.Errorf("export to %s: %w", dir, err)
		}
		a.committed = true
		return exportResult{table.Name(), snapshotID(scan.Snapshot().ID), strings.TrimSuffix(dir, "/") + "/" + name + lance.Suffix, rows}, nil
	})
}

type exportResult struct {
	Table    string     `json:"table"`
	Snapshot snapshotID `json:"snapshot"`
	Dataset  string     `json:"dataset"`
	Rows     int64      `json:"rows"`
}

func (r exportResult) String() string {
	return output.Safe(fmt.Sprintf("Exported %s of %s to %s (version %d)", output.Count(r.Rows, "row"), r.Table, r.Dataset, max(r.Snapshot, 1)))
}
