package tarn_test

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/tarnlake/tarn"
)

// streamOf yields the rows, and then the error if there is one.
func streamOf[T any](last error, rows ...T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
		if last != nil {
			yield(*new(T), last)
		}
	}
}

func TestStructsAsTheInputOfASync(t *testing.T) {
	type row struct {
		ID int32
		S  string
	}
	rows, want := make([]row, 2500), numbered(2500, "%d x")
	for i := range rows {
		rows[i] = row{int32(i + 1), "x"}
	}
	f := create(t, define("id INT, s STRING", "id", "", "bucket=1"))
	f.commit(`0, "gone"`, `1, "old"`)
	f.wantMutation(must(f.Sync(f.ctx, tarn.BatchesOf(streamOf(nil, rows...)))), "snapshot 2: 1 updated, 1 deleted, 2499 inserted")

	// None of these may pass for an input that ends early, which would delete the other rows.
	broken := errors.New("the source broke")
	wantError(t, errorOf(f.Sync(f.ctx, tarn.BatchesOf(streamOf(broken, rows[:1500]...)))), broken, "")
	wantError(t, errorOf(f.Sync(f.ctx, tarn.BatchesOf(streamOf(nil, 7)))), tarn.ErrInvalid, "not a struct")
	type change struct {
		row
		Kind tarn.RowKind `tarn:"_row_kind"`
	}
	wantError(t, errorOf(f.Sync(f.ctx, tarn.BatchesOf(streamOf(nil, change{rows[0], tarn.Delete})))), tarn.ErrInvalid, "use WriteRows")
	for _, at := range []int{1100, 2499} {
		damaged := slices.Clone(rows)
		damaged[at].S = "\xff"
		_, err := f.Sync(f.ctx, tarn.BatchesOf(streamOf(nil, damaged...)))
		if bad, ok := errors.AsType[*tarn.ValueError](err); !ok || bad.Row != at || bad.Column != "s" {
			t.Errorf("got %v, want an error about row %d", err, at)
		}
	}
	f.want(nil, want...)

	for range tarn.BatchesOf(streamOf(nil, rows...)) {
		break // a yield after this would panic
	}
}

func TestStructsGiveAMergeTheTypesOfTheirTags(t *testing.T) {
	def := define("id INT", "", "", "")
	def.Lineage = true
	f := create(t, def)
	f.commit("7", "8")
	type row struct {
		RowID int64     `tarn:"_row_id"`
		Price string    `tarn:",type=DECIMAL(10,2)"`
		Day   time.Time `tarn:",type=DATE"`
		Tags  []string
	}
	input := streamOf(nil, row{1, "19.9", time.Date(2024, 2, 29, 23, 0, 0, 0, time.UTC), []string{"a"}})
	must(f.Merge(f.ctx, tarn.BatchesOf(input), &tarn.MergeOptions{On: []string{"_row_id"}}))
	wantEqual(t, "columns", fmt.Sprint(must(f.Definition(f.ctx)).Columns[1:3]), "[{price DECIMAL(10, 2) } {day DATE }]")
	f.want(nil, "7 NULL NULL NULL", "8 19.90 2024-02-29 [a]")
}

func TestRowKindReadsTheChangeFeed(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", "bucket=1"))
	f.commit("1, 1", "2, 1")
	f.commit("1, 2", "-D 2", "3, 1")
	type change struct {
		ID   int
		Kind tarn.RowKind `tarn:"_change_type"`
	}
	var changes []change
	for c, err := range tarn.Rows[change](f.ctx, must(f.Changes(f.ctx, &tarn.ChangeOptions{From: 1}))) {
		changes = append(changes, must(c, err))
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.ID - b.ID })
	if want := []change{{1, tarn.UpdateBefore}, {1, tarn.UpdateAfter}, {2, tarn.Delete}, {3, tarn.Insert}}; !slices.Equal(changes, want) {
		t.Errorf("got %v, want %v", changes, want)
	}

	// The same structs can fill a log of the changes.
	log := create(t, define("id INT, _change_type STRING", "", "", ""))
	upsert(f.ctx, log.Table, changes...)
	log.want(nil, "1 update_before", "1 update_after", "2 delete", "3 insert")
	log.commit(`4, "upsert"`)
	wantError(t, firstError(tarn.Rows[change](f.ctx, must(log.Scan(f.ctx, nil)))), tarn.ErrInvalid, `"upsert": not a row kind`)
}

// A row id that stayed zero would name the table's first row to a merge.
func TestRowsFillsLineageThatTheScanDoesNotName(t *testing.T) {
	type row struct {
		S       string
		ID      int64 `tarn:"_row_id"`
		Created int64 `tarn:"_row_created_at_version"`
		Updated int64 `tarn:"_row_last_updated_at_version"`
	}
	def := define("s STRING, n INT", "", "", "")
	def.Lineage = true
	f := create(t, def)
	f.commit(`"a", 1`)
	f.commit(`"b", 2`)
	must(f.Update(f.ctx, map[string]any{"n": 3}, tarn.Eq("s", "b")))

	scan := must(f.Scan(f.ctx, where("s = 'b'")))
	scans := []*tarn.Scan{scan, must(f.Changes(f.ctx, &tarn.ChangeOptions{From: 1}))}
	for split, err := range scan.Splits(f.ctx) {
		scans = append(scans, must(f.ScanSplit(f.ctx, must(split, err))))
	}
	var got []row
	for _, scan := range scans {
		for r, err := range tarn.Rows[row](f.ctx, scan) {
			got = append(got, must(r, err))
		}
	}
	wantEqual(t, "rows of the scan, the feed and the splits", fmt.Sprint(got), "[{b 1 2 3} {b 1 2 3} {b 1 2 3}]")
}

func TestDefinitionOfRefusesAFieldThatCannotBeWritten(t *testing.T) {
	wantError(t, errorOf(tarn.DefinitionOf[struct{ N **int }]()), tarn.ErrInvalid, "**int")
	wantError(t, errorOf(tarn.DefinitionOf[struct{ N []**int }]()), tarn.ErrInvalid, "**int")
}
