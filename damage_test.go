package tarn_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

// A file is always noticed to be cut or blank. A smear can fall on bytes that nothing reads.
var damages = []struct {
	how     string
	noticed bool
	apply   func(data []byte) []byte
}{
	{"emptied", true, func([]byte) []byte { return nil }},
	{"cut in half", true, func(data []byte) []byte { return data[:len(data)/2] }},
	{"zeroed", true, func(data []byte) []byte { return make([]byte, len(data)) }},
	{"smeared at its head", false, func(data []byte) []byte { return smeared(data, 1, 12) }},
	{"smeared in between", false, func(data []byte) []byte { return smeared(data, len(data)/3, len(data)/2) }},
	{"smeared at its tail", false, func(data []byte) []byte { return smeared(data, len(data)-8, 4) }},
}

// smeared sets bytes to what reads as a huge length, and has no place in JSON.
func smeared(data []byte, at, n int) []byte {
	data = bytes.Clone(data)
	copy(data[min(max(at, 0), len(data)-1):], bytes.Repeat([]byte{0xff, 0xff, 0xff, 0x07}, n/4+1)[:n])
	return data
}

// warehouseOfEveryFile returns the files of a warehouse whose table db.t is defined so.
func warehouseOfEveryFile(t *testing.T, def tarn.Definition) map[string][]byte {
	f := create(t, def)
	check(f.catalog.CreateNamespace(f.ctx, "other", map[string]string{"owner": "me"}))
	must(f.writer(nil, numbered(9, `%d, "a"`)...).Commit(f.ctx, &tarn.CommitOptions{WriterID: "job", Checkpoint: 1}))
	must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1}))
	check(f.SetConsumer(f.ctx, "feed", 1))
	f.evolve(tarn.SetOption("snapshot.num-retained.max", "100"))
	must(f.deleteWhere("id = 2"))
	files := map[string][]byte{}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		for info, err := range f.store.List(f.ctx, dirs[0]) {
			if name := path.Join(dirs[0], must(info, err).Name); info.IsDir {
				dirs = append(dirs, name)
			} else {
				files[name] = must(f.store.Get(f.ctx, name))
			}
		}
	}
	return files
}

// useWarehouse does what needs each kind of file, and returns the rows that it saw and its failures.
func useWarehouse(t *testing.T, files map[string][]byte) (seen map[string][]string, failures []error) {
	ctx, s := t.Context(), store.Memory()
	for name, data := range files {
		check(s.Put(ctx, name, data))
	}
	failed := func(err error) bool {
		if err != nil {
			failures = append(failures, err)
		}
		return err != nil
	}
	catalog, err := tarn.Open(ctx, s, nil)
	if failed(err) {
		return nil, failures
	}
	failed(errorOf(catalog.NamespaceProperties(ctx, "other")))
	table, err := catalog.Table(ctx, "db.t")
	if failed(err) {
		return nil, failures
	}
	seen = map[string][]string{}
	for what, start := range map[string]func() (*tarn.Scan, error){
		"rows":    func() (*tarn.Scan, error) { return table.Scan(ctx, nil) },
		"the tag": func() (*tarn.Scan, error) { return table.Scan(ctx, &tarn.ScanOptions{Tag: "first"}) },
		"changes": func() (*tarn.Scan, error) { return table.Changes(ctx, &tarn.ChangeOptions{Consumer: "feed"}) },
	} {
		if scan, err := start(); !failed(err) {
			if rows, err := rowsOf(ctx, scan); !failed(err) {
				seen[what] = rows
			}
		}
	}
	if last, err := table.LastCheckpoint(ctx, "job"); !failed(err) {
		seen["the checkpoint"] = []string{fmt.Sprint(last)}
	}
	failed(errorOf(table.Verify(ctx, thorough)))
	failed(errorOf(table.Clean(ctx, anyAge)))
	failed(errorOf(table.Delete(ctx, tarn.Eq("id", 3))))
	return seen, failures
}

func TestDamageToEachKindOfFileIsNamed(t *testing.T) {
	var (
		varying = regexp.MustCompile(`[0-9a-f-]{32,}|\d+`)
		// These are hints, or are made again from the table.
		dispensable = regexp.MustCompile(`/(LATEST|EARLIEST)$|/iceberg/`)
		// Nothing reads an old version of the catalog, or of a writer's record.
		supersedable = regexp.MustCompile(`^__manifest/|/tarn-writers/`)
		noticed      = map[string]bool{} // by kind
	)
	for _, options := range []string{
		"bucket=-1 deletion-vectors.enabled=true changelog-producer=lookup",
		"bucket=1 tarn.iceberg.mode=position-deletes",
	} {
		files := warehouseOfEveryFile(t, define("id INT, v STRING", "id", "", options))
		want, failures := useWarehouse(t, files)
		check(errors.Join(failures...))
		done := maps.Clone(noticed)
		for name := range files {
			kind := varying.ReplaceAllString(name, "N")
			if _, ok := done[kind]; ok {
				continue
			}
			for _, damage := range damages {
				damaged := maps.Clone(files)
				damaged[name] = damage.apply(files[name])
				found := wantNoHarm(t, damaged, want, name, damage.how)
				noticed[kind] = noticed[kind] || found || dispensable.MatchString(name)
				if found || !damage.noticed || dispensable.MatchString(name) {
					continue
				}
				if !supersedable.MatchString(name) {
					t.Errorf("%s %s: nothing noticed", name, damage.how)
				}
				break
			}
		}
	}
	for kind, found := range noticed {
		if !found {
			t.Errorf("no damage to any %s was noticed", kind)
		}
	}
}

// wantNoHarm checks that each use of a warehouse with one damaged file either gives the right rows
// or names that file, and reports whether any did the latter.
func wantNoHarm(t *testing.T, files map[string][]byte, want map[string][]string, name, how string) bool {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	got, failures := useWarehouse(t, files)
	if metrics.Read(allocated); allocated[0].Value.Uint64()-before > 128<<20 {
		t.Errorf("%s %s: allocated %d MiB", name, how, (allocated[0].Value.Uint64()-before)>>20)
	}
	for what, rows := range got {
		if !slices.Equal(rows, want[what]) {
			t.Errorf("%s %s: %s read as %q", name, how, what, rows)
		}
	}
	for _, err := range failures {
		if !errors.Is(err, tarn.ErrCorrupt) || !strings.Contains(err.Error(), path.Base(name)) {
			t.Errorf("%s %s: %v", name, how, err)
		}
	}
	return len(failures) > 0
}
