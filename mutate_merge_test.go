package tarn_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/store"
)

// twoStacks has the ids 1 to 3 from snapshot 1, and 4 and 5 from snapshot 2.
func twoStacks(t *testing.T) fixture {
	f := create(t, withLineage(define("id INT, a INT, b STRING", "", "", "write-only=true")))
	f.commit(`1, 10, "p"`, `2, 20, "q"`, `3, null, "r"`)
	f.commit(`4, 40, "s"`, `5, 50, null`)
	return f
}

func TestAMergeStampsOnlyTheRowsThatItMatches(t *testing.T) {
	f := twoStacks(t)
	f.wantMutation(must(f.mergeRows(false, "id INT, a INT", "3, 33", "1, 10")), "snapshot 3: 2 updated, 0 deleted, 0 inserted")
	f.want(lineageOf("id a b"), "1 10 p 0 1 3", "2 20 q 1 1 1", "3 33 r 2 1 3", "4 40 s 3 2 2", "5 50 NULL 4 2 2")
	wantEqual(t, "files", len(f.liveFiles()), 3)

	must(f.mergeRows(false, "_row_id BIGINT, b STRING, a BIGINT", `4, "t", null`, `1, null, 21`))
	f.want(lineageOf("id a b"), "1 10 p 0 1 3", "2 21 NULL 1 1 4", "3 33 r 2 1 3", "4 40 s 3 2 2", "5 NULL t 4 2 4")
}

func TestAMergeAddsColumns(t *testing.T) {
	f := twoStacks(t)
	m := must(f.mergeRows(false, "id INT, c ARRAY<DOUBLE>", "2, [0.5]"))
	wantEqual(t, "added", fmt.Sprint(m.AddedColumns), "[c]")
	f.want(lineageOf("c"), "NULL 0 1 1", "[0.5] 1 1 3", "NULL 2 1 1", "NULL 3 2 2", "NULL 4 2 2")

	must(f.mergeRows(false, "id INT, d INT", "5, 5", "4, 4", "3, 3", "2, 2", "1, 1"))
	f.want(lineageOf("c d"), "NULL 1 0 1 4", "[0.5] 2 1 1 4", "NULL 3 2 1 4", "NULL 4 3 2 4", "NULL 5 4 2 4")
}

func TestRowsThatAMergeInsertsAreCreatedByIt(t *testing.T) {
	f := twoStacks(t)
	must(f.deleteWhere("id = 2"))
	m := must(f.mergeRows(true, "id INT, a INT", "9, 90", "1, 11", "null, 1", "2, 22", "null, 2"))
	f.wantMutation(m, "snapshot 4: 1 updated, 0 deleted, 4 inserted")
	f.want(lineageOf("id a b"), "1 11 p 0 1 4", "3 NULL r 2 1 1", "4 40 s 3 2 2", "5 50 NULL 4 2 2",
		"9 90 NULL 5 4 4", "NULL 1 NULL 6 4 4", "2 22 NULL 7 4 4", "NULL 2 NULL 8 4 4")

	f.wantMutation(must(f.mergeRows(true, "id INT", "1", "7")), "snapshot 5: 0 updated, 0 deleted, 1 inserted")
	f.wantMutation(must(f.mergeRows(true, "id INT", "1", "7")), "snapshot 0: 0 updated, 0 deleted, 0 inserted")
	f.wantMutation(must(f.mergeRows(true, "id INT, c INT")), "snapshot 0: 0 updated, 0 deleted, 0 inserted")

	empty := create(t, withLineage(define("id INT", "", "", "")))
	must(empty.mergeRows(true, "id INT, c INT", "1, 2"))
	empty.want(lineageOf("id c"), "1 2 0 1 1")
}

