package libraries

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twmb/avro/ocf"

	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var update = flag.Bool("update", false, "write the sample files of the package manifest again")

var oneInt = []types.Field{{Name: "n", Type: types.Type{Kind: types.Int}}}

func intRow(n int64) []byte { return binrow.Encode(oneInt, []types.Value{types.IntValue(n)}) }

// Each sample has a different value in every field. The tests of the package manifest have the
// same rows as structs.

func sampleStats(n int64) object {
	return object{"_MIN_VALUES": intRow(n), "_MAX_VALUES": intRow(n + 1), "_NULL_COUNTS": []any{n + 2, nil}}
}

func sampleEntry() object {
	return object{
		"_VERSION": int32(2), "_KIND": int32(1), "_PARTITION": intRow(1), "_BUCKET": int32(3), "_TOTAL_BUCKETS": int32(4),
		"_FILE": object{
			"_FILE_NAME": "data-é.parquet", "_FILE_SIZE": int64(1 << 40), "_ROW_COUNT": int64(6),
			"_MIN_KEY": intRow(7), "_MAX_KEY": intRow(8), "_KEY_STATS": sampleStats(20), "_VALUE_STATS": sampleStats(30),
			"_MIN_SEQUENCE_NUMBER": int64(-1 << 63), "_MAX_SEQUENCE_NUMBER": int64(1<<63 - 1), "_SCHEMA_ID": int64(11),
			"_LEVEL": int32(12), "_EXTRA_FILES": []any{"a", "b"}, "_CREATION_TIME": time.UnixMilli(13).UTC(),
			"_DELETE_ROW_COUNT": int64(14), "_EMBEDDED_FILE_INDEX": []byte{15}, "_FILE_SOURCE": int32(1),
			"_VALUE_STATS_COLS": []any{"c"}, "_EXTERNAL_PATH": "d", "_FIRST_ROW_ID": int64(16), "_WRITE_COLS": []any{"e"},
		},
	}
}

func sampleMeta() object {
	return object{
		"_VERSION": int32(2), "_FILE_NAME": "m", "_FILE_SIZE": int64(1), "_NUM_ADDED_FILES": int64(3),
		"_NUM_DELETED_FILES": int64(4), "_PARTITION_STATS": sampleStats(20), "_SCHEMA_ID": int64(5),
		"_MIN_BUCKET": int32(-2), "_MAX_BUCKET": int32(6), "_MIN_LEVEL": int32(0), "_MAX_LEVEL": int32(7),
		"_MIN_ROW_ID": int64(8), "_MAX_ROW_ID": int64(9),
	}
}

func sampleIndexEntry() object {
	return object{
		"_VERSION": int32(1), "_KIND": int32(0), "_PARTITION": intRow(2), "_BUCKET": int32(3), "_INDEX_TYPE": "t",
		"_FILE_NAME": "n", "_FILE_SIZE": int64(4), "_ROW_COUNT": int64(5), "_EXTERNAL_PATH": "p",
		"_DELETIONS_VECTORS_RANGES": []any{object{"f0": "d", "f1": int32(6), "f2": int32(7), "_CARDINALITY": int64(8)}},
		"_GLOBAL_INDEX": object{
			"_ROW_RANGE_START": int64(9), "_ROW_RANGE_END": int64(10), "_INDEX_FIELD_ID": int32(11),
			"_EXTRA_FIELD_IDS": []any{int32(12)}, "_INDEX_META": []byte{13}, "_SOURCE_META": []byte{14},
		},
	}
}

func encodeEntries(entries []manifest.Entry, codec string) ([]byte, manifest.Meta, error) {
	w := must.Get(manifest.NewWriter(oneInt, codec))
	for i := range entries {
		if err := w.Append(&entries[i]); err != nil {
			return nil, manifest.Meta{}, err
		}
	}
	return w.Finish("manifest-0")
}

// Each of these decodes a file and encodes its rows again, by Tarn's code. No file has no rows.

func recodeManifest(data []byte, codec string) (_ []byte, err error) {
	var entries []manifest.Entry
	if data != nil {
		err = manifest.Decode(data, manifest.DecodeOptions{}, func(e *manifest.Entry) error {
			entries = append(entries, e.Clone())
			return nil
		})
	}
	data, _, err = encodeEntries(must.Get(entries, err), codec)
	return data, err
}

