package tarn_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tarnlake/tarn"
)

// mutableKinds has a table of each kind that changes rows in its own way.
var mutableKinds = map[string]tarn.Definition{
	"lineage":             withLineage(define("id INT, a INT, b STRING", "", "", "")),
	"lineage, 64 bits":    withLineage(define("id INT, a INT, b STRING", "", "", "deletion-vectors.bitmap64=true")),
	"vectors":             define("id INT, a INT, b STRING", "", "", "deletion-vectors.enabled=true write-only=true"),
	"vectors and buckets": define("id INT, a INT, b STRING", "", "", "deletion-vectors.enabled=true bucket=2 bucket-key=id write-only=true"),
	"append":              define("id INT, a INT, b STRING", "", "", ""),
	"append and buckets":  define("id INT, a INT, b STRING", "", "", "bucket=2 bucket-key=id"),
	"keyed":               define("id INT, a INT, b STRING", "id", "", "bucket=1"),
}

func eachMutableKind(t *testing.T, test func(t *testing.T, f fixture)) {
	for name, def := range mutableKinds {
		t.Run(name, func(t *testing.T) {
			f := create(t, def)
			f.commit(`1, 10, "p"`, `2, 20, "q"`, `3, null, "r"`)
			f.commit(`4, 40, "s"`, `5, 50, null`)
			test(t, f)
		})
	}
}

func TestUpdateAndDeleteTreatNullAsSQLDoes(t *testing.T) {
	eachMutableKind(t, func(t *testing.T, f fixture) {
		m := must(f.Update(f.ctx, map[string]any{"b": "new", "a": nil}, tarn.Where("a <> 20 AND id < 5")))
		f.wantMutation(m, "snapshot 3: 2 updated, 0 deleted, 0 inserted")
		f.want(nil, "1 NULL new", "2 20 q", "3 NULL r", "4 NULL new", "5 50 NULL")
		f.wantMutation(must(f.deleteWhere("NOT b = 'new'")), "snapshot 4: 0 updated, 2 deleted, 0 inserted")
		f.want(nil, "1 NULL new", "4 NULL new", "5 50 NULL")
		wantEqual(t, "rows under a limit", must(must(f.Scan(f.ctx, &tarn.ScanOptions{Limit: 2})).Count(f.ctx)), 2)

		f.wantMutation(must(f.deleteWhere("id = 2")), "snapshot 0: 0 updated, 0 deleted, 0 inserted")
		f.wantMutation(must(f.setWhere("a", 1, "id = 2 OR a = NULL")), "snapshot 0: 0 updated, 0 deleted, 0 inserted")
		f.wantMutation(must(f.Delete(f.ctx, tarn.Where("TRUE"))), "snapshot 5: 0 updated, 3 deleted, 0 inserted")
		f.want(nil)
		f.want(&tarn.ScanOptions{Snapshot: 2}, "1 10 p", "2 20 q", "3 NULL r", "4 40 s", "5 50 NULL")
		must(f.Verify(f.ctx, thorough))
	})
}

func TestVersionsUnderUpdateAndDelete(t *testing.T) {
	f := twoStacks(t)
	must(f.setWhere("a", 20, "id = 2")) // the value that it has
	must(f.deleteWhere("id = 1"))
	f.want(lineageOf("id"), "2 1 1 3", "3 2 1 1", "4 3 2 2", "5 4 2 2")
	must(f.setWhere("b", "z", "_row_last_updated_at_version = 2 OR _row_id = 0"))
	f.commit("1")
	f.want(lineageOf("id"), "2 1 1 3", "3 2 1 1", "4 3 2 5", "5 4 2 5", "1 5 6 6")

	must(f.deleteWhere("id <= 3"))
	wantEqual(t, "files, after two stacks went whole", len(f.liveFiles()), 2)
	f.commit("1")
	f.want(lineageOf("id"), "4 3 2 5", "5 4 2 5", "1 6 8 8")
}

func TestOnlyFilesWithAMatchAreRewritten(t *testing.T) {
	f := create(t, define("id INT, p INT", "", "p", ""))
	f.commit("1, 1", "9, 1")
	kept := f.liveFiles()[0]
	f.commit("2, 1", "5, 1", "6, 1")
	must(f.deleteWhere("id = 5"))
	must(f.setWhere("p", 2, "id = 6"))
	f.want(where("p = 1"), "1 1", "9 1", "2 1")
	f.want(where("p = 2"), "6 2")
	if files := f.liveFiles(); len(files) != 3 || !strings.Contains(strings.Join(files, " "), kept) {
		t.Errorf("got the files %q, want three with %s", files, kept)
	}
}

