package commit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// mergeMemory bounds the entries that a merge holds at once.
const mergeMemory = 32 << 20

// place orders entries: by partition, then bucket. Within one they keep the order of their commits.
type place struct {
	Bucket
	values []types.Value // of the partition
}

func (p *place) compare(other *place) int {
	return cmp.Or(binrow.CompareKeys(p.values, other.values), strings.Compare(p.Partition, other.Partition), cmp.Compare(p.Number, other.Number))
}

// clustered returns a copy of entries in the order of their places, all of one kind.
func clustered(s *meta.Schema, entries []manifest.Entry, kind manifest.Kind) ([]manifest.Entry, error) {
	fields, places, order := s.PartitionFields(), make([]place, len(entries)), make([]int, len(entries))
	for i := range entries {
		b := BucketOf(&entries[i]).normal()
		values, err := partitionValues(fields, []byte(b.Partition))
		if err != nil {
			return nil, errs.New(errs.Invalid, "the partition of %s does not fit the table: %v", entries[i].File.Name, err)
		}
		places[i], order[i] = place{b, values}, i
	}
	slices.SortStableFunc(order, func(a, b int) int { return places[a].compare(&places[b]) })
	sorted := make([]manifest.Entry, len(entries))
	for to, from := range order {
		sorted[to] = entries[from]
		sorted[to].Kind, sorted[to].Partition = kind, []byte(places[from].Partition)
	}
	return sorted, nil
}

// cluster is the entries of one place, among the manifests being merged.
type cluster struct {
	place
	memory    int64   // that its entries take when held
	manifests []int32 // positions of those that have any

	held    []*manifest.Entry
	inBatch bool
}

// merger rewrites manifests in the order of places, without the files that were deleted. It sorts in
// bounded memory and without spilling: a first pass weighs the clusters, and each later one gathers
// as many as fit. Once inputs are sorted runs, each is opened by only a pass or two.
type merger struct {
	view     *gate.View
	inputs   []manifest.Meta
	whole    bool // the inputs begin the list, so no DELETE can refer to a file outside them
	clusters map[Bucket]*cluster
	last     *cluster
	out      roller
}

func merge(ctx context.Context, v *gate.View, f *files, inputs []manifest.Meta, whole bool) ([]manifest.Meta, error) {
	m := &merger{view: v, inputs: inputs, whole: whole, clusters: map[Bucket]*cluster{}, out: roller{side: baseSide, files: f, view: v}}
	if err := m.weigh(ctx); err != nil {
		return nil, err
	}
	rest := slices.SortedFunc(maps.Values(m.clusters), func(a, b *cluster) int { return a.compare(&b.place) })
	for len(rest) > 0 {
		n := 1 // the first is not held, so it can be of any size
		for memory := int64(0); n < len(rest) && memory+rest[n].memory <= mergeMemory; n++ {
			memory += rest[n].memory
		}
		if err := m.rewrite(ctx, rest[:n]); err != nil {
			return nil, err
		}
		rest = rest[n:]
	}
	err := m.out.flush(ctx)
	return m.out.done, err
}

func (m *merger) find(partition []byte, bucket int32) *cluster {
	if m.last == nil || m.last.Number != bucket || m.last.Partition != string(partition) {
		m.last = m.clusters[Bucket{string(partition), bucket}]
	}
	return m.last
}

func (m *merger) weigh(ctx context.Context) error {
	fields := m.view.Schema.PartitionFields()
	return plan.ReadManifests(ctx, m.view, m.inputs, manifest.DecodeOptions{}, func(i int, e *manifest.Entry) error {
		c := m.find(e.Partition, e.Bucket)
		if c == nil {
			values, err := partitionValues(fields, slices.Clone(e.Partition))
			if err != nil {
				return fmt.Errorf("read a partition in %s: %w", meta.ManifestPath(m.inputs[i].Name), err)
			}
			c = &cluster{place: place{BucketOf(e), values}}
			m.clusters[c.Bucket] = c
		}
		if n := len(c.manifests); n == 0 || c.manifests[n-1] != int32(i) {
			c.manifests = append(c.manifests, int32(i))
		}
		c.memory += memoryOf(e)
		return nil
	})
}

