package interop

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

func rollBack(t *testing.T, table Table, to tarn.RollbackOptions) {
	t.Helper()
	_, err := opened(t, table).Rollback(t.Context(), &to)
	check(t, err)
}

func tagByTarn(t *testing.T, table Table, name string) {
	t.Helper()
	_, err := opened(t, table).CreateTag(t.Context(), name, nil)
	check(t, err)
}

// eachExpirer runs a test once with each engine's expiry.
func eachExpirer(t *testing.T, test func(t *testing.T, expire func(table Table, keep int))) {
	t.Run("Tarn expires", func(t *testing.T) {
		test(t, func(table Table, keep int) { expireByTarn(t, table, keep) })
	})
	t.Run("Java expires", func(t *testing.T) {
		test(t, func(table Table, keep int) { check(t, java.call(t.Context(), "expire", table, keep, nil)) })
	})
}

func TestKeyedRowsOutliveRollbackAndExpiry(t *testing.T) {
	t.Parallel()
	eachExpirer(t, func(t *testing.T, expire func(Table, int)) {
		g, want := newGenerator(), model{}
		table := create(t, java, withOptions("keyed", "file-index.bloom-filter.columns=turn file-index.in-manifest-threshold=1b"))
		var restored model
		for turn := range 4 {
			c := g.changes(turn, []int8{insertion, updateAfter, deletion})
			check(t, []Engine{java, ours}[turn%2].Write(t.Context(), table, c))
			if want.apply(c); turn == 1 {
				restored = maps.Clone(want)
			}
		}
		compactByTarn(t, table, tarn.CompactOptions{Full: true})
		rollBack(t, table, tarn.RollbackOptions{Snapshot: 2})
		for keep := 5; keep > 0; keep-- {
			expire(table, keep)
			expect(t, table, Query{}, restored.rows(), java, ours)
			expectTidy(t, table)
		}
		c := g.changes(4, []int8{updateAfter, deletion})
		check(t, java.Write(t.Context(), table, c))
		check(t, java.Compact(t.Context(), table, true))
		restored.apply(c)
		expect(t, table, Query{}, restored.rows(), java, ours, python)
	})
}

// withStacks makes a lineage table of two stacks, each with a column file and a deleted row.
func withStacks(t *testing.T, wideVectors bool) (table Table, rows []Row) {
	table = create(t, java, Table{Columns: "id INT, v STRING", Options: map[string]string{
		"row-tracking.enabled": "true", "data-evolution.enabled": "true", "deletion-vectors.enabled": "true",
		"deletion-vectors.bitmap64": fmt.Sprint(wideVectors),
	}}, Commit{Rows: []Row{{"0", "a"}, {"1", "a"}, {"2", "a"}}})
	check(t, ours.Write(t.Context(), table, Commit{Rows: []Row{{"3", "a"}, {"4", "a"}, {"5", "a"}}}))
	_, err := opened(t, table).Update(t.Context(), map[string]any{"v": "b"}, tarn.Where("id IN (0, 5)"))
	check(t, err)
	_, err = opened(t, table).Delete(t.Context(), tarn.Where("id IN (1, 3)"))
	check(t, err)
	return table, []Row{{"0", "b"}, {"2", "a"}, {"4", "a"}, {"5", "b"}}
}

var (
	idsAndVersions = Query{Columns: []string{"id", "_row_id", "_row_created_at_version", "_row_last_updated_at_version"}}
	exactVersions  = []Row{{"0", "0", "1", "3"}, {"2", "2", "1", "1"}, {"4", "4", "2", "2"}, {"5", "5", "2", "3"}}
)

func expectJavasRowIDs(t *testing.T, table Table) {
	t.Helper()
	table.Name += "$row_tracking"
	expect(t, table, Query{Columns: []string{"id", "_ROW_ID"}}, []Row{{"0", "0"}, {"2", "2"}, {"4", "4"}, {"5", "5"}}, java)
}

// expectOfPypaimon allows for its knowing only the 32-bit kind of deletion vector.
func expectOfPypaimon(t *testing.T, table Table, rows []Row, wideVectors bool) {
	t.Helper()
	if !wideVectors {
		expect(t, table, Query{}, rows, python)
	} else if _, err := python.Read(t.Context(), table, Query{}); err == nil || !strings.Contains(err.Error(), "Invalid magic number") {
		t.Errorf("got %v, want pypaimon to fail at a 64-bit vector", err)
	}
}

