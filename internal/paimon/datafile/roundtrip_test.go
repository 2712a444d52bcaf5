package datafile

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
)

var codecs = []string{"zstd", "snappy", "gzip", "lz4", "none"}

func TestRoundTrip(t *testing.T) {
	fields := columntest.AllTypes()
	for seed := range 20 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := seeded(seed)
			var batches []column.Batch
			for range rng.IntN(4) {
				batches = append(batches, columntest.Random(rng, fields, rng.IntN([]int{3, 100, 1500}[rng.IntN(3)])))
			}
			data, _ := write(t, fields, WriterOptions{
				Codec: codecs[seed%len(codecs)], RowGroupBytes: []int64{0, 200 << 10, 1 << 20}[seed%3],
			}, batches...)
			got := read(t, data, fields, ReadOptions{
				BatchRows: []int{0, 37, 256}[rng.IntN(3)], BatchBytes: int64(rng.IntN(2)) << 16, BufferBytes: int64(rng.IntN(2)),
			})
			sameRows(t, fields, got, batches...)
		})
	}
}

// Coders are shared, so one that a bubble owned would end the process when the next used it.
func TestInSynctestBubbles(t *testing.T) {
	fields := parseFields(t, "a STRING")
	want := columntest.Random(seeded(1), fields, 100)
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			data, _ := write(t, fields, WriterOptions{ZstdLevel: 7}, want)
			sameRows(t, fields, read(t, data, fields, ReadOptions{}), want)
		})
	}
}
