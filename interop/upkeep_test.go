package interop

import (
	"slices"
	"strconv"
	"testing"

	"github.com/tarnlake/tarn"
)

func opened(t *testing.T, table Table) *tarn.Table {
	t.Helper()
	handle, err := Tarn{}.openTable(t.Context(), table)
	check(t, err)
	return handle
}

func compactByTarn(t *testing.T, table Table, opts tarn.CompactOptions) tarn.Compaction {
	t.Helper()
	c, err := opened(t, table).Compact(t.Context(), &opts)
	check(t, err)
	return c
}

func expireByTarn(t *testing.T, table Table, keep int) {
	t.Helper()
	_, err := opened(t, table).Expire(t.Context(), &tarn.ExpireOptions{Keep: keep})
	check(t, err)
}

// expectTidy checks that no file is missing, damaged or left over.
func expectTidy(t *testing.T, table Table) {
	t.Helper()
	_, err := opened(t, table).Verify(t.Context(), &tarn.VerifyOptions{Deep: true})
	check(t, err)
	orphans, err := opened(t, table).Clean(t.Context(), &tarn.CleanOptions{OlderThan: 1})
	if check(t, err); len(orphans.Files) > 0 {
		t.Errorf("nothing refers to %q", orphans.Files)
	}
}

func TestUpkeepInTurns(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"defaults":    "",
		"small files": "target-file-size=1kb manifest.merge-min-count=3 num-sorted-run.compaction-trigger=3",
		"extra files": "file-index.bloom-filter.columns=turn file-index.in-manifest-threshold=1b manifest.delete-file-drop-stats=true",
	} {
		t.Run(name, func(t *testing.T) {
			g, want := newGenerator(), model{}
			table := create(t, java, withOptions("keyed", settings))
			for turn := range 18 {
				c := g.changes(turn, []int8{insertion, updateAfter, deletion})
				check(t, []Engine{java, ours}[turn%2].Write(t.Context(), table, c))
				want.apply(c)
				switch turn {
				case 2, 14:
					compactByTarn(t, table, tarn.CompactOptions{Full: true})
				case 5, 12, 16:
					check(t, java.Compact(t.Context(), table, turn == 12))
				case 11:
					compactByTarn(t, table, tarn.CompactOptions{Buckets: 2})
				default:
					compactByTarn(t, table, tarn.CompactOptions{})
				}
				switch turn % 4 {
				case 1:
					expireByTarn(t, table, 2)
				case 3:
					check(t, java.call(t.Context(), "expire", table, 2, nil))
				}
				expect(t, table, Query{}, want.rows(), java, ours)
				if expectTidy(t, table); t.Failed() {
					t.Fatalf("after turn %d", turn)
				}
			}
			compactByTarn(t, table, tarn.CompactOptions{Full: true})
			expect(t, table, Query{}, want.rows(), java, python)
			if slices.ContainsFunc(planned(t, table, Query{}), func(f File) bool { return f.Level == 0 }) {
				t.Error("Java finds a file on level 0")
			}
		})
	}
}

func TestJavaTakesOverARaisedLoad(t *testing.T) {
	t.Parallel()
	g, want := newGenerator(), model{}
	var load Commit
	for id := range 5000 {
		var noise []byte
		for range 20 {
			noise = strconv.AppendUint(noise, g.Uint64(), 16)
		}
		load.add(insertion, layoutRow(id, "0", string(noise)))
	}
	table := create(t, ours, withOptions("keyed", "bucket=1 write-only=true"), load)
	want.apply(load)
	for turn := 1; turn <= 12; turn++ {
		c := g.changes(turn, []int8{insertion, updateAfter, deletion})
		check(t, []Engine{java, ours}[turn%2].Write(t.Context(), table, c))
		switch want.apply(c); turn {
		case 5:
			if c := compactByTarn(t, table, tarn.CompactOptions{}); c.FilesMoved != 2 {
				t.Fatalf("the load was not raised: %+v", c)
			}
			expect(t, table, Query{}, want.rows(), java, python)
		case 10, 12:
			check(t, java.Compact(t.Context(), table, turn == 12))
			expect(t, table, Query{}, want.rows(), java, ours)
		}
	}
}

func TestJavasTagsAndBranchesOutliveExpiry(t *testing.T) {
	t.Parallel()
	rows := func(turn int) []Row { return []Row{layoutRow(0, strconv.Itoa(turn), nil)} }
	table := create(t, java, withOptions("keyed", ""), Commit{Rows: rows(0)})
	check(t, java.call(t.Context(), "tag", table, "b", nil))
	check(t, java.call(t.Context(), "branch", table, "b", nil))
	branch := table
	branch.Name += "$branch_b"
	onBranch := []Row{layoutRow(2, "7", nil)}
	check(t, java.Write(t.Context(), branch, Commit{Rows: onBranch}))
	for turn := 1; turn <= 2; turn++ {
		check(t, ours.Write(t.Context(), table, Commit{Rows: rows(turn)}))
		compactByTarn(t, table, tarn.CompactOptions{Full: true})
	}
	expireByTarn(t, table, 1)
	expectTidy(t, table)
	expect(t, branch, Query{}, slices.Concat(rows(0), onBranch), java)
	expect(t, table, Query{}, rows(2), java)
}

func TestJavaReadsCompactedAppendsInOrder(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", "bucket=1 bucket-key=id"} {
		table := create(t, java, withOptions("append", settings+" write-only=true"))
		var want []Row
		for turn := range 8 {
			row := layoutRow(2*(turn*5%8), strconv.Itoa(turn), nil)
			check(t, []Engine{java, ours}[turn%2].Write(t.Context(), table, Commit{Rows: []Row{row}}))
			if want = append(want, row); turn%3 == 2 {
				compactByTarn(t, table, tarn.CompactOptions{Full: true})
				expireByTarn(t, table, 1)
			}
		}
		got, err := java.Read(t.Context(), table, Query{})
		if check(t, err); spell(got) != spell(want) || len(planned(t, table, Query{})) != 3 {
			t.Errorf("%q: Java reads %s, want %s from 3 files", settings, spell(got), spell(want))
		}
		expectTidy(t, table)
	}
}
