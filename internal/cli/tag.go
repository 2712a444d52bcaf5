package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) tagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tag",
		Short: "Name a snapshot, and keep it past expiry",
		Long:  "Name a snapshot, and keep it past expiry. 'tarn show TABLE tags' lists the tags.",
		Example: `  tarn tag create orders monday
  tarn show orders tags
  tarn scan orders --tag monday`,
	}
	cmd.AddCommand(a.createTagCommand(), a.deleteTagCommand())
	return cmd
}

func (a *app) createTagCommand() *cobra.Command {
	snapshot := number{least: 1}
	cmd := &cobra.Command{
		Use:   "create TABLE NAME",
		Short: "Tag a snapshot",
		Long:  "Tag a snapshot. It can be read and restored by that name even after it has expired.",
		Example: `  tarn tag create orders monday
  tarn tag create orders before-import --snapshot 12`,
	}
	cmd.Flags().Var(&snapshot, "snapshot", "tag the snapshot with this `ID` (default the latest)")
	return a.onTable(cmd, "Tagging", func(ctx context.Context, table *tarn.Table) (result, error) {
		name := cmd.Flags().Arg(1)
		s, err := table.CreateTag(ctx, name, &tarn.CreateTagOptions{Snapshot: snapshot.value})
		a.committed = err == nil
		return tagResult{table.Name(), name, s.ID}, err
	})
}

type tagResult struct {
	Table    string `json:"table"`
	Tag      string `json:"tag"`
	Snapshot int64  `json:"snapshot"`
}

func (r tagResult) String() string {
	return output.Safe(fmt.Sprintf("Tagged snapshot %d of %s as %s", r.Snapshot, r.Table, r.Tag))
}

func (a *app) deleteTagCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:        "delete TABLE NAME",
		Short:      "Remove a tag, and the files that only it kept",
		Example:    "  tarn tag delete orders monday --dry-run",
		SuggestFor: []string{"drop", "remove", "rm"},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return a.onTable(cmd, "Deleting", func(ctx context.Context, table *tarn.Table) (result, error) {
		name := cmd.Flags().Arg(1)
		r, err := table.DeleteTag(ctx, name, &tarn.DeleteTagOptions{DryRun: dryRun})
		return untagResult{removalOf(table, r, dryRun), name}, err
	})
}

type untagResult struct {
	removalResult
	Tag string `json:"tag"`
}

func (r untagResult) String() string { return r.describe("tag " + output.Safe(r.Tag) + " with ") }
