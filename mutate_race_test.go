package tarn_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
)

// racing returns the table as seen by a process that another overtakes just before it would commit,
// and the number of data files that it has written.
func (f fixture) racing(meanwhile func()) (_ fixture, dataFiles *int) {
	slow := f.pausing("Create", "snapshot/snapshot-", meanwhile)
	var mu sync.Mutex
	dataFiles = new(int)
	return slow.through(storetest.Watch(slow.store, func(op storetest.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Method == "Commit" && op.Done && strings.HasSuffix(op.Name, ".parquet") {
			*dataFiles++
		}
		return nil
	})), dataFiles
}

func TestAMergeIsRedoneOnlyIfWhatItReadChanged(t *testing.T) {
	for name, c := range map[string]struct {
		rival  func(f fixture)
		writes int
		want   []string // of the rows with ids 1 to 3
	}{
		"an append":          {func(f fixture) { f.commit("1") }, 1, []string{"1 11 p 0 1 4", "2 20 q 1 1 1", "3 NULL r 2 1 1", "1 NULL NULL 5 3 3"}},
		"another column":     {func(f fixture) { must(f.setWhere("b", "z", "id < 3")) }, 1, []string{"1 11 z 0 1 4", "2 20 z 1 1 3", "3 NULL r 2 1 1"}},
		"a new column":       {func(f fixture) { must(f.mergeRows(false, "id INT, c INT", "2, 0")) }, 1, []string{"1 11 p 0 1 4", "2 20 q 1 1 3", "3 NULL r 2 1 1"}},
		"another stack":      {func(f fixture) { must(f.setWhere("a", 0, "id = 4")) }, 1, []string{"1 11 p 0 1 4", "2 20 q 1 1 1", "3 NULL r 2 1 1"}},
		"a neighbour's end":  {func(f fixture) { must(f.deleteWhere("id = 2")) }, 1, []string{"1 11 p 0 1 4", "3 NULL r 2 1 1"}},
		"a neighbour's cell": {func(f fixture) { must(f.setWhere("a", 22, "id = 2")) }, 2, []string{"1 11 p 0 1 4", "2 22 q 1 1 3", "3 NULL r 2 1 1"}},
		"the key":            {func(f fixture) { must(f.mergeRows(false, "_row_id BIGINT, id INT", "0, 2", "1, 1")) }, 2, []string{"2 10 p 0 1 3", "1 11 q 1 1 4", "3 NULL r 2 1 1"}},
		"a compaction":       {func(f fixture) { must(f.Compact(f.ctx, fully)) }, 2, []string{"1 11 p 0 1 4", "2 20 q 1 1 1", "3 NULL r 2 1 1"}},
		"a cell, then expiry": {func(f fixture) {
			must(f.setWhere("a", 22, "id = 2"))
			f.commit("9")
			must(f.Expire(f.ctx, keepOne))
		}, 2, []string{"1 11 p 0 1 5", "2 22 q 1 1 3", "3 NULL r 2 1 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := twoStacks(t)
			slow, writes := f.racing(func() { c.rival(f) })
			must(slow.mergeRows(false, "id INT, a INT", "1, 11"))
			wantEqual(t, "files written", *writes, c.writes)
			opts := lineageOf("id a b")
			opts.Filter = tarn.Where("id <= 3")
			f.want(opts, c.want...)
			wantEqual(t, "orphans", len(must(f.Clean(f.ctx, anyAge)).Files), 0)
		})
	}
}

func TestAMergeDoesNotBringBackWhatARollbackUndid(t *testing.T) {
	f := twoStacks(t)
	must(f.setWhere("a", 22, "id = 2"))
	slow, _ := f.racing(func() { must(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 2})) })
	must(slow.mergeRows(false, "id INT, a INT", "1, 11"))
	f.want(where("id < 3"), "1 11 p", "2 20 q")
}

func TestAMergeWhoseRowIsDeletedUnderIt(t *testing.T) {
	f := twoStacks(t)
	slow, _ := f.racing(func() { must(f.deleteWhere("id = 1")) })
	wantError(t, errorOf(slow.mergeRows(false, "id INT, a INT", "1, 11")), tarn.ErrInvalid, "unmatched")
	slow, _ = f.racing(func() { must(f.deleteWhere("id = 2")) })
	f.wantMutation(must(slow.mergeRows(true, "id INT, a INT", "2, 22")), "snapshot 5: 0 updated, 0 deleted, 1 inserted")
	f.want(where("id < 3"), "2 22 NULL")
}

