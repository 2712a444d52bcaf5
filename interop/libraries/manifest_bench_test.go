package libraries

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// tableEntries describes files of a keyed table with ten columns, a thousand to a partition.
func tableEntries(n int) []manifest.Entry {
	rng := rand.New(rand.NewPCG(1, 1))
	stats := func(columns int) manifest.Stats {
		all := make([]types.Stats, columns)
		for i := range all {
			all[i] = types.Stats{Min: types.IntValue(rng.Int64N(1000)), Max: types.IntValue(rng.Int64N(1 << 30)), Nulls: rng.Int64N(3)}
		}
		return manifest.EncodeStats(slices.Repeat(oneInt, columns), all)
	}
	entries := make([]manifest.Entry, n)
	for i := range entries {
		key := stats(1)
		entries[i] = manifest.Entry{Partition: intRow(int64(i / 1000)), Bucket: int32(i % 16), TotalBuckets: 16, File: manifest.File{
			Name: fmt.Sprintf("data-%016x-%016x-0.parquet", rng.Uint64(), rng.Uint64()), Size: rng.Int64N(1 << 27), Rows: rng.Int64N(1 << 20),
			MinKey: key.Min, MaxKey: key.Max, KeyStats: key, ValueStats: stats(10), MinSequence: int64(i), MaxSequence: int64(i),
			CreationTime: manifest.Some(1<<40 + int64(i)), DeleteRows: manifest.Some[int64](0), Source: manifest.Some[int32](manifest.SourceAppend),
		}}
	}
	return entries
}

func tableManifest(entries int) []byte {
	data, _, err := encodeEntries(tableEntries(entries), "zstd")
	return must.Get(data, err)
}

const benchEntries = 20_000

// plannedEntry is what planning needs of an entry, for the library to fill.
type plannedEntry struct {
	Kind         int32  `avro:"_KIND"`
	Partition    []byte `avro:"_PARTITION"`
	Bucket       int32  `avro:"_BUCKET"`
	TotalBuckets int32  `avro:"_TOTAL_BUCKETS"`
	File         struct {
		Name        string `avro:"_FILE_NAME"`
		Size        int64  `avro:"_FILE_SIZE"`
		Rows        int64  `avro:"_ROW_COUNT"`
		MinKey      []byte `avro:"_MIN_KEY"`
		MaxKey      []byte `avro:"_MAX_KEY"`
		MinSequence int64  `avro:"_MIN_SEQUENCE_NUMBER"`
		MaxSequence int64  `avro:"_MAX_SEQUENCE_NUMBER"`
		SchemaID    int64  `avro:"_SCHEMA_ID"`
		Level       int32  `avro:"_LEVEL"`
		DeleteRows  *int64 `avro:"_DELETE_ROW_COUNT"`
	} `avro:"_FILE"`
}

func libraryDecode(b *testing.B, data []byte) {
	r := must.Get(ocf.NewReader(bytes.NewReader(data), ocf.WithDecodeOpts(avro.SkipUnknown(), avro.AliasInput())))
	var e plannedEntry
	var err error
	for err == nil {
		err = r.Decode(&e)
	}
	if closeErr := r.Close(); !errors.Is(err, io.EOF) || closeErr != nil {
		b.Fatal(err, closeErr)
	}
}

// BenchmarkManifestDecode is to be compared between "no statistics" and "library", which reads less.
func BenchmarkManifestDecode(b *testing.B) {
	for size, data := range map[string][]byte{"large": tableManifest(benchEntries), "tiny": tableManifest(4)} {
		for name, opts := range map[string]manifest.DecodeOptions{
			"whole":         {},
			"no statistics": {SkipKeyStats: true, SkipValueStats: true},
			"none kept":     {Keep: func(manifest.Kind, []byte, int32, int32) bool { return false }},
		} {
			b.Run(size+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if err := manifest.Decode(data, opts, func(*manifest.Entry) error { return nil }); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		b.Run(size+"/library", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				libraryDecode(b, data)
			}
		})
	}
}

// BenchmarkManifestWrite writes a manifest and the list that names it.
func BenchmarkManifestWrite(b *testing.B) {
	for size, entries := range map[string][]manifest.Entry{"large": tableEntries(benchEntries), "tiny": tableEntries(4)} {
		b.Run(size, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, m, err := encodeEntries(entries, "zstd")
				must.Get(manifest.EncodeList([]manifest.Meta{must.Get(m, err)}, "zstd"))
			}
		})
	}
}
