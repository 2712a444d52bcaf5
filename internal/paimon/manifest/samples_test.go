package manifest

import (
	"os"
	"testing"

	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decodeEntries(data []byte, opts DecodeOptions) (entries []Entry, err error) {
	err = Decode(data, opts, func(e *Entry) error {
		entries = append(entries, e.Clone())
		return nil
	})
	return entries, err
}

func encodeEntries(t testing.TB, partition []types.Field, codec string, entries ...Entry) ([]byte, Meta) {
	t.Helper()
	w := must(NewWriter(partition, codec))
	for i := range entries {
		if err := w.Append(&entries[i]); err != nil {
			t.Fatal(err)
		}
	}
	data, m, err := w.Finish("manifest-0")
	if err != nil {
		t.Fatal(err)
	}
	return data, m
}

var oneInt = []types.Field{{Name: "n", Type: types.Type{Kind: types.Int}}}

func intRow(n int64) []byte { return binrow.Encode(oneInt, []types.Value{types.IntValue(n)}) }

// Each sample has a different value in every field. interop/libraries has the same rows as an Avro
// library sees them, and holds the files testdata/sample-*.avro to those.

func sampleStats(n int64) Stats {
	return Stats{Min: intRow(n), Max: intRow(n + 1), Nulls: []int64{n + 2, -1}}
}

func sampleEntry() Entry {
	return Entry{Kind: Delete, Partition: intRow(1), Bucket: 3, TotalBuckets: 4, File: File{
		Name: "data-é.parquet", Size: 1 << 40, Rows: 6, MinKey: intRow(7), MaxKey: intRow(8), KeyStats: sampleStats(20), ValueStats: sampleStats(30),
		MinSequence: -1 << 63, MaxSequence: 1<<63 - 1, SchemaID: 11, Level: 12, ExtraFiles: []string{"a", "b"},
		CreationTime: Some[int64](13), DeleteRows: Some[int64](14), EmbeddedIndex: []byte{15}, Source: Some[int32](SourceCompact),
		StatsColumns: Some([]string{"c"}), ExternalPath: Some("d"), FirstRowID: Some[int64](16), WriteColumns: Some([]string{"e"}),
	}}
}

func sampleMeta() Meta {
	return Meta{
		Name: "m", Size: 1, Added: 3, Deleted: 4, PartitionStats: sampleStats(20), SchemaID: 5,
		MinBucket: Some[int32](-2), MaxBucket: Some[int32](6), MinLevel: Some[int32](0), MaxLevel: Some[int32](7),
		MinRowID: Some[int64](8), MaxRowID: Some[int64](9),
	}
}

func sampleIndexEntry() IndexEntry {
	return IndexEntry{
		Partition: intRow(2), Bucket: 3, Type: "t", Name: "n", Size: 4, Rows: 5, ExternalPath: Some("p"),
		Vectors: Some([]DeletionVector{{DataFile: "d", Offset: 6, Length: 7, Cardinality: Some[int64](8)}}),
		Global:  Some(GlobalIndex{FirstRow: 9, LastRow: 10, FieldID: 11, ExtraFieldIDs: Some([]int32{12}), IndexMeta: []byte{13}, SourceMeta: []byte{14}}),
	}
}

func sampleFile(name string) []byte { return must(os.ReadFile("testdata/sample-" + name + ".avro")) }

// strangeFile holds the sample entry twice, under a schema that no known writer has: fields reversed,
// every one nullable with null second, and beside each record's fields one of every Avro type.
func strangeFile() []byte { return sampleFile("strange") }
