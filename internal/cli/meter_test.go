package cli

import (
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarnlake/tarn"
)

func TestReadings(t *testing.T) {
	for want, r := range map[string]reading{
		"Work: 4s": {},
		"Work 40%: 2,000 rows, 500 rows/s, 6s left":         {rows: 2000, read: 99, share: 0.4},
		"Work 25%: 8.0 MiB read, 2.0 MiB/s, up to 12s left": {read: 8 << 20, written: 1, share: 0.25, atLeast: true},
		"Work: 8.0 MiB written, 2.0 MiB/s, 4s":              {read: 1, written: 8 << 20},
		"Work: 8.0 MiB read, 2.0 MiB/s, 4s":                 {read: 8 << 20, share: 1.5},
		"Work: 4 rows, 1 row/s, 4s":                         {rows: 4, share: 1e-12},
	} {
		if got := r.line("Work", 4*time.Second); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStatusStandsStillUnderAPager(t *testing.T) {
	var count, calls atomic.Int64
	status := whileMoving(&count, func() string { return fmt.Sprint(calls.Add(1)) })
	got := status() + status()
	count.Add(1)
	got += status() + status()
	count.Add(1)
	if got += status(); got != "12334" {
		t.Errorf("got the lines %s, want 12334", got)
	}
}

func TestAScanIsMeasuredAgainstItsFiles(t *testing.T) {
	dir := t.TempDir()
	data := []byte("id,hash\n")
	for id := range uint64(50_000) {
		data = fmt.Appendf(data, "%d,%x\n", id, id*0x9e3779b97f4a7c15)
	}
	writeFile(t, dir, "rows.csv", data)
	run(t, dir, "load", "t", "rows.csv")
	for _, opts := range []*tarn.ScanOptions{{}, {Columns: []string{"id"}}, {Limit: 10}} {
		synctest.Test(t, func(t *testing.T) {
			a := &app{warehouse: filepath.Join(dir, "warehouse"), memory: defaultMemory}
			table := must(a.table(t.Context(), "t"))
			var rows atomic.Int64
			read := a.gauge(&rows, scanEstimate(t.Context(), table, opts))
			if r := read(); r.share != 0 {
				t.Errorf("%+v: before the scan, got %+v", opts, r)
			}
			synctest.Wait()
			for batch, err := range must(table.Scan(t.Context(), opts)).Batches(t.Context()) {
				rows.Add(must(batch, err).NumRows())
			}
			if r := read(); r.share < 0.9 || r.share > 1.5 || r.read == 0 {
				t.Errorf("%+v: after the scan, got %+v", opts, r)
			}
		})
	}
}

func TestReadingAheadIsNotProgress(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "rows.csv", []byte("id\n1\n2\n3\n4\n"))
	run(t, dir, "load", "t", "rows.csv")
	synctest.Test(t, func(t *testing.T) {
		a := &app{warehouse: filepath.Join(dir, "warehouse"), memory: defaultMemory}
		table := must(a.table(t.Context(), "t"))
		var rows atomic.Int64
		scan := func(opts tarn.ScanOptions) estimate { return scanEstimate(t.Context(), table, &opts) }
		size := scan(tarn.ScanOptions{})().bytes
		for name, tt := range map[string]struct {
			rows *atomic.Int64
			most estimate
			want float64
		}{
			"scan":           {&rows, scan(tarn.ScanOptions{}), 0.25},
			"limit":          {&rows, scan(tarn.ScanOptions{Limit: 2}), 0.5},
			"limit past all": {&rows, scan(tarn.ScanOptions{Limit: 100}), 0.25},
			"filter":         {&rows, scan(tarn.ScanOptions{Filter: tarn.Where("id > 1")}), 1},
			"rewrite":        {nil, rewriteEstimate(t.Context(), table), 0.5},
		} {
			all := tt.most()
			read := a.gauge(tt.rows, func() extent { return all })
			read()
			synctest.Wait()
			rows.Store(1)
			a.traffic.read.Add(size)
			if got := read().share; got != tt.want {
				t.Errorf("%s: with every byte read and one row of four done, got the share %v, want %v", name, got, tt.want)
			}
		}
	})
}
