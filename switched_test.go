package tarn_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// switchVectorsOn does what Java allows under deletion-vectors.modifiable.
func (f fixture) switchVectorsOn() fixture {
	f.editJSON("schema/schema-0", "schema/schema-1", func(schema map[string]any) {
		schema["id"], schema["options"].(map[string]any)["deletion-vectors.enabled"] = 1, "true"
	})
	return f.through(f.store)
}

// commitOnLevel leaves what a compaction of some runs would.
func (f fixture) commitOnLevel(level int32, rows ...string) {
	f.editEntries(f.commit(rows...).ID, func(e *manifest.Entry) { e.File.Level = level })
}

// Reported: deletion vectors that were switched on later showed a key twice.
func TestVectorsThatJavaSwitchedOnLaterDoubleNoKey(t *testing.T) {
	for _, levels := range [][]int32{{5, 4, 3}, {5, 4, 0}, {0, 0, 0}} {
		for _, producer := range []string{"none", "lookup"} {
			f := create(t, keyedWith("write-only=true changelog-producer="+producer))
			f.commitOnLevel(levels[0], `1, "a"`, `2, "a"`, `3, "a"`, `4, "a"`)
			f.commitOnLevel(levels[1], `1, "b"`, `-D 4`)
			f.commitOnLevel(levels[2], `1, "c"`)
			f = f.switchVectorsOn()
			f.want(nil, "1 c", "2 a", "3 a")
			f.want(where("v = 'a'"), "2 a", "3 a")
			f.want(&tarn.ScanOptions{Snapshot: 2}, "1 b", "2 a", "3 a")
			f.wantFound(nil, keysOf("id BIGINT", "1", "4"), "1 c")
			if levels[0] > 0 { // Java would show them
				wantError(t, errorOf(f.Verify(f.ctx, thorough)), tarn.ErrCorrupt, "live on two levels")
			}

			compacted := f.clone()
			must(compacted.Compact(f.ctx, fully))
			compacted.want(nil, "1 c", "2 a", "3 a")
			must(compacted.Verify(f.ctx, thorough))
			f.commit(`-D 1`, `2, "d"`)
			f.want(nil, "2 d", "3 a")
			must(f.Verify(f.ctx, thorough))
		}
	}
}

func TestVectorsSwitchedOnOverPartsOfASumAreRefused(t *testing.T) {
	f := create(t, define("id INT, n INT", "id", "", "bucket=1 write-only=true merge-engine=aggregation fields.n.aggregate-function=sum"))
	f.commitOnLevel(5, "1, 1")
	f.commitOnLevel(4, "1, 2")
	settled := f.clone()
	f = f.switchVectorsOn()
	wantError(t, errorOf(rowsOf(f.ctx, must(f.Scan(f.ctx, nil)))), tarn.ErrUnsupported, "deletion-vectors.enabled")
	wantError(t, errorOf(f.Compact(f.ctx, fully)), tarn.ErrUnsupported, "deletion-vectors.enabled")

	must(settled.Compact(f.ctx, fully))
	settled = settled.switchVectorsOn()
	settled.commit("1, 4")
	settled.want(nil, "1 7")
}

func TestDeepVerifyFindsAKeyThatNoVectorMarks(t *testing.T) {
	f := create(t, keyedWith(withVectors+"compaction.size-ratio=-90"))
	f.commit(numbered(5, `%d, "a"`)...)
	last := f.commit(`2, "b"`).ID
	must(f.Verify(f.ctx, thorough))
	f.editSnapshot(last, map[string]any{"indexManifest": nil})
	wantError(t, errorOf(f.Verify(f.ctx, thorough)), tarn.ErrCorrupt, "6 rows for 5 keys")
}

func TestDeepVerifyReadsChangelogs(t *testing.T) {
	for _, producer := range []string{"input", "lookup"} {
		f := create(t, keyedWith("file.compression=none changelog-producer="+producer))
		f.commit(`1, "a"`, `2, "needle"`, `3, "z"`)
		f.commit(`1, "b"`, `1, "c"`, `-D 3`)
		must(f.Verify(f.ctx, thorough))
		var damaged string
		for name := range f.stored() {
			if strings.Contains(name, "/changelog-") && bytes.Contains(f.load(name), []byte("needle")) {
				damaged = name
			}
		}
		f.save(damaged, bytes.Replace(f.load(damaged), []byte("needle"), []byte("needld"), 1))
		wantError(t, errorOf(f.Verify(f.ctx, thorough)), tarn.ErrCorrupt, damaged)
	}
}

func TestASyncIsLiftedLoggedAndLookedAfter(t *testing.T) {
	for _, options := range []string{withVectors + "bucket=1 changelog-producer=lookup", withVectors + "bucket=-1 changelog-producer=input"} {
		f := create(t, keyedText)
		first := must(f.catalog.CreateAndSync(f.ctx, "db.u", define(synced, "id", "", options), inputOf(synced, 2, `1, "a"`, `2, "a"`, `3, "a"`)))
		f.Table = must(f.catalog.Table(f.ctx, "db.u"))
		f.want(&tarn.ScanOptions{Snapshot: first.Snapshot.ID}, "1 a", "2 a", "3 a")
		f.wantMutation(must(f.sync(`1, "b"`, `3, "a"`, `4, "a"`)), "snapshot 4: 1 updated, 1 deleted, 1 inserted")
		f.want(nil, "1 b", "3 a", "4 a")
		f.wantChangelog(0, "+I 1 a, +I 2 a, +I 3 a, -U 1 a, +U 1 b, -D 2 a, +I 4 a")
		must(f.Verify(f.ctx, thorough))
	}
	f := create(t, define(synced, "id", "", "bucket=1 snapshot.num-retained.min=1 snapshot.num-retained.max=2"))
	for i := range 12 {
		must(f.sync(fmt.Sprintf(`1, "%d"`, i)))
	}
	if _, kept := f.stored()["snapshot/snapshot-1"]; kept || len(f.liveFiles()) > 5 {
		t.Errorf("twelve syncs left the files %q; the first snapshot is kept: %t", f.liveFiles(), kept)
	}
}

func TestGetReadsOneDynamicBucket(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=-1 dynamic-bucket.target-row-num=600"))
	for bucket := range 3 {
		f.commit(numbered(600, fmt.Sprintf(`%%d%d, "v%d"`, bucket, bucket))...)
	}
	wantEqual(t, "rows", len(must(found(f.ctx, must(f.Scan(f.ctx, nil)), keysOf("id BIGINT", numbered(6002, "%d")...)))), 1800)
	m := &meter{Store: f.store}
	f = f.through(m)
	get := func(id string, want ...string) int {
		return len(m.during(func() { f.wantFound(nil, keysOf("id BIGINT", id), want...) }))
	}
	wantEqual(t, "files read", get("3001", "3001 v1"), 1)

	for _, name := range f.hashIndexes() {
		f.save(name, make([]byte, len(f.load(name))))
	}
	wantEqual(t, "files read by the index in the cache", get("4002", "4002 v2"), 1)
	f = f.through(m)
	wantEqual(t, "files read when the index lacks the key", get("4002", "4002 v2"), 3)
}
