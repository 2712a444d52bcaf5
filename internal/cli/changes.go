package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/errs"
)

// tableVersion is a flag that names a snapshot by its id or by a tag.
type tableVersion struct {
	id        int64
	tag, text string
}

func (v *tableVersion) Type() string   { return "version" }
func (v *tableVersion) String() string { return v.text }

func (v *tableVersion) Set(s string) error {
	*v = tableVersion{text: s}
	id, err := strconv.ParseInt(s, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		v.tag = strings.TrimPrefix(s, "tag:")
	}
	if v.id = id; v.tag == "" && (err != nil || id < 0) {
		return errors.New("want a snapshot's id, 0 for the empty table, or a tag")
	}
	return nil
}

// emptyTable reports an explicit 0.
func (v *tableVersion) emptyTable() bool { return v.text != "" && v.id == 0 && v.tag == "" }

type changesFlags struct {
	from, to         tableVersion
	columns, changed []string
	consumer         string
	follow           bool
	interval         time.Duration
}

func (c *changesFlags) options() (tarn.ChangeOptions, error) {
	var err error
	switch {
	case c.from.text == "" && c.consumer == "":
		err = usagef("changes needs --from (0 is the empty table) or --consumer")
	case c.follow && c.to.text != "":
		err = usagef("--follow has no end, so it cannot have --to")
	case c.to.emptyTable() && (!c.from.emptyTable() || c.consumer != ""):
		err = usagef("--to 0 is the empty table, which comes before the start; leave out --to for the latest")
	case c.interval <= 0:
		err = usagef("--interval must be positive")
	}
	return tarn.ChangeOptions{
		From: c.from.id, FromTag: c.from.tag, To: c.to.id, ToTag: c.to.tag,
		Consumer: c.consumer, Columns: trimmed(c.columns), Changed: trimmed(c.changed),
	}, err
}

func (a *app) changesCommand() *cobra.Command {
	var c changesFlags
	cmd := &cobra.Command{
		Use:   "changes TABLE",
		Short: "Print the rows that changed between two snapshots",
		Long: `Print the net change from one snapshot to a later one.

The column _change_type says insert, delete, update_before or update_after. Rows
are matched by row id in a table with lineage, by key in one with a key, and
otherwise by all their values. A start that has expired is exit 3.

A consumer remembers where its last feed ended, and keeps that snapshot from
expiring. It moves on only once all the output is written.`,
		Example: `  tarn changes runways --from 1 --to 2
  tarn changes runways --from monday --changed length_ft --columns id,length_ft
  tarn changes runways --consumer search-index --follow --format jsonl`,
		SuggestFor:        []string{"diff", "feed", "tail", "cdc"},
		Args:              arguments,
		ValidArgsFunction: a.completeTableThen(cobra.NoFileCompletions),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			opts, err := c.options()
			if err != nil {
				return err
			}
			table, err := a.table(ctx, args[0])
			if err != nil {
				return err
			}
			scan, err := table.Changes(ctx, &opts)
			if err != nil {
				return err
			}
			if c.follow {
				return a.follow(ctx, table, scan, opts, c.interval)
			}
			if err := a.printScan(ctx, scan, c.to.emptyTable()); err != nil {
				return err
			}
			return a.advance(ctx, table, c.consumer, scan)
		},
	}
	flags := cmd.Flags()
	flags.Var(&c.from, "from", "start after this `VERSION`: a snapshot's id, a tag, or 0 for the empty table")
	flags.Var(&c.to, "to", "end at this `VERSION` (default the latest)")
	flags.StringSliceVar(&c.columns, "columns", nil, "print only these `COLUMNS`, and _change_type")
	flags.StringSliceVar(&c.changed, "changed", nil, "leave out the updates that change none of these `COLUMNS`")
	flags.StringVar(&c.consumer, "consumer", "", "go on from where the consumer `ID` stopped; a new one starts at --from, or 0")
	flags.BoolVar(&c.follow, "follow", false, "keep printing changes as they are committed")
	flags.DurationVar(&c.interval, "interval", time.Second, "with --follow, look for commits after each `DURATION`")
	flags.BoolVar(&a.escapeFormulas, "escape-formulas", false, "in CSV, put ' before text that a spreadsheet would run as a formula")
	completeWith(cmd, "columns", a.completeColumns)
	completeWith(cmd, "changed", a.completeColumns)
	return cmd
}

// advance moves a consumer, if there is one, past a feed that has been printed.
func (a *app) advance(ctx context.Context, table *tarn.Table, consumer string, printed *tarn.Scan) error {
	if consumer == "" {
		return nil
	}
	if info, err := os.Stdout.Stat(); err == nil && info.Mode().IsRegular() && !a.toFile() {
		if err := os.Stdout.Sync(); err != nil {
			return err
		}
	}
	return table.SetConsumer(ctx, consumer, printed.Snapshot().ID)
}

// follow prints a feed and those after it, until it fails or is interrupted.
func (a *app) follow(ctx context.Context, table *tarn.Table, scan *tarn.Scan, opts tarn.ChangeOptions, interval time.Duration) error {
	format, err := a.rowFormat()
	if err != nil {
		return err
	}
	if a.toFile() || format.Binary() {
		return usagef("--follow never completes a file; print csv, tsv or jsonl to stdout")
	}
	consumer := opts.Consumer
	opts.Consumer, opts.FromTag = "", ""
	return a.withOutput(func(dst io.Writer) error {
		out := &endlessOutput{app: a, dst: interruptible(ctx, dst), format: format}
		for {
			if err := out.print(ctx, scan); err != nil {
				return err
			}
			if err := a.advance(ctx, table, consumer, scan); err != nil {
				return err
			}
			for opts.From = scan.Snapshot().ID; scan.Snapshot().ID == opts.From; {
				select {
				case <-ctx.Done():
					return ctx.Err()
				case <-time.After(interval):
				}
				if scan, err = table.Changes(ctx, &opts); err != nil {
					return err
				}
			}
		}
	})
}

// endlessOutput prints one feed after another, and holds nothing back between them.
type endlessOutput struct {
	app     *app
	dst     io.Writer
	format  output.Format
	columns []tarn.Column // of the last feed
	writer  output.Writer
}

func (o *endlessOutput) print(ctx context.Context, scan *tarn.Scan) error {
	first, oneHeader := o.writer == nil, o.format == output.CSV || o.format == output.TSV
	if first || !oneHeader {
		fields, err := fieldsOf(scan.Columns())
		if err != nil {
			return err
		}
		if o.writer, err = o.app.newRowWriter(o.dst, o.format, fields); err != nil {
			return err
		}
	} else if !slices.EqualFunc(o.columns, scan.Columns(), func(a, b tarn.Column) bool { return a.Name == b.Name }) {
		return errs.New(tarn.ErrConflict, "the table's columns no longer match the header, so the changes up to snapshot %d were not printed; start again, or use --format jsonl", scan.Snapshot().ID)
	}
	o.columns = scan.Columns()
	printed := first
	for rec, err := range scan.Batches(ctx) {
		if err == nil {
			err = o.writer.Write(rec)
		}
		if printed = true; err != nil {
			return err
		}
	}
	if !printed {
		return nil
	}
	return o.writer.Close() // a writer of lines can go on after it
}
