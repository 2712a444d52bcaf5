package compact

import (
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// exchange puts written files in place of replaced ones, whose deletion vectors go with them.
type exchange struct {
	replaced  []*manifest.Entry
	written   []manifest.Entry
	moves     []move
	vectors   []write.Vector // of files that are written or stay
	changelog []manifest.Entry
}

// commit leaves the written files to the caller if it fails.
func (x exchange) commit(ctx context.Context, p *gate.Permit, s state, o Options) (r Result, err error) {
	r = Result{FilesRead: int64(len(x.replaced)), FilesWritten: int64(len(x.written)), FilesMoved: int64(len(x.moves))}
	changes := commit.Changes{Compact: true, Added: x.written, Changelog: x.changelog}
	for i := range x.written {
		r.BytesWritten += x.written[i].File.Size
	}
	for _, e := range x.replaced {
		changes.Deleted, r.BytesRead = append(changes.Deleted, *e), r.BytesRead+e.File.Size
		if _, ok := s.deletions[e.File.Name]; ok {
			x.vectors = append(x.vectors, write.Vector{Partition: e.Partition, Bucket: e.Bucket, File: e.File.Name})
		}
	}
	for _, m := range x.moves {
		moved := *m.file
		moved.File.Level = m.level
		changes.Deleted, changes.Added = append(changes.Deleted, *m.file), append(changes.Added, moved)
	}
	if changes.AddedIndexes, changes.DeletedIndexes, err = write.Vectors(ctx, p, s.snapshot, x.vectors); err != nil {
		return Result{}, s.explain(ctx, err)
	}
	if r.Snapshot, err = commit.Apply(ctx, p, changes, o.Commit); err != nil {
		return Result{}, errors.Join(err, write.Discard(ctx, p, commit.Changes{AddedIndexes: changes.AddedIndexes}))
	}
	return r, nil
}
