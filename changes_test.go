package tarn_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func since(snapshot int64) tarn.ChangeOptions { return tarn.ChangeOptions{From: snapshot} }

func (f fixture) wantChanges(opts tarn.ChangeOptions, rows ...string) {
	f.t.Helper()
	wantRows(f.t, must(f.Changes(f.ctx, &opts)), rows...)
}

// wantChangesFrom is wantChanges with the number of data files that the feed opens.
func (f fixture) wantChangesFrom(files int, opts tarn.ChangeOptions, rows ...string) {
	f.t.Helper()
	var (
		mu     sync.Mutex
		opened = map[string]bool{}
	)
	f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasPrefix(op.Name, f.Location()+"/") && path.Ext(op.Name) == ".parquet" {
			opened[op.Name] = true
		}
		return nil
	})).wantChanges(opts, rows...)
	wantEqual(f.t, "data files opened", len(opened), files)
}

// commitHundreds commits a file for each hundred of the ids from 1 on.
func (f fixture) commitHundreds(hundreds int, format string) {
	for rows := range slices.Chunk(numbered(100*hundreds, format), 100) {
		f.commit(rows...)
	}
}

func TestChangesOfAKeyedTable(t *testing.T) {
	f := create(t, define("id INT, a STRING, b INT", "id", "", "bucket=2"))
	f.wantChanges(since(0))
	f.commit(`1, "x", 1`, `2, "x", 1`, `3, "x", 1`, `4, null, 1`, `5, "x", 1`)
	f.commit(`1, "y", 1`, `2, "x", 2`, `-D 3, "x", 1`, `4, "", 1`, `5, "x", 1`, `6, "x", 1`, `7, "x", 1`)
	f.commit(`-D 7, "x", 1`)
	f.wantChanges(since(3))
	f.wantChanges(tarn.ChangeOptions{To: 1, Columns: []string{"id"}}, "1 insert", "2 insert", "3 insert", "4 insert", "5 insert")
	f.wantChanges(since(1), "1 x 1 update_before", "1 y 1 update_after", "2 x 1 update_before", "2 x 2 update_after",
		"3 x 1 delete", "4 NULL 1 update_before", "4  1 update_after", "6 x 1 insert")
	f.wantChanges(tarn.ChangeOptions{From: 1, Changed: []string{"b"}, Columns: []string{"_change_type", "id"}},
		"update_before 2", "update_after 2", "delete 3", "insert 6")

	type change struct {
		ID   int32  `tarn:"id"`
		Type string `tarn:"_change_type"`
	}
	scan := must(f.Changes(f.ctx, &tarn.ChangeOptions{From: 2}))
	var got []change
	for row, err := range tarn.Rows[change](f.ctx, scan) {
		got = append(got, must(row, err))
	}
	wantEqual(t, "structs", fmt.Sprint(got), "[{7 delete}]")
	wantEqual(t, "end", scan.Snapshot().ID, 3)
	for range must(f.Changes(f.ctx, &tarn.ChangeOptions{From: 1})).Batches(f.ctx) {
		break // must not be yielded to again
	}
}

func TestChangesOfAnAppendTableCountDuplicates(t *testing.T) {
	f := create(t, define("a STRING, b ARRAY<STRING>", "", "", ""))
	f.commit(`"x", []`, `"x", []`, `"x", []`, `"y", null`, `"z", ["p", "q"]`, `"k", [null]`)
	must(f.writer(overwrite, `"x", []`, `"y", []`, `"z", ["pq", ""]`, `"k", [null]`, `"k", [null]`).Commit(f.ctx, nil))
	f.wantChanges(since(1), "x [] delete", "x [] delete", "y NULL delete", "y [] insert", "z [p,q] delete", "z [pq,] insert", "k [NULL] insert")
	f.wantChanges(tarn.ChangeOptions{From: 1, Columns: []string{"a"}}, "x delete", "x delete", "y delete", "y insert", "z delete", "z insert", "k insert")
}

func TestAKeyedFeedOpensOnlyTheFilesThatHoldItsKeys(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", "bucket=1 write-only=true"))
	f.commitHundreds(6, "%d, 0")
	f.commit("50, 1", "550, 1")
	want := []string{"50 0 update_before", "50 1 update_after", "550 0 update_before", "550 1 update_after"}
	f.wantChangesFrom(3, since(6), want...)
	f.wantChangesFrom(1, tarn.ChangeOptions{From: 5, To: 6, Columns: []string{"_change_type"}}, slices.Repeat([]string{"insert"}, 100)...)

	must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
	f.wantChangesFrom(0, since(7))
	f.wantChangesFrom(4, since(6), want...)
}

