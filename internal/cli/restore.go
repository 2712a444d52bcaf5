package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) tagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tag",
		Short: "Name a snapshot, and keep it past expiry",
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
	cmd.Flags().Var(&snapshot, "snapshot", "tag snapshot `N` (default the latest)")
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
		Use:     "delete TABLE NAME",
		Short:   "Remove a tag, and the files that only it kept",
		Example: "  tarn tag delete orders monday --dry-run",
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return a.onTable(cmd, "Deleting a tag of", func(ctx context.Context, table *tarn.Table) (result, error) {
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

func (a *app) rollbackCommand() *cobra.Command {
	var to, tag string
	cmd := &cobra.Command{
		Use:   "rollback TABLE",
		Short: "Restore an earlier state as a new snapshot",
		Long: `Restore the rows of an earlier snapshot or tag, as a new snapshot.

History stays, so a rollback can be rolled back. The schema stays too. Files
that have left the table since are copied, which takes time and space. If
another commit lands meanwhile, nothing is changed and the exit status is 4.`,
		Example: `  tarn rollback orders --to 12
  tarn rollback orders --to monday`,
		SuggestFor: []string{"restore", "revert", "undo"},
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("to") == cmd.Flags().Changed("tag") {
				return errors.New("rollback needs one of --to and --tag")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "restore snapshot `N`, or the tag of that name")
	cmd.Flags().StringVar(&tag, "tag", "", "restore the tag `NAME`, even if that is a number")
	return a.onTable(cmd, "Rolling back", func(ctx context.Context, table *tarn.Table) (result, error) {
		opts, state := tarn.RollbackOptions{Tag: to + tag}, "tag "+to+tag
		if id, err := strconv.ParseInt(to, 10, 64); err == nil && id < 1 {
			return nil, usagef("--to %s: snapshots are numbered from 1", to)
		} else if err == nil {
			opts, state = tarn.RollbackOptions{Snapshot: id}, "snapshot "+to
		}
		s, err := table.Rollback(ctx, &opts)
		a.committed = s.ID != 0
		return rollbackResult{table.Name(), snapshotID(s.ID), state}, err
	})
}

type rollbackResult struct {
	Table    string     `json:"table"`
	Snapshot snapshotID `json:"snapshot"`

	state string
}

func (r rollbackResult) String() string {
	if r.Snapshot == 0 {
		return output.Safe(fmt.Sprintf("Nothing to roll back: %s is as it was at %s", r.Table, r.state))
	}
	return output.Safe(fmt.Sprintf("Rolled %s back to %s (snapshot %d)", r.Table, r.state, r.Snapshot))
}
