package interop

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

// streamed returns what Java's streaming read finds. Only the changes to one key have an order.
func streamed(t *testing.T, table Table) (changes []Row) {
	t.Helper()
	check(t, java.call(t.Context(), "stream", table, nil, &changes))
	slices.SortStableFunc(changes, func(a, b Row) int { return cmp.Compare(spell(a[1]), spell(b[1])) })
	return changes
}

// Java alone writes one table, and is the measure of another that it shares with Tarn. Tarn starts
// and ends there, and each lifts rows onto levels and deletion vectors of the other.
func TestLiftsAndChangelogsInTurns(t *testing.T) {
	t.Parallel()
	const (
		vectors = "deletion-vectors.enabled=true "
		lookup  = "changelog-producer=lookup "
		sum     = "merge-engine=aggregation fields.turn.aggregate-function=sum "
	)
	all, inserts := []int8{insertion, insertion, updateAfter, updateBefore, deletion}, []int8{insertion}
	for name, test := range map[string]struct {
		settings string
		kinds    []int8
	}{
		"vectors":                 {vectors + "target-file-size=1kb", all},
		"wide vectors, lookup":    {vectors + lookup + "deletion-vectors.bitmap64=true index-file-in-data-file-dir=true", all},
		"vectors, input":          {vectors + "changelog-producer=input changelog-file.prefix=log-", all},
		"vectors, sequence field": {vectors + lookup + "sequence.field=turn", inserts},
		"vectors, partial update": {vectors + "merge-engine=partial-update", inserts},
		"vectors, sum":            {vectors + lookup + sum, all},
		"first row":               {lookup + "merge-engine=first-row", inserts},
		"lookup":                  {lookup + "changelog-producer.row-deduplicate=true changelog-producer.row-deduplicate-ignore-fields=note", all},
		"lookup, sum":             {lookup + sum + "data-file.thin-mode=true", inserts},
		"forced, partial update":  {"force-lookup=true merge-engine=partial-update", inserts},
		"input, sum":              {"changelog-producer=input " + sum, inserts},
	} {
		t.Run(name, func(t *testing.T) {
			// Runs stay apart, so that keys are looked up and not merely merged.
			definition := withOptions("keyed", test.settings+" bucket=1 compaction.size-ratio=-90 compaction.max-size-amplification-percent=9999")
			measure, shared, g := create(t, java, definition), create(t, ours, definition), newGenerator()
			var want []Row
			for turn, writer := range []Engine{ours, ours, java, ours, java, ours, ours} {
				var c Commit
				for range 40 {
					note := []any{nil, "a", strconv.Itoa(turn)}[g.IntN(3)]
					c.add(test.kinds[g.IntN(len(test.kinds))], layoutRow(g.IntN(60), strconv.Itoa(g.IntN(3)), note))
				}
				check(t, java.Write(t.Context(), measure, c))
				check(t, writer.Write(t.Context(), shared, c))
				if turn == 5 {
					check(t, java.Compact(t.Context(), measure, true))
					compactByTarn(t, shared, tarn.CompactOptions{Full: true})
				}
				var err error
				want, err = java.Read(t.Context(), measure, Query{})
				check(t, err)
				expect(t, measure, Query{}, want, ours)
				if expect(t, shared, Query{}, want, java, ours); t.Failed() {
					t.Fatalf("after turn %d", turn)
				}
			}
			expect(t, shared, where("turn", "=", "1"), slices.DeleteFunc(slices.Clone(want), func(row Row) bool { return row[2] != "1" }), java, ours)
			if strings.Contains(test.settings, "changelog-producer") {
				got, own := streamed(t, shared), streamed(t, measure)
				for len(own) > 1 && len(got) > 1 && spell(got[0]) == spell(own[0]) {
					got, own = got[1:], own[1:]
				}
				if len(own) == 0 || spell(got) != spell(own) {
					t.Errorf("Java streams\n%.300s\nand from its own table\n%.300s", spell(got), spell(own))
				}
			}
			check(t, java.call(t.Context(), "expire", shared, 6, nil))
			expireByTarn(t, shared, 2)
			expectTidy(t, shared)
			expect(t, shared, Query{}, want, java)
		})
	}
}

// Java keeps the changes of expired snapshots in a directory of their own.
func TestJavasLongLivedChangelogSurvivesCleaning(t *testing.T) {
	t.Parallel()
	table := create(t, java, withOptions("keyed", "changelog-producer=lookup snapshot.num-retained.min=1 snapshot.num-retained.max=1 changelog.num-retained.max=100"))
	for turn, writer := range []Engine{ours, ours, java} {
		check(t, writer.Write(t.Context(), table, Commit{Rows: []Row{layoutRow(0, strconv.Itoa(turn), nil)}}))
	}
	expectTidy(t, table)
	if changes := streamed(t, table); len(changes) != 5 {
		t.Errorf("Java streams %s, want an insert and two updates", spell(changes))
	}
}
