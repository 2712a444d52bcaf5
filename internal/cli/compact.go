package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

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
		if opts.Full || opts.Buckets > 0 {
			a.watch("Compacting", rewriteEstimate(ctx, table))
		}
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
