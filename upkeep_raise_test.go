package tarn_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// bulky returns rows that take about 400 KiB however they are compressed.
func bulky(version int) []string {
	rows := make([]string, 3000)
	for i := range rows {
		var noise []byte
		for part := range 4 {
			sum := sha256.Sum256(fmt.Append(nil, version, i, part))
			noise = append(noise, sum[:]...)
		}
		rows[i] = fmt.Sprintf(`%d, "%x"`, i+1, noise)
	}
	return rows
}

func TestCompactionRaisesLargeLoadsWithoutCopyingThem(t *testing.T) {
	for name, test := range map[string]struct {
		loads [][]string
		want  []string
	}{
		"one":             {[][]string{bulky(1)}, []string{"4 4", "5 3000"}},
		"two":             {[][]string{bulky(1), bulky(2)}, []string{"3 3", "4 3000", "5 3000"}},
		"with a deletion": {[][]string{append(bulky(1), "-D 9999")}, []string{"3 4", "4 3001"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1 write-only=true"))
			for _, rows := range test.loads {
				f.commit(rows...)
			}
			loaded := f.liveFiles()
			for id := range 5 - len(loaded) {
				f.commit(fmt.Sprint("-D ", id+1))
			}
			before := must(rowsOf(f.ctx, must(f.Scan(f.ctx, nil))))
			wantEqual(t, "files moved", must(f.Compact(f.ctx, nil)).FilesMoved, int64(len(loaded)))
			f.wantMetadata("files", "level row_count", test.want...)
			f.expire(1)
			f.want(nil, before...)
			f.wantTidy()
		})
	}
}

func TestTheFilesOfOneLoadAreOneRun(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1 write-only=true target-file-size=64kb num-sorted-run.compaction-trigger=3"))
	f.commit(bulky(1)...)
	loaded := f.liveFiles()
	wantEqual(t, "the load has several files", len(loaded) > 2, true)
	f.commit(`1, "new"`, `3000, "new"`)
	c := must(f.Compact(f.ctx, nil))
	wantEqual(t, "files read and moved", [2]int64{c.FilesRead, c.FilesMoved}, [2]int64{0, int64(len(loaded)) + 1})
	wantEqual(t, "files on the top level", len(f.listed("files", "path", *where("level = 3"))), len(loaded))
	f.want(where("id IN (1, 3000)"), "1 new", "3000 new")
}

func TestALoadThatTiesWithAnotherFileIsNotRaised(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1 write-only=true"))
	f.commit(bulky(1)...)
	f.commit(`1, "tied"`)
	f.editEntries(2, func(e *manifest.Entry) { e.File.MinSequence = 0 })
	f = f.through(f.store)
	for _, row := range []string{`2, "b"`, `3, "b"`, `4, "b"`} {
		f.commit(row)
	}
	wantEqual(t, "files read", must(f.Compact(f.ctx, nil)).FilesRead, 5)
}

func TestTinyRunsAreCompactedTogether(t *testing.T) {
	f := create(t, keyedText)
	f.commit(bulky(1)...)
	for i := range 13 {
		f.commit(numbered(14-i, `%d, "b"`)...) // each is smaller than the one before
	}
	kinds := f.listed("snapshots", "kind", tarn.ScanOptions{})
	wantEqual(t, "compactions", len(slices.DeleteFunc(kinds, func(kind string) bool { return kind != "COMPACT" })), 4)
	f.wantMetadata("files", "level row_count", "4 14", "5 3000")
}
