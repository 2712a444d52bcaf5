package changes

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// states plans the partitions that can differ.
func (f *feed) states(ctx context.Context) (states pair[[]plan.Split], err error) {
	partitions, err := f.touchedPartitions(ctx)
	if err != nil || partitions != nil && len(partitions) == 0 {
		return states, err
	}
	for side, s := range []*meta.Snapshot{f.From, f.To} {
		for split, err := range plan.Splits(ctx, f.view, plan.Request{Snapshot: s, Schema: f.Schema, Partitions: partitions}) {
			if err != nil {
				return states, err
			}
			states[side] = append(states[side], split)
		}
	}
	return states, nil
}

// touchedPartitions returns those in the manifests and index files that only one state has, or nil
// for all.
func (f *feed) touchedPartitions(ctx context.Context) ([][]byte, error) {
	if len(f.Schema.PartitionKeys) == 0 {
		return nil, nil
	}
	manifests, indexes := map[string]manifest.Meta{}, map[string][]byte{}
	for _, s := range []*meta.Snapshot{f.From, f.To} {
		base, delta, err := plan.Manifests(ctx, f.view, s)
		if err != nil {
			return nil, err
		}
		own := map[string]manifest.Meta{}
		for _, m := range append(base, delta...) {
			own[m.Name] = m
		}
		toggle(manifests, own)
		entries, err := plan.Indexes(ctx, f.view, s)
		if err != nil {
			return nil, err
		}
		ownIndexes := map[string][]byte{}
		for i := range entries {
			ownIndexes[entries[i].Name] = entries[i].Partition
		}
		toggle(indexes, ownIndexes)
	}
	partitions, seen := [][]byte{}, map[string]bool{}
	add := func(partition []byte) {
		if !seen[string(partition)] {
			seen[string(partition)], partitions = true, append(partitions, slices.Clone(partition))
		}
	}
	for _, partition := range indexes {
		add(partition)
	}
	inOrder := slices.SortedFunc(maps.Values(manifests), func(a, b manifest.Meta) int { return strings.Compare(a.Name, b.Name) })
	err := plan.ReadManifests(ctx, f.view, inOrder, manifest.DecodeOptions{}, func(_ int, e *manifest.Entry) error {
		add(e.Partition)
		return nil
	})
	return partitions, err
}

// toggle leaves in set the names that only one of the two has.
func toggle[V any](set, other map[string]V) {
	for name, v := range other {
		if _, both := set[name]; both {
			delete(set, name)
		} else {
			set[name] = v
		}
	}
}

// file is a data file as one state has it.
type file struct {
	*manifest.File
	partition            []byte
	bucket, totalBuckets int32
	deletion             plan.Deletion // zero for none
}

// identity is equal for files that show the same rows. The level, which moves, is no part of it.
type identity struct {
	name, partition string
	bucket          int32
	firstRowID      manifest.Maybe[int64]
	sequence        int64
	deletion        plan.Deletion
}

func (f file) identity() identity {
	return identity{f.Name, string(f.partition), f.bucket, f.FirstRowID, f.MaxSequence, f.deletion}
}

// whole returns the file with its deleted rows.
func (f file) whole() file {
	f.deletion = plan.Deletion{}
	return f
}

func filesOf(splits []plan.Split) (files []file) {
	for _, s := range splits {
		for _, f := range s.Files {
			files = append(files, file{f, s.Partition, s.Bucket, s.TotalBuckets, s.Deletions[f.Name]})
		}
	}
	return files
}

// splitOf returns a split of files of one bucket.
func splitOf(files ...file) plan.Split {
	s := plan.Split{Partition: files[0].partition, Bucket: files[0].bucket}
	for _, f := range files {
		if s.Files = append(s.Files, f.File); f.deletion.Path != "" {
			if s.Deletions == nil {
				s.Deletions = map[string]plan.Deletion{}
			}
			s.Deletions[f.Name] = f.deletion
		}
	}
	return s
}

// apart returns a split for each file.
func apart(files []file) []plan.Split {
	splits := make([]plan.Split, len(files))
	for i, f := range files {
		splits[i] = splitOf(f)
	}
	return splits
}

// unshared drops the files that are on both sides, once for each time that they are.
func unshared(files pair[[]file]) (only pair[[]file]) {
	for side := range files {
		others := map[identity]int{}
		for _, f := range files[1-side] {
			others[f.identity()]++
		}
		for _, f := range files[side] {
			if id := f.identity(); others[id] > 0 {
				others[id]--
			} else {
				only[side] = append(only[side], f)
			}
		}
	}
	return only
}

func differing(states pair[[]plan.Split]) pair[[]file] {
	return unshared(pair[[]file]{filesOf(states[before]), filesOf(states[after])})
}

func countRows(groups ...[]file) (rows int64) {
	for _, files := range groups {
		for _, f := range files {
			rows += f.Rows
		}
	}
	return rows
}

// grouped divides both sides by a key, in the order in which the keys appear.
func grouped[T any, K comparable](items pair[[]T], key func(T) K) (groups []pair[[]T]) {
	positions := map[K]int{}
	for side := range items {
		for _, item := range items[side] {
			at, seen := positions[key(item)]
			if !seen {
				at, groups = len(groups), append(groups, pair[[]T]{})
				positions[key(item)] = at
			}
			groups[at][side] = append(groups[at][side], item)
		}
	}
	return groups
}