func TestLineageOutlivesCompactionRollbackAndExpiry(t *testing.T) {
	t.Parallel()
	eachExpirer(t, func(t *testing.T, expire func(Table, int)) {
		for _, wideVectors := range []bool{false, true} {
			table, rows := withStacks(t, wideVectors)
			if c := compactByTarn(t, table, tarn.CompactOptions{Full: true}); c.FilesWritten != 1 {
				t.Fatalf("got %+v, want one file", c)
			}
			expect(t, table, Query{}, rows, java)
			expectOfPypaimon(t, table, rows, wideVectors)
			expect(t, table, where("v", "=", "b"), []Row{rows[0], rows[3]}, java)
			expectJavasRowIDs(t, table)

			check(t, java.Write(t.Context(), table, Commit{Rows: []Row{{"6", "c"}}, Overwrite: true}))
			rollBack(t, table, tarn.RollbackOptions{Snapshot: 4})
			for keep := 6; keep > 0; keep-- {
				expire(table, keep)
				expect(t, table, Query{}, rows, java)
				expect(t, table, idsAndVersions, exactVersions, ours)
				expectTidy(t, table)
			}
			expectOfPypaimon(t, table, rows, wideVectors)
			expectJavasRowIDs(t, table)
			check(t, java.Write(t.Context(), table, Commit{Rows: []Row{{"7", "d"}}}))
			expect(t, table, idsAndVersions, append(exactVersions, Row{"7", "7", "8", "8"}), ours)
		}
	})
}

func TestVersionsOverReportOnceJavaHasCompacted(t *testing.T) {
	t.Parallel()
	table, rows := withStacks(t, false)
	check(t, java.call(t.Context(), "compact-stacks", table, nil, nil))
	expect(t, table, Query{}, rows, java, ours)
	coarse := []Row{{"0", "0", nil, "3"}, {"2", "2", nil, "3"}, {"4", "4", nil, "3"}, {"5", "5", nil, "3"}}
	expect(t, table, idsAndVersions, coarse, ours)

	check(t, ours.Write(t.Context(), table, Commit{Rows: []Row{{"6", "c"}}}))
	compactByTarn(t, table, tarn.CompactOptions{Full: true})
	expect(t, table, idsAndVersions, append(coarse, Row{"6", "6", "6", "6"}), ours)
	expectTidy(t, table)
	rollBack(t, table, tarn.RollbackOptions{Snapshot: 4})
	expect(t, table, idsAndVersions, exactVersions, ours)
}

func TestJavaReadsAPlainTableWhoseVectorsWereApplied(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", "bucket=1 bucket-key=id"} {
		rows := []Row{layoutRow(0, "0", nil), layoutRow(2, "0", nil), layoutRow(4, "1", nil), layoutRow(6, "1", nil)}
		table := create(t, ours, withOptions("append", settings+" deletion-vectors.enabled=true"), Commit{Rows: rows[:2]}, Commit{Rows: rows[2:]})
		_, err := opened(t, table).Delete(t.Context(), tarn.Where("id IN (0, 6)"))
		check(t, err)
		compactByTarn(t, table, tarn.CompactOptions{Full: true})
		expect(t, table, Query{}, rows[1:3], java, ours)
		rollBack(t, table, tarn.RollbackOptions{Snapshot: 3})
		check(t, java.call(t.Context(), "expire", table, 1, nil))
		expect(t, table, Query{}, rows[1:3], java, ours)
		expectTidy(t, table)
	}
}

func TestJavaAndTarnShareTags(t *testing.T) {
	t.Parallel()
	rows := func(turn int) []Row { return []Row{layoutRow(0, fmt.Sprint(turn), nil)} }
	table := create(t, ours, withOptions("keyed", ""))
	for turn, tag := range []string{"by Tarn", "by-java", ""} {
		check(t, ours.Write(t.Context(), table, Commit{Rows: rows(turn), Overwrite: true}))
		switch turn {
		case 0:
			tagByTarn(t, table, tag)
		case 1:
			check(t, java.call(t.Context(), "tag", table, tag, nil))
		}
	}
	check(t, java.call(t.Context(), "expire", table, 1, nil))
	var got []Row
	if check(t, java.call(t.Context(), "read", table, map[string]string{"tag": "by Tarn"}, &got)); spell(got) != spell(rows(0)) {
		t.Errorf("Java reads %s at Tarn's tag, want %s", spell(got), spell(rows(0)))
	}
	rollBack(t, table, tarn.RollbackOptions{Tag: "by Tarn"})
	check(t, java.call(t.Context(), "delete-tag", table, "by Tarn", nil))
	_, err := opened(t, table).DeleteTag(t.Context(), "by-java", nil)
	check(t, err)
	expect(t, table, Query{}, rows(0), java, ours)
	expectTidy(t, table)
}