func TestAKeySetsEveryRowThatHasIt(t *testing.T) {
	f := create(t, withLineage(define("k STRING, d DATE, v INT", "", "", "")))
	f.commit(`"a", "2024-01-01", 1`, `"b", "2024-01-01", 2`, `"a", "2024-01-02", 3`, `null, null, 4`)
	f.commit(`"a", "2024-01-01", 5`)
	f.wantMutation(must(f.mergeRows(false, "k STRING, v INT", `"a", 0`)), "snapshot 3: 3 updated, 0 deleted, 0 inserted")
	must(f.Merge(f.ctx, inputOf("v INT, k STRING, d DATE", 1, `7, "a", "2024-01-01"`), &tarn.MergeOptions{On: []string{"d", "k"}}))
	f.want(lineageOf("v"), "7 0 1 4", "2 1 1 1", "0 2 1 3", "4 3 1 1", "7 4 2 4")
}

func TestABadMergeChangesNothing(t *testing.T) {
	f := create(t, withLineage(define("id INT, p STRING, n INT NOT NULL, x DOUBLE", "", "p", "")))
	f.commit(`1, "a", 1`, `2, "b", 2`, `3, "b", 3`, `null, "b", 4`)
	must(f.deleteWhere("id = 3"))
	for _, c := range []struct {
		insert        bool
		columns, want string
		rows          []string
	}{
		{false, "id INT, c INT", `row 2, column "id", value "2": duplicate key`, []string{"2, 0", "1, 0", "2, 0"}},
		{true, "id INT, c INT", `row 1, column "id", value "9": duplicate key: an earlier row of the input has it too (the first of 2`, []string{"9, 0", "9, 0", "8, 0", "8, 0"}},
		{false, "id INT, c INT", `row 1, column "id", value "9": unmatched key: no row of the table has it (the first of 2`, []string{"1, 0", "9, 0", "3, 0"}},
		{false, "id INT, c INT", `value "NULL": unmatched`, []string{"null, 0"}},
		{false, "_row_id BIGINT, c INT", `value "2": unmatched`, []string{"2, 0"}},
		{false, "_row_id BIGINT, c INT", `value "-1": unmatched`, []string{"-1, 0"}},
		{true, "id INT, c INT", `without the column "n"`, []string{"9, 0"}},
		{false, "id INT, c INT, n INT", `row 701, column "n"`, append(numbered(701, "%d, 0, 0"), "0, 0, null")},
		{false, "id INT, c INT, p STRING", `row 1, column "p", value "a": the matching row has "b"`, []string{`1, 0, "a"`, `2, 0, "a"`}},
		{false, "id INT, p STRING", "no column to write", []string{`1, "a"`}},
		{false, "id INT, _row_id BIGINT", "_row_id is not a column that can be given", []string{"1, 0"}},
		{false, "id INT, N INT", `"n"`, []string{"1, 0"}},
		{false, "id INT, _SEQUENCE_NUMBER INT", "_SEQUENCE_NUMBER", []string{"1, 0"}},
		{false, "idd INT, c INT", `did you mean "id"`, []string{"1, 0"}},
		{false, "x DOUBLE, c INT", "cannot be matched", []string{"1, 0"}},
	} {
		f.wantRefusal(tarn.ErrInvalid, c.want, func() (tarn.Mutation, error) { return f.mergeRows(c.insert, c.columns, c.rows...) })
	}
	broken := errors.New("the input broke")
	f.wantRefusal(broken, "", func() (tarn.Mutation, error) {
		return f.Merge(f.ctx, func(yield func(arrow.RecordBatch, error) bool) {
			for b := range inputOf("id INT, c INT", 1, "1, 0") {
				_ = yield(b, nil) && yield(nil, broken)
			}
		}, &tarn.MergeOptions{On: []string{"id"}})
	})

	must(f.mergeRows(true, "id INT, p STRING, n INT", `1, "a", 10`, `7, "c", 70`))
	f.want(where("n >= 10"), "1 a 10 NULL", "7 c 70 NULL")

	plain := create(t, define("id INT", "", "", ""))
	plain.wantRefusal(tarn.ErrInvalid, "lineage", func() (tarn.Mutation, error) { return plain.mergeRows(false, "id INT, c INT", "1, 1") })
}

