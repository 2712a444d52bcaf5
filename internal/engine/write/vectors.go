package write

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/deletion"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Vector is all the deleted rows of one data file, the earlier ones included.
type Vector struct {
	Partition []byte
	Bucket    int32
	File      string          // of a stack, its anchor
	Positions *roaring.Bitmap // nil or empty for no vector
}

// vectorFileBytes ends an index file of a table without buckets, since a change to one of its
// vectors copies all the others.
const vectorFileBytes = 2 << 20

// Vectors writes the index files that give data files new deletion vectors, in place of those they
// have in s. It returns a commit's AddedIndexes and DeletedIndexes. Discard removes the files.
func Vectors(ctx context.Context, p *gate.Permit, s *meta.Snapshot, vectors []Vector) (added, deleted []manifest.IndexEntry, err error) {
	if len(vectors) == 0 {
		return nil, nil, nil
	}
	live, err := plan.Indexes(ctx, p.View, s)
	if err != nil {
		return nil, nil, err
	}
	var order []commit.Bucket
	changed := map[commit.Bucket]map[string]*roaring.Bitmap{}
	for _, v := range vectors {
		b := commit.Bucket{Partition: string(v.Partition), Number: v.Bucket}
		if changed[b] == nil {
			changed[b], order = map[string]*roaring.Bitmap{}, append(order, b)
		}
		changed[b][v.File] = v.Positions
	}
	w := vectorWriter{permit: p, id: uuid.NewString(), bucketed: p.Schema.Keyed() || p.Options.Bucket > 0}
	replaced := map[commit.Bucket][]manifest.IndexEntry{}
	for _, e := range live {
		b := commit.Bucket{Partition: string(e.Partition), Number: e.Bucket}
		isChanged := func(d manifest.DeletionVector) bool { _, ok := changed[b][d.DataFile]; return ok }
		if e.Type == deletion.IndexType && changed[b] != nil && (w.bucketed || slices.ContainsFunc(e.Vectors.Value, isChanged)) {
			replaced[b], deleted = append(replaced[b], e), append(deleted, e)
		}
	}
	for _, b := range order {
		if err := w.writeBucket(ctx, b, replaced[b], changed[b]); err != nil {
			return nil, nil, errors.Join(err, p.Discard(ctx, w.paths...))
		}
	}
	return w.done, deleted, nil
}

type vectorWriter struct {
	permit   *gate.Permit
	id       string
	bucketed bool // so Java looks for one index file in each bucket

	data    []byte // of the open file
	vectors []manifest.DeletionVector
	done    []manifest.IndexEntry
	paths   []string
}

func (w *vectorWriter) writeBucket(ctx context.Context, b commit.Bucket, replaced []manifest.IndexEntry, changed map[string]*roaring.Bitmap) error {
	for i := range replaced {
		if err := w.carry(ctx, b, &replaced[i], changed); err != nil {
			return err
		}
	}
	for _, file := range slices.Sorted(maps.Keys(changed)) {
		if err := w.add(ctx, b, file, changed[file]); err != nil {
			return err
		}
	}
	return w.flush(ctx, b)
}

// carry adds the vectors of a replaced index file that do not change.
func (w *vectorWriter) carry(ctx context.Context, b commit.Bucket, e *manifest.IndexEntry, changed map[string]*roaring.Bitmap) error {
	path, err := plan.IndexPath(w.permit.View, e)
	if err != nil {
		return err
	}
	var data []byte
	for _, d := range e.Vectors.Value {
		if _, ok := changed[d.DataFile]; ok {
			continue
		}
		if data == nil {
			if data, err = w.permit.Get(ctx, path); err != nil {
				return fmt.Errorf("read %s: %w", path, err)
			}
		}
		if d.Offset < 0 || int(d.Offset) > len(data) {
			return errs.New(errs.Corrupt, "read %s: a deletion vector is said to lie outside it", path)
		}
		positions, err := deletion.Decode(data[d.Offset:], d.Length)
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		if err := w.add(ctx, b, d.DataFile, positions); err != nil {
			return err
		}
	}
	return nil
}

func (w *vectorWriter) add(ctx context.Context, b commit.Bucket, file string, positions *roaring.Bitmap) (err error) {
	o := w.permit.Options
	switch {
	case positions == nil || positions.IsEmpty():
		return nil
	case !o.DeletionVectors:
		return errs.New(errs.Unsupported, "rows of %s need a deletion vector, and the option deletion-vectors.enabled is off", file)
	case positions.Maximum() > math.MaxInt32 && !o.WideDeletionVectors:
		return errs.New(errs.Unsupported, "deleting row %d of %s needs the option deletion-vectors.bitmap64", positions.Maximum(), file)
	case len(w.data) == 0:
		w.data = append(w.data, deletion.Header...)
	}
	d := manifest.DeletionVector{DataFile: file, Offset: int32(len(w.data)), Cardinality: manifest.Some(int64(positions.GetCardinality()))}
	if w.data, d.Length, err = deletion.Append(w.data, positions, o.WideDeletionVectors); err != nil {
		return err
	}
	if len(w.data) > math.MaxInt32 {
		return errs.New(errs.Unsupported, "the deletion vectors of bucket %d would exceed 2 GiB: compact the table", b.Number)
	}
	if w.vectors = append(w.vectors, d); !w.bucketed && len(w.data) >= vectorFileBytes {
		return w.flush(ctx, b)
	}
	return nil
}

func (w *vectorWriter) flush(ctx context.Context, b commit.Bucket) error {
	if len(w.vectors) == 0 {
		return nil
	}
	e := manifest.IndexEntry{
		Kind: manifest.Add, Partition: []byte(b.Partition), Bucket: b.Number, Type: deletion.IndexType,
		Name: fmt.Sprintf("index-%s-%d", w.id, len(w.done)), Size: int64(len(w.data)),
		Rows: int64(len(w.vectors)), Vectors: manifest.Some(w.vectors),
	}
	path, err := plan.IndexPath(w.permit.View, &e)
	if err != nil {
		return err
	}
	w.paths = append(w.paths, path)
	if err := w.permit.CreateBytes(ctx, path, w.data); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	w.done, w.data, w.vectors = append(w.done, e), nil, nil
	return nil
}
