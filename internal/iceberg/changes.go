package iceberg

import (
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/deletion"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Past this many commits, comparing all partitions costs less than finding those that they touched.
const maxDeltas = 64

type bucketID struct {
	partition spec.Tuple
	number    int32
}

// eachChange calls do for the buckets that differ between the two states. Files that were only
// appended may come as several buckets.
func (b *builder) eachChange(ctx context.Context, do func(*bucket) error) error {
	fresh := func(s plan.Split) error {
		partition, err := b.layout.TupleOf(s.Partition)
		if err != nil {
			return err
		}
		return do(&bucket{builder: b, partition: partition, after: s})
	}
	if b.from == nil {
		return b.splits(ctx, &b.to, nil, fresh)
	}
	partitions, appended, err := b.delta(ctx)
	if err != nil {
		return err
	}
	for _, e := range appended {
		if err := fresh(plan.Split{Partition: e.Partition, Bucket: e.Bucket, Files: []*manifest.File{&e.File}}); err != nil {
			return err
		}
	}
	if appended != nil || partitions != nil && len(partitions) == 0 {
		return nil
	}
	buckets, order, err := b.compare(ctx, partitions)
	if err == nil {
		err = b.findShown(ctx, buckets)
	}
	for i := 0; i < len(order) && err == nil; i++ {
		err = do(order[i])
	}
	return err
}

// delta returns the partitions that may differ, or nil for all. If the states differ only by files
// that bear on no others, it returns those too.
func (b *builder) delta(ctx context.Context) (partitions [][]byte, appended []*manifest.Entry, err error) {
	from, to := b.from.snapshot, b.to.snapshot
	if to.ID-from.ID > maxDeltas {
		return nil, nil, nil
	}
	touched, err := b.vectorsChanged(ctx)
	if err != nil {
		return nil, nil, err
	}
	appends := !b.to.schema.Keyed() && len(touched) == 0 && to.ID == from.ID+1
	for id := from.ID + 1; id <= to.ID; id++ {
		s := to
		if id < to.ID {
			if s, err = meta.FindSnapshot(ctx, b.view, id); s == nil {
				return nil, nil, err
			}
		}
		for e, err := range plan.Delta(ctx, b.view, s, plan.Request{Schema: b.to.schema}) {
			if err != nil {
				return nil, nil, err
			}
			touched[string(e.Partition)] = true
			newRows := !b.view.Options.DataEvolution || from.NextRowID != nil && e.File.FirstRowID.Value >= *from.NextRowID && !e.File.WriteColumns.Valid
			if appends = appends && e.Kind == manifest.Add && newRows && len(appended) < manifestEntries; appends {
				appended = append(appended, new(e.Clone()))
			}
		}
	}
	partitions = [][]byte{}
	for row := range touched {
		partitions = append(partitions, []byte(row))
	}
	if !appends {
		appended = nil
	}
	return partitions, appended, nil
}

// vectorsChanged returns the partitions whose files of deletion vectors differ.
func (b *builder) vectorsChanged(ctx context.Context) (map[string]bool, error) {
	partitions, unmatched := map[string]bool{}, map[string]string{}
	if b.from.snapshot.IndexManifest == b.to.snapshot.IndexManifest {
		return partitions, nil
	}
	for _, s := range []*meta.Snapshot{b.from.snapshot, b.to.snapshot} {
		rows, err := plan.Indexes(ctx, b.view, s)
		if err != nil {
			return nil, err
		}
		for _, e := range rows {
			if _, matched := unmatched[e.Name]; matched {
				delete(unmatched, e.Name)
			} else if e.Type == deletion.IndexType {
				unmatched[e.Name] = string(e.Partition)
			}
		}
	}
	for _, partition := range unmatched {
		partitions[partition] = true
	}
	return partitions, nil
}

// compare plans both states, and returns the buckets that differ, also as a list in plan order.
func (b *builder) compare(ctx context.Context, partitions [][]byte) (buckets map[bucketID]*bucket, order []*bucket, err error) {
	buckets = map[bucketID]*bucket{}
	for _, s := range []*state{&b.to, b.from} {
		err := b.splits(ctx, s, partitions, func(split plan.Split) error {
			partition, err := b.layout.TupleOf(split.Partition)
			id := bucketID{partition, split.Bucket}
			k := buckets[id]
			if k == nil {
				none := plan.Split{Partition: split.Partition, Bucket: split.Bucket}
				k = &bucket{builder: b, partition: partition, before: none, after: none, shown: map[string]*shown{}}
				buckets[id], order = k, append(order, k)
			}
			side := &k.after
			if s == b.from {
				side = &k.before
			}
			if side.Files = append(side.Files, split.Files...); side.Deletions == nil {
				side.Deletions = map[string]plan.Deletion{}
			}
			maps.Copy(side.Deletions, split.Deletions)
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	maps.DeleteFunc(buckets, func(_ bucketID, k *bucket) bool {
		added, removed, _ := k.difference()
		return len(added)+len(removed) == 0
	})
	return buckets, slices.DeleteFunc(order, func(k *bucket) bool { return buckets[bucketID{k.partition, k.after.Bucket}] == nil }), nil
}

// findShown gives the buckets their files in the snapshot that is built on.
func (b *builder) findShown(ctx context.Context, buckets map[bucketID]*bucket) error {
	partitions := map[spec.Tuple]bool{}
	for id, k := range buckets {
		if len(k.before.Files) > 0 {
			partitions[id.partition] = true
		}
	}
	err := b.load(ctx, func(m *oldManifest) bool {
		for partition := range partitions {
			if b.layout.MayHold(&m.Manifest, partition) {
				return true
			}
		}
		return false
	})
	if err != nil {
		return err
	}
	for _, m := range b.old {
		for i := range m.entries {
			e := &m.entries[i]
			url := e.URL
			if e.Content == spec.Deletes {
				url = e.Referenced
			}
			number, source, err := sourceOf(b.next.PathOf(url))
			if err != nil {
				return err
			}
			if k := buckets[bucketID{e.Partition, number}]; k != nil {
				k.enterShown(source, e)
			}
		}
	}
	return nil
}

const (
	bucketPrefix = "bucket-"
	// sourceEnd ends the part of a file's name that says what it was made from.
	sourceEnd = "~"
)

// sourceOf returns the bucket of a data file in the view, and the name of the file whose rows it has.
func sourceOf(file string) (bucket int32, source string, err error) {
	dir, source := path.Split(file)
	if end := strings.LastIndex(source, sourceEnd); end >= 0 && ledger.IsOwn(file) {
		source = source[:end]
	}
	n, err := strconv.ParseInt(strings.TrimPrefix(path.Base(dir), bucketPrefix), 10, 32)
	if err != nil {
		return 0, "", errs.New(errs.Corrupt, "the Iceberg view lists %q, which is in no bucket", file)
	}
	return int32(n), source, nil
}
