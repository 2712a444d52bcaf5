package tarn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/store"
)

func TestFullCompactionMovesWhatItNeedNotRewrite(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1 compaction.small-file-ratio=0"))
	f.commit(`1, "a"`, `2, "a"`)
	f.commit(`10, "a"`, `12, "a"`)
	f.commit(`11, "b"`, `12, "b"`)
	f.commit(`20, "a"`, `-D 21`)
	c := must(f.Compact(f.ctx, fully))
	wantEqual(t, "files read, written and moved", [3]int64{c.FilesRead, c.FilesWritten, c.FilesMoved}, [3]int64{3, 1, 1})
	f.wantMetadata("files", "level row_count min_key min_sequence max_sequence", "5 2 1 0 0", "5 4 10 1 3")
	f.wantMetadata("snapshots", "kind", "APPEND", "APPEND", "APPEND", "APPEND", "COMPACT")
	f.expire(1)
	f.want(nil, "1 a", "2 a", "10 a", "11 b", "12 b", "20 a")
	f.wantTidy()

	f.commit("-D 1", "-D 2", "-D 10", "-D 11", "-D 12", "-D 20")
	must(f.Compact(f.ctx, fully))
	wantEqual(t, "files of a table whose rows are all deleted", len(f.liveFiles()), 0)
}

func TestPartialCompactionKeepsDeletions(t *testing.T) {
	f := create(t, keyedText)
	f.commit(numbered(5000, `%d, "old %[1]d"`)...)
	must(f.Compact(f.ctx, fully))
	for id := range 4 {
		wantEqual(t, "a compaction below the trigger", must(f.Compact(f.ctx, nil)), tarn.Compaction{})
		f.commit(fmt.Sprint("-D ", id+1))
	}
	must(f.Compact(f.ctx, nil))
	f.wantMetadata("files", "level row_count", "4 4", "5 5000")
	f.want(where("id < 6"), "5 old 5")
}

func TestCommitsDuringACompactionWin(t *testing.T) {
	f := create(t, keyedText)
	early := must(f.writer(nil, `3, "prepared first"`).Prepare(f.ctx))
	f.commit(`1, "a"`, `2, "a"`, `3, "a"`)
	f.commit(`1, "b"`, `2, "b"`, `3, "b"`)
	must(f.pausing("Create", "bucket-0", func() { f.commit(`1, "c"`, "-D 2") }).Compact(f.ctx, fully))
	must(f.CommitPrepared(f.ctx, []tarn.Prepared{early}, nil))
	f.want(nil, "1 c", "3 prepared first")
	must(f.Compact(f.ctx, fully))
	f.want(nil, "1 c", "3 prepared first")
}

func TestCompactionThatLosesItsFilesIsAConflict(t *testing.T) {
	for _, method := range []string{"Create", "ReadAt"} {
		f := create(t, keyedText)
		f.commit(`1, "a"`)
		f.commit(`1, "b"`)
		_, err := f.pausing(method, "bucket-0", func() {
			must(f.writer(overwrite, `2, "c"`).Commit(f.ctx, nil))
			must(f.Expire(f.ctx, keepOne))
		}).Compact(f.ctx, fully)
		wantError(t, err, tarn.ErrConflict, "compacted")
		f.want(nil, "2 c")
		f.wantTidy()
	}
}

func TestCompactionKeepsAColumnAddedAsItStarts(t *testing.T) {
	f := create(t, keyedText)
	f.commit(`1, "a"`)
	must(f.pausing("Get", "LATEST", func() {
		f.alter(1, `{"highestFieldId": 3, "fields": [{"id": 1, "name": "id", "type": "BIGINT NOT NULL"},
			{"id": 2, "name": "v", "type": "STRING"}, {"id": 3, "name": "w", "type": "STRING"}]}`)
		f.commit(`2, "b", "new"`)
	}).Compact(f.ctx, fully))
	f.want(nil, "1 a NULL", "2 b new")
}

