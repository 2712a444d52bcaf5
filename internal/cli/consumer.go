package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) consumerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consumer",
		Short: "Move or delete a consumer of changes",
		Long: `Move or delete a consumer, which 'tarn changes --consumer' makes.
'tarn show TABLE consumers' lists them.`,
		Example: `  tarn consumer delete runways search-index`,
	}
	cmd.AddCommand(a.setConsumerCommand(), a.deleteConsumerCommand())
	return cmd
}

type consumerResult struct {
	Table    string `json:"table"`
	Consumer string `json:"consumer"`
	Read     *int64 `json:"read_snapshot"` // null once it is deleted
}

func (r consumerResult) String() string {
	if r.Read == nil {
		return output.Safe(fmt.Sprintf("Deleted consumer %s of %s", r.Consumer, r.Table))
	}
	return output.Safe(fmt.Sprintf("Consumer %s of %s goes on after snapshot %d", r.Consumer, r.Table, *r.Read))
}

func (a *app) setConsumerCommand() *cobra.Command {
	var snapshot number
	cmd := &cobra.Command{
		Use:     "set TABLE ID",
		Short:   "Have a consumer go on after a snapshot",
		Example: `  tarn consumer set runways search-index --snapshot 0`,
		Args:    arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !snapshot.set {
				return usagef("consumer set needs --snapshot")
			}
			table, err := a.table(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.report(func() (result, error) {
				return consumerResult{table.Name(), args[1], &snapshot.value}, table.SetConsumer(cmd.Context(), args[1], snapshot.value)
			})
		},
	}
	cmd.Flags().Var(&snapshot, "snapshot", "the `ID` of the last snapshot that it has read, or 0 to read the table anew")
	return cmd
}

func (a *app) deleteConsumerCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "delete TABLE ID",
		Short:      "Forget a consumer, so that its snapshots can expire",
		SuggestFor: []string{"drop", "remove", "rm"},
		Example:    `  tarn consumer delete runways search-index`,
		Args:       arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			table, err := a.table(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.report(func() (result, error) {
				return consumerResult{table.Name(), args[1], nil}, table.DeleteConsumer(cmd.Context(), args[1])
			})
		},
	}
}
