package intake

import (
	"fmt"
	"strings"
	"testing"
)

func TestThousandsOfColumnsComeInFewBatches(t *testing.T) {
	const columns, rows = 8000, 100
	names := make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	row := strings.Repeat("1234567,", columns-1) + "1234567\n"
	in := open(t, Options{}, writeFile(t, "a.csv", strings.Join(names, ",")+"\n"+strings.Repeat(row, rows)))
	inferred, err := in.Infer(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var batches, got int64
	for b, err := range in.Batches(t.Context(), inferred.Fields, ReadOptions{}) {
		if err != nil {
			t.Fatal(err)
		}
		batches, got = batches+1, got+b.Record.NumRows()
	}
	if got != rows || batches > 5 {
		t.Errorf("%d rows in %d batches", got, batches)
	}
}
