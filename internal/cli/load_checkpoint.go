package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/engine/checkpoint"
)

// registerCheckpoint adds the flags that make a load happen exactly once.
func (l *loader) registerCheckpoint(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.once.WriterID, "writer", "", "the `ID` of the job that loads, for --checkpoint")
	cmd.Flags().Var((*decimal)(&l.once.Checkpoint), "checkpoint", "do nothing if --writer has committed checkpoint `N` or a later one, so that a retry is safe")
}

func (l *loader) checkCheckpoint(cmd *cobra.Command) error {
	switch writer, number := cmd.Flags().Changed("writer"), cmd.Flags().Changed("checkpoint"); {
	case writer != number:
		return usagef("--writer and --checkpoint go together, as in --writer nightly --checkpoint 42")
	case writer:
		return checkpoint.Check(l.once.WriterID, checkpoint.Mark{Number: l.once.Checkpoint})
	}
	return nil
}

// replay serves a load whose checkpoint is committed, without its files, which may be gone by now.
// It reports whether that was so. A pipe is left to the load, as its producer expects it to be read.
func (l *loader) replay(ctx context.Context, cat *tarn.Catalog) (repeated bool, _ error) {
	if l.once.WriterID == "" || slices.ContainsFunc(l.paths, isPipe) {
		return false, nil
	}
	table, err := cat.Table(ctx, l.table)
	var last tarn.Checkpoint
	if err == nil {
		last, err = table.LastCheckpoint(ctx, l.once.WriterID)
	}
	switch {
	case errors.Is(err, tarn.ErrNotFound), errors.Is(err, tarn.ErrOutcomeUnknown):
		return false, nil
	case err != nil || last.Number < l.once.Checkpoint:
		return false, err
	}
	// This finishes what a crash cut short after the commit.
	_, err = table.CommitPrepared(ctx, nil, &l.once)
	return true, err
}
