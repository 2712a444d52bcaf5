package changes

import (
	"math"
	"slices"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/read"
)

func TestPortionsCoverEveryRowOnce(t *testing.T) {
	var rows rowSet
	var want []read.RowRange
	for i := range int64(maxRanges + 10) {
		first := math.MaxUint32 - 1000 + 5*i
		rows.addRange(first, 2)
		want = append(want, read.RowRange{From: first, To: first + 2})
	}
	if got := slices.Collect(rows.portions(2)); len(got) != 2 || !slices.Equal(slices.Concat(got...), want) {
		t.Errorf("got %d portions that are not the %d ranges", len(got), len(want))
	}
	whole := []read.RowRange{{From: want[0].From, To: want[len(want)-1].To}}
	if got := slices.Concat(slices.Collect(rows.portions(3))...); !slices.Equal(got, whole) {
		t.Errorf("got %d ranges, want %v", len(got), whole)
	}
}
