package tarn_test

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/store"
)

// overwritten returns a table whose snapshot n holds the one row "n", in a file of its own.
func overwritten(t *testing.T, snapshots int) fixture {
	f := create(t, define("id BIGINT", "id", "", "bucket=1 manifest.merge-min-count=1"))
	for _, row := range numbered(snapshots, "%d") {
		must(f.writer(overwrite, row).Commit(f.ctx, nil))
	}
	return f
}

func (f fixture) fileOf(id int64) string {
	return f.listed("files", "path", tarn.ScanOptions{Snapshot: id})[0]
}

func (f fixture) wantStored(want bool, names ...string) {
	f.t.Helper()
	stored := f.stored()
	for _, name := range names {
		_, got := stored[name]
		wantEqual(f.t, name+" is stored", got, want)
	}
}

func TestWhichSnapshotsExpire(t *testing.T) {
	f := overwritten(t, 6)
	for id, hours := range []time.Duration{9, 8, 7, 6, 2, 1} {
		f.editSnapshot(int64(id+1), map[string]any{"timeMillis": time.Now().Add(-hours * time.Hour).UnixMilli()})
	}
	for opts, want := range map[tarn.ExpireOptions]int64{
		{Keep: 2}: 4, {Keep: 6}: 0, {Keep: 100}: 0, {OlderThan: 1}: 5, {OlderThan: 24 * time.Hour}: 0,
		{OlderThan: 3 * time.Hour}:          3, // snapshot 4 is older, but was the table 3 hours ago
		{OlderThan: 3 * time.Hour, Keep: 5}: 1,
	} {
		wantEqual(t, fmt.Sprintf("%+v", opts), must(f.clone().Expire(f.ctx, &opts)).Snapshots, want)
	}
	wantError(t, errorOf(f.Expire(f.ctx, nil)), tarn.ErrInvalid, "by number or by age")
	wantError(t, errorOf(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: -1})), tarn.ErrInvalid, "negative")

	f.save("consumer/consumer-feed", []byte(`{"nextSnapshot": 3}`))
	wantEqual(t, "snapshots before the consumer's", f.expire(1).Snapshots, 2)
	f.wantTidy()
	f.alter(1, `{"options": {"bucket": "1", "changelog.time-retained": "7d"}}`)
	wantError(t, errorOf(f.Expire(f.ctx, keepOne)), tarn.ErrUnsupported, "changelog.time-retained")
}

func TestBranchesAndKeptChangelogsHoldTheirFiles(t *testing.T) {
	f := overwritten(t, 5)
	files := []string{f.fileOf(1), f.fileOf(2), f.fileOf(3), f.fileOf(4)}
	for id, holder := range []string{"branch/branch-b/snapshot/snapshot-1", "branch/branch-b/tag/tag-t", "changelog/changelog-3"} {
		f.save(holder, f.load(meta.SnapshotPath(int64(id+1))))
	}
	f.expire(1)
	wantEqual(t, "orphans", len(f.clean().Files), 0)
	f.wantStored(true, files[:3]...)
	f.wantStored(false, files[3])
	wantEqual(t, "snapshots verified", must(f.Verify(f.ctx, thorough)).Snapshots, 4)
}

