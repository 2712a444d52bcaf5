package tarn_test

import (
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

// Each operation starts from the ids 1 and 2 of snapshot 1 and the id 3 of snapshot 2, after an update
// of id 2 in snapshot 3. A row is its id, its row id, and the versions of its creation and last update.
func TestWhatEachOperationDoesToLineage(t *testing.T) {
	const kept = "1 0 1 1, 2 1 1 3, 3 2 2 2"
	merge := func(insert bool, columns string, rows ...string) func(fixture) {
		return func(f fixture) { must(f.mergeRows(insert, columns, rows...)) }
	}
	alter := func(change tarn.Alteration) func(fixture) { return func(f fixture) { f.evolve(change) } }
	for name, c := range map[string]struct {
		operation func(fixture)
		want      string
	}{
		"append":                    {func(f fixture) { f.commit("4", "5") }, kept + ", 4 3 4 4, 5 4 4 4"},
		"overwrite":                 {func(f fixture) { must(f.writer(overwrite, "1", "2").Commit(f.ctx, nil)) }, "1 3 4 4, 2 4 4 4"},
		"update":                    {func(f fixture) { must(f.setWhere("a", 0, "id = 1")) }, "1 0 1 4, 2 1 1 3, 3 2 2 2"},
		"update to the same value":  {func(f fixture) { must(f.setWhere("a", 10, "id = 1")) }, "1 0 1 4, 2 1 1 3, 3 2 2 2"},
		"update of no row":          {func(f fixture) { must(f.setWhere("a", 0, "id = 9")) }, kept},
		"delete":                    {func(f fixture) { must(f.deleteWhere("id = 1")) }, "2 1 1 3, 3 2 2 2"},
		"delete and insert again":   {func(f fixture) { must(f.deleteWhere("id = 3")); f.commit("3") }, "1 0 1 1, 2 1 1 3, 3 3 5 5"},
		"merge of all columns":      {merge(false, "id INT, a INT, b STRING", `1, 0, "z"`), "1 0 1 4, 2 1 1 3, 3 2 2 2"},
		"merge of named rows":       {merge(false, "_row_id BIGINT, a INT", "0, 0"), "1 0 1 4, 2 1 1 3, 3 2 2 2"},
		"merge of one whole file":   {merge(false, "id INT, a INT", "1, 0", "2, 0"), "1 0 1 4, 2 1 1 4, 3 2 2 2"},
		"merge that also inserts":   {merge(true, "id INT, a INT", "4, 0", "1, 0"), "1 0 1 4, 2 1 1 3, 3 2 2 2, 4 3 4 4"},
		"merge that only inserts":   {merge(true, "id INT, a INT", "4, 0"), kept + ", 4 3 4 4"},
		"add a column with data":    {merge(false, "id INT, c INT", "1, 0", "2, null", "3, 0"), "1 0 1 4, 2 1 1 4, 3 2 2 4"},
		"add a column of NULLs":     {alter(tarn.AddColumn(tarn.Column{Name: "c", Type: "INT"})), kept},
		"drop a column":             {alter(tarn.DropColumn("a")), kept},
		"drop a file's only column": {alter(tarn.DropColumn("b")), kept},
		"rename a column":           {alter(tarn.RenameColumn("b", "c")), kept},
		"change a type":             {alter(tarn.SetType("a", "BIGINT")), kept},
		"compaction":                {func(f fixture) { wantEqual(f.t, "files read", must(f.Compact(f.ctx, fully)).FilesRead, 3) }, kept},
		"rollback":                  {func(f fixture) { f.restore(1); f.commit("4") }, "1 0 1 1, 2 1 1 1, 4 3 5 5"},
		"append after a lost race":  {func(f fixture) { slow, _ := f.racing(func() { f.commit("4") }); slow.commit("5") }, kept + ", 4 3 4 4, 5 4 5 5"},
		"merge after a lost race": {func(f fixture) {
			slow, _ := f.racing(func() { f.commit("4") })
			merge(true, "id INT, a INT", "1, 0", "5, 0")(slow)
		}, "1 0 1 5, 2 1 1 3, 3 2 2 2, 4 3 4 4, 5 4 5 5"},
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, withLineage(define("id INT, a INT, b STRING", "", "", "")))
			f.commit(`1, 10, "p"`, `2, 20, "q"`)
			f.commit(`3, 30, "r"`)
			must(f.setWhere("b", "s", "id = 2"))
			c.operation(f)
			want := strings.Split(c.want, ", ")
			f.want(lineageOf("id"), want...)
			must(f.Compact(f.ctx, fully))
			f.expire(1)
			f.want(lineageOf("id"), want...)
		})
	}
}

