package interop

import (
	"slices"
	"strconv"
	"testing"

	"github.com/tarnlake/tarn"
)

// expectReadOnly checks a table that Tarn must read as Java does, and must not write.
func expectReadOnly(t *testing.T, table Table, want model) {
	t.Helper()
	expect(t, table, Query{}, want.rows(), java, ours)
	for id := range 12 {
		key := strconv.Itoa(id)
		expect(t, table, where("id", "=", key), slices.DeleteFunc(want.rows(), func(row Row) bool { return row[0] != key }), ours)
	}
	expect(t, table, where("turn", "=", "1"), slices.DeleteFunc(want.rows(), func(row Row) bool { return row[2] != "1" }), ours)
	expectUnsupported(t, "writing", ours.Write(t.Context(), table, Commit{Rows: []Row{layoutRow(3, "2", "b")}}))
	_, err := opened(t, table).Verify(t.Context(), &tarn.VerifyOptions{Deep: true})
	check(t, err)
}

func TestPostponedBuckets(t *testing.T) {
	t.Parallel()
	table, g, want := create(t, java, withOptions("keyed", "bucket=-2")), newGenerator(), model{}
	kinds := []int8{insertion, updateAfter, deletion}
	for turn := range 3 {
		check(t, java.Write(t.Context(), table, g.changes(9, kinds))) // these rows wait, unseen
		expectReadOnly(t, table, want)
		// Each partition has a bucket count of its own.
		all := g.changes(turn, kinds)
		for part, buckets := range map[string]int{"east": 2, "west": 5} {
			var c Commit
			for i, row := range all.Rows {
				if row[1] == part {
					c.add(all.Kinds[i], row)
				}
			}
			check(t, java.call(t.Context(), "write-settled", table, struct {
				Commit
				Buckets int `json:"buckets"`
			}{c, buckets}, nil))
		}
		want.apply(all)
	}
	expectReadOnly(t, table, want)
}

func TestKeysThatMoveBetweenPartitions(t *testing.T) {
	t.Parallel()
	table, g, want := withOptions("keyed", "bucket=-1 dynamic-bucket.target-row-num=40"), newGenerator(), model{}
	table.Key = []string{"id"}
	table = create(t, java, table)
	for turn := range 4 {
		c := g.changes(turn, []int8{insertion, updateAfter, deletion})
		for _, row := range c.Rows {
			row[1] = []string{"east", "west", "north"}[g.IntN(3)]
		}
		check(t, java.Write(t.Context(), table, c))
		if want.apply(c); turn == 2 {
			check(t, java.Compact(t.Context(), table, true))
		}
		expectReadOnly(t, table, want)
	}
}
