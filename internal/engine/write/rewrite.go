package write

import (
	"context"
	"iter"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Rewriter writes the files of a compaction. It is safe for goroutines.
type Rewriter struct{ files *fileSet }

// NewRewriter returns a Rewriter of rows that have the columns schema.FileFields(true).
func NewRewriter(p *gate.Permit, schema *meta.Schema) *Rewriter {
	return &Rewriter{newFileSet(p, schema)}
}

// Target is where rewritten rows go.
type Target struct {
	Partition            []byte
	Bucket, TotalBuckets int32
	Level                int32
	FirstSequence        int64 // in a bucketed append table; keyed rows bring their own numbers
}

// Write stores rows, which are in key order if there is a key, in files of the target size.
func (r *Rewriter) Write(ctx context.Context, to Target, rows iter.Seq2[column.Batch, error], memory int64) ([]manifest.Entry, error) {
	place, err := r.files.place(to.Partition, to.Bucket, to.TotalBuckets)
	if err != nil {
		return nil, err
	}
	out := r.files.roller(place, memory)
	defer out.abandon()
	out.level, out.source, out.nextSequence = to.Level, manifest.SourceCompact, to.FirstSequence
	if err := out.writeAll(ctx, rows); err != nil {
		return nil, err
	}
	return out.finish()
}

// Discard removes the files that no commit has kept. It works after ctx has ended.
func (r *Rewriter) Discard(ctx context.Context) error { return r.files.discard(ctx) }