// A merge cannot delete, so the delete is a commit of its own.
func TestARowInsertedBesideAnUpdateIsAnInsertInTheFeed(t *testing.T) {
	f := create(t, withLineage(define("id INT, a INT", "", "", "")))
	f.commit("1, 10", "2, 20")
	must(f.mergeRows(true, "id INT, a INT", "1, 11", "3, 30"))
	must(f.deleteWhere("id = 2"))
	f.want(lineageOf("id"), "1 0 1 2", "3 2 2 2")
	f.wantChanges(tarn.ChangeOptions{From: 1, Columns: lineageOf("id a").Columns},
		"1 10 0 1 1 update_before", "1 11 0 1 2 update_after", "2 20 1 1 1 delete", "3 30 2 2 2 insert")
}

// Between a merge's plan and its commit, each file's size is read, and a rival commit makes the
// merge compare the files that it read with those of a fresh plan.
func TestReadingFileSizesDuringAMergeStampsNothing(t *testing.T) {
	f := twoStacks(t)
	slow, writes := f.racing(func() {
		for _, name := range f.liveFiles() {
			must(f.store.Stat(f.ctx, f.Location()+"/"+name))
		}
		wantEqual(t, "sizes listed", len(f.listed("files", "file_size", tarn.ScanOptions{})), 2)
		f.commit("6")
	})
	must(slow.mergeRows(false, "id INT, a INT", "2, 22"))
	wantEqual(t, "files written", *writes, 1)
	f.want(lineageOf("id"), "1 0 1 1", "2 1 1 4", "3 2 1 1", "4 3 2 2", "5 4 2 2", "6 5 3 3")
	f.wantChanges(tarn.ChangeOptions{From: 3, Columns: []string{"id"}}, "2 update_before", "2 update_after")
}

func TestColumnFilesFollowIDsAndNotNames(t *testing.T) {
	f := create(t, withLineage(define("id INT, a STRING, b STRING", "", "", "")))
	f.commit("1", "2")
	must(f.mergeRows(false, "id INT, a STRING, b STRING", `1, "p", "q"`))
	f.evolve(tarn.RenameColumn("a", "c"), tarn.DropColumn("b"), tarn.AddColumn(tarn.Column{Name: "b", Type: "STRING"}))
	f.want(where("c = 'p'"), "1 p NULL")
	f.want(where("b IS NULL"), "1 p NULL", "2 NULL NULL")

	must(f.mergeRows(false, "id INT, b STRING", `2, "r"`))
	f.want(lineageOf("c b"), "p NULL 0 1 2", "NULL r 1 1 3")
	f.wantChanges(since(1), "1 NULL NULL update_before", "1 p NULL update_after", "2 NULL NULL update_before", "2 NULL r update_after")

	// A merge that a rename overtakes writes the column that it read, and not the next of that name.
	slow, _ := f.racing(func() { f.evolve(tarn.RenameColumn("b", "d"), tarn.RenameColumn("c", "b")) })
	must(slow.mergeRows(false, "id INT, b STRING", `1, "s"`))
	f.want(&tarn.ScanOptions{Columns: []string{"b", "d"}}, "p s", "NULL r")
}