func TestAnAppendFeedPassesOverCompactions(t *testing.T) {
	f := create(t, define("id INT", "", "", "write-only=true"))
	f.commitHundreds(6, "%d")
	must(f.CreateTag(f.ctx, "six", &tarn.CreateTagOptions{Snapshot: 6}))
	f.commit("7")
	must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
	f.wantChangesFrom(0, since(7))
	f.wantChangesFrom(1, since(6), "7 insert")

	must(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: 1}))
	f.wantChangesFrom(7, tarn.ChangeOptions{FromTag: "six"}, "7 insert")
}

func TestADeleteThatIsCalledACompactionIsReported(t *testing.T) {
	for _, key := range []string{"", "id"} {
		f := create(t, define("id INT, v INT", key, "", ""))
		f.commit("1, 0", "2, 0")
		must(f.writer(overwrite, "1, 0").Commit(f.ctx, nil))
		f.editJSON("snapshot/snapshot-2", "snapshot/snapshot-2", func(s map[string]any) { s["commitKind"] = "COMPACT" })
		f.through(f.store).wantChanges(since(1), "2 0 delete")
	}
}

func TestChangesOfRowsThatJavaCompacted(t *testing.T) {
	cat := must(tarn.Open(t.Context(), store.Disk(shareddata.Path(t, "paimon/warehouse")), nil))
	table := must(cat.Table(t.Context(), "append.row_tracking_compacted"))
	scan := must(table.Changes(t.Context(), &tarn.ChangeOptions{From: 1, Columns: []string{"f1", "_row_id"}}))
	wantRows(t, scan, "4 2 insert", "5 3 insert")
}

func TestChangesRefuseWhatTheyCannotAnswer(t *testing.T) {
	f := create(t, define("id INT", "id", "", ""))
	for _, row := range numbered(3, "%d") {
		f.commit(row)
	}
	must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1}))
	late := must(f.Changes(f.ctx, &tarn.ChangeOptions{From: 2}))
	must(f.writer(overwrite, "9").Commit(f.ctx, nil))
	must(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: 2}))
	for _, c := range []struct {
		opts     tarn.ChangeOptions
		kind     error
		mentions string
	}{
		{since(1), tarn.ErrNotFound, "expired"},
		{since(9), tarn.ErrNotFound, "snapshot 9"},
		{since(-1), tarn.ErrInvalid, "snapshot -1"},
		{tarn.ChangeOptions{FromTag: "firts"}, tarn.ErrNotFound, `"first"`},
		{tarn.ChangeOptions{From: 3, FromTag: "first"}, tarn.ErrInvalid, "choose one"},
		{tarn.ChangeOptions{From: 3, ToTag: "first"}, tarn.ErrInvalid, "after their end"},
		{tarn.ChangeOptions{Changed: []string{"nope"}}, tarn.ErrInvalid, "nope"},
		{tarn.ChangeOptions{Columns: []string{"_row_id"}}, tarn.ErrInvalid, "lineage"},
		{tarn.ChangeOptions{Consumer: "../schema/schema-0"}, tarn.ErrInvalid, "consumer id"},
	} {
		wantError(t, errorOf(f.Changes(f.ctx, &c.opts)), c.kind, c.mentions)
	}
	_, err := rowsOf(f.ctx, must(f.through(f.store).Changes(f.ctx, &tarn.ChangeOptions{FromTag: "first"})))
	check(err)
	if rows, err := rowsOf(f.ctx, late); err != nil { // the cache may still know the expired start
		wantError(t, err, tarn.ErrNotFound, "snapshot 2 expired")
	} else {
		wantEqual(t, "rows", fmt.Sprint(rows), "[3 insert]")
	}

	own := create(t, define("_change_type STRING", "", "", ""))
	wantError(t, errorOf(own.Changes(f.ctx, nil)), tarn.ErrInvalid, "rename")
}

func TestAConsumerKeepsTheSnapshotThatItStartsFrom(t *testing.T) {
	f := create(t, define("id INT", "", "", ""))
	reader, expire := tarn.ChangeOptions{Consumer: "reader", From: 1}, &tarn.ExpireOptions{Keep: 1}
	f.commit("1")
	f.commit("2")
	f.wantChanges(reader, "2 insert")
	check(f.SetConsumer(f.ctx, "reader", 2))
	f.wantChanges(reader)

	must(f.writer(overwrite, "3").Commit(f.ctx, nil))
	f.commit("4")
	must(f.Expire(f.ctx, expire))
	f.wantMetadata("snapshots", "id", "2", "3", "4")
	f.wantChanges(reader, "1 delete", "2 delete", "3 insert", "4 insert")
	wantError(t, f.SetConsumer(f.ctx, "reader", 1), tarn.ErrNotFound, "expired")

	check(f.DeleteConsumer(f.ctx, "reader"))
	wantError(t, f.DeleteConsumer(f.ctx, "reader"), tarn.ErrNotFound, "reader")
	must(f.Expire(f.ctx, expire))
	wantError(t, errorOf(f.Changes(f.ctx, &reader)), tarn.ErrNotFound, "expired")

	for _, id := range []string{"", "..", "a/b", `a\b`, "a:b", "a\nb", " a", strings.Repeat("a", 201)} {
		wantError(t, f.SetConsumer(f.ctx, id, 4), tarn.ErrInvalid, "consumer id")
		wantError(t, f.DeleteConsumer(f.ctx, id), tarn.ErrInvalid, "consumer id")
	}
}

