package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) createCommand() *cobra.Command {
	var (
		given       definitionFlags
		ifNotExists bool
	)
	cmd := &cobra.Command{
		Use:   "create TABLE",
		Short: "Make an empty table",
		Long: `Make an empty table, and its namespace if that is missing.

With --key, a load replaces rows that have the same key; without, it appends.
The key of a partitioned table must include the partition columns.`,
		Example: `  tarn create users --schema 'id BIGINT, name STRING' --key id
  tarn create shop.orders --schema 'day DATE, id BIGINT, total DECIMAL(10,2)' \
      --key day,id --partition-by day --option bucket=8`,
		Args: arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			def, err := given.definition()
			if err != nil {
				return err
			}
			if def.Columns == nil {
				return usagef("create needs --schema, as in --schema 'id BIGINT, name STRING'; 'tarn load' can infer one from a file")
			}
			return a.report(func() (result, error) { return a.create(cmd.Context(), args[0], def, ifNotExists) })
		},
	}
	given.register(cmd.Flags())
	cmd.Flags().BoolVar(&ifNotExists, "if-not-exists", false, "leave an existing table as it is, and succeed")
	return cmd
}

type createResult struct {
	Table    string     `json:"table"`
	Created  bool       `json:"created"`
	Snapshot snapshotID `json:"snapshot"` // a new table has none
}

func (r createResult) String() string {
	if r.Created {
		return "Created " + output.Safe(r.Table)
	}
	return output.Safe(r.Table) + " already exists"
}

func (a *app) create(ctx context.Context, name string, def tarn.Definition, ifNotExists bool) (result, error) {
	cat, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	table, err := cat.Create(ctx, name, def)
	if err == nil {
		a.committed = true
		return createResult{Table: table.Name(), Created: true}, nil
	}
	if !ifNotExists || !errors.Is(err, tarn.ErrExists) {
		return nil, err
	}
	if table, err = cat.Table(ctx, name); err != nil {
		return nil, err
	}
	existing, err := table.Definition(ctx)
	if err != nil {
		return nil, err
	}
	if err := agree(table.Name(), existing, def); err != nil {
		a.warnf("%v", err)
	}
	return createResult{Table: table.Name()}, nil
}
