package intake

import (
	"strings"
	"testing"
)

func TestBatchesLeaveRoomForAbsentColumns(t *testing.T) {
	for path, c := range map[string]struct {
		schema string
		most   int64
	}{
		writeFile(t, "a.csv", "id\n"+strings.Repeat("1\n", 5000)): {"id INT, v VECTOR<FLOAT, 1024>", 1024},
		"testdata/rows.parquet":                                   {pyarrowSchema + ", v VECTOR<DOUBLE, 200000>", 2},
	} {
		for b, err := range open(t, Options{}, path).Batches(t.Context(), fieldsOf(t, c.schema), ReadOptions{}) {
			if err != nil {
				t.Fatal(err)
			}
			if rows := b.Record.NumRows(); rows > c.most {
				t.Errorf("%s: a batch has %d rows, want at most %d", path, rows, c.most)
			}
		}
	}
}
