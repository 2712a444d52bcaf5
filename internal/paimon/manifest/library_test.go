package manifest

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// An Avro library serves these tests as a reader and writer that shares no code with ours.

type object = map[string]any

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func libraryWrite(t testing.TB, schema string, records []object, opts ...ocf.WriterOpt) []byte {
	t.Helper()
	var file bytes.Buffer
	w := must(ocf.NewWriter(&file, must(avro.Parse(schema)), append(opts, ocf.WithSchema(schema))...))
	for _, r := range records {
		if err := w.Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// libraryRead leaves out null fields, so that records of older schemas equal those of newer.
func libraryRead(t testing.TB, data []byte) (records []object, schema string) {
	t.Helper()
	r := must(ocf.NewReader(bytes.NewReader(data)))
	for {
		var record any
		err := r.Decode(&record)
		if errors.Is(err, io.EOF) {
			return records, string(r.Metadata()["avro.schema"])
		}
		if err != nil {
			t.Fatal(err)
		}
		dropNulls(record)
		records = append(records, record.(object))
	}
}

func dropNulls(node any) {
	switch node := node.(type) {
	case object:
		maps.DeleteFunc(node, func(_ string, v any) bool { dropNulls(v); return v == nil })
	case []any:
		for _, item := range node {
			dropNulls(item)
		}
	}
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

// Each sample is one row in both forms, with a different value in every field.

func sampleStats(n int64) (Stats, object) {
	return Stats{Min: intRow(n), Max: intRow(n + 1), Nulls: []int64{n + 2, -1}},
		object{"_MIN_VALUES": intRow(n), "_MAX_VALUES": intRow(n + 1), "_NULL_COUNTS": []any{n + 2, nil}}
}

func sampleEntry() (Entry, object) {
	keys, keysObject := sampleStats(20)
	values, valuesObject := sampleStats(30)
	e := Entry{Kind: Delete, Partition: intRow(1), Bucket: 3, TotalBuckets: 4, File: File{
		Name: "data-é.parquet", Size: 1 << 40, Rows: 6, MinKey: intRow(7), MaxKey: intRow(8), KeyStats: keys, ValueStats: values,
		MinSequence: -1 << 63, MaxSequence: 1<<63 - 1, SchemaID: 11, Level: 12, ExtraFiles: []string{"a", "b"},
		CreationTime: Some[int64](13), DeleteRows: Some[int64](14), EmbeddedIndex: []byte{15}, Source: Some[int32](SourceCompact),
		StatsColumns: Some([]string{"c"}), ExternalPath: Some("d"), FirstRowID: Some[int64](16), WriteColumns: Some([]string{"e"}),
	}}
	return e, object{
		"_VERSION": int32(2), "_KIND": int32(1), "_PARTITION": intRow(1), "_BUCKET": int32(3), "_TOTAL_BUCKETS": int32(4),
		"_FILE": object{
			"_FILE_NAME": "data-é.parquet", "_FILE_SIZE": int64(1 << 40), "_ROW_COUNT": int64(6),
			"_MIN_KEY": intRow(7), "_MAX_KEY": intRow(8), "_KEY_STATS": keysObject, "_VALUE_STATS": valuesObject,
			"_MIN_SEQUENCE_NUMBER": int64(-1 << 63), "_MAX_SEQUENCE_NUMBER": int64(1<<63 - 1), "_SCHEMA_ID": int64(11),
			"_LEVEL": int32(12), "_EXTRA_FILES": []any{"a", "b"}, "_CREATION_TIME": time.UnixMilli(13).UTC(),
			"_DELETE_ROW_COUNT": int64(14), "_EMBEDDED_FILE_INDEX": []byte{15}, "_FILE_SOURCE": int32(1),
			"_VALUE_STATS_COLS": []any{"c"}, "_EXTERNAL_PATH": "d", "_FIRST_ROW_ID": int64(16), "_WRITE_COLS": []any{"e"},
		},
	}
}

func sampleMeta() (Meta, object) {
	stats, statsObject := sampleStats(20)
	m := Meta{
		Name: "m", Size: 1, Added: 3, Deleted: 4, PartitionStats: stats, SchemaID: 5,
		MinBucket: Some[int32](-2), MaxBucket: Some[int32](6), MinLevel: Some[int32](0), MaxLevel: Some[int32](7),
		MinRowID: Some[int64](8), MaxRowID: Some[int64](9),
	}
	return m, object{
		"_VERSION": int32(2), "_FILE_NAME": "m", "_FILE_SIZE": int64(1), "_NUM_ADDED_FILES": int64(3),
		"_NUM_DELETED_FILES": int64(4), "_PARTITION_STATS": statsObject, "_SCHEMA_ID": int64(5),
		"_MIN_BUCKET": int32(-2), "_MAX_BUCKET": int32(6), "_MIN_LEVEL": int32(0), "_MAX_LEVEL": int32(7),
		"_MIN_ROW_ID": int64(8), "_MAX_ROW_ID": int64(9),
	}
}

func sampleIndexEntry() (IndexEntry, object) {
	e := IndexEntry{
		Partition: intRow(2), Bucket: 3, Type: "t", Name: "n", Size: 4, Rows: 5, ExternalPath: Some("p"),
		Vectors: Some([]DeletionVector{{DataFile: "d", Offset: 6, Length: 7, Cardinality: Some[int64](8)}}),
		Global:  Some(GlobalIndex{FirstRow: 9, LastRow: 10, FieldID: 11, ExtraFieldIDs: Some([]int32{12}), IndexMeta: []byte{13}, SourceMeta: []byte{14}}),
	}
	return e, object{
		"_VERSION": int32(1), "_KIND": int32(0), "_PARTITION": intRow(2), "_BUCKET": int32(3), "_INDEX_TYPE": "t",
		"_FILE_NAME": "n", "_FILE_SIZE": int64(4), "_ROW_COUNT": int64(5), "_EXTERNAL_PATH": "p",
		"_DELETIONS_VECTORS_RANGES": []any{object{"f0": "d", "f1": int32(6), "f2": int32(7), "_CARDINALITY": int64(8)}},
		"_GLOBAL_INDEX": object{
			"_ROW_RANGE_START": int64(9), "_ROW_RANGE_END": int64(10), "_INDEX_FIELD_ID": int32(11),
			"_EXTRA_FIELD_IDS": []any{int32(12)}, "_INDEX_META": []byte{13}, "_SOURCE_META": []byte{14},
		},
	}
}
