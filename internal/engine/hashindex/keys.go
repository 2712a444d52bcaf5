package hashindex

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// portion is rows of data files: the hashes of their keys, and where they lie.
type portion struct {
	hashes, buckets []int32
	files           []int32 // positions
}

// eachPortion reads the keys of files, those of deleted rows too, as many at a time as memory allows.
func eachPortion(ctx context.Context, v *gate.View, files []*manifest.Entry, memory int64, do func(*portion) error) error {
	key := v.Schema.KeyFields()
	encoder, p := binrow.NewEncoder(key), &portion{}
	req := read.Request{Schema: v.Schema, Columns: key, Limit: -1, KeepRetractions: true, Memory: memory / 2}
	for i, e := range files {
		for b, err := range read.Batches(ctx, v, plan.Alone(e), req) {
			if err != nil {
				return err
			}
			p.hashes = encoder.AppendHashes(p.hashes, b.Columns)
			for range b.Rows {
				p.buckets, p.files = append(p.buckets, e.Bucket), append(p.files, int32(i))
			}
			if int64(len(p.hashes))*BytesPerRow >= memory/2 {
				if err := do(p); err != nil {
					return err
				}
				p.hashes, p.buckets, p.files = p.hashes[:0], p.buckets[:0], p.files[:0]
			}
		}
	}
	if len(p.hashes) == 0 {
		return nil
	}
	return do(p)
}

// Verify checks that the index of a snapshot sends each key of its files to the bucket it is in.
func Verify(ctx context.Context, v *gate.View, s *meta.Snapshot, memory int64) error {
	live, err := Live(ctx, v, s)
	if err != nil {
		return err
	}
	byPartition := map[string][]*manifest.Entry{}
	for e, err := range plan.Entries(ctx, v, plan.Request{Snapshot: s}) {
		if err != nil {
			return err
		}
		byPartition[string(e.Partition)] = append(byPartition[string(e.Partition)], e)
	}
	for row, files := range byPartition {
		index := NewFiles(v, memory/4)
		err := eachPortion(ctx, v, files, memory-memory/4, func(keys *portion) error {
			p, err := index.lookUp(ctx, live[row], keys.hashes)
			if err != nil {
				return err
			}
			return keys.check(p, files, live[row])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (keys *portion) check(p *placement, files []*manifest.Entry, index Index) error {
	for i, hash := range keys.hashes {
		switch e, bucket := files[keys.files[i]], p.slot(hash).bucket; {
		case bucket == unplaced && index[e.Bucket].Name != "":
			return errs.New(errs.Corrupt, "%s in bucket %d has a key that the hash index lacks in %s", e.File.Name, e.Bucket, index[e.Bucket].Name)
		case bucket == unplaced:
			return errs.New(errs.Corrupt, "%s in bucket %d has a key that the hash index lacks", e.File.Name, e.Bucket)
		case int32(bucket) != e.Bucket:
			return errs.New(errs.Corrupt, "%s in bucket %d has a key that the hash index puts in bucket %d", e.File.Name, e.Bucket, bucket)
		}
	}
	return nil
}
