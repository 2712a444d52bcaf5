package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
	"github.com/tarnlake/tarn/internal/text"
)

func (a *app) getCommand() *cobra.Command {
	var selection scanFlags
	cmd := &cobra.Command{
		Use:   "get TABLE COLUMN=VALUE...",
		Short: "Print the row that has a key",
		Long: `Print the row that has a key, or exit with 3 if there is none.

Give each column of the primary key once. A value is written as "scan" prints
it, without quotes. For several rows, use scan --where 'id IN (7, 8)'.`,
		Example: `  tarn get orders id=7
  tarn get readings day=2026-01-31 sensor=north --columns celsius --at 2h`,
		SuggestFor: []string{"lookup", "find"},
		Args:       arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts, err := selection.options()
			if err != nil {
				return err
			}
			return a.get(cmd.Context(), args[0], args[1:], opts)
		},
	}
	selection.registerVersion(cmd)
	return cmd
}

func (a *app) get(ctx context.Context, name string, pairs []string, opts *tarn.ScanOptions) error {
	table, err := a.table(ctx, name)
	if err != nil {
		return err
	}
	def, err := table.Definition(ctx)
	if err != nil {
		return err
	}
	if len(def.Key) == 0 {
		return usagef("table %s has no primary key; use scan --where", table.Name())
	}
	key, err := parseKey(def, pairs)
	if err != nil {
		return err
	}
	scan, err := table.Scan(ctx, opts)
	if err != nil {
		return err
	}
	fields, err := fieldsOf(scan.Columns())
	if err != nil {
		return err
	}
	var found []arrow.RecordBatch
	for batch, err := range scan.Get(ctx, key) {
		if err != nil {
			return err
		}
		found = append(found, batch)
	}
	if len(found) == 0 {
		return errs.New(tarn.ErrNotFound, "table %s has no row with %s", table.Name(), strings.Join(pairs, " "))
	}
	return a.printRows(ctx, fields, func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range found {
			if !yield(batch, nil) {
				return
			}
		}
	}, nil)
}

// parseKey reads arguments such as id=7 into a batch of one row.
func parseKey(def tarn.Definition, pairs []string) (arrow.RecordBatch, error) {
	all, err := fieldsOf(def.Columns)
	if err != nil {
		return nil, err
	}
	usage := strings.Join(def.Key, "=VALUE ") + "=VALUE"
	fields, values := make([]types.Field, len(def.Key)), make([]arrow.Array, len(def.Key))
	for _, pair := range pairs {
		at := slices.IndexFunc(def.Key, func(name string) bool { return strings.HasPrefix(pair, name+"=") })
		switch name, _, isPair := strings.Cut(pair, "="); {
		case !isPair:
			return nil, usagef("%q names no column: give the key as %s", pair, usage)
		case at < 0:
			return nil, usagef("%q is not in the key, which is given as %s%s", name, usage, suggest.Hint(name, def.Key))
		case values[at] != nil:
			return nil, usagef("column %q is given twice; for several rows, use scan --where", def.Key[at])
		}
		f := all[types.IndexOf(all, def.Key[at])]
		given := pair[len(f.Name)+1:]
		value, err := text.Parse(f.Type, []byte(given))
		if err != nil {
			return nil, usagef("column %q, value %q: %w", f.Name, given, err)
		}
		fields[at], values[at] = f, column.Repeat(f.Type, value, 1)
	}
	if at := slices.Index(values, nil); at >= 0 {
		return nil, usagef("column %q is missing: give the key as %s", def.Key[at], usage)
	}
	return array.NewRecordBatch(types.ArrowSchema(fields), values, 1), nil
}
