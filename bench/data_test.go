package main

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestShuffledIsAPermutation(t *testing.T) {
	for _, n := range []uint64{1, 2, 3, 64, 100, 4097} {
		seen := map[uint64]bool{}
		for i := range n {
			v := shuffled(i, n, 1)
			if v >= n || seen[v] {
				t.Fatalf("element %d of %d is %d, which is repeated or out of range", i, n, v)
			}
			seen[v] = true
		}
	}
}

func TestCheckStreamNoticesWrongRows(t *testing.T) {
	const size = 1000
	upsert := workload{keyed: true, setup: []operation{{opWrite, initial}}, timed: operation{opWrite, changes}}
	newest := map[int64]order{}
	for _, d := range []dataset{initial, changes} {
		for row := range d.rows(size) {
			newest[row.id] = row
		}
	}
	var right []order
	for _, row := range newest {
		right = append(right, row)
	}
	altered := slices.Clone(right)
	altered[7].note += "!"
	for name, rows := range map[string][]order{
		"right": right, "altered": altered, "short": right[1:], "repeated": append(slices.Clone(right[1:]), right[2]),
	} {
		path := filepath.Join(t.TempDir(), "rows.arrows")
		if err := writeStream(path, orderSchema, toBatches(slices.Values(rows))); err != nil {
			t.Fatal(err)
		}
		if err := checkStream(path, digestOf(upsert.result(size))); (err == nil) != (name == "right") {
			t.Errorf("%s rows: %v", name, err)
		}
	}
}
