package read

import (
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Disjoint divides the files of a keyed bucket into the smallest groups whose key ranges do not overlap.
func Disjoint(key []types.Field, files []*manifest.File) ([][]*manifest.File, error) {
	all, err := sections(key, files)
	groups := make([][]*manifest.File, len(all))
	for i, runs := range all {
		for _, f := range slices.Concat(runs...) {
			groups[i] = append(groups[i], f.File)
		}
	}
	return groups, err
}
