// Package cli is the tarn command: flags, output and progress over the public API.
//
// A command is a method of app that returns a cobra.Command, listed in app.root. It reaches the
// warehouse through app.catalog or app.table, and prints through app.printRows or app.report,
// which gives it the global flags, the exit codes and the handling of signals.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func init() { cobra.EnableCommandSorting = false }

// app is what the commands share.
type app struct {
	warehouse      string
	memory         byteSize
	format         formatFlag
	outputPath     string
	escapeFormulas bool
	verbose        bool
	metadata       bool // the rows to print describe a table, and are not its own

	screen    output.Screen // of stdout
	traffic   traffic
	stdout    *stdout
	stderr    *progress
	started   bool // the command line was understood; any error before that is wrong usage
	committed bool // so no later failure may read as if the table were unchanged
}

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	// A closed pipe must be an error that unwinds the command, so that it removes its files.
	signal.Ignore(syscall.SIGPIPE)
	ctx := cancelOnSignal()
	a := &app{screen: screenOf(os.Stdout), stdout: &stdout{}, stderr: newProgress(os.Stderr, screenOf(os.Stderr))}
	cmd, err := a.root().ExecuteContextC(ctx)
	a.stderr.stop()
	if err == nil || a.stdout.closed.Load() {
		return 0
	}
	if !a.started {
		err = usagef("%w (see '%s --help')", err, cmd.CommandPath())
	}
	if a.committed {
		// A script that saw a failure would load the rows again.
		a.warnf("the change was committed, but its report is lost: %v", err)
		return 0
	}
	// A signal explains most failures that follow it, but must not hide a commit, made or in doubt.
	if stop, ok := errors.AsType[interrupted](context.Cause(ctx)); ok && !errors.Is(err, tarn.ErrOutcomeUnknown) && !errors.As(err, new(streamError)) {
		err = stop
	}
	a.stderr.printf("%s %s\n", a.stderr.screen.Paint(output.Red, "tarn:"), output.Safe(err.Error()))
	if advice := hintFor(cmd, err); advice != "" && a.started {
		a.stderr.printf("%s %s\n", a.stderr.screen.Paint(output.Cyan, "hint:"), advice)
	}
	return exitCode(err)
}

// cancelOnSignal returns a context that the first SIGINT or SIGTERM cancels. A second one kills.
func cancelOnSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		s := <-signals
		signal.Stop(signals)
		cancel(interrupted{s.(syscall.Signal)})
	}()
	return ctx
}

// Root returns a new tree of all commands and flags, to be inspected. Only Main can run one.
func Root() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	a.memory = defaultMemory
	root := &cobra.Command{
		Use:   "tarn",
		Short: "Load, upsert and scan Apache Paimon tables",
		Long: `Load, upsert and scan Apache Paimon tables.

A table is named "db.name", or "name" in the namespace "default".
Data goes to stdout, everything else to stderr.`,
		Example: `  tarn load orders monday.csv --key id
  tarn load orders tuesday.csv
  tarn scan orders --where "status = 'open'"`,
		Version:       thisBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetVersionTemplate("tarn {{.Version}}\n")
	root.SetFlagErrorFunc(suggestFlag)

	flags := root.PersistentFlags()
	flags.StringVarP(&a.warehouse, "warehouse", "w", "", "the warehouse's `DIR` or s3://bucket/prefix (default $TARN_WAREHOUSE, else ./warehouse)")
	flags.Var(&a.format, "format", "print as `FORMAT`: table, csv, tsv, jsonl, parquet or arrow (default table on a terminal, else csv)")
	flags.StringVarP(&a.outputPath, "output", "o", "", "write to `FILE`, in the format that its extension names")
	flags.Var(&a.memory, "memory", "`SIZE` of the buffers; past it, work spills to disk")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log commits, retries, compactions and the like to stderr")

	addGroup(root, "Write", a.createCommand(), a.loadCommand(), a.deleteCommand(), a.updateCommand(), a.mergeCommand(), a.alterCommand())
	addGroup(root, "Read", a.scanCommand(), a.getCommand(), a.changesCommand(), a.explainCommand(), a.showCommand(), a.summaryCommand(), a.historyCommand())
	addGroup(root, "Keep", a.compactCommand(), a.expireCommand(), a.cleanCommand(), a.verifyCommand(), a.consumerCommand(), a.tagCommand(), a.rollbackCommand())
	addGroup(root, "Catalog", a.catalogCommands()...)
	addGroup(root, "Other engines", a.icebergCommand(), a.serveCommand(), a.exportCommand())
	root.AddCommand(a.versionCommand())
	addBuiltins(root)
	fitHelp(root, a.screen)
	a.prepare(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// prepare gives cmd, and every command below it, the behaviour that they all share.
func (a *app) prepare(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.prepare(sub)
	}
	a.addCompletion(cmd)
	if cmd.HasSubCommands() {
		cmd.Args = knownCommand
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	} else if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := refuseEmptyFlags(cmd); err != nil {
				return err
			}
			a.started = true
			limitHeap(int64(a.memory))
			return run(cmd, args)
		}
	}
}

// limitHeap makes the collector keep garbage within a quarter of the budget for buffers.
func limitHeap(budget int64) {
	const overhead, least = 32 << 20, 112 << 20
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(budget+budget/4+overhead, least))
	}
}
