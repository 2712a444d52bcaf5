package datafile

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"

	"github.com/tarnlake/tarn/internal/column"
)

func TestEffortFollowsTheValues(t *testing.T) {
	const rows = 3 * trialPages * pageRows
	fields, rng := parseFields(t, "noise BIGINT, hex STRING, words STRING, calms BIGINT"), seeded(1)
	want := batchOf(
		counting(rows, func(int) int64 { return int64(rng.Uint64()) }),
		texts(rows, func(int) string { return fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64()) }),
		texts(rows, func(i int) string { return fmt.Sprint("the number of this row is ", i) }),
		counting(rows, func(i int) int64 {
			if i < pageRows {
				return int64(rng.Uint64())
			}
			return int64(i%7) * 0x123456789abcdef
		}),
	)
	var out bytes.Buffer
	w, err := NewWriter(&out, fields, WriterOptions{NoDeltas: true})
	check(t, err)
	check(t, w.Write(want))
	_, err = w.Close()
	check(t, err)
	bothRead(t, out.Bytes(), fields, want)
	for i, want := range []method{verbatim, quick, thorough, thorough} {
		if got := w.sourceOf[i].effort.method; got != want {
			t.Errorf("%s has method %d, want %d", fields[i].Name, got, want)
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if alone, _ := write(t, fields, WriterOptions{NoDeltas: true}, want); !bytes.Equal(alone, out.Bytes()) {
		t.Error("one core wrote another file")
	}
}

func TestRowGroupsLeaveEarly(t *testing.T) {
	const batches, rows = 10, ampleGroupBytes / 8 / 4
	fields, rng := parseFields(t, "a BIGINT"), seeded(1)
	b := batchOf(counting(rows, func(int) int64 { return int64(rng.Uint64()) }))
	for full, groups := range map[bool]int{false: 3, true: 1} {
		var out bytes.Buffer
		w, err := NewWriter(&out, fields, WriterOptions{FullGroups: full})
		check(t, err)
		var want []column.Batch
		for range batches {
			check(t, w.Write(b))
			want = append(want, b)
		}
		if !full && out.Len() < ampleGroupBytes {
			t.Errorf("%d bytes were stored before the end", out.Len())
		}
		_, err = w.Close()
		check(t, err)
		if got := len(open(t, out.Bytes()).meta.RowGroups); got != groups {
			t.Errorf("FullGroups %t gives %d row groups, want %d", full, got, groups)
		}
		sameRows(t, fields, read(t, out.Bytes(), fields, ReadOptions{}), want...)
	}
}
