package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

func (a *app) icebergCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "iceberg",
		Short: "Publish a table as an Iceberg table, or check its view",
		Long: `Publish a table as an Iceberg table, or check its view.

A table made with --iceberg, or given the option ` + options.IcebergMode + `, is published
by each of Tarn's commits. Any other is published on demand.`,
		Example: `  tarn iceberg publish orders
  tarn iceberg status orders`,
	}
	cmd.AddCommand(a.icebergPublishCommand(), a.icebergStatusCommand())
	return cmd
}

func (a *app) icebergPublishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish TABLE",
		Short: "Bring the Iceberg view up to date",
		Long: `Bring the Iceberg view up to date, or make it. It changes no row, and writes
nothing if the view is current. Run it after another engine has committed.`,
		Example: `  tarn iceberg publish orders
  tarn iceberg publish orders --sql | duckdb`,
	}
	return a.onView(cmd, "Publishing", (*tarn.Table).PublishIceberg)
}

func (a *app) icebergStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status TABLE",
		Short: "Say whether the Iceberg view is current, and how to query it",
		Long: `Say whether the Iceberg view is current, and print the SQL that reads it in
DuckDB. It writes nothing, and succeeds even if the view lags.`,
		Example: `  tarn iceberg status orders
  tarn iceberg status orders --format jsonl`,
	}
	return a.onView(cmd, "Checking", (*tarn.Table).IcebergStatus)
}

// onView completes a command that reports on the view which find returns.
func (a *app) onView(cmd *cobra.Command, doing string, find func(*tarn.Table, context.Context) (tarn.IcebergView, error)) *cobra.Command {
	onlySQL := cmd.Flags().Bool("sql", false, "print only the SQL that reads the view in DuckDB")
	return a.onTable(cmd, doing, func(ctx context.Context, table *tarn.Table) (result, error) {
		view, err := find(table, ctx)
		r := icebergResult{table.Name(), icebergViewOf(view)}
		if err != nil || !*onlySQL {
			return r, err
		}
		switch publish := "tarn iceberg publish " + shellWord(r.Table); {
		case r.Mode == options.NoView:
			return nil, errs.New(tarn.ErrNotFound, "the Iceberg view of %s is switched off; to switch it on: %s", r.Table, icebergSwitch(r.Table))
		case r.SQL == "":
			return nil, errs.New(tarn.ErrNotFound, "table %s has no Iceberg view; to make one: %s", r.Table, publish)
		case r.Lag > 0 || r.Stale || r.FilesGone:
			a.warnf("the view is %s; to bring it up to date: %s", r.state(), publish)
		}
		return sqlResult{string(r.SQL)}, nil
	})
}

type sqlResult struct {
	SQL string `json:"sql"`
}

func (r sqlResult) String() string { return r.SQL }

// icebergView is tarn.IcebergView with the keys of the report.
type icebergView struct {
	Mode             nullable   `json:"mode"`
	Location         nullable   `json:"location"`
	MetadataLocation nullable   `json:"metadata_location"`
	Snapshot         snapshotID `json:"snapshot"`
	Lag              int64      `json:"lag"`
	Stale            bool       `json:"stale"`
	FilesGone        bool       `json:"files_gone"`
	SQL              nullable   `json:"sql"`
}

func icebergViewOf(v tarn.IcebergView) icebergView {
	view := icebergView{
		Mode: nullable(v.Mode), Location: nullable(v.Location), MetadataLocation: nullable(v.MetadataLocation),
		Snapshot: snapshotID(v.Snapshot), Lag: v.Lag, Stale: v.Stale, FilesGone: v.FilesGone,
	}
	if v.Location != "" {
		view.SQL = nullable("SELECT * FROM iceberg_scan(" + sqlString(pairQuotes(v.Location)) + ");")
	}
	return view
}

func (v icebergView) state() string {
	shows := fmt.Sprintf("at snapshot %d", v.Snapshot)
	if v.Snapshot == 0 {
		shows = "with no snapshot"
	}
	switch {
	case v.Mode == options.NoView:
		return "switched off"
	case v.Location == "":
		return "not published"
	case v.Lag > 0:
		shows = output.Count(v.Lag, "snapshot") + " behind, " + shows
	case v.Stale:
		shows = "out of date, " + shows
	case !v.FilesGone:
		shows = "current, " + shows
	}
	if v.FilesGone {
		shows += "; some of its files are gone"
	}
	return shows
}

func (v icebergView) mode() string { return cmp.Or(string(v.Mode), "on demand") }

// describeIceberg returns nil for a table without a view. A damaged view must not hide its table.
func (a *app) describeIceberg(ctx context.Context, table *tarn.Table) *icebergView {
	view, err := table.IcebergStatus(ctx)
	if err != nil && ctx.Err() == nil && !errors.Is(err, tarn.ErrUnsupported) {
		a.warnf("cannot read the Iceberg view: %v", err)
	}
	if err != nil || view.Location == "" && (view.Mode == "" || view.Mode == options.NoView) {
		return nil
	}
	return new(icebergViewOf(view))
}

// summary is the view's line in the description of its table.
func (v *icebergView) summary() string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf("%s (%s)", v.state(), v.mode())
}

type icebergResult struct {
	Table string `json:"table"`
	icebergView
}

func (r icebergResult) String() string { return r.draw(output.Screen{}) }

func (r icebergResult) draw(screen output.Screen) string {
	page := output.Page{Screen: screen}
	pairs := [][2]string{{"Table", r.Table}, {"View", r.state()}, {"Mode", r.mode()}}
	if r.MetadataLocation != "" {
		pairs = append(pairs, [2]string{"Metadata", string(r.MetadataLocation)})
	}
	page.Pairs(pairs)
	step := func(why, command string) {
		page.Section(why)
		page.Code(command)
	}

	publish, switchOn := "tarn iceberg publish "+shellWord(r.Table), icebergSwitch(r.Table)
	switch {
	case r.Mode == options.NoView:
		step("To switch it on:", switchOn)
		return page.String()
	case r.Location == "":
		step("To make the view:", publish)
	case r.FilesGone:
		step("Files that the view needs were removed or moved, so queries fail. To mend it:", publish)
	case r.Lag > 0 || r.Stale:
		step("Readers do not see the latest changes. To bring the view up to date:", publish)
	}
	if r.Mode == "" {
		step("Commits do not update this view. To have each of Tarn's do so:", switchOn)
	}
	if isRemote(string(r.Location)) {
		step("In DuckDB, with a secret for the bucket:", string(r.SQL))
	} else if r.SQL != "" {
		step("In DuckDB:", string(r.SQL))
	}
	return page.String()
}

// icebergSwitch returns the command that gives a table a view.
func icebergSwitch(table string) string {
	return "tarn alter " + shellWord(table) + " set " + options.IcebergMode + "=" + options.PositionDeletes
}
