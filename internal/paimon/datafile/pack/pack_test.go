package pack

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

// runs returns values of a bit width, with repeats both long and short.
func runs[T Word](rng *rand.Rand, width int) (values []T) {
	for range 1 + rng.IntN(200) {
		repeats := []int{1, 1, 1, 1, 1, 3, 9, 40}[rng.IntN(8)]
		values = append(values, slices.Repeat([]T{T(rng.Uint64() >> (64 - width))}, repeats)...)
	}
	return values
}

// readsBack reads in pieces of random length.
func readsBack[T Word](t *testing.T, rng *rand.Rand, width int, read func([]T) error, want []T) {
	t.Helper()
	got := make([]T, len(want))
	for rest := got; len(rest) > 0; {
		n := 1 + rng.IntN(min(len(rest), 100))
		if err := read(rest[:n]); err != nil {
			t.Fatalf("width %d: %v", width, err)
		}
		rest = rest[n:]
	}
	if !slices.Equal(got, want) {
		t.Fatalf("width %d:\n got %v\nwant %v", width, got, want)
	}
}

func TestHybridEveryWidth(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for width := 1; width < 32; width++ {
		mixed := runs[int32](rng, width)
		same := slices.Repeat(mixed[:1], 200)
		for i, page := range [][]byte{AppendIndexes(nil, mixed, 1<<width), AppendRepeatedIndex(nil, same[0], len(same), 1<<width)} {
			var h Hybrid
			if err := h.Reset(slices.Clip(page[1:]), int(page[0])); err != nil {
				t.Fatal(err)
			}
			readsBack(t, rng, width, h.Read, [][]int32{mixed, same}[i])
			if err := h.Read(make([]int32, 8)); !errors.Is(err, ErrShort) {
				t.Fatalf("width %d, beyond the end: %v", width, err)
			}
		}
	}
}

func TestHybridByHand(t *testing.T) {
	// Five times 6, and then the example in Parquet's description: 0 to 7 in three bits each.
	var h Hybrid
	if err := h.Reset([]byte{5 << 1, 6, 1<<1 | 1, 0b10001000, 0b11000110, 0b11111010}, 3); err != nil {
		t.Fatal(err)
	}
	for _, want := range []int{3, 2, 0} {
		if value, taken, err := h.SkipRun(3); err != nil || taken != want || taken > 0 && value != 6 {
			t.Fatalf("took %d times %d, want %d: %v", taken, value, want, err)
		}
	}
	readsBack(t, rand.New(rand.NewPCG(1, 1)), 3, h.Read, []int32{0, 1, 2, 3, 4, 5, 6, 7})
}

func TestLevelsAsBits(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	for range 50 {
		values := runs[int32](rng, 1)
		levels := make([]uint8, len(values))
		for i, v := range values {
			levels[i] = uint8(v)
		}
		var h Hybrid
		err := h.Reset(AppendLevels(nil, levels, 1)[4:], 1)
		got, cut := make([]byte, (len(values)+7)/8), rng.IntN(len(values))
		first, err1 := h.ReadBits(got, 0, cut)
		second, err2 := h.ReadBits(got, cut, len(values)-cut)
		if err := errors.Join(err, err1, err2); err != nil ||
			!bytes.Equal(got, AppendBits(nil, values)) || first+second != bytes.Count(levels, []byte{1}) {
			t.Fatalf("%v gave %08b with %d set: %v", levels, got, first+second, err)
		}
	}
}

func TestDeltaEveryWidth(t *testing.T) {
	t.Run("int32", func(t *testing.T) { testDelta[int32](t, 32) })
	t.Run("int64", func(t *testing.T) { testDelta[int64](t, 64) })
}

func testDelta[T Word](t *testing.T, widest int) {
	rng := rand.New(rand.NewPCG(3, 1))
	for width := range widest + 1 {
		want := runs[T](rng, width)
		var d Delta[T]
		if err := d.Reset(slices.Clip(append(AppendDelta(nil, want), "next"...))); err != nil {
			t.Fatal(err)
		}
		if rest, err := d.After(); string(rest) != "next" {
			t.Fatalf("width %d: followed by %q: %v", width, rest, err)
		}
		readsBack(t, rng, width, d.Read, want)
		if err := d.Read(make([]T, 1)); !errors.Is(err, ErrShort) {
			t.Fatalf("width %d, beyond the end: %v", width, err)
		}
	}
}

func TestMalformedDeltas(t *testing.T) {
	for name, page := range map[string][]byte{
		"empty":              {},
		"no miniblocks":      {8, 0, 2, 0},
		"uneven miniblocks":  {8, 3, 2, 0},
		"no block":           {8, 1, 2, 0},
		"too wide":           append([]byte{8, 1, 2, 0, 0, 33}, make([]byte, 33)...),
		"miniblock is short": {8, 1, 2, 0, 0, 9, 1},
	} {
		var d Delta[int32]
		if d.Reset(page) == nil && d.Read(make([]int32, 2)) == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
