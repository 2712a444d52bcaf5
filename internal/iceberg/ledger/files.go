package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
)

// A copy whose name has Filtered lacks some rows of its source. Which, says a Puffin file beside it
// that has its name and then HiddenSuffix, and that no reader is told of.
const (
	Filtered     = ".filtered"
	HiddenSuffix = ".hidden"
)

// Layout returns that of the version's manifests.
func (v *Version) Layout(view *gate.View) spec.Layout {
	return spec.Layout{Version: v.FormatVersion, Partition: view.Schema.PartitionFields()}
}

// List returns the manifests of a snapshot.
func (v *Version) List(ctx context.Context, view *gate.View, s *spec.Snapshot) ([]spec.Manifest, error) {
	return read(ctx, view, v.PathOf(s.List), v.Layout(view).DecodeList)
}

// Entries returns the files of a manifest that are not deleted.
func (v *Version) Entries(ctx context.Context, view *gate.View, m *spec.Manifest) ([]spec.Entry, error) {
	entries, err := read(ctx, view, v.PathOf(m.URL), v.Layout(view).DecodeManifest)
	entries = slices.DeleteFunc(entries, func(e spec.Entry) bool { return e.Status == spec.Deleted })
	if err == nil && int64(len(entries)) != m.LiveFiles() {
		return nil, errs.New(errs.Corrupt, "read %s: it has %d files, and its list says %d", v.PathOf(m.URL), len(entries), m.LiveFiles())
	}
	return entries, err
}

func read[T any](ctx context.Context, v *gate.View, path string, decode func([]byte) ([]T, error)) (rows []T, err error) {
	data, err := v.Get(ctx, path)
	if err == nil {
		rows, err = decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return rows, nil
}

// Broken reports whether an error comes from a file that is missing or damaged.
func Broken(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errs.Corrupt) }

// Files visits the paths of what some snapshots need, a few more than once, and the manifests first.
func (v *Version) Files(ctx context.Context, view *gate.View, snapshots []*spec.Snapshot, visit func(path string)) error {
	seen := map[string]bool{}
	for _, s := range snapshots {
		visit(v.PathOf(s.List))
		manifests, err := v.List(ctx, view, s)
		if err != nil {
			return err
		}
		if err := v.filesOf(ctx, view, manifests, seen, visit); err != nil {
			return err
		}
	}
	return nil
}

// filesOf visits the manifests that it has not seen, and their files.
func (v *Version) filesOf(ctx context.Context, view *gate.View, manifests []spec.Manifest, seen map[string]bool, visit func(string)) error {
	for _, m := range manifests {
		if seen[m.URL] {
			continue
		}
		seen[m.URL] = true
		visit(v.PathOf(m.URL))
		entries, err := v.Entries(ctx, view, &m)
		if err != nil {
			return err
		}
		for _, e := range entries {
			path := v.PathOf(e.URL)
			if visit(path); IsOwn(path) && strings.HasSuffix(path, Filtered+".parquet") {
				visit(path + HiddenSuffix)
			}
		}
	}
	return nil
}

// IsOwn reports whether a file is the view's, and not one that it shares with the table.
func IsOwn(path string) bool { return strings.HasPrefix(path, Dir+"/") }

// Keeps reports whether a file in the view's directories is the hint or a version that stays.
func (v *Version) Keeps(path string) bool {
	n, ok := versionNumber(strings.TrimPrefix(path, MetadataDir+"/"))
	return v.Number > 0 && (path == hintPath || ok && n >= v.number(oldestKey))
}

// Garbage is what one version needed and the next does not.
type Garbage struct {
	Own []string // old versions first
	// Shared are files of the table that the view may have kept past their snapshot's expiry.
	Shared []string
}

// Remove deletes the view's own files, once the next version is committed.
func (g Garbage) Remove(ctx context.Context, p *gate.Permit) error { return deleteAll(ctx, p, g.Own) }

// Unused finds the garbage of a commit. It reads only the snapshots that leave and their neighbours,
// and passes over a chain that is broken, whose files cleaning finds. Snapshots that are new in next
// but not among its Snapshots any more are given as passing.
func Unused(ctx context.Context, view *gate.View, last, next *Version, passing ...*spec.Snapshot) (g Garbage, err error) {
	for n := max(last.number(oldestKey), 1); n < next.number(oldestKey); n++ {
		g.Own = append(g.Own, versionPath(n))
	}
	staying, chains := map[string]bool{}, map[string][]*spec.Snapshot{}
	for _, s := range next.Snapshots {
		staying[s.List] = true
	}
	for _, s := range slices.Concat(last.Snapshots, passing) {
		if chain := OriginOf(s).Chain; !staying[s.List] {
			chains[chain] = append(chains[chain], s)
		}
	}
	for _, chain := range slices.Sorted(maps.Keys(chains)) {
		leaving, reader := chains[chain], next
		if slices.Contains(last.Snapshots, leaving[0]) {
			reader = last // whose format and place may differ, in which case no chain goes on
		}
		paths, err := reader.exclusive(ctx, view, leaving, neighbours(leaving, next.Snapshots))
		if Broken(err) {
			continue
		} else if err != nil {
			return Garbage{}, err
		}
		expired := OriginOf(leaving[0]).SnapshotID < next.Floor()
		for _, path := range paths {
			if IsOwn(path) {
				g.Own = append(g.Own, path)
			} else if expired {
				g.Shared = append(g.Shared, path)
			}
		}
	}
	return g, nil
}

// neighbours returns the nearest snapshots of their chain on both sides of each that leaves. Both
// lists are in the order of their making.
func neighbours(leaving, staying []*spec.Snapshot) (near []*spec.Snapshot) {
	chain := OriginOf(leaving[0]).Chain
	staying = slices.DeleteFunc(slices.Clone(staying), func(s *spec.Snapshot) bool { return s.Summary[chainKey] != chain })
	for _, s := range leaving {
		after, _ := slices.BinarySearchFunc(staying, s.Sequence, func(s *spec.Snapshot, sequence int64) int { return int(s.Sequence - sequence) })
		for _, n := range staying[max(after-1, 0):min(after+1, len(staying))] {
			if !slices.Contains(near, n) {
				near = append(near, n)
			}
		}
	}
	return near
}

// exclusive returns the files that some snapshots need and others do not.
func (v *Version) exclusive(ctx context.Context, view *gate.View, leaving, staying []*spec.Snapshot) ([]string, error) {
	var kept []spec.Manifest
	held, suspects, inLeaving := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, s := range staying {
		manifests, err := v.List(ctx, view, s)
		if err != nil {
			return nil, err
		}
		for _, m := range manifests {
			kept, held[m.URL] = append(kept, m), true
		}
	}
	for _, s := range leaving {
		manifests, err := v.List(ctx, view, s)
		if err == nil {
			err = v.filesOf(ctx, view, manifests, held, func(path string) { suspects[path] = true })
		}
		if err != nil {
			return nil, err
		}
		suspects[v.PathOf(s.List)] = true
		for _, m := range manifests {
			inLeaving[m.URL]++
		}
	}
	// A snapshot lists a file once, so a manifest that all the leaving ones have holds no suspect.
	kept = slices.DeleteFunc(kept, func(m spec.Manifest) bool { return inLeaving[m.URL] == len(leaving) || len(suspects) == len(leaving) })
	err := v.filesOf(ctx, view, kept, map[string]bool{}, func(path string) { delete(suspects, path) })
	return slices.Sorted(maps.Keys(suspects)), err
}
