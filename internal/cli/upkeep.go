package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

// age is a flag such as 7d or 90m. The API takes 0 for absent, so 0s becomes a nanosecond.
type age struct {
	value time.Duration
	text  string
}

func (a *age) Type() string   { return "age" }
func (a *age) String() string { return a.text }

func (a *age) Set(s string) error {
	d, ok := parseAge(s)
	if !ok {
		return errors.New("want an age such as 7d, 12h or 30m")
	}
	a.value, a.text = max(d, 1), s
	return nil
}

func filesOfSize(files, bytes int64) string {
	return fmt.Sprintf("%s (%s)", output.Count(files, "file"), humanize.IBytes(uint64(bytes)))
}

// onTable completes a command that takes one table and prints a report.
func (a *app) onTable(cmd *cobra.Command, doing string, run func(context.Context, *tarn.Table) (result, error)) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = arguments, a.completeTableThen(cobra.NoFileCompletions)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.report(func() (result, error) {
			table, err := a.table(cmd.Context(), args[0])
			if err != nil {
				return nil, err
			}
			started := time.Now()
			a.stderr.show(func() string {
				return fmt.Sprintf("%s %s: %s", doing, output.Safe(table.Name()), time.Since(started).Round(time.Second))
			})
			return run(cmd.Context(), table)
		})
	}
	return cmd
}

func (a *app) compactCommand() *cobra.Command {
	var opts tarn.CompactOptions
	buckets := number{least: 1}
	cmd := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Merge a table's files, or change its number of buckets",
		Long: `Merge files into fewer, in one commit that changes no row.

Without --full, only the files that the table's options say are due. The old
files stay on disk until "tarn expire" removes their snapshots.

Other writers can go on meanwhile, except under --buckets. If that is killed,
run it again: the table can be read, but not written, until it has finished.`,
		Example: `  tarn compact orders --full
  tarn compact orders --buckets 16`,
		SuggestFor: []string{"optimize", "rescale"},
	}
	cmd.Flags().BoolVar(&opts.Full, "full", false, "merge all that can be merged, and drop deleted rows")
	cmd.Flags().Var(&buckets, "buckets", "spread the rows over `N` buckets")
	return a.onTable(cmd, "Compacting", func(ctx context.Context, table *tarn.Table) (result, error) {
		opts.Buckets = int(buckets.value)
		c, err := table.Compact(ctx, &opts)
		a.committed = err == nil && c.Snapshot.ID != 0
		return compactResult{
			table.Name(), snapshotID(c.Snapshot.ID), c.FilesRead, c.BytesRead, c.FilesWritten, c.BytesWritten, c.FilesMoved, opts,
		}, err
	})
}

type compactResult struct {
	Table        string     `json:"table"`
	Snapshot     snapshotID `json:"snapshot"`
	FilesRead    int64      `json:"files_read"`
	BytesRead    int64      `json:"bytes_read"`
	FilesWritten int64      `json:"files_written"`
	BytesWritten int64      `json:"bytes_written"`
	FilesMoved   int64      `json:"files_moved"`

	asked tarn.CompactOptions
}

func (r compactResult) String() string {
	table := output.Safe(r.Table)
	switch {
	case r.Snapshot != 0:
	case r.asked.Buckets > 0:
		return fmt.Sprintf("%s has %s; no files had to be rewritten", table, output.Count(int64(r.asked.Buckets), "bucket"))
	case r.asked.Full:
		return "Nothing to compact in " + table
	default:
		return "No files are due for compaction in " + table + "; --full merges all that can be merged"
	}
	var did []string
	if r.FilesRead > 0 {
		did = append(did, "rewrote "+filesOfSize(r.FilesRead, r.BytesRead)+" as "+filesOfSize(r.FilesWritten, r.BytesWritten))
	}
	if r.FilesMoved > 0 {
		did = append(did, "moved "+output.Count(r.FilesMoved, "file")+" to another level")
	}
	return fmt.Sprintf("Compacted %s: %s (snapshot %d)", table, strings.Join(did, ", "), r.Snapshot)
}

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