func TestAnUpdateTakesTheValuesThatAFilterDoes(t *testing.T) {
	f := create(t, define("n TINYINT NOT NULL, d DECIMAL(4, 1), s VARCHAR(2), day DATE, at TIMESTAMP(0), l ARRAY<INT>", "", "", ""))
	f.commit(`1, null, null, null, null, [1]`)
	must(f.Update(f.ctx, map[string]any{"n": "7", "d": 0.5, "s": "éé", "day": "2024-02-29", "at": time.Unix(60, 0), "l": nil}, tarn.Where("TRUE")))
	f.want(nil, "7 0.5 éé 2024-02-29 1970-01-01T00:01:00 NULL")
	for _, c := range []struct {
		column string
		value  any
	}{
		{"n", 128}, {"n", 1.5}, {"n", nil}, {"n", "x"}, {"d", 0.55}, {"d", 1000}, {"s", "abc"}, {"s", 1}, {"s", "\xff"},
		{"day", "2024-01-01 01:00:00"}, {"at", time.Unix(0, 1e6)}, {"l", []int{1}}, {"n", struct{}{}}, {"missing", 1}, {"_row_id", 1},
	} {
		f.wantRefusal(tarn.ErrInvalid, c.column, func() (tarn.Mutation, error) { return f.setWhere(c.column, c.value, "n = 0") })
	}
	f.wantRefusal(tarn.ErrInvalid, "needs a column", func() (tarn.Mutation, error) { return f.Update(f.ctx, nil, tarn.Where("TRUE")) })
	f.wantRefusal(tarn.ErrInvalid, "lineage", func() (tarn.Mutation, error) { return f.deleteWhere("_row_id = 0") })
	f.wantRefusal(tarn.ErrInvalid, "position", func() (tarn.Mutation, error) { return f.deleteWhere("n = ") })
}

func TestAFilterThatWasNeverSetChangesNoRow(t *testing.T) {
	f := create(t, define("id INT, `a\"b` INT", "id", "", "bucket=1"))
	f.commit("1, 1", "2, 2", "3, 3")
	var unset tarn.Filter
	for _, filter := range []tarn.Filter{unset, tarn.And(), tarn.And(unset), tarn.Or(unset, tarn.Eq("id", 1)), tarn.Not(tarn.Not(unset))} {
		f.wantRefusal(tarn.ErrInvalid, `Where("TRUE")`, func() (tarn.Mutation, error) { return f.Delete(f.ctx, filter) })
		f.wantRefusal(tarn.ErrInvalid, `Where("TRUE")`, func() (tarn.Mutation, error) { return f.Update(f.ctx, map[string]any{`a"b`: 0}, filter) })
	}
	for _, filter := range []tarn.Filter{tarn.Or(), tarn.In("id"), tarn.And(unset, tarn.Where(`"a""b" > ?`, 2))} {
		must(f.Delete(f.ctx, filter))
	}
	f.want(nil, "1 1", "2 2")
}

func TestADeleteKeepsWhatAKeyedRowMustHave(t *testing.T) {
	f := create(t, define("p INT, id INT, n INT NOT NULL, s STRING", "p id", "p", "bucket=2"))
	f.commit(`1, 1, 1, "a"`, `2, 1, 2, "b"`, `2, 2, 3, "c"`)
	f.commit(`2, 2, 3, "b"`, `2, 1, 2, "c"`)
	must(f.deleteWhere("s = 'b'"))
	f.want(nil, "1 1 1 a", "2 1 2 c")
	f.wantTidy()
}

func TestWhatCannotBeChangedRightlyIsRefused(t *testing.T) {
	const columns = "id INT, p INT, a INT"
	for _, c := range []struct {
		def       tarn.Definition
		set, want string // a delete if set is empty
	}{
		{define(columns, "id p", "p", "bucket=1"), "id", `key column "id"`},
		{define(columns, "id p", "p", "bucket=1"), "p", `key column "p"`},
		{withLineage(define(columns, "", "p", "")), "p", `partition column "p"`},
		{define(columns, "", "", "row-tracking.enabled=true"), "a", "without data-evolution.enabled"},
		{define(columns, "", "", "row-tracking.enabled=true"), "", "without data-evolution.enabled"},
		{define(columns, "", "", "row-tracking.enabled=true data-evolution.enabled=true"), "", "without deletion-vectors.enabled"},
	} {
		f := create(t, c.def)
		f.commit("1, 1, 1")
		f.wantRefusal(tarn.ErrUnsupported, c.want, func() (tarn.Mutation, error) {
			if c.set == "" {
				return f.deleteWhere("id = 1")
			}
			return f.setWhere(c.set, 2, "id = 1")
		})
	}
	f := create(t, define(columns, "id", "", "bucket=1"))
	f.alter(1, `{"options": {"bucket": "1", "merge-engine": "first-row", "changelog-producer": "lookup"}}`)
	f.wantRefusal(tarn.ErrUnsupported, "changelog-producer", func() (tarn.Mutation, error) { return f.setWhere("a", 2, "id = 1") })
}