func TestRacingMergesInsertAKeyOnce(t *testing.T) {
	f := twoStacks(t)
	slow, writes := f.racing(func() { f.commit("7", "1") })
	must(slow.mergeRows(true, "id INT, a INT", "6, 60", "1, 11"))
	wantEqual(t, "files written beside other keys", *writes, 2)

	slow, _ = f.racing(func() { must(f.mergeRows(true, "id INT, b STRING", `8, "first"`)) })
	f.wantMutation(must(slow.mergeRows(true, "id INT, a INT", "8, 80")), "snapshot 6: 1 updated, 0 deleted, 0 inserted")
	f.want(where("id = 8"), "8 80 first")
}

func TestRacingMergesAddTheSameColumn(t *testing.T) {
	f := twoStacks(t)
	slow := f.pausing("Create", "schema/schema-", func() { must(f.mergeRows(false, "id INT, c INT", "2, 2")) })
	must(slow.mergeRows(false, "id INT, c INT, d INT", "1, 1, 1"))
	f.want(where("id < 3"), "1 10 p 1 1", "2 20 q 2 NULL")

	slow = f.pausing("Create", "schema/schema-", func() { must(f.mergeRows(false, "id INT, e STRING", `2, "x"`)) })
	wantError(t, errorOf(slow.mergeRows(false, "id INT, e INT", "1, 1")), tarn.ErrConflict, `"e"`)
}

func TestUpdatesAndDeletesLoseNeitherSideOfARace(t *testing.T) {
	type change = func(f fixture) (tarn.Mutation, error)
	set := func(column string, value any, sql string) change {
		return func(f fixture) (tarn.Mutation, error) { return f.setWhere(column, value, sql) }
	}
	remove := func(sql string) change { return func(f fixture) (tarn.Mutation, error) { return f.deleteWhere(sql) } }
	compact := func(f fixture) (tarn.Mutation, error) { return tarn.Mutation{}, errorOf(f.Compact(f.ctx, fully)) }
	for name, c := range map[string]struct {
		slow, rival change
		rows        int64
		want        []string
	}{
		"an update of a deleted row":   {set("a", 0, "id <= 2"), remove("id = 1"), 1, []string{"2 0 q", "3 NULL r"}},
		"an update of an updated row":  {set("a", 0, "id = 1"), set("b", "z", "id = 1"), 1, []string{"1 0 z", "2 20 q", "3 NULL r"}},
		"an update of a neighbour":     {set("a", 0, "id = 1"), set("a", 1, "id = 3"), 1, []string{"1 0 p", "2 20 q", "3 1 r"}},
		"an update that misses now":    {set("a", 0, "b = 'p'"), set("b", "z", "id = 1"), 0, []string{"1 10 z", "2 20 q", "3 NULL r"}},
		"a delete that misses now":     {remove("a = 10"), set("a", 11, "id = 1"), 0, []string{"1 11 p", "2 20 q", "3 NULL r"}},
		"a delete of a deleted row":    {remove("id <= 2"), remove("id = 1 OR id = 3"), 1, nil},
		"a delete of a neighbour":      {remove("id = 2"), remove("id = 1"), 1, []string{"3 NULL r"}},
		"a delete of an updated file":  {remove("id <= 3"), set("b", "z", "id = 1"), 3, nil},
		"a delete of a compacted row":  {remove("id = 1"), compact, 1, []string{"2 20 q", "3 NULL r"}},
		"an update of a compacted row": {set("a", 0, "id = 1"), compact, 1, []string{"1 0 p", "2 20 q", "3 NULL r"}},
	} {
		t.Run(name, func(t *testing.T) {
			eachMutableKind(t, func(t *testing.T, f fixture) {
				slow, _ := f.racing(func() { must(c.rival(f)) })
				m := must(c.slow(slow))
				wantEqual(t, "rows", m.Updated+m.Deleted, c.rows)
				f.want(nil, append(slices.Clone(c.want), "4 40 s", "5 50 NULL")...)
				wantEqual(t, "orphans", len(must(f.Clean(f.ctx, anyAge)).Files), 0)
			})
		})
	}
}

