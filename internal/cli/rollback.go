package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) rollbackCommand() *cobra.Command {
	var (
		to  tableVersion
		tag string
	)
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
	cmd.Flags().Var(&to, "to", "restore this `VERSION`: a snapshot's id, or a tag")
	cmd.Flags().StringVar(&tag, "tag", "", "restore the tag `NAME`, even if that is a number")
	return a.onTable(cmd, "Rolling back", func(ctx context.Context, table *tarn.Table) (result, error) {
		if to.emptyTable() {
			return nil, usagef("--to 0: snapshots are numbered from 1; to remove every row, use 'tarn delete --where true'")
		}
		opts, state := tarn.RollbackOptions{Snapshot: to.id, Tag: to.tag + tag}, "tag "+to.tag+tag
		if to.id != 0 {
			state = "snapshot " + to.text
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
