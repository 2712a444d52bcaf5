package main

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

// The coordinator starts its own executable, which here is the test's.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "worker" {
		main()
		return
	}
	m.Run()
}

func TestAllWorkersOrNone(t *testing.T) {
	dir := t.TempDir()
	err := coordinate(t.Context(), dir, []string{"9", "nine"})
	if err == nil || !strings.Contains(err.Error(), "sensor nine") {
		t.Fatalf("got %v, want the failure of a worker", err)
	}
	if err := coordinate(t.Context(), dir, []string{"1", "2", "3"}); err != nil {
		t.Fatal(err)
	}

	table, err := openTable(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	scan, err := table.Scan(t.Context(), &tarn.ScanOptions{Snapshot: 1})
	if err != nil {
		t.Fatal(err)
	}
	got := map[int64]int{}
	for row, err := range tarn.Rows[reading](t.Context(), scan) {
		if err != nil || row.Value != float64(row.Sensor)+float64(row.Minute)/4 {
			t.Fatalf("read %+v, %v", row, err)
		}
		got[row.Sensor]++
	}
	if want := (map[int64]int{1: rowsPerWorker, 2: rowsPerWorker, 3: rowsPerWorker}); !maps.Equal(got, want) {
		t.Errorf("the first snapshot has %v rows by sensor, want %v", got, want)
	}
}