func TestACompactionThatADeleteOvertakesRevivesNothing(t *testing.T) {
	eachMutableKind(t, func(t *testing.T, f fixture) {
		f.commit("6", "7")
		slow, _ := f.racing(func() { must(f.deleteWhere("id = 1")) })
		if _, err := slow.Compact(f.ctx, fully); !errors.Is(err, tarn.ErrConflict) {
			check(err)
		}
		f.want(where("id < 3"), "2 20 q")
	})
}

// The rival comes at each point from the read on. Before the update's files have their sequence
// number, only the comparison of states can show it.
func TestAKeyedUpdateNeverUndoesAnUpsert(t *testing.T) {
	for _, point := range [][2]string{{"Get", "manifest"}, {"Create", ".parquet"}, {"Create", "manifest"}, {"Create", "snapshot/snapshot-"}} {
		for _, upkeep := range []bool{false, true} {
			f := create(t, mutableKinds["keyed"])
			f.commit(`1, 10, "p"`, `2, 20, "q"`)
			slow := f.pausing(point[0], point[1], func() {
				if f.commit(`1, 10, "newer"`, `-D 2`); upkeep {
					must(f.Compact(f.ctx, fully))
					must(f.Expire(f.ctx, keepOne))
				}
			})
			wantEqual(t, fmt.Sprint("updated, ", point), must(slow.setWhere("a", 0, "id <= 2")).Updated, 1)
			f.want(nil, "1 0 newer")
		}
	}
}

func TestAnUpdateThatNeverWinsGivesUp(t *testing.T) {
	t.Parallel()
	f, turn := create(t, mutableKinds["keyed"]), 0
	f.commit("1, 0")
	slow := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Create" && !op.Done && strings.Contains(op.Name, "t/snapshot/snapshot-") {
			turn++
			f.commit(fmt.Sprint("1, ", turn))
		}
		return nil
	}))
	wantError(t, errorOf(slow.setWhere("b", "x", "id = 1")), tarn.ErrConflict, "12 times")
	f.want(nil, "1 12 NULL")
	f.wantTidy()
}

func TestAChangeIsWholeOrAbsentAfterAFaultAtAnyCall(t *testing.T) {
	t.Parallel()
	changes := map[string]func(fixture) error{
		"update": func(f fixture) error { return errorOf(f.setWhere("a", 0, "id IN (1, 4)")) },
		"delete": func(f fixture) error { return errorOf(f.deleteWhere("id <> 3")) },
		"merge":  func(f fixture) error { return errorOf(f.mergeRows(true, "id INT, a INT, c INT", "1, 0, 0", "9, 0, 0")) },
	}
	rows := func(f fixture) string {
		return fmt.Sprint(must(rowsOf(f.ctx, must(f.Scan(f.ctx, &tarn.ScanOptions{Columns: []string{"id", "a", "b"}})))))
	}
	for _, test := range strings.Fields("lineage/update lineage/delete lineage/merge vectors/update append/delete keyed/update") {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			kind, name, _ := strings.Cut(test, "/")
			f := create(t, mutableKinds[kind])
			f.commit(`1, 10, "p"`, `2, 20, "q"`, `3, null, "r"`)
			f.commit(`4, 40, "s"`)
			must(f.deleteWhere("id = 2"))
			done := f.clone()
			check(changes[name](done))
			before, after, files := rows(f), rows(done), f.stored()
			eachFault(f, changes[name], func(f fixture, err error, crashed bool) {
				switch got := rows(f); {
				case err == nil:
					wantEqual(t, "the rows", got, after)
				case errors.Is(err, tarn.ErrOutcomeUnknown):
					wantEqual(t, "the rows are the old or the new", got == before || got == after, true)
				default:
					wantEqual(t, "the rows", got, before)
					left := f.stored()
					delete(left, "schema/schema-1") // a column of NULLs
					wantEqual(t, "its files are gone", crashed || maps.Equal(left, files), true)
				}
			})
		})
	}
}
