package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

func (a *app) explainCommand() *cobra.Command {
	var (
		selection     scanFlags
		bucket, level number
		narrower      tarn.ExplainOptions
	)
	cmd := &cobra.Command{
		Use:   "explain TABLE",
		Short: "Tell which manifests and files a scan would open",
		Long: `Tell how many manifests and files a scan would open, and why it would skip
the rest. No data file is opened.

It takes the flags of 'tarn scan'. --columns, --limit and --count change no plan.`,
		Example: `  tarn explain orders --where "day = '2026-01-31' AND id = 7"
  tarn explain orders --bucket 3 --level 0 --format jsonl`,
		SuggestFor: []string{"plan"},
		Args:       arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			opts, err := selection.options()
			if err != nil {
				return err
			}
			if bucket.set {
				opts.Bucket = new(int(bucket.value))
			}
			if level.set {
				narrower.Level = new(int(level.value))
			}
			table, err := a.table(ctx, args[0])
			if err != nil {
				return err
			}
			scan, err := table.Scan(ctx, opts)
			if err != nil {
				return err
			}
			return a.report(func() (result, error) {
				a.watch("Planning", nil)
				e, err := scan.Explain(ctx, &narrower)
				return explainResult{snapshotID(scan.Snapshot().ID), explanation(e)}, err
			})
		},
	}
	selection.register(cmd)
	flags := cmd.Flags()
	flags.Bool("count", false, "plan a count of the rows")
	flags.Var(&bucket, "bucket", "plan only bucket `N` of each partition")
	flags.Var(&level, "level", "plan only the files of level `N`, as a compaction would")
	flags.BoolVar(&narrower.RealBuckets, "real-buckets", false, "leave out negative buckets, as a commit's conflict check would")
	return cmd
}

type explainResult struct {
	Snapshot snapshotID `json:"snapshot"`
	explanation
}

type explanation struct {
	ManifestsTotal int64            `json:"manifests_total"`
	ManifestsRead  int64            `json:"manifests_read"`
	FilesSelected  int64            `json:"files_selected"`
	BytesSelected  int64            `json:"bytes_selected"`
	Skipped        map[string]int64 `json:"skipped"`
}

func (r explainResult) String() string {
	snapshot := "none yet"
	if r.Snapshot != 0 {
		snapshot = fmt.Sprint(r.Snapshot)
	}
	var page output.Page
	page.Pairs([][2]string{
		{"Snapshot", snapshot},
		{"Manifests", humanize.Comma(r.ManifestsRead) + " of " + humanize.Comma(r.ManifestsTotal) + " read"},
		{"Files", humanize.Comma(r.FilesSelected) + " selected, " + output.Size(r.BytesSelected)},
	})
	var skipped [][2]string
	for _, reason := range slices.Sorted(maps.Keys(r.Skipped)) {
		skipped = append(skipped, [2]string{reason, humanize.Comma(r.Skipped[reason])})
	}
	if len(skipped) > 0 {
		page.Section("Skipped")
		page.Pairs(skipped)
	}
	return page.String()
}
