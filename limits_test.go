package tarn_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestMergingFilesThatCompressWellKeepsToTheBudget(t *testing.T) {
	const commits, rowsEach, memory = 60, 40, 8 << 20
	type page struct {
		ID   int64
		Body string
	}
	filler := strings.Repeat("lorem ipsum ", 1000)
	for name, body := range map[string]func(id int64) string{
		"distinct values": func(id int64) string { return fmt.Sprint(id, filler) },
		"one value":       func(int64) string { return filler },
	} {
		f := createIn(t, store.Memory(), &tarn.Options{Memory: memory, TempDir: t.TempDir()}, define("id BIGINT, body STRING", "id", "", "bucket=1 write-only=true"))
		w := f.writer(nil)
		for commit := range int64(commits) {
			rows := make([]page, rowsEach)
			for i := range rows {
				id := int64(i)*commits + commit
				rows[i] = page{id, body(id)}
			}
			check(tarn.WriteRows(f.ctx, w, rows))
			must(w.Commit(f.ctx, nil))
		}
		before, next := liveHeap(), int64(0)
		for row, err := range tarn.Rows[page](f.ctx, must(f.Scan(f.ctx, nil))) {
			check(err)
			if row != (page{next, body(next)}) {
				t.Fatalf("%s: row %d is wrong", name, next)
			}
			if next++; next == 1 {
				if held := liveHeap() - before; held > memory*3/2 {
					t.Errorf("%s: the scan holds %d MiB of a budget of %d", name, held>>20, memory>>20)
				}
			}
		}
		wantEqual(t, "rows", next, commits*rowsEach)
	}
}

func TestAPartitionValueTooLongForADirectoryIsRefusedWithItsRow(t *testing.T) {
	f := createIn(t, store.Disk(t.TempDir()), nil, define("p STRING, v INT", "", "p", ""))
	w := f.writer(nil)
	for _, long := range []string{strings.Repeat("a", 254), strings.Repeat("é", 127), strings.Repeat("/", 85)} {
		err := w.Write(f.ctx, batchOf(w.Schema(), `"a", 1`, fmt.Sprintf("%q, 2", long)))
		if bad, ok := errors.AsType[*tarn.ValueError](err); !ok || bad.Row != 1 || bad.Column != "p" {
			t.Errorf("got %v, want an error about row 1 of p", err)
		}
	}
	longest := strings.Repeat("a", 253)
	check(w.Write(f.ctx, batchOf(w.Schema(), fmt.Sprintf("%q, 3", longest))))
	must(w.Commit(f.ctx, nil))
	f.want(nil, longest+" 3")
}