func recodeWith[T any](decode func([]byte) ([]T, error), encode func([]T, string) ([]byte, error)) func([]byte, string) ([]byte, error) {
	return func(data []byte, codec string) ([]byte, error) {
		if data == nil {
			return encode(nil, codec)
		}
		return encode(must.Get(decode(data)), codec)
	}
}

// wantSampleFile checks that a file which the package manifest tests with has the schema and rows of data.
func wantSampleFile(t *testing.T, name string, data []byte) {
	path := "../../internal/paimon/manifest/testdata/sample-" + name + ".avro"
	if *update {
		must.Do(os.WriteFile(path, data, 0o644))
	}
	got, gotSchema := libraryRead(t, must.Get(os.ReadFile(path)))
	if want, wantSchema := libraryRead(t, data); gotSchema != wantSchema || !reflect.DeepEqual(got, want) {
		t.Errorf("%s holds\n%v\nunder %s\nwant\n%v\nunder %s", path, got, gotSchema, want, wantSchema)
	}
}

func TestEveryFieldOfAManifestInEveryCodec(t *testing.T) {
	for name, kind := range map[string]struct {
		row    object
		recode func([]byte, string) ([]byte, error)
	}{
		"manifest": {sampleEntry(), recodeManifest},
		"list":     {sampleMeta(), recodeWith(manifest.DecodeList, manifest.EncodeList)},
		"index":    {sampleIndexEntry(), recodeWith(manifest.DecodeIndex, manifest.EncodeIndex)},
	} {
		_, schema := libraryRead(t, must.Get(kind.recode(nil, "null")))
		wantSampleFile(t, name, libraryWrite(t, schema, []object{kind.row}))
		want := slices.Repeat([]object{kind.row}, 400) // more than one block of entries
		for codec, opts := range map[string][]ocf.WriterOpt{
			"null":    nil,
			"zstd":    {ocf.WithCodec(ocf.NopCloser(ocf.MustZstdCodec(nil, nil)))},
			"snappy":  {ocf.WithCodec(ocf.SnappyCodec())},
			"deflate": {ocf.WithCodec(ocf.DeflateCodec(1))},
		} {
			theirs := libraryWrite(t, schema, want, append(opts, ocf.WithBlockCount(7))...)
			if got, _ := libraryRead(t, must.Get(kind.recode(theirs, codec))); !reflect.DeepEqual(got, want) {
				t.Errorf("%s in %s: got %d rows, such as %v, want %v", name, codec, len(got), got[:min(1, len(got))], kind.row)
			}
		}
	}
}

const everyAvroType = `{"type":"record","name":"extra","fields":[
	{"name":"a","type":"boolean"}, {"name":"b","type":"float"}, {"name":"c","type":"double"}, {"name":"d","type":"null"},
	{"name":"e","type":{"type":"fixed","name":"x.three","size":3}}, {"name":"f","type":"x.three"},
	{"name":"g","type":{"type":"enum","name":"side","symbols":["L","R"]}},
	{"name":"h","type":{"type":"map","values":{"type":"array","items":["int","string","null"]}}}]}`

func TestTheStrangeManifestHoldsTheSampleEntry(t *testing.T) {
	var schema object
	_, usual := libraryRead(t, must.Get(recodeManifest(nil, "null")))
	must.Do(json.Unmarshal([]byte(usual), &schema))
	row, extra := sampleEntry(), any(json.RawMessage(everyAvroType))
	var disturb func(schema, row object)
	disturb = func(schema, row object) {
		fields := schema["fields"].([]any)
		slices.Reverse(fields)
		schema["fields"] = append([]any{object{"name": "_EXTRA", "type": extra}}, fields...)
		extra = "extra"
		row["_EXTRA"] = object{"a": true, "b": 1.0, "c": 2.0, "d": nil, "e": []byte("abc"), "f": []byte("def"), "g": "R", "h": object{"k": []any{int32(1), "s", nil}}}
		for _, f := range fields {
			f := f.(object)
			if nested, ok := f["type"].(object); ok && nested["type"] == "record" {
				disturb(nested, row[f["name"].(string)].(object))
			}
			if union, ok := f["type"].([]any); ok {
				f["type"] = union[1]
			}
			f["type"] = []any{f["type"], "null"}
			delete(f, "default")
		}
	}
	disturb(schema, row)
	wantSampleFile(t, "strange", libraryWrite(t, string(must.Get(json.Marshal(schema))), []object{row, row}))
}
