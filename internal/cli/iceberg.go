package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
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
		Example: "  tarn iceberg publish orders",
	}
	return a.onTable(cmd, "Publishing", func(ctx context.Context, table *tarn.Table) (result, error) {
		view, err := table.PublishIceberg(ctx)
		return icebergResult{table.Name(), icebergViewOf(view)}, err
	})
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
	return a.onTable(cmd, "Checking", func(ctx context.Context, table *tarn.Table) (result, error) {
		view, err := table.IcebergStatus(ctx)
		return icebergResult{table.Name(), icebergViewOf(view)}, err
	})
}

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

// nullable is null in JSON when it is empty.
type nullable string

func (s nullable) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(s))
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

// pairQuotes spells a local path with an even number of double quotes, by going into one directory
// twice. DuckDB first parses the argument of iceberg_scan as a table's name, and fails on an open quote.
func pairQuotes(location string) string {
	odd := func(s string) bool { return strings.Count(s, `"`)%2 == 1 }
	if !odd(location) || isRemote(location) {
		return location
	}
	parts := strings.Split(location, "/")
	i := slices.IndexFunc(parts, odd)
	return strings.Join(slices.Insert(parts, i, parts[i], ".."), "/")
}

func isRemote(location string) bool { return strings.HasPrefix(location, "s3") }

// sqlString returns an expression for s that a terminal shows as it is.
func sqlString(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch text := string(r); {
		case r == '\'':
			b.WriteString("''")
		case output.Safe(text) != text:
			fmt.Fprintf(&b, "' || chr(%d) || '", r)
		default:
			b.WriteString(text)
		}
	}
	return "'" + b.String() + "'"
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

func (r icebergResult) String() string {
	var b strings.Builder
	pairs := [][2]string{{"Table", r.Table}, {"View", r.state()}, {"Mode", r.mode()}}
	if r.MetadataLocation != "" {
		pairs = append(pairs, [2]string{"Metadata", string(r.MetadataLocation)})
	}
	writePairs(&b, "", pairs)
	step := func(why, command string) { b.WriteString("\n" + why + "\n  " + command + "\n") }

	publish, switchOn := "tarn iceberg publish "+shellWord(r.Table), icebergSwitch(r.Table)
	switch {
	case r.Mode == options.NoView:
		step("To switch it on:", switchOn)
		return strings.TrimSuffix(b.String(), "\n")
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
	return strings.TrimSuffix(b.String(), "\n")
}

// icebergSwitch returns the command that gives a table a view.
func icebergSwitch(table string) string {
	return "tarn alter " + shellWord(table) + " set " + options.IcebergMode + "=" + options.PositionDeletes
}

var plainWord = regexp.MustCompile(`^[\w.-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(output.Safe(s), "'", `'\''`) + "'"
}
