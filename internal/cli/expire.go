package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

const dryRunUsage = "list what would be removed, and remove nothing"

func (a *app) expireCommand() *cobra.Command {
	var (
		keep      = number{least: 1}
		olderThan age
		dryRun    bool
	)
	cmd := &cobra.Command{
		Use:   "expire TABLE",
		Short: "Remove old snapshots, and the files that only they need",
		Long: `Remove old snapshots, and the files that only they need.

Give --keep, --older-than or both; a snapshot goes only if both allow it. The
latest always stays, with all that tags, branches and consumers need. Other
writers can go on meanwhile. If it is interrupted, run it again.`,
		Example: `  tarn expire orders --keep 10
  tarn expire orders --older-than 7d --dry-run`,
		SuggestFor: []string{"vacuum"},
		PreRunE: func(*cobra.Command, []string) error {
			if !keep.set && olderThan.value == 0 {
				return errors.New("expire needs --keep or --older-than")
			}
			return nil
		},
	}
	cmd.Flags().Var(&keep, "keep", "keep the newest `N` snapshots, whatever their age")
	cmd.Flags().Var(&olderThan, "older-than", "remove snapshots that were replaced more than `AGE` ago, such as 7d")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return a.onTable(cmd, "Expiring", func(ctx context.Context, table *tarn.Table) (result, error) {
		r, err := table.Expire(ctx, &tarn.ExpireOptions{Keep: int(keep.value), OlderThan: olderThan.value, DryRun: dryRun})
		return expireResult{removalOf(table, r, dryRun), r.Snapshots}, err
	})
}

func (a *app) cleanCommand() *cobra.Command {
	const day = 24 * time.Hour
	olderThan, dryRun := age{day, "1d"}, false
	cmd := &cobra.Command{
		Use:   "clean TABLE",
		Short: "Remove files that nothing refers to",
		Long: `Remove files that no snapshot, tag or branch refers to, such as those of a
writer that was killed. Nothing refers to the files of a commit until it lands,
so --older-than must be longer than any write that is under way.`,
		Example: `  tarn clean orders --dry-run
  tarn clean orders --older-than 3d`,
	}
	cmd.Flags().Var(&olderThan, "older-than", "remove only files written more than `AGE` ago")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return a.onTable(cmd, "Cleaning", func(ctx context.Context, table *tarn.Table) (result, error) {
		if olderThan.value < day {
			a.warnf("--older-than %s can remove the files of a write that is under way; it is safe only if there is none", olderThan.text)
		}
		r, err := table.Clean(ctx, &tarn.CleanOptions{OlderThan: olderThan.value, DryRun: dryRun})
		return removalOf(table, r, dryRun), err
	})
}

type removalResult struct {
	Table  string   `json:"table"`
	Files  int64    `json:"files"`
	Bytes  int64    `json:"bytes"`
	DryRun bool     `json:"dry_run"`
	Paths  []string `json:"paths,omitempty"` // in a dry run
}

func removalOf(table *tarn.Table, r tarn.Removal, dryRun bool) removalResult {
	result := removalResult{Table: table.Name(), Files: int64(len(r.Files)), Bytes: r.Bytes, DryRun: dryRun}
	if dryRun {
		result.Paths = r.Files
	}
	return result
}

func (r removalResult) String() string { return r.describe("") }

func (r removalResult) describe(snapshots string) string {
	if r.Files == 0 {
		return "Nothing to remove from " + output.Safe(r.Table)
	}
	var text strings.Builder
	for _, path := range r.Paths {
		text.WriteString(output.Safe(path) + "\n")
	}
	verb := "Removed"
	if r.DryRun {
		verb = "Would remove"
	}
	return fmt.Sprintf("%s%s %s%s from %s", &text, verb, snapshots, filesOfSize(r.Files, r.Bytes), output.Safe(r.Table))
}

type expireResult struct {
	removalResult
	Snapshots int64 `json:"snapshots"`
}

func (r expireResult) String() string {
	return r.describe(output.Count(r.Snapshots, "snapshot") + " with ")
}
