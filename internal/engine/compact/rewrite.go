package compact

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

const (
	defaultMemory   = 512 << 20
	memoryPerWorker = 64 << 20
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

func splitOf(files []*manifest.Entry) plan.Split {
	split := plan.Split{Partition: files[0].Partition, Bucket: files[0].Bucket}
	for _, e := range files {
		split.Files = append(split.Files, &e.File)
	}
	return split
}

// rewriteAll shares the memory among rewrites that run side by side. Each also reads, merges and
// encodes on several goroutines, so that one large bucket is not left to one core.
func rewriteAll(ctx context.Context, v *gate.View, out *write.Rewriter, rewrites []rewrite, o Options) ([]manifest.Entry, error) {
	memory := cmp.Or(o.Memory, defaultMemory)
	count := max(min(int(memory/memoryPerWorker), runtime.GOMAXPROCS(0), len(rewrites)), 1)
	memory /= int64(count)

	written := make([][]manifest.Entry, len(rewrites))
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(count)
	for i, r := range rewrites {
		workers.Go(func() (err error) {
			first := r.files[0]
			to := write.Target{
				Partition: first.Partition, Bucket: first.Bucket, TotalBuckets: first.TotalBuckets,
				Level: r.level, FirstSequence: first.File.MinSequence,
			}
			split := func(yield func(plan.Split, error) bool) { yield(splitOf(r.files), nil) }
			rows := read.Batches(ctx, v, split, read.Request{
				Schema: v.Schema, Columns: v.Schema.FileFields(true), Limit: -1,
				KeepRetractions: r.keepRetractions, Memory: memory - memory/3, TempDir: o.TempDir,
			})
			written[i], err = out.Write(ctx, to, rows, memory/3)
			return err
		})
	}
	err := workers.Wait()
	return slices.Concat(written...), err
}