func TestBatchesLackAColumnOnlyIfTheColumnsAreNamed(t *testing.T) {
	f := twoStacks(t)
	uneven := func(yield func(arrow.RecordBatch, error) bool) {
		for b := range inputOf("id INT, a INT, c INT", 1, "1, 11, 1") {
			_ = yield(b, nil) && yield(withoutLastColumn(batchOf(arrow.NewSchema(b.Schema().Fields()[:1], nil), "2")), nil)
		}
	}
	opts := &tarn.MergeOptions{On: []string{"id"}}
	f.wantRefusal(tarn.ErrInvalid, "fewer columns", func() (tarn.Mutation, error) { return f.Merge(f.ctx, uneven, opts) })
	opts.Columns = []tarn.Column{{Name: "id"}, {Name: "a"}, {Name: "c", Type: "DECIMAL(3, 1)"}}
	must(f.Merge(f.ctx, uneven, opts))
	f.want(where("id < 3"), "1 11 p 1.0", "2 NULL q NULL")
}

func TestAMergeLargerThanItsMemory(t *testing.T) {
	const rows = 12_000
	for _, shuffled := range []bool{false, true} {
		for _, on := range []string{"k STRING", "_row_id BIGINT"} {
			f := createIn(t, store.Memory(), &tarn.Options{Memory: 256 << 10, TempDir: t.TempDir()}, withLineage(define("k STRING, v STRING", "", "", "")))
			for part := range slices.Chunk(numbered(rows, `"key %d", "old"`), rows/3) {
				f.commit(part...)
			}
			var input, want []string
			for id := range rows {
				key, value, version := fmt.Sprintf(`"key %d"`, id+1), "old", 1+id/(rows/3)
				if on != "k STRING" {
					key = fmt.Sprint(id)
				}
				created := version
				if id%7 != 0 || created == 2 {
					value, version = fmt.Sprint("a value long enough to spill, for ", id), 4
					input = append(input, fmt.Sprintf("%s, %q", key, value))
				}
				want = append(want, fmt.Sprintf("%s %d %d %d", value, id, created, version))
			}
			if shuffled {
				rand.New(rand.NewPCG(1, 1)).Shuffle(len(input), func(i, j int) { input[i], input[j] = input[j], input[i] })
			}
			wantEqual(t, "updated", must(f.mergeRows(false, on+", v STRING", input...)).Updated, int64(len(input)))
			f.want(lineageOf("v"), want...)
		}
	}
}

func TestAGlobalIndexIsNeverLeftStale(t *testing.T) {
	f := twoStacks(t)
	index := manifest.IndexEntry{Partition: binrow.Empty, Type: "btree", Name: "index-0", Size: 1, Rows: 3, Global: manifest.Some(manifest.GlobalIndex{LastRow: 2, FieldID: 2})}
	f.save(meta.ManifestPath("indexes"), must(manifest.EncodeIndex([]manifest.IndexEntry{index}, "zstd")))
	f.editSnapshot(2, map[string]any{"indexManifest": "indexes"})
	f.wantRefusal(tarn.ErrUnsupported, `"a" has a global index`, func() (tarn.Mutation, error) { return f.setWhere("a", 0, "id = 1") })
	f.wantRefusal(tarn.ErrUnsupported, `"a" has a global index`, func() (tarn.Mutation, error) { return f.mergeRows(false, "id INT, a INT, c INT", "1, 1, 1") })
	must(f.setWhere("a", 0, "id = 4"))
	must(f.setWhere("b", "z", "id = 1"))
	must(f.deleteWhere("id < 4"))
	f.want(nil, "4 0 s", "5 50 NULL")
	wantEqual(t, "files, with those that the index refers to", len(f.liveFiles()), 4)
}