func memoryOf(e *manifest.Entry) int64 {
	const perName = 32
	f := &e.File
	size := int(unsafe.Sizeof(*e)) + len(e.Partition) + len(f.Name) + len(f.MinKey) + len(f.MaxKey) + len(f.EmbeddedIndex) +
		perName*(len(f.StatsColumns.Value)+len(f.WriteColumns.Value)+len(f.ExtraFiles))
	for _, s := range [...]*manifest.Stats{&f.KeyStats, &f.ValueStats} {
		size += len(s.Min) + len(s.Max) + 8*len(s.Nulls)
	}
	return int64(size)
}

// rewrite writes the entries of some neighbouring clusters.
func (m *merger) rewrite(ctx context.Context, batch []*cluster) error {
	var positions []int32
	for _, c := range batch {
		c.inBatch, positions = true, append(positions, c.manifests...)
	}
	slices.Sort(positions)
	var inputs []manifest.Meta
	for _, i := range slices.Compact(positions) {
		inputs = append(inputs, m.inputs[i])
	}
	deleted, err := m.deletions(ctx, inputs)
	if err != nil {
		return err
	}
	opts := manifest.DecodeOptions{Keep: func(_ manifest.Kind, partition []byte, bucket, _ int32) bool {
		return m.inBatch(partition, bucket)
	}}
	err = plan.ReadManifests(ctx, m.view, inputs, opts, func(_ int, e *manifest.Entry) error {
		if !deleted.survives(e) || m.whole && e.Kind == manifest.Delete {
			return nil
		}
		if c := m.find(e.Partition, e.Bucket); c != batch[0] {
			c.held = append(c.held, new(e.Clone()))
			return nil
		}
		return m.out.append(ctx, e)
	})
	if err != nil {
		return err
	}
	for _, c := range batch {
		for _, e := range c.held {
			if err := m.out.append(ctx, e); err != nil {
				return err
			}
		}
		c.held, c.inBatch = nil, false
	}
	return nil
}

func (m *merger) inBatch(partition []byte, bucket int32) bool {
	c := m.find(partition, bucket)
	return c != nil && c.inBatch
}

func (m *merger) deletions(ctx context.Context, inputs []manifest.Meta) (*deletions, error) {
	d := &deletions{added: map[xxh3.Uint128]bool{}}
	opts := manifest.DecodeOptions{
		SkipKeyStats: true, SkipValueStats: true,
		Keep: func(kind manifest.Kind, partition []byte, bucket, _ int32) bool {
			return kind == manifest.Delete && m.inBatch(partition, bucket)
		},
	}
	deleting := slices.DeleteFunc(slices.Clone(inputs), func(m manifest.Meta) bool { return m.Deleted == 0 })
	return d, plan.ReadManifests(ctx, m.view, deleting, opts, func(_ int, e *manifest.Entry) error {
		d.added[d.digest(e)] = false
		return nil
	})
}

// deletions holds the files that a merge's inputs delete, as digests: one bucket can have a million.
type deletions struct {
	added    map[xxh3.Uint128]bool // whether an ADD of the file has gone by
	identity []byte                // scratch
}

func (d *deletions) digest(e *manifest.Entry) xxh3.Uint128 {
	d.identity = e.AppendIdentity(d.identity[:0])
	return xxh3.Hash128(d.identity)
}

// survives is asked about entries in their order. A DELETE stays unless its ADD came before it,
// as otherwise the ADD is in an earlier manifest.
func (d *deletions) survives(e *manifest.Entry) bool {
	if len(d.added) == 0 {
		return true
	}
	digest := d.digest(e)
	added, deleted := d.added[digest]
	if e.Kind == manifest.Delete {
		return !added
	}
	if deleted {
		d.added[digest] = true
	}
	return !deleted
}
