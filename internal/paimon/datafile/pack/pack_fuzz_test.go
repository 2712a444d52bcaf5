package pack

import (
	"slices"
	"testing"
)

// The ways through a page must agree, or a filter would see other rows than a scan does.
func FuzzDecode(f *testing.F) {
	f.Add(AppendLevels(nil, []uint8{1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0}, 1)[4:], uint8(1), uint16(12))
	f.Add(AppendIndexes(nil, []int32{5, 0, 3, 7, 7, 1, 2, 6, 4}, 8)[1:], uint8(3), uint16(9))
	f.Add(AppendDelta(nil, []int64{1, -5, 1 << 50, 7, 8, 9}), uint8(0), uint16(6))
	f.Add(AppendDelta(nil, slices.Repeat([]int32{3, 1, 4}, 100)), uint8(32), uint16(300))
	f.Fuzz(func(t *testing.T, data []byte, width uint8, count uint16) {
		n := int(count % 2048)
		hybridAgrees(t, data, int(width), n)
		deltaAgrees[int32](t, data, n)
		deltaAgrees[int64](t, data, n)
	})
}

func hybridAgrees(t *testing.T, data []byte, width, n int) {
	var start Hybrid
	if start.Reset(data, width) != nil {
		return
	}
	reading, counting, skipping, asBits := start, start, start, start
	values, tail := make([]int32, n), make([]int32, n-n/3)
	err := reading.Read(values)
	ones, countErr := counting.Count(n, 1)
	if (err == nil) != (countErr == nil) {
		t.Fatalf("reading gives %v, and counting %v", err, countErr)
	}
	if err != nil {
		return
	}
	if want := len(slices.DeleteFunc(slices.Clone(values), func(v int32) bool { return v != 1 })); ones != want {
		t.Fatalf("counted %d ones in %v", ones, values)
	}
	if skipping.Skip(n/3) != nil || skipping.Read(tail) != nil || !slices.Equal(tail, values[n/3:]) {
		t.Fatalf("after a skip, got %v of %v", tail, values)
	}
	if width == 1 {
		if set, err := asBits.ReadBits(make([]byte, n/8+2), 3, n); err == nil && set != ones {
			t.Fatalf("%d bits are set in %v", set, values)
		}
	}
}

func deltaAgrees[T Word](t *testing.T, data []byte, n int) {
	var whole Delta[T]
	if whole.Reset(data) != nil {
		return
	}
	_, afterErr := whole.After()
	n = min(n, whole.Len())
	halves, want, got := whole, make([]T, n), make([]T, n)
	if err := whole.Read(want); err != nil {
		if afterErr == nil {
			t.Fatalf("the values have an end, and cannot be read: %v", err)
		}
		return
	}
	if halves.Read(got[:n/3]) != nil || halves.Read(got[n/3:]) != nil || !slices.Equal(got, want) {
		t.Fatalf("in two reads, got %v for %v", got, want)
	}
}