// Java's racing writers give one key the same sequence number twice.
func TestCompactionDoesNotChangeTheWinnerOfATie(t *testing.T) {
	for range 8 { // names settle ties, and are random
		f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1 num-sorted-run.compaction-trigger=3 write-only=true"))
		rival := f.clone()
		f.commit(numbered(3000, `%d, "a%[1]d"`)...)
		must(f.Compact(f.ctx, fully))
		rival.commit(`1, "b"`)
		f.commit(`1, "b"`)
		f.save(f.listed("files", "path", *where("level = 0"))[0], rival.load(rival.liveFiles()[0]))
		f.editEntries(3, func(e *manifest.Entry) {
			e.File.MinSequence, e.File.MaxSequence, e.File.Size = 0, 0, rival.stored()[rival.liveFiles()[0]]
		})
		f = f.through(f.store)
		f.commit(`2, "c"`)
		winner := must(rowsOf(f.ctx, must(f.Scan(f.ctx, where("id = 1")))))
		wantEqual(t, "files merged, the tied one on the top level included", must(f.Compact(f.ctx, nil)).FilesRead, 3)
		f.want(where("id = 1"), winner...)
	}
}

func TestAppendCompactionKeepsOrderAndARacingInsert(t *testing.T) {
	for _, options := range []string{"", "bucket=1 bucket-key=id"} {
		f := create(t, define("id BIGINT", "", "", options))
		for _, id := range []string{"4", "1", "3", "2"} {
			f.commit(id)
		}
		wantEqual(t, "a compaction of too few files", must(f.Compact(f.ctx, nil)), tarn.Compaction{})
		f.commit("0")
		must(f.Compact(f.ctx, nil))
		var order string
		for b, err := range must(f.Scan(f.ctx, nil)).Batches(f.ctx) {
			order += must(b, err).Column(0).String()
		}
		wantEqual(t, "the rows", order, "[4 1 3 2 0]")
		f.commit("5")
		must(f.pausing("Create", "bucket-0", func() { f.commit("99") }).Compact(f.ctx, fully))
		f.want(nil, "0", "1", "2", "3", "4", "5", "99")
		f.wantMetadata("files", "row_count", "1", "6")
	}
}

func TestCompactionRefusesWhatItWouldLose(t *testing.T) {
	f := create(t, define("id BIGINT", "", "", "row-tracking.enabled=true"))
	f.commit("1")
	f.commit("2")
	wantError(t, errorOf(f.Compact(f.ctx, fully)), tarn.ErrUnsupported, "row-tracking.enabled")
}

func TestRescale(t *testing.T) {
	f := createIn(t, store.Memory(), &tarn.Options{Memory: 256 << 10, TempDir: t.TempDir()}, keyedText)
	f.commit(numbered(20_000, `%d, "a"`)...)
	stale := f.writer(nil, `1, "stale"`)
	c := must(f.pausing("Create", "bucket-", func() {
		wantError(t, errorOf(f.writer(nil, `1, "early"`).Commit(f.ctx, nil)), tarn.ErrConflict, "bucket")
	}).Compact(f.ctx, &tarn.CompactOptions{Buckets: 4}))
	wantEqual(t, "files written", c.FilesWritten, 4)
	wantError(t, errorOf(stale.Commit(f.ctx, nil)), tarn.ErrConflict, "bucket")
	must(f.Compact(f.ctx, &tarn.CompactOptions{Buckets: 3}))
	f.commit(numbered(100, `%d, "b"`)...)
	f.want(where("id IN (1, 100, 101)"), "1 b", "100 b", "101 a")
	wantEqual(t, "rows", must(must(f.Scan(f.ctx, nil)).Count(f.ctx)), 20_000)
	f.wantTidy()

	plain := create(t, define("id BIGINT", "", "", ""))
	wantError(t, errorOf(plain.Compact(f.ctx, &tarn.CompactOptions{Buckets: 2})), tarn.ErrInvalid, "no buckets")
	wantError(t, errorOf(f.Compact(f.ctx, &tarn.CompactOptions{Buckets: -1})), tarn.ErrInvalid, "-1 buckets")
}

// The upsert has passed its checks, by the old count, when the option changes.
func TestRescaleTakesInACommitThatWasAboutToLand(t *testing.T) {
	f := create(t, keyedText)
	f.commit(numbered(20, `%d, "a"`)...)
	checked, land, landed := make(chan bool), make(chan bool), make(chan error)
	w := f.pausing("Commit", "snapshot-2", func() { checked <- true; <-land }).writer(nil, numbered(20, `%d, "b"`)...)
	go func() { landed <- errorOf(w.Commit(f.ctx, nil)) }()
	<-checked
	must(f.pausing("Commit", "snapshot-2", func() { land <- true; check(<-landed) }).Compact(f.ctx, &tarn.CompactOptions{Buckets: 2}))
	f.want(nil, numbered(20, "%d b")...)
	wantEqual(t, "buckets", strings.Join(f.listed("files", "bucket", tarn.ScanOptions{}), " "), "0 1")
	f.wantTidy()
}