func TestConsumersThatOthersChanged(t *testing.T) {
	f := create(t, define("id INT", "", "", ""))
	f.commit("1")
	f.commit("2")
	opts, file := tarn.ChangeOptions{Consumer: "c"}, f.Location()+"/consumer/consumer-c"

	check(f.store.Put(f.ctx, file, []byte(`{"nextSnapshot": 2}`))) // Java has yet to read that one
	f.wantChanges(opts, "2 insert")

	check(f.SetConsumer(f.ctx, "c", 2))
	f.editJSON("snapshot/snapshot-2", "snapshot/snapshot-2", func(s map[string]any) { s["timeMillis"] = 1 })
	wantError(t, errorOf(f.Changes(f.ctx, &opts)), tarn.ErrNotFound, "no longer the one")

	check(f.store.Put(f.ctx, file, []byte(`{}`)))
	wantError(t, errorOf(f.Changes(f.ctx, &opts)), tarn.ErrCorrupt, "consumer-c")
	check(f.DeleteConsumer(f.ctx, "c"))
	f.wantChanges(opts, "1 insert", "2 insert")
}

func TestALineageFeedHoldsJustTheRowsThatWereWritten(t *testing.T) {
	f := create(t, withLineage(define("id INT, a INT, b INT", "", "", "write-only=true")))
	f.commitHundreds(4, "%d, 0, 0")
	must(f.Update(f.ctx, map[string]any{"a": 1}, tarn.Where("id = 7")))
	must(f.Update(f.ctx, map[string]any{"b": 0}, tarn.Where("id = 207"))) // as it was
	must(f.Delete(f.ctx, tarn.Where("id = 307")))
	seven, same := []string{"7 0 0 update_before", "7 1 0 update_after"}, []string{"207 0 0 update_before", "207 0 0 update_after"}
	all := slices.Concat(seven, same, []string{"307 0 0 delete"})

	f.wantChangesFrom(2, tarn.ChangeOptions{From: 4, To: 5}, seven...)
	f.wantChangesFrom(1, since(6), "307 0 0 delete")
	f.wantChangesFrom(5, since(4), all...)
	f.wantChangesFrom(3, tarn.ChangeOptions{From: 4, Changed: []string{"a"}}, append(seven, "307 0 0 delete")...)
	f.wantChanges(tarn.ChangeOptions{From: 4, Changed: []string{"b"}}, "307 0 0 delete")

	wantEqual(t, "compaction", must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true})).Snapshot.ID, 8)
	f.wantChanges(since(7))
	f.wantChanges(since(4), all...)

	must(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 4}))
	f.wantChanges(since(4))
	f.wantChanges(tarn.ChangeOptions{From: 8, Columns: lineageOf("a").Columns},
		"1 6 1 5 update_before", "0 6 1 1 update_after", "0 206 3 6 update_before", "0 206 3 3 update_after", "0 306 4 4 insert")
}

func TestALineageFeedFindsRowsOnAnyPage(t *testing.T) {
	f := create(t, withLineage(define("id INT, a INT", "", "", "")))
	f.commit(numbered(20_000, "%d, 0")...)
	must(f.Update(f.ctx, map[string]any{"a": 1}, tarn.Where("id IN (1, 9000, 20000) OR id BETWEEN 12000 AND 19000")))
	scan := must(f.Changes(f.ctx, &tarn.ChangeOptions{From: 1}))
	wantEqual(t, "rows", must(scan.Count(f.ctx)), 2*7004)
}

func TestAFeedIsReadByTheSchemaOfItsEnd(t *testing.T) {
	for _, key := range []string{"", "id"} {
		f := create(t, define("id INT NOT NULL, a INT, gone INT", key, "", ""))
		f.commit("1, 1, 1", "2, 2, 2")
		f.alter(1, `{"highestFieldId": 4, "fields": [{"id": 1, "name": "id", "type": "INT NOT NULL"},
			{"id": 2, "name": "z", "type": "BIGINT"}, {"id": 4, "name": "b", "type": "STRING"}]}`)
		must(f.writer(overwrite, "1, 1, null", `3, 3, "new"`).Commit(f.ctx, nil))
		f.wantChanges(tarn.ChangeOptions{From: 1, Columns: []string{"id", "z", "b"}}, "2 2 NULL delete", "3 3 new insert")
		f.wantChanges(tarn.ChangeOptions{To: 1}, "1 1 1 insert", "2 2 2 insert")
	}
}
