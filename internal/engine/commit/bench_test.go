package commit_test

import (
	"fmt"
	"testing"

	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/store"
)

// BenchmarkCommit times Begin and Apply for one file in a table of a given age. Run it with
// -benchtime 300x, so that the table ages little meanwhile.
func BenchmarkCommit(b *testing.B) {
	for mode, options := range map[string][]string{"scan": nil, "snapshot": {snapshotMode, writeOnly}} {
		w, n := tableOf(store.Disk(b.TempDir()), newSchema(options...)).writer(), 0
		next := func() {
			must.Get(w.apply(w.upsert(named(n))))
			n++
		}
		for _, age := range []int{100, 10_000} {
			b.Run(fmt.Sprint(mode, "/", age), func(b *testing.B) {
				for n < age {
					next()
				}
				for b.Loop() {
					next()
				}
			})
		}
	}
}
