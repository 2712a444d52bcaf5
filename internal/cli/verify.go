package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) verifyCommand() *cobra.Command {
	var opts tarn.VerifyOptions
	cmd := &cobra.Command{
		Use:   "verify TABLE",
		Short: "Check a table for damage",
		Long: `Check every file that a snapshot or tag needs: its size, statistics, key order
and bucket. Damage is exit status 1, and names the file.`,
		Example:    "  tarn verify orders --deep",
		SuggestFor: []string{"check", "fsck"},
	}
	cmd.Flags().BoolVar(&opts.Deep, "deep", false, "read every column of every row, and not only the keys")
	return a.onTable(cmd, "Verifying", func(ctx context.Context, table *tarn.Table) (result, error) {
		if opts.Deep {
			a.watch("Verifying", func() extent {
				s, _ := table.Space(ctx) // a failure is left for Verify to report
				return extent{bytes: s.Live + s.History + s.Consumers + s.Tags + s.Branches}
			})
		}
		v, err := table.Verify(ctx, &opts)
		return verifyResult{table.Name(), v.Snapshots, v.Files, v.Bytes, v.Rows, opts.Deep}, err
	})
}

type verifyResult struct {
	Table     string `json:"table"`
	Snapshots int64  `json:"snapshots"`
	Files     int64  `json:"files"`
	Bytes     int64  `json:"bytes"`
	Rows      int64  `json:"rows"`
	Deep      bool   `json:"deep"`
}

func (r verifyResult) String() string {
	return fmt.Sprintf("No damage in %s: checked %s, %s and %s", output.Safe(r.Table),
		output.Count(r.Snapshots, "snapshot"), filesOfSize(r.Files, r.Bytes), output.Count(r.Rows, "stored row"))
}