func TestFilesOfOtherFeaturesGoWithTheirLastSnapshot(t *testing.T) {
	for inBucket, indexes := range map[bool]string{false: "index/", true: "bucket-0/"} {
		f := create(t, define("id BIGINT", "id", "", fmt.Sprint("bucket=1 index-file-in-data-file-dir=", inBucket)))
		belongings := func(id int64) []string {
			names := strings.Fields(fmt.Sprintf("bucket-0/extra-%d bucket-0/changelog-%[1]d statistics/stat-%[1]d %sindex-%[1]d", id, indexes))
			return append(names, strings.Fields(fmt.Sprintf("manifest/indexes-%d manifest/changes-%[1]d manifest/changes-%[1]d-manifest", id))...)
		}
		for id := int64(1); id <= 2; id++ {
			must(f.writer(overwrite, "1").Commit(f.ctx, nil))
			f.editEntries(id, func(e *manifest.Entry) {
				if e.Kind == manifest.Add {
					e.File.ExtraFiles = []string{fmt.Sprint("extra-", id)}
				}
			})
			for _, name := range append(belongings(id), indexes+"index-shared") {
				f.save(name, []byte("x"))
			}
			f.saveList(fmt.Sprint("changes-", id), manifest.Entry{Partition: binrow.Empty, File: manifest.File{Name: fmt.Sprint("changelog-", id), Size: 1}})
			f.save(fmt.Sprint("manifest/indexes-", id), must(manifest.EncodeIndex([]manifest.IndexEntry{
				{Partition: binrow.Empty, Type: "OTHER", Name: "index-shared", Size: 1},
				{Partition: binrow.Empty, Type: "OTHER", Name: fmt.Sprint("index-", id), Size: 1},
			}, "zstd")))
		}
		for id := int64(1); id <= 2; id++ {
			f.editSnapshot(id, map[string]any{
				"changelogManifestList": fmt.Sprint("changes-", id), "indexManifest": fmt.Sprint("indexes-", id), "statistics": fmt.Sprint("stat-", id),
			})
		}
		wantEqual(t, "orphans", len(f.clean().Files), 0)
		f.expire(1)
		f.wantStored(false, belongings(1)...)
		f.wantStored(true, append(belongings(2), indexes+"index-shared")...)
		must(f.Verify(f.ctx, nil))
		wantError(t, errorOf(f.Verify(f.ctx, thorough)), tarn.ErrUnsupported, "changelog-2") // it holds no rows to read
		wantError(t, errorOf(f.Compact(f.ctx, fully)), tarn.ErrUnsupported, "index of type OTHER")
	}
}

func TestAFileThatWasAddedAgainStays(t *testing.T) {
	f := overwritten(t, 3)
	// As Java rolls back by a new snapshot: the old state returns without a word in a later delta.
	f.editJSON(meta.SnapshotPath(1), meta.SnapshotPath(4), func(s map[string]any) { s["id"] = 4 })
	f.expire(2)
	f.through(f.store).want(nil, "1")
	f.wantTidy()
}

func TestATagMadeDuringExpiryIsWhole(t *testing.T) {
	f := overwritten(t, 3)
	must(f.pausing("Delete", "snapshot-1", func() { f.keepAsTag("late", 1) }).Expire(f.ctx, keepOne))
	f.through(f.store).want(&tarn.ScanOptions{Tag: "late"}, "1")
	f.wantTidy()
}

// The writer takes a number that expiry has freed, and a second expiry sees that snapshot.
func TestExpiryDoesNotHurtAStalledWriter(t *testing.T) {
	f := create(t, define("id BIGINT", "", "", ""))
	f.commit("1")
	listed, resume, expired := make(chan bool), make(chan bool), make(chan error)
	expirer := f.pausing("Create", "tarn-expiry/", func() { listed <- true; <-resume })
	stalled := f.pausing("Delete", "snapshot-2", func() {
		go func() { expired <- errorOf(expirer.Expire(f.ctx, keepOne)) }()
		<-listed
	}).pausing("Commit", "snapshot-2", func() {
		f.commit("2")
		f.commit("3")
		f.expire(1)
	}).pausing("Commit", "snapshot-4", func() { resume <- true; check(<-expired) })
	must(stalled.writer(nil, "4").Commit(f.ctx, nil))
	f.through(f.store).want(nil, "1", "2", "3", "4")
	f.wantTidy()
}

func TestNothingIsDeletedAfterAReadError(t *testing.T) {
	f := overwritten(t, 3)
	f.keepAsTag("t", 2)
	f.save("bucket-0/orphan", []byte("x"))
	held := f.snapshotFile("tag/tag-t").DeltaManifestList
	for _, name := range []string{"tag/tag-t", "snapshot/snapshot-1", meta.ManifestPath(held), meta.ManifestPath(f.snapshotFile("snapshot/snapshot-3").BaseManifestList)} {
		for _, lost := range []bool{false, true} {
			f := f.clone()
			if f.save(name, []byte("{}")); lost && !strings.HasPrefix(name, "manifest") {
				continue
			} else if lost {
				f.lose(name)
			}
			before := f.stored()
			wantError(t, errorOf(f.Expire(f.ctx, keepOne)), tarn.ErrCorrupt, name)
			wantError(t, errorOf(f.Clean(f.ctx, anyAge)), tarn.ErrCorrupt, name)
			wantEqual(t, "the files are as they were", maps.Equal(f.stored(), before), true)
		}
	}
	for _, lost := range []string{"snapshot/snapshot-2", "snapshot/snapshot-3"} {
		f := f.clone()
		f.lose(lost)
		wantError(t, errorOf(f.Clean(f.ctx, anyAge)), tarn.ErrCorrupt, lost)
		wantError(t, errorOf(f.Verify(f.ctx, nil)), tarn.ErrCorrupt, lost)
	}
}

