package cli

import (
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
)

// scanFlags choose a version of a table, and rows and columns of it.
type scanFlags struct {
	columns         []string
	where, tag      string
	limit, snapshot number
	at              moment
}

func (s *scanFlags) register(cmd *cobra.Command) {
	s.registerVersion(cmd)
	cmd.Flags().StringVar(&s.where, "where", "", "keep the rows for which this `SQL` condition is true")
	cmd.Flags().Var(&s.limit, "limit", "stop after `N` rows")
}

// registerVersion leaves out the flags that choose rows.
func (s *scanFlags) registerVersion(cmd *cobra.Command) {
	s.snapshot.least = 1
	flags := cmd.Flags()
	flags.StringSliceVar(&s.columns, "columns", nil, "print only these `COLUMNS`, in this order")
	flags.Var(&s.snapshot, "snapshot", "read the snapshot with this `ID`")
	flags.StringVar(&s.tag, "tag", "", "read the snapshot that has the tag `NAME`")
	flags.Var(&s.at, "at", "read the table as it was at `TIME`: RFC 3339, a local date or date-time, or an age such as 2h")
}

func (s *scanFlags) options() (*tarn.ScanOptions, error) {
	if s.snapshot.set && s.tag != "" || s.at.text != "" && (s.snapshot.set || s.tag != "") {
		return nil, usagef("give only one of --snapshot, --tag and --at")
	}
	opts := &tarn.ScanOptions{Columns: trimmed(s.columns), Limit: s.limit.value, Snapshot: s.snapshot.value, Tag: s.tag, At: s.at.time}
	if s.where != "" {
		opts.Filter = tarn.Where(s.where)
	}
	return opts, nil
}

// noRows reports --limit 0, which the API would take for no limit.
func (s *scanFlags) noRows() bool { return s.limit.set && s.limit.value == 0 }

func (a *app) scanCommand() *cobra.Command {
	var (
		selection scanFlags
		bucket    number
		count     bool
	)
	cmd := &cobra.Command{
		Use:   "scan TABLE",
		Short: "Print a table's rows",
		Long: `Print a table's rows, as they are now or were earlier, in no promised order.

--where takes SQL: = != <> < <= > >=, IN, BETWEEN, IS [NOT] NULL, LIKE, AND, OR,
NOT and parentheses. Text goes in single quotes, odd column names in double.`,
		Example: `  tarn scan runways --where "surface = 'ASP' AND length_ft > 10000" --columns id,length_ft
  tarn scan runways --at 2h --count
  tarn scan runways --snapshot 1 -o first.parquet`,
		SuggestFor: []string{"select", "query", "read", "cat", "head", "count"},
		Args:       arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			opts, err := selection.options()
			if err != nil {
				return err
			}
			if bucket.set {
				opts.Bucket = new(int(bucket.value))
			}
			table, err := a.table(ctx, args[0])
			if err != nil {
				return err
			}
			scan, err := table.Scan(ctx, opts)
			if err != nil {
				return err
			}
			if count {
				return a.printCount(ctx, scan, selection.noRows())
			}
			return a.printScan(ctx, scan, selection.noRows(), scanEstimate(ctx, table, opts))
		},
	}
	selection.register(cmd)
	cmd.Flags().BoolVar(&count, "count", false, "print only the number of rows")
	cmd.Flags().Var(&bucket, "bucket", "read only bucket `N` of each partition")
	cmd.Flags().BoolVar(&a.escapeFormulas, "escape-formulas", false, "in CSV, put ' before text that a spreadsheet would run as a formula")
	return cmd
}

func (a *app) printScan(ctx context.Context, scan *tarn.Scan, noRows bool, most estimate) error {
	fields, err := fieldsOf(scan.Columns())
	if err != nil {
		return err
	}
	if noRows {
		return a.printRows(ctx, fields, func(func(arrow.RecordBatch, error) bool) {}, nil)
	}
	return a.printRows(ctx, fields, scan.Batches(ctx), most)
}

// rowCount is a bare number as JSON too.
type rowCount int64

func (n rowCount) String() string { return strconv.FormatInt(int64(n), 10) }

func (a *app) printCount(ctx context.Context, scan *tarn.Scan, noRows bool) error {
	return a.report(func() (result, error) {
		if noRows {
			return rowCount(0), nil
		}
		a.watch("Counting", nil)
		n, err := scan.Count(ctx)
		return rowCount(n), err
	})
}
