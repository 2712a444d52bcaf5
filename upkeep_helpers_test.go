package tarn_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

var (
	fully     = &tarn.CompactOptions{Full: true}
	keepOne   = &tarn.ExpireOptions{Keep: 1}
	anyAge    = &tarn.CleanOptions{OlderThan: 1}
	thorough  = &tarn.VerifyOptions{Deep: true}
	keyedText = define("id BIGINT, v STRING", "id", "", "bucket=1")
)

// stored returns the sizes of the table's files, by path.
func (f fixture) stored() map[string]int64 {
	sizes := map[string]int64{}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		for info, err := range f.store.List(f.ctx, path.Join(f.Location(), dirs[0])) {
			if name := path.Join(dirs[0], must(info, err).Name); info.IsDir {
				dirs = append(dirs, name)
			} else {
				sizes[name] = info.Size
			}
		}
	}
	return sizes
}

func (f fixture) load(name string) []byte { return must(f.store.Get(f.ctx, f.Location()+"/"+name)) }

func (f fixture) save(name string, data []byte) {
	check(f.store.Put(f.ctx, f.Location()+"/"+name, data))
}

func (f fixture) lose(name string) { check(f.store.Delete(f.ctx, f.Location()+"/"+name)) }

func (f fixture) snapshotFile(name string) (s meta.Snapshot) {
	check(json.Unmarshal(f.load(name), &s))
	return s
}

func (f fixture) keepAsTag(name string, id int64) {
	f.save("tag/tag-"+name, f.load(meta.SnapshotPath(id)))
}

func (f fixture) listed(what, columns string, opts tarn.ScanOptions) []string {
	opts.Columns = strings.Fields(columns)
	return must(rowsOf(f.ctx, must(f.Metadata(f.ctx, what, &opts))))
}

func (f fixture) liveFiles() []string { return f.listed("files", "path", tarn.ScanOptions{}) }

// clone returns a copy of the table in a store of its own.
func (f fixture) clone() fixture {
	s := store.Memory()
	for name := range f.stored() {
		check(s.Put(f.ctx, f.Location()+"/"+name, f.load(name)))
	}
	return f.through(s)
}

// pausing returns the table as seen by a process that lets meanwhile run before its first such call.
func (f fixture) pausing(method, nameContains string, meanwhile func()) fixture {
	once := make(chan func(), 1)
	paused := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == method && !op.Done && strings.Contains(op.Name, f.Location()) && strings.Contains(op.Name, nameContains) {
			select {
			case run := <-once:
				run()
			default:
			}
		}
		return nil
	}))
	once <- meanwhile
	f.t.Cleanup(func() { wantEqual(f.t, "pauses that never came", len(once), 0) })
	return paused
}

// wantTidy checks that the table is sound, and has just the files that its snapshots and tags refer
// to. It finds those as a scan does, and not as expiry does.
func (f fixture) wantTidy() {
	f.t.Helper()
	if _, err := f.Verify(f.ctx, thorough); err != nil {
		f.t.Fatal(err)
	}
	stored, needed := f.stored(), []string{meta.LatestHint, meta.EarliestHint}
	for name := range stored {
		var at tarn.ScanOptions
		if tag, ok := strings.CutPrefix(name, "tag/tag-"); ok {
			at.Tag = tag
		} else if strings.HasPrefix(name, "schema/") || strings.HasPrefix(name, "consumer/") {
			needed = append(needed, name)
			continue
		} else if _, err := fmt.Sscanf(name, "snapshot/snapshot-%d", &at.Snapshot); err != nil {
			continue
		}
		s := f.snapshotFile(name)
		needed = append(append(needed, name), f.listed("files", "path", at)...)
		for _, list := range []string{s.BaseManifestList, s.DeltaManifestList} {
			needed = append(needed, meta.ManifestPath(list))
			for _, m := range must(manifest.DecodeList(f.load(meta.ManifestPath(list)))) {
				needed = append(needed, meta.ManifestPath(m.Name))
			}
		}
	}
	for _, name := range needed {
		delete(stored, name)
	}
	if len(stored) > 0 {
		f.t.Fatalf("nothing refers to %q", slices.Sorted(maps.Keys(stored)))
	}
}

// wantRemoval checks that a dry run changes nothing, and that it and the real one report what goes.
func (f fixture) wantRemoval(remove func(dryRun bool) (tarn.Removal, error)) tarn.Removal {
	f.t.Helper()
	before := f.stored()
	foreseen := must(remove(true))
	if !maps.Equal(f.stored(), before) {
		f.t.Fatal("a dry run changed the table")
	}
	reported, after := must(remove(false)), f.stored()
	var want tarn.Removal
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, ok := after[name]; !ok {
			want.Files, want.Bytes = append(want.Files, name), want.Bytes+before[name]
			if strings.HasPrefix(name, "snapshot/snapshot-") {
				want.Snapshots++
			}
		}
	}
	wantEqual(f.t, "the dry run's report", fmt.Sprint(foreseen), fmt.Sprint(want))
	wantEqual(f.t, "the report", fmt.Sprint(reported), fmt.Sprint(want))
	return reported
}

func (f fixture) expire(keep int) tarn.Removal {
	f.t.Helper()
	return f.wantRemoval(func(dryRun bool) (tarn.Removal, error) {
		return f.Expire(f.ctx, &tarn.ExpireOptions{Keep: keep, DryRun: dryRun})
	})
}

func (f fixture) clean() tarn.Removal {
	f.t.Helper()
	return f.wantRemoval(func(dryRun bool) (tarn.Removal, error) {
		return f.Clean(f.ctx, &tarn.CleanOptions{OlderThan: 1, DryRun: dryRun})
	})
}

// editEntries rewrites the delta of the latest snapshot, as a faulty or foreign writer would have
// written it.
func (f fixture) editEntries(id int64, edit func(*manifest.Entry)) {
	list := f.snapshotFile(meta.SnapshotPath(id)).DeltaManifestList
	var entries []manifest.Entry
	for _, m := range must(manifest.DecodeList(f.load(meta.ManifestPath(list)))) {
		check(manifest.Decode(f.load(meta.ManifestPath(m.Name)), manifest.DecodeOptions{}, func(e *manifest.Entry) error {
			entries = append(entries, e.Clone())
			edit(&entries[len(entries)-1])
			return nil
		}))
		f.lose(meta.ManifestPath(m.Name))
	}
	size := f.saveList(list+"-edited", entries...)
	f.lose(meta.ManifestPath(list))
	f.editSnapshot(id, map[string]any{"deltaManifestList": list + "-edited", "deltaManifestListSize": size})
}

// saveList writes a list with one manifest, for a table without partitions, and returns its size.
func (f fixture) saveList(name string, entries ...manifest.Entry) int {
	w := must(manifest.NewWriter(nil, "zstd"))
	for i := range entries {
		check(w.Append(&entries[i]))
	}
	data, m, err := w.Finish(name + "-manifest")
	f.save(meta.ManifestPath(m.Name), must(data, err))
	list := must(manifest.EncodeList([]manifest.Meta{m}, "zstd"))
	f.save(meta.ManifestPath(name), list)
	return len(list)
}

func (f fixture) editSnapshot(id int64, members map[string]any) {
	f.editJSON(meta.SnapshotPath(id), meta.SnapshotPath(id), func(s map[string]any) { maps.Copy(s, members) })
}
