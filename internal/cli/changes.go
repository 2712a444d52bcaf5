package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
)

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
	}
	return tarn.ChangeOptions{
		From: c.from.id, FromTag: c.from.tag, To: c.to.id, ToTag: c.to.tag,
		Consumer: c.consumer, Columns: trimmed(c.columns), Changed: trimmed(c.changed),
	}, err
}

func (a *app) changesCommand() *cobra.Command {
	c := changesFlags{interval: time.Second}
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
		SuggestFor: []string{"diff", "feed", "tail", "cdc"},
		Args:       arguments,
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
			a.watch("Planning", nil)
			scan, err := table.Changes(ctx, &opts)
			if err != nil {
				return err
			}
			if c.follow {
				return a.follow(ctx, table, scan, opts, c.interval)
			}
			if err := a.printScan(ctx, scan, c.to.emptyTable(), nil); err != nil {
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
	flags.Var((*duration)(&c.interval), "interval", "with --follow, look for commits after each `DURATION`")
	flags.BoolVar(&a.escapeFormulas, "escape-formulas", false, "in CSV, put ' before text that a spreadsheet would run as a formula")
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
