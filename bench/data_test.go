package main

import "testing"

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
