package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) catalogCommands() []*cobra.Command {
	return []*cobra.Command{
		a.lsCommand(), a.namespaceCommand(), a.dropCommand(), a.renameCommand(),
		a.declareCommand(), a.registerCommand(), a.deregisterCommand(), a.catalogCommand(),
	}
}

type catalogWork func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error)

// asking makes a command that reports what it finds in the catalog.
func (a *app) asking(cmd *cobra.Command, work catalogWork) *cobra.Command {
	cmd.Args = arguments
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.report(func() (result, error) {
			cat, err := a.catalog(cmd.Context())
			if err != nil {
				return nil, err
			}
			a.watch("Working", nil)
			return work(cmd.Context(), cat, args)
		})
	}
	return cmd
}

// changing is asking for a command that commits to the catalog, unless it is given --dry-run.
func (a *app) changing(cmd *cobra.Command, work catalogWork) *cobra.Command {
	return a.asking(cmd, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		r, err := work(ctx, cat, args)
		dryRun, _ := cmd.Flags().GetBool("dry-run") // false where there is no such flag
		a.committed = err == nil && !dryRun
		return r, err
	})
}

// catalogResult reports a change to the catalog, which makes no snapshot of any table.
type catalogResult struct {
	Namespace string     `json:"namespace,omitempty"`
	Table     string     `json:"table,omitempty"`
	From      string     `json:"from,omitempty"`
	Location  string     `json:"location,omitempty"`
	Snapshot  snapshotID `json:"snapshot"`
	text      string
}

func (r catalogResult) String() string { return output.Safe(r.text) }

type dropResult struct {
	catalogResult
	Files  int64 `json:"files"`
	Bytes  int64 `json:"bytes"`
	DryRun bool  `json:"dry_run"`
}

func (a *app) dropCommand() *cobra.Command {
	var opts tarn.DropOptions
	cmd := &cobra.Command{
		Use:   "drop TABLE",
		Short: "Remove a table and delete its files",
		Long: `Remove a table and delete its directory, with all snapshots and tags.

If the deleting is cut short the table is gone all the same; run the command again to delete
the rest. To keep the files, use 'tarn deregister'.`,
		Example: `  tarn drop shop.orders --dry-run
  tarn drop shop.orders`,
		SuggestFor: []string{"rm", "remove"},
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "report what would be deleted, and change nothing")
	return a.changing(cmd, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		dropped, err := cat.Drop(ctx, args[0], &opts)
		name, verb := fullName(args[0]), "Dropped"
		if opts.DryRun {
			verb = "Would drop"
		}
		text := fmt.Sprintf("%s %s: %s, %s, in %s", verb, name, output.Count(dropped.Files, "file"), output.Size(dropped.Bytes), dropped.Location)
		return dropResult{catalogResult{Table: name, Location: dropped.Location, text: text}, dropped.Files, dropped.Bytes, opts.DryRun}, err
	})
}

func (a *app) renameCommand() *cobra.Command {
	return a.changing(&cobra.Command{
		Use:   "rename TABLE NEW",
		Short: "Give a table another name",
		Long: `Give a table another name, in a namespace that exists. NEW is read as any table's name
is, so without a namespace it lies in "default".

No file moves, so Java, Spark and Flink keep seeing the table under its directory's name.`,
		Example:    "  tarn rename shop.orders shop.orders_2025",
		SuggestFor: []string{"mv", "move"},
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		from, to := fullName(args[0]), fullName(args[1])
		return catalogResult{Table: to, From: from, text: "Renamed " + from + " to " + to}, cat.Rename(ctx, args[0], args[1])
	})
}

func (a *app) declareCommand() *cobra.Command {
	return a.changing(&cobra.Command{
		Use:     "declare TABLE",
		Short:   "Reserve a name for a table",
		Long:    "Reserve a name and a directory for a table that 'tarn create', 'tarn load' or another engine\nmakes later.",
		Example: "  tarn declare shop.returns",
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		location, err := cat.Declare(ctx, args[0])
		name := fullName(args[0])
		return catalogResult{Table: name, Location: location, text: "Declared " + name + " at " + location}, err
	})
}

func (a *app) registerCommand() *cobra.Command {
	return a.changing(&cobra.Command{
		Use:     "register TABLE LOCATION",
		Short:   "Give a name to a table that has none",
		Long:    "Give a name to the table at LOCATION, which is a path from the warehouse's root.",
		Example: "  tarn register shop.orders imports/orders",
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		name, location := fullName(args[0]), strings.TrimSuffix(args[1], "/") // as a shell completes it
		return catalogResult{Table: name, Location: location, text: "Registered " + location + " as " + name}, cat.Register(ctx, args[0], location)
	})
}

func (a *app) deregisterCommand() *cobra.Command {
	return a.changing(&cobra.Command{
		Use:     "deregister TABLE",
		Short:   "Forget a table and keep its files",
		Long:    "Forget a table and keep its files. 'tarn register' brings it back.",
		Example: "  tarn deregister shop.orders",
	}, func(ctx context.Context, cat *tarn.Catalog, args []string) (result, error) {
		location, err := cat.Deregister(ctx, args[0])
		name := fullName(args[0])
		return catalogResult{Table: name, Location: location, text: "Deregistered " + name + "; its files stay in " + location}, err
	})
}

type migrateResult struct {
	catalogResult
	Migrated int `json:"migrated"`
}

type flagsResult struct {
	Reader      uint64 `json:"reader_flags"`
	Writer      uint64 `json:"writer_flags"`
	KnownReader uint64 `json:"known_reader_flags"`
	KnownWriter uint64 `json:"known_writer_flags"`
}

func (r flagsResult) String() string {
	return fmt.Sprintf("Reader flags: %d set, %d known\nWriter flags: %d set, %d known", r.Reader, r.KnownReader, r.Writer, r.KnownWriter)
}

func (a *app) catalogCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "catalog", Short: "Migrate the catalog, or show its feature flags", Example: "  tarn catalog migrate\n  tarn catalog flags"}
	cmd.AddCommand(a.changing(&cobra.Command{
		Use:   "migrate",
		Short: "Record every listed table in __manifest",
		Long: `Record in __manifest the namespaces and tables that other engines made. No file moves.
Any create or drop that was cut short is finished too.`,
		Example: "  tarn catalog migrate",
	}, func(ctx context.Context, cat *tarn.Catalog, _ []string) (result, error) {
		tables, err := cat.Migrate(ctx)
		return migrateResult{catalogResult{text: "Recorded " + output.Count(int64(tables), "table")}, tables}, err
	}), a.flagsCommand())
	return cmd
}

// flagsCommand shows even a reader flag that it then exits for, as every command does.
func (a *app) flagsCommand() *cobra.Command {
	var refusal error
	cmd := a.asking(&cobra.Command{
		Use:     "flags",
		Short:   "Show the feature flags that are set, and those this build knows",
		Example: "  tarn catalog flags --format jsonl",
	}, func(ctx context.Context, cat *tarn.Catalog, _ []string) (result, error) {
		flags, err := cat.FeatureFlags(ctx)
		if flags.Reader&^flags.KnownReader != 0 {
			refusal, err = err, nil
		}
		return flagsResult(flags), err
	})
	show := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := show(cmd, args); err != nil {
			return err
		}
		return refusal
	}
	return cmd
}
