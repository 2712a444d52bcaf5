package tarn_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Each test here replays a failure that was reported against another implementation. That of
// deletion vectors which are switched on later is in switched_test.go.

// Reported: two writers gave one key a value each, and a compaction changed the winner.
func TestReportedCompactionChangesTheWinner(t *testing.T) {
	f := create(t, keyedWith(""))
	a, b := f.writer(nil, `1, "a"`), f.writer(nil, `1, "b"`)
	must(a.Commit(f.ctx, nil))
	must(b.Commit(f.ctx, nil))
	f.want(nil, "1 b")
	must(f.Compact(f.ctx, fully))
	f.want(nil, "1 b")
}

// Reported: after the bucket count changed, lookups applied the new count to the old files.
func TestReportedLookupAfterTheBucketCountChanges(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=2"))
	ids := numbered(100, "%d")
	f.commit(ids...)
	f.alter(1, `{"options": {"bucket": "4"}}`)
	f.wantFound(nil, keysOf("id INT", ids...), slices.Clone(ids)...)
	for _, id := range ids[:16] {
		f.want(where("id = "+id), id)
		f.wantFound(nil, keysOf("id INT", id), id)
	}
}

// Reported: a row that was deleted and written again was left out of the changelog as unchanged.
func TestReportedDeleteThenTheSameRowAgain(t *testing.T) {
	f := create(t, keyedWith(withVectors+"changelog-producer=lookup changelog-producer.row-deduplicate=true"))
	w := f.writer(nil)
	for _, row := range []string{`1, "x"`, `-D 1`, `1, "x"`} {
		check(w.Write(f.ctx, batchOf(w.Schema(), row)))
		must(w.Commit(f.ctx, nil))
	}
	f.wantChangelog(0, "+I 1 x, -D 1 x, +I 1 x")
}

// Reported: a row that was inserted during the rewrite of an append table vanished.
func TestReportedRewriteRacesAnInsert(t *testing.T) {
	f := create(t, define("id BIGINT", "", "", ""))
	f.commit("4", "1")
	f.commit("3", "2")
	must(f.pausing("Create", "snapshot-", func() { f.commit("99") }).Compact(f.ctx, fully))
	f.want(nil, "1", "2", "3", "4", "99")
}

// Reported: orphan cleanup took manifest lists that had just expired for empty, and deleted live files.
func TestReportedCleanupRacesExpiry(t *testing.T) {
	f := create(t, define("id BIGINT", "", "", ""))
	f.commit("1")
	must(f.pausing("Get", "manifest-list", func() {
		f.commit("2")
		must(f.Expire(f.ctx, keepOne))
	}).Clean(f.ctx, anyAge))
	f.through(f.store).want(nil, "1", "2")
}

// Reported: orphan cleanup deleted a file that only a branch used.
func TestReportedCleanupTakesTheFileOfABranch(t *testing.T) {
	f := overwritten(t, 2)
	file := f.fileOf(1)
	f.save("branch/branch-b/snapshot/snapshot-1", f.load(meta.SnapshotPath(1)))
	f.lose(meta.SnapshotPath(1))
	f.clean()
	f.wantStored(true, file)
	f.lose("branch/branch-b/snapshot/snapshot-1")
	f.clean()
	f.wantStored(false, file)
}

// Reported: NaNs were hashed by their raw bits, so Java's lookups missed them. Tarn hashes for
// buckets, and writes no bloom filter that could miss one.
func TestReportedNaNHasManyBitPatterns(t *testing.T) {
	type row struct {
		K float64
		V int
	}
	f := create(t, define("k DOUBLE, v INT", "k", "", "bucket=64 file-index.bloom-filter.columns=k"))
	for i, bits := range []uint64{0x7ff8000000000000, 0x7ff8000000000001, 0xfff8000000000123} {
		upsert(f.ctx, f.Table, row{math.Float64frombits(bits), i})
		f.want(nil, fmt.Sprint("NaN ", i)) // in another bucket it would be a second row
		wantEqual(t, "the row", fmt.Sprint(must(tarn.GetRows[row](f.ctx, must(f.Scan(f.ctx, nil)), []float64{math.NaN()}))), fmt.Sprintf("[{NaN %d}]", i))
	}
	f.editEntries(3, func(e *manifest.Entry) {
		wantEqual(t, "file indexes", len(e.File.EmbeddedIndex)+len(e.File.ExtraFiles), 0)
	})
}

// Reported: overwriting one column of some rows did not move their last-updated version.
func TestReportedColumnOverwriteKeepsTheVersion(t *testing.T) {
	f := twoStacks(t)
	must(f.setWhere("a", 11, "id = 1"))
	f.want(lineageOf("id a"), "1 11 0 1 3", "2 20 1 1 1", "3 NULL 2 1 1", "4 40 3 2 2", "5 50 4 2 2")
}

// Reported: a row that was deleted between the plan of a compaction and its commit came back.
func TestReportedCompactionRevivesADeletedRow(t *testing.T) {
	f := create(t, keyedWith(""))
	f.commit(`1, "a"`, `2, "a"`)
	f.commit(`1, "b"`)
	must(f.pausing("Create", "snapshot-", func() { f.commit(`-D 1`) }).Compact(f.ctx, fully))
	f.want(nil, "2 a")
}

// Reported: a limit counted the rows that deletion vectors hide.
func TestReportedLimitCountsDeletedRows(t *testing.T) {
	f := twoStacks(t)
	must(f.deleteWhere("id IN (1, 2, 4)"))
	f.want(&tarn.ScanOptions{Columns: []string{"id"}, Limit: 2}, "3", "5")
}

// Reported: whether a late row with a lower sequence value beat a delete depended on compaction.
func TestReportedLateRowAgainstADelete(t *testing.T) {
	for _, compacted := range []bool{false, true} {
		f := create(t, define("id INT, s INT", "id", "", "bucket=1 sequence.field=s"))
		f.commit("1, 1")
		if f.commit("-D 1, 5"); compacted {
			must(f.Compact(f.ctx, fully))
		}
		f.commit("1, 3")
		f.want(nil)
	}
}
