package write

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// lobby is the sink of a table with dynamic buckets. Rows wait in it on their way to the sorter,
// so that one pass over the index places many of them, and as late as can be.
type lobby struct {
	*sorter
	keys *binrow.Encoder

	batches    []waitingBatch
	partitions map[string]*waitingPartition
	bytes      int64
}

type waitingBatch struct {
	column.Batch
	stretches []stretch
}

// stretch is consecutive rows of one partition.
type stretch struct {
	*waitingPartition
	rows int
}

type waitingPartition struct {
	*partition
	hashes  []int32 // of its rows, in order
	buckets []int32 // of those that the sorter has yet to take
}

const bytesPerStretch = 2 * 16 // in a slice that doubles

func newLobby(w *Writer) (sink, error) {
	s, err := newSorter(w)
	w.assigner = hashindex.NewAssigner(w.permit, w.indexes, w.opts.Overwrite)
	return &lobby{sorter: s, keys: binrow.NewEncoder(w.files.key), partitions: map[string]*waitingPartition{}}, err
}

func (l *lobby) add(ctx context.Context, b column.Batch) error {
	own := waitingBatch{Batch: b.Clone()}
	hashes := l.keys.AppendHashes(nil, own.Select(l.layout.Key).Columns)
	r := l.router
	r.encoder.Reset(own.Select(r.partitionColumns).Columns)
	for from, to := 0, 0; from < b.Rows; from = to {
		p := r.partition(r.encoder.Row(from))
		for to++; to < b.Rows && (len(r.partitionColumns) == 0 || bytes.Equal(r.encoder.Row(to), p.row)); {
			to++
		}
		waiting := l.partitions[string(p.row)]
		if waiting == nil {
			waiting = &waitingPartition{partition: p}
			l.partitions[string(p.row)] = waiting
		}
		waiting.hashes = append(waiting.hashes, hashes[from:to]...)
		own.stretches = append(own.stretches, stretch{waiting, to - from})
	}
	l.batches = append(l.batches, own)
	l.bytes += own.Bytes() + int64(b.Rows*hashindex.BytesPerRow+len(own.stretches)*bytesPerStretch+len(b.Columns)*column.BytesPerArray)
	if l.bytes < l.budget.lobby {
		return nil
	}
	return l.usher(ctx)
}

// usher gives the waiting rows their buckets, and hands them to the sorter.
func (l *lobby) usher(ctx context.Context) (err error) {
	for _, row := range slices.Sorted(maps.Keys(l.partitions)) {
		p := l.partitions[row]
		if p.buckets, err = l.assigner.Assign(ctx, p.row, p.hashes); err != nil {
			return err
		}
	}
	for i, b := range l.batches {
		groups := make([]int32, 0, b.Rows)
		for _, s := range b.stretches {
			for _, bucket := range s.buckets[:s.rows] {
				group, err := l.router.group(s.partition, bucket)
				if err != nil {
					return err
				}
				groups = append(groups, group)
			}
			s.buckets = s.buckets[s.rows:]
		}
		if err := l.take(ctx, b.Batch, groups); err != nil {
			return err
		}
		l.batches[i] = waitingBatch{}
	}
	l.batches, l.bytes = nil, 0
	clear(l.partitions)
	return nil
}

func (l *lobby) finish(ctx context.Context) ([]manifest.Entry, commit.Start, error) {
	if err := l.usher(ctx); err != nil {
		return nil, commit.Start{}, err
	}
	return l.sorter.finish(ctx)
}

// addIndex puts the work of an Assigner, if there was one, among the changes.
func addIndex(c *commit.Changes, a *hashindex.Assigner) {
	if a == nil {
		return
	}
	added, deleted, consulted := a.Finish()
	c.AddedIndexes, c.DeletedIndexes = append(c.AddedIndexes, added...), append(c.DeletedIndexes, deleted...)
	c.RoutedBy = manifest.Some(append(c.RoutedBy.Value, consulted...))
}
