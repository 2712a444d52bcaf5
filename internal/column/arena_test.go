package column_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
)

// soiled returns an arena whose memory is all ones.
func soiled() *column.Arena {
	a := new(column.Arena)
	for range 8 {
		copy(column.Alloc[byte](a, 1<<18), slices.Repeat([]byte{0xff}, 1<<18))
	}
	a.Reset()
	return a
}

func TestAnArenaHandsOutSeparateMemoryAndReusesIt(t *testing.T) {
	a := new(column.Arena)
	sizes := []int{1, 0, 700, 3, 100_000, 9, 1 << 20, 5000}
	var first [][]int32
	for round := range 2 {
		var given [][]int32
		for i, n := range sizes {
			given = append(given, column.Alloc[int32](a, n))
			copy(given[i], slices.Repeat([]int32{int32(i)}, n))
		}
		for i, n := range sizes {
			if !slices.Equal(given[i], slices.Repeat([]int32{int32(i)}, n)) {
				t.Errorf("allocation %d was overwritten", i)
			}
		}
		if a.Bytes() < 4<<20 || round > 0 && &first[4][0] != &given[4][0] {
			t.Errorf("round %d: %d bytes, and the memory may not be that of the last", round, a.Bytes())
		}
		first = given
		a.Reset()
	}
}

func TestRowsAndSpansAreCopiedAlikeIntoUsedMemory(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, rows := range [][]int{{1}, {300}, {200, 0, 1, 150}} {
		var sources []column.Batch
		for _, n := range rows {
			sources = append(sources, columntest.Random(rng, fields, n+3).Slice(3, n+3))
		}
		for _, count := range []int{0, 1, 9, 1100} {
			var picks []column.Pick
			var single []column.Span
			for len(picks) < count {
				if source := rng.IntN(len(rows)); rows[source] > 0 {
					p := column.Pick{Source: int32(source), Row: int32(rng.IntN(rows[source]))}
					picks, single = append(picks, p), append(single, column.Span{Source: p.Source, Row: p.Row, Len: 1})
				}
			}
			holdsSpans(t, column.Take(soiled(), sources, picks), sources, single)
		}
		long := []column.Span{{Len: int32(rows[0])}, {Len: 1}, {Row: 1, Len: int32(rows[0] - 1)}}
		holdsSpans(t, column.CopyInto(soiled(), sources, long), sources, long)
	}
}

func TestAFlatBatchComesBackTheSame(t *testing.T) {
	b := columntest.Random(rand.New(rand.NewPCG(3, 3)), fields, 100)
	var dataTypes []arrow.DataType
	for _, c := range b.Columns {
		dataTypes = append(dataTypes, c.DataType())
	}
	spans := []column.Span{{Len: 100}, {Row: 13, Len: 70}, {Row: 5}}
	for row := range int32(30) {
		spans = append(spans, column.Span{Row: row, Len: 1})
	}
	for _, s := range spans {
		flat := b.Slice(int(s.Row), int(s.Row+s.Len)).AppendFlat(slices.Repeat([]byte{0xff}, 1<<16)[:0])
		holdsSpans(t, column.FromFlat(flat, dataTypes, int(s.Len)), []column.Batch{b}, []column.Span{s})
	}
}