// Java removes a snapshot's files first, so its crash leaves snapshots without them.
func TestExpiryFinishesWhatJavaBegan(t *testing.T) {
	f := overwritten(t, 3)
	f.lose(f.fileOf(1))
	f.lose(meta.ManifestPath(f.snapshotFile("snapshot/snapshot-1").BaseManifestList))
	must(f.through(f.store).Expire(f.ctx, keepOne))
	f.wantTidy()
}

func TestAScanSaysThatItsSnapshotExpired(t *testing.T) {
	f := overwritten(t, 3)
	f.keepAsTag("t", 2)
	warm, cold := must(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 1})), must(f.through(f.store).Scan(f.ctx, &tarn.ScanOptions{Snapshot: 1}))
	tagged := f.fileOf(2)
	f.expire(1)
	for _, scan := range []*tarn.Scan{warm, cold} {
		wantError(t, errorOf(rowsOf(f.ctx, scan)), tarn.ErrNotFound, "snapshot 1 expired while")
	}
	wantError(t, errorOf(cold.Count(f.ctx)), tarn.ErrNotFound, "snapshot 1 expired while")
	for name, opts := range map[string]*tarn.ScanOptions{tagged: {Tag: "t"}, f.fileOf(3): nil} {
		f.lose(name)
		wantError(t, errorOf(rowsOf(f.ctx, must(f.Scan(f.ctx, opts)))), tarn.ErrCorrupt, name)
	}
}

func TestCleaningThatRacesExpiryKeepsLiveFiles(t *testing.T) {
	for _, pause := range [][2]string{{"Get", "manifest-list"}, {"Get", "snapshot-1"}, {"List", "tag"}} {
		f := create(t, define("id BIGINT", "", "", ""))
		f.commit("1")
		f.commit("2")
		must(f.pausing(pause[0], pause[1], func() {
			f.commit("3")
			f.commit("4")
			must(f.Expire(f.ctx, keepOne))
		}).Clean(f.ctx, anyAge))
		f.through(f.store).want(nil, "1", "2", "3", "4")
		f.wantTidy()
	}
}

func TestCleaningTakesOnlyOldOrphansInPaimonsDirectories(t *testing.T) {
	dir := t.TempDir()
	f := createIn(t, store.Disk(dir), nil, define("id BIGINT, p INT", "", "p", "data-file.path-directory=data"))
	f.commit("1, 1")
	orphans := []string{
		"data/p=1/bucket-0/.tarn-KILLED.tmp", "data/p=1/bucket-0/data-x.parquet", "data/p=2/bucket-0/data-x.parquet",
		"index/index-x", "manifest/manifest-x", "snapshot/.snapshot-2.tmp", "statistics/stat-x",
	}
	others := []string{"notes.txt", "metadata/v1.json", "data/p=1/notes.txt", "data/export/bucket-0/x", "data/p=1/bucket-0/sub/x"}
	for _, name := range slices.Concat(orphans, others) {
		f.save(name, []byte("x"))
	}
	root, old := filepath.Join(dir, f.Location()), time.Now().Add(-25*time.Hour)
	for _, name := range filesIn(root) {
		check(os.Chtimes(filepath.Join(root, name), old, old))
	}
	f.save("manifest/young", []byte("x"))
	want := slices.DeleteFunc(filesIn(root), func(name string) bool { return slices.Contains(orphans, name) })
	wantEqual(t, "removed", fmt.Sprint(must(f.Clean(f.ctx, nil))), fmt.Sprint(tarn.Removal{Bytes: 7, Files: orphans}))
	wantFiles(t, root, want)
	wantEqual(t, "removed at any age", path.Base(f.clean().Files[0]), "young")
}
