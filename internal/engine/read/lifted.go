package read

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
)

// A lift folds a key's older row into the one that it stores. So of the rows above level 0, only
// that on the lowest level counts, and folding in the others would count them twice.

// byLevel lays the files down again: a run for each level above 0, highest first, and then level 0.
// It also returns the number of the former.
func (s section) byLevel() (runs section, levels int) {
	files := slices.Concat(s...)
	slices.SortFunc(files, func(a, b keyedFile) int {
		return cmp.Or(cmp.Compare(b.Level, a.Level), binrow.CompareKeys(a.keys.Min, b.keys.Min))
	})
	for len(files) > 0 && files[0].Level > 0 {
		n := 1
		for n < len(files) && files[n].Level == files[0].Level {
			n++
		}
		runs, files = append(runs, files[:n]), files[n:]
	}
	return append(runs, layRuns(files)...), len(runs)
}

// lowestLevel merges levels, given highest first, to the row of each key that counts.
func lowestLevel(ctx context.Context, l merge.Layout, levels []merge.Input, opts merge.Options, memory int64, spill *merge.Spill) (merge.Run, error) {
	return merge.Bounded(ctx, merge.Layout{Fields: l.Fields, Key: l.Key, Sequence: merge.None, Kind: l.Kind}, levels, opts, memory, spill)
}
