package cli

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func (a *app) lsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ls [NAMESPACE]",
		Short: "List namespaces and tables",
		Long:  "List every namespace and table, or only those directly inside NAMESPACE.",
		Example: `  tarn ls
  tarn ls shop --format jsonl`,
		SuggestFor: []string{"list", "tables"},
		Args:       arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			a.watch("Listing", nil)
			entries, err := a.list(cmd.Context(), strings.Join(args, ""))
			if err != nil {
				return err
			}
			if a.warehouseMissing() {
				a.warnf("there is no warehouse at %s yet", a.warehouseDir())
			}
			return a.printEntries(cmd.Context(), entries)
		},
	}
}

// list returns the children of a namespace, or with none the whole catalog.
func (a *app) list(ctx context.Context, namespace string) ([]tarn.Entry, error) {
	cat, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	if namespace != "" {
		entries, err := cat.List(ctx, namespace)
		if err != nil {
			if table, _ := cat.Table(ctx, namespace); table != nil {
				err = errs.New(tarn.ErrNotFound, "%s is a table, not a namespace; try 'tarn show %[1]s'", table.Name())
			}
		}
		return entries, err
	}
	return descendants(ctx, cat, "")
}

func descendants(ctx context.Context, cat *tarn.Catalog, namespace string) ([]tarn.Entry, error) {
	children, err := cat.List(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var all []tarn.Entry
	for _, child := range children {
		all = append(all, child)
		if !child.IsTable {
			below, err := descendants(ctx, cat, child.Name)
			if err != nil {
				return nil, err
			}
			all = append(all, below...)
		}
	}
	return all, nil
}

func (a *app) printEntries(ctx context.Context, entries []tarn.Entry) error {
	fields := []types.Field{{Name: "name", Type: types.String}, {Name: "type", Type: types.String}, {Name: "location", Type: types.String}}
	b := array.NewRecordBuilder(memory.DefaultAllocator, types.ArrowSchema(fields))
	for _, e := range entries {
		kind := "namespace"
		if e.Declared {
			kind = "declared"
		} else if e.IsTable {
			kind = "table"
		}
		for i, value := range []string{e.Name, kind, e.Location} {
			b.Field(i).(*array.StringBuilder).AppendValues([]string{value}, []bool{value != ""})
		}
	}
	return a.printRows(ctx, fields, func(yield func(arrow.RecordBatch, error) bool) { yield(b.NewRecordBatch(), nil) }, nil)
}
