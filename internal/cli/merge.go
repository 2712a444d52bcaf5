package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/engine/mutate"
	"github.com/tarnlake/tarn/internal/intake"
	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func (a *app) mergeCommand() *cobra.Command {
	var (
		opts tarn.MergeOptions
		l    = loader{app: a}
	)
	cmd := &cobra.Command{
		Use:   "merge TABLE FILE",
		Short: "Write a file's columns to the rows that it matches",
		Long: `Write a file's other columns to the rows that it matches, in one commit.

The table needs lineage. Only these columns are written, and those that it lacks
are added, with inferred types. Rows that the file does not match keep their
values. An empty or absent value in a matched row sets NULL.

The file may be in any order, and in any format that "load" reads. A key that it
has twice is an error, and so is one that matches no row, unless --insert.`,
		Example: `  tarn merge docs scores.parquet --on id
  tarn scan docs --columns _row_id,body | ./classify | tarn merge docs - --input-format csv --on _row_id`,
		Args: arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch l.table, l.paths = args[0], args[1:]; {
			case len(opts.On) == 0:
				return usagef("merge needs --on, with a column or _row_id")
			case a.toFile() && sameFile(args[1], a.outputPath):
				return usagef("-o %s is also the input, and the report would replace it", a.outputPath)
			}
			return a.report(func() (result, error) { return l.merge(cmd.Context(), opts) })
		},
	}
	cmd.Flags().StringSliceVar(&opts.On, "on", nil, "match rows by these `COLUMNS`, or by _row_id")
	cmd.Flags().BoolVar(&opts.Insert, "insert", false, "append the rows that match none")
	l.registerInput(cmd)
	return cmd
}

func (l *loader) merge(ctx context.Context, opts tarn.MergeOptions) (result, error) {
	table, err := l.app.table(ctx, l.table)
	if err != nil {
		return nil, err
	}
	def, err := table.Definition(ctx)
	if err != nil {
		return nil, err
	}
	l.watchInput()
	in, err := intake.Open(ctx, l.paths, l.read)
	if err != nil {
		return nil, err
	}
	defer l.close(in)
	fields, err := l.inputFields(ctx, in, def)
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		opts.Columns = append(opts.Columns, tarn.Column{Name: f.Name, Type: f.Type.String()})
	}
	m, err := table.Merge(ctx, func(yield func(arrow.RecordBatch, error) bool) {
		var rows atomic.Int64
		l.pass("Reading", &rows)
		for batch, err := range in.Batches(ctx, fields, intake.ReadOptions{}) {
			if !yield(batch.Record, err) || err != nil {
				return
			}
			rows.Add(batch.Record.NumRows())
		}
		l.watch("Merging "+output.Count(rows.Load(), "row"), nil)
	}, &opts)
	if bad, ok := errors.AsType[*tarn.ValueError](err); ok {
		if errors.Is(bad, mutate.ErrUnmatched) {
			bad.Err = fmt.Errorf("%w; --insert would append it", bad.Err)
		}
		err = usagef("%s, column %q, value %q: %w", locate(ctx, in, fields, bad.Row), bad.Column, bad.Value, bad.Err)
	}
	return l.mutated(table, m, err)
}

// inputFields returns the input's columns: as the table has them, or else as inferred.
func (l *loader) inputFields(ctx context.Context, in *intake.Input, def tarn.Definition) ([]types.Field, error) {
	known, err := fieldsOf(def.Columns)
	if err != nil {
		return nil, err
	}
	if types.IndexOf(known, meta.RowIDField.Name) < 0 {
		known = append(known, types.Field{Name: meta.RowIDField.Name, Type: types.Type{Kind: types.BigInt}})
	}
	l.pass("Finding the columns", nil)
	inferred, err := in.Infer(ctx)
	if err != nil {
		return nil, err
	}
	names, fields := cell.NewNames(types.Names(known)), slices.Clone(inferred.Fields)
	for i, f := range fields {
		if at, err := names.Find(f.Name); err == nil {
			fields[i] = known[at]
		} else if !errors.Is(err, cell.ErrUnknown) {
			return nil, usagef("%w", err)
		}
	}
	return fields, nil
}

// locate reads the input again to say where a row is, so that no line number need be kept.
func locate(ctx context.Context, in *intake.Input, fields []types.Field, row int) string {
	left := row
	for batch, err := range in.Batches(ctx, fields, intake.ReadOptions{}) {
		if err != nil {
			break
		}
		if left < int(batch.Record.NumRows()) {
			return batch.Locate(left)
		}
		left -= int(batch.Record.NumRows())
	}
	return fmt.Sprintf("row %d of the input", row+1)
}
