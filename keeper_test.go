package tarn_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
)

func (f fixture) snapshotCount() int { return len(f.listed("snapshots", "id", tarn.ScanOptions{})) }

func TestCommitsAreFollowedByCompaction(t *testing.T) {
	for name, def := range map[string]tarn.Definition{
		"keyed":   define("id INT", "id", "", "bucket=1"),
		"append":  define("id INT", "", "", ""),
		"lineage": withLineage(define("id INT", "", "", "")),
	} {
		t.Run(name, func(t *testing.T) {
			f, rows := create(t, def), numbered(11, "%d")
			for _, row := range rows[:5] {
				f.commit(row)
			}
			f.wantMetadata("snapshots", "id kind", append(numbered(5, "%d APPEND"), "6 COMPACT")...)
			wantEqual(t, "files", len(f.liveFiles()), 1)
			check(f.change("write-only=true"))
			for _, row := range rows[5:] {
				f.commit(row)
			}
			wantEqual(t, "files under write-only", len(f.liveFiles()), 7)
			f.want(nil, rows...)
		})
	}
}

func TestSmallAppendsDoNotCopyALargerFile(t *testing.T) {
	for _, lineage := range []bool{false, true} {
		def := define("v STRING", "", "", "file.compression=none")
		def.Lineage = lineage
		f := create(t, def)
		f.commit(`"` + strings.Repeat("x", 1<<20) + `"`)
		large := f.liveFiles()[0]
		for _, row := range numbered(9, `"%d"`) {
			f.commit(row)
		}
		if files := f.liveFiles(); len(files) != 2 || !slices.Contains(files, large) {
			t.Errorf("got %q, want %s and one other", files, large)
		}
	}
}

func TestALongLivedWriterKeepsItsTableSmall(t *testing.T) {
	for _, key := range []string{"id", ""} {
		f := create(t, define("id INT", key, "", "snapshot.num-retained.min=2 snapshot.num-retained.max=4"))
		if key != "" {
			check(f.change("bucket=1"))
		}
		goroutines, rows := runtime.NumGoroutine(), numbered(40, "%d")
		w := must(f.NewWriter(f.ctx, nil))
		for _, row := range rows {
			check(w.Write(f.ctx, batchOf(w.Schema(), row)))
			must(w.Commit(f.ctx, nil))
		}
		check(w.Close())
		wantNoNewGoroutines(t, goroutines)
		if files, snapshots := len(f.liveFiles()), f.snapshotCount(); files > 5 || snapshots > 4 {
			t.Errorf("%d files and %d snapshots", files, snapshots)
		}
		f.wantTidy()
		var got []string
		for row, err := range tarn.Rows[struct{ ID int }](f.ctx, must(f.Scan(f.ctx, nil))) {
			got = append(got, fmt.Sprint(must(row, err).ID))
		}
		wantEqual(t, "rows, in order", fmt.Sprint(got), fmt.Sprint(rows))
	}
}

func TestADayOfHistoryIsKept(t *testing.T) {
	f := create(t, define("id INT, p INT", "", "p", "snapshot.num-retained.min=2"))
	wantEqual(t, "the stored option", must(f.Definition(f.ctx)).Options["snapshot.time-retained"], "1 d")
	for _, row := range numbered(5, "%d, %[1]d") {
		f.commit(row)
	}
	for i, hours := range []time.Duration{50, 40, 30, 20, 10} {
		f.editSnapshot(int64(i+1), map[string]any{"timeMillis": time.Now().Add(-hours * time.Hour).UnixMilli()})
	}
	must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1}))
	check(f.SetConsumer(f.ctx, "slow", 2))
	f.commit("6, 6")
	f.wantMetadata("snapshots", "id", "2", "3", "4", "5", "6")
	check(f.DeleteConsumer(f.ctx, "slow"))
	f.commit("7, 7")
	f.wantMetadata("snapshots", "id", "3", "4", "5", "6", "7") // 3 was the table a day ago
	f.want(&tarn.ScanOptions{Tag: "first"}, "1 1")
	check(f.change("snapshot.time-retained=1ms"))
	time.Sleep(2 * time.Millisecond)
	f.commit("8, 8")
	f.wantMetadata("snapshots", "id", "7", "8")
}

func TestUpkeepNeverFailsAWrite(t *testing.T) {
	f := create(t, keyedText)
	for _, row := range numbered(4, `%d, "a"`) {
		f.commit(row)
	}
	var log bytes.Buffer
	down := storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Create" && strings.HasSuffix(op.Name, "snapshot-6") && !op.Done {
			return errStoreDown
		}
		return nil
	})
	faulty := f
	faulty.Table = must(must(tarn.Open(f.ctx, down, &tarn.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})).Table(f.ctx, f.Name()))
	wantEqual(t, "snapshot", faulty.commit(`5, "a"`).ID, 5)
	wantEqual(t, "a warning", strings.Contains(log.String(), "the rows are committed"), true)

	// Another compaction takes the files while this one writes.
	loser := f.pausing("Create", "snapshot-7", func() { must(f.Compact(f.ctx, fully)) })
	wantEqual(t, "snapshot", loser.commit(`6, "a"`).ID, 6)
	f.want(nil, numbered(6, "%d a")...)
	wantEqual(t, "files", len(f.liveFiles()), 1)
	must(f.Clean(f.ctx, anyAge))
	f.wantTidy()
}

func TestSpaceNamesWhatHoldsEachByte(t *testing.T) {
	f := create(t, define("id INT", "", "", "snapshot.num-retained.min=1 snapshot.num-retained.max=2"))
	sizes := func() (total int64) {
		for name, size := range f.stored() {
			if strings.HasPrefix(name, "manifest/") || strings.HasPrefix(name, "bucket-0/") {
				total += size
			}
		}
		return total
	}
	f.commit("1")
	first := sizes()
	wantEqual(t, "space", must(f.Space(f.ctx)), tarn.Space{Live: first})
	must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1}))
	must(f.writer(overwrite, "0").Commit(f.ctx, nil))
	check(f.SetConsumer(f.ctx, "slow", 2))
	for _, row := range numbered(4, "%d") {
		must(f.writer(overwrite, row).Commit(f.ctx, nil))
	}
	f.save("bucket-0/orphan", []byte("12345"))
	s := must(f.Space(f.ctx))
	if s.Live == 0 || s.History == 0 || s.Consumers == 0 || s.Tags == 0 || s.Tags > first || s.Unreferenced != 5 {
		t.Errorf("got %+v", s)
	}
	wantEqual(t, "all bytes", s.Live+s.History+s.Consumers+s.Tags+s.Unreferenced, sizes())
	check(f.DeleteConsumer(f.ctx, "slow"))
	must(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: 2}))
	if after := must(f.Space(f.ctx)); after.Live != s.Live || after.History != s.History || after.Consumers != 0 {
		t.Errorf("got %+v after %+v", after, s)
	}
}
