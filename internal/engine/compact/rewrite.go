package compact

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// work is what the pickers ask for.
type work struct {
	rewrites []rewrite
	moves    []move
}

// rewrite is files of one bucket whose rows go to new files.
type rewrite struct {
	files           []*manifest.Entry
	level           int32
	keepRetractions bool
}

// move is a file that changes its level in the manifests alone.
type move struct {
	file  *manifest.Entry
	level int32
}

func (s state) splitOf(files []*manifest.Entry) plan.Split {
	split := plan.Split{Partition: files[0].Partition, Bucket: files[0].Bucket, Deletions: s.deletions}
	for _, e := range files {
		split.Files = append(split.Files, &e.File)
	}
	return split
}

// sideBySide shares the memory among n rewrites. Each also reads, merges and encodes on several
// goroutines, so that one large bucket is not left to one core.
func sideBySide(ctx context.Context, n int, o Options, rewrite func(ctx context.Context, i int, memory int64) error) error {
	memory := cmp.Or(o.Memory, column.DefaultMemory)
	count := max(min(column.Workers(memory), n), 1)
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(count)
	for i := range n {
		workers.Go(func() error { return rewrite(ctx, i, memory/int64(count)) })
	}
	return workers.Wait()
}

func rewriteAll(ctx context.Context, s state, out *write.Rewriter, rewrites []rewrite, o Options) ([]manifest.Entry, error) {
	v, written := s.view, make([][]manifest.Entry, len(rewrites))
	err := sideBySide(ctx, len(rewrites), o, func(ctx context.Context, i int, memory int64) (err error) {
		r, first := rewrites[i], rewrites[i].files[0]
		to := write.Target{
			Partition: first.Partition, Bucket: first.Bucket, TotalBuckets: first.TotalBuckets,
			Level: r.level, FirstSequence: first.File.MinSequence,
		}
		split := plan.Given(s.splitOf(r.files))
		rows := read.Batches(ctx, v, split, read.Request{
			Schema: v.Schema, Columns: v.Schema.FileFields(true), Limit: -1,
			KeepRetractions: r.keepRetractions, Memory: memory - memory/3, TempDir: o.TempDir,
		})
		written[i], err = out.Write(ctx, to, rows, memory/3)
		return err
	})
	return slices.Concat(written...), err
}
