package read

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var integerKey = []types.Field{{Name: "id", Type: types.Type{Kind: types.BigInt, NotNull: true}}}

func fileOf(low, high, sequence int64) *manifest.File {
	return &manifest.File{
		Name: fmt.Sprint(low, "-", high, "@", sequence), MinSequence: sequence, MaxSequence: sequence,
		MinKey: binrow.Encode(integerKey, []types.Value{types.IntValue(low)}),
		MaxKey: binrow.Encode(integerKey, []types.Value{types.IntValue(high)}),
	}
}

func TestOverlappingFilesShareASectionWithTheYoungerInALaterRun(t *testing.T) {
	type spot struct {
		keyedFile
		section, run int
	}
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var files []*manifest.File
		for _, sequence := range rng.Perm(1 + rng.IntN(20)) {
			low := rng.Int64N(100) - 50
			files = append(files, fileOf(low, low+rng.Int64N(15), int64(sequence)))
		}
		all, err := sections(integerKey, files)
		if err != nil {
			t.Fatal(err)
		}
		var spots []spot
		for s, runs := range all {
			if len(runs) == 1 && len(runs[0]) > 1 {
				t.Fatalf("seed %d: disjoint files share a section", seed)
			}
			for r, run := range runs {
				for _, f := range run {
					spots = append(spots, spot{f, s, r})
				}
			}
		}
		if len(spots) != len(files) {
			t.Fatalf("seed %d: %d of %d files are placed", seed, len(spots), len(files))
		}
		for i, a := range spots {
			for _, b := range spots[i+1:] {
				inOrder := a.keys.Before(b.keys)
				if a.section == b.section && a.run != b.run {
					inOrder = !a.keys.Overlaps(b.keys) || a.MaxSequence < b.MaxSequence
				}
				if !inOrder {
					t.Fatalf("seed %d: %s comes before %s", seed, a.Name, b.Name)
				}
			}
		}
	}
}

func TestTheFilesOfOneLoadAreOneRun(t *testing.T) {
	all, err := sections(integerKey, []*manifest.File{fileOf(20, 29, 0), fileOf(0, 9, 0), fileOf(10, 19, 0), fileOf(9, 20, 1)})
	if err != nil || len(all) != 1 || len(all[0]) != 2 || len(all[0][0]) != 3 {
		t.Errorf("got %v, %v", all, err)
	}
}
