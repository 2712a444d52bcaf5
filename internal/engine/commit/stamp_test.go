package commit

import (
	"testing"

	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

func TestOnlyNewBytesAreStamped(t *testing.T) {
	id := manifest.Some[int64]
	added := []manifest.Entry{
		{File: manifest.File{Name: "new rows", Rows: 10}},
		{File: manifest.File{Name: "new columns", Rows: 5, FirstRowID: id(0)}},
		{File: manifest.File{Name: "compacted", Rows: 7, FirstRowID: id(5), MinSequence: 1, MaxSequence: 3}},
		{File: manifest.File{Name: "restored", Rows: 7, FirstRowID: id(12), MinSequence: 2, MaxSequence: 2}},
		{File: manifest.File{Name: "more new rows", Rows: 1}},
	}
	want := [][3]int64{{100, 9, 9}, {0, 9, 9}, {5, 1, 3}, {12, 2, 2}, {110, 9, 9}}
	for _, size := range []int64{0, 1234} { // learning a file's size changes nothing
		for i := range added {
			added[i].File.Size = size
		}
		stamped, next := stamp(added, 9, 100)
		for i, e := range stamped {
			if got := [3]int64{e.File.FirstRowID.Value, e.File.MinSequence, e.File.MaxSequence}; got != want[i] || next != 111 {
				t.Errorf("%s: got %v and the next id %d, want %v", e.File.Name, got, next, want[i])
			}
		}
	}
}
