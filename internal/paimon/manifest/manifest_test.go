package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro/ocf"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
)

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %.2000s\nwant %.2000s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func TestEveryFieldInEveryCodec(t *testing.T) {
	const rows = 400 // more than one block of entries
	entry, entryObject := sampleEntry()
	meta, metaObject := sampleMeta()
	index, indexObject := sampleIndexEntry()
	entries, metas, indexes := slices.Repeat([]Entry{entry}, rows), slices.Repeat([]Meta{meta}, rows), slices.Repeat([]IndexEntry{index}, rows)
	for codec, opts := range map[string][]ocf.WriterOpt{
		"null":    nil,
		"zstd":    {ocf.WithCodec(ocf.NopCloser(ocf.MustZstdCodec(nil, nil)))},
		"snappy":  {ocf.WithCodec(ocf.SnappyCodec())},
		"deflate": {ocf.WithCodec(ocf.DeflateCodec(1))},
	} {
		t.Run(codec, func(t *testing.T) {
			exchange := func(l *layout, ours []byte, row object) (theirs []byte) {
				want := slices.Repeat([]object{row}, rows)
				got, _ := libraryRead(t, ours)
				wantEqual(t, got, want)
				return libraryWrite(t, l.schema, want, append(opts, ocf.WithBlockCount(7))...)
			}
			data, _ := encodeEntries(t, oneInt, codec, entries...)
			wantEqual(t, must(decodeEntries(exchange(manifestLayout, data, entryObject), DecodeOptions{})), entries)
			wantEqual(t, must(DecodeList(exchange(listLayout, must(EncodeList(metas, codec)), metaObject))), metas)
			wantEqual(t, must(DecodeIndex(exchange(indexLayout, must(EncodeIndex(indexes, codec)), indexObject))), indexes)
		})
	}
}

// The two files were written by fastavro.
func TestCodecsThatAreOnlyRead(t *testing.T) {
	for _, codec := range []string{"bzip2", "xz"} {
		got := must(DecodeList(must(os.ReadFile("testdata/list-" + codec + ".avro"))))
		wantEqual(t, got, []Meta{{Name: "m", Size: 1, Added: 3, Deleted: 4, SchemaID: 5, PartitionStats: Stats{Min: binrow.Empty, Max: binrow.Empty}}})
		if _, err := EncodeList(got, codec); !errors.Is(err, errs.Unsupported) || !strings.Contains(err.Error(), codec) {
			t.Errorf("writing %s fails with %v", codec, err)
		}
	}
}

// strangeFile holds the sample entry under a schema that no known writer has: fields reversed,
// every one nullable with null second, and beside each record's fields one of every Avro type.
func strangeFile(t testing.TB) []byte {
	var schema object
	if err := json.Unmarshal([]byte(manifestLayout.schema), &schema); err != nil {
		t.Fatal(err)
	}
	_, row := sampleEntry()
	extra := any(json.RawMessage(record("extra",
		field("a", `"boolean"`), field("b", `"float"`), field("c", `"double"`), field("d", `"null"`),
		field("e", `{"type":"fixed","name":"x.three","size":3}`), field("f", `"x.three"`),
		field("g", `{"type":"enum","name":"side","symbols":["L","R"]}`),
		field("h", `{"type":"map","values":`+arrayOf(`["int","string","null"]`)+`}`))))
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
	return libraryWrite(t, string(must(json.Marshal(schema))), []object{row, row})
}

func TestFieldsAreResolvedByName(t *testing.T) {
	entry, _ := sampleEntry()
	wantEqual(t, must(decodeEntries(strangeFile(t), DecodeOptions{})), []Entry{entry, entry})
}

func TestKeep(t *testing.T) {
	entry, _ := sampleEntry()
	usual, _ := encodeEntries(t, oneInt, "", entry, entry)
	for _, data := range [][]byte{usual, strangeFile(t)} {
		calls := 0
		got := must(decodeEntries(data, DecodeOptions{Keep: func(kind Kind, partition []byte, bucket, total int32) bool {
			wantEqual(t, []any{kind, partition, bucket, total}, []any{Delete, intRow(1), int32(3), int32(4)})
			calls++
			return calls == 2
		}}))
		wantEqual(t, got, []Entry{entry})
		wantEqual(t, calls, 2)
	}
}

func TestSkippedStatistics(t *testing.T) {
	entry, _ := sampleEntry()
	data, _ := encodeEntries(t, oneInt, "", entry)

	noValues := must(decodeEntries(data, DecodeOptions{SkipValueStats: true}))[0]
	want := entry
	want.File.ValueStats, want.File.StatsColumns = Stats{}, Maybe[[]string]{}
	wantEqual(t, noValues, want)
	again, _ := encodeEntries(t, oneInt, "", noValues)
	want.File.ValueStats, want.File.StatsColumns = Stats{Min: binrow.Empty, Max: binrow.Empty}, Some[[]string](nil)
	wantEqual(t, must(decodeEntries(again, DecodeOptions{}))[0], want)

	noKeys := must(decodeEntries(data, DecodeOptions{SkipKeyStats: true}))[0]
	want = entry
	want.File.KeyStats = Stats{}
	wantEqual(t, noKeys, want)
	if err := must(NewWriter(oneInt, "")).Append(&noKeys); !errors.Is(err, errs.Invalid) {
		t.Errorf("writing an entry without its key statistics fails with %v", err)
	}
}

func TestAnEntryInheritsNothingFromTheLast(t *testing.T) {
	full, _ := sampleEntry()
	none := Stats{Min: binrow.Empty, Max: binrow.Empty}
	bare := Entry{Partition: intRow(0), File: File{Name: "bare", MinKey: binrow.Empty, MaxKey: binrow.Empty, KeyStats: none, ValueStats: none}}
	entries := slices.Repeat([]Entry{full, bare, bare}, 700)
	data, _ := encodeEntries(t, oneInt, "", entries...)
	wantEqual(t, must(decodeEntries(data, DecodeOptions{})), entries)
}

func TestDecodeStopsAtTheCallersError(t *testing.T) {
	stop, calls := errors.New("stop"), 0
	err := Decode(strangeFile(t), DecodeOptions{}, func(*Entry) error { calls++; return stop })
	if err != stop || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestDecodeAllocatesNothingPerEntry(t *testing.T) {
	const entries = 5000
	data := tableManifest(t, entries)
	n := testing.AllocsPerRun(5, func() {
		if err := Decode(data, DecodeOptions{}, func(*Entry) error { return nil }); err != nil {
			t.Fatal(err)
		}
	})
	if n > entries/100 {
		t.Errorf("%d entries take %v allocations", entries, n)
	}
}

func TestIdentity(t *testing.T) {
	base, _ := sampleEntry()
	for name, change := range map[string]func(*Entry){
		"partition":      func(e *Entry) { e.Partition = intRow(9) },
		"bucket":         func(e *Entry) { e.Bucket++ },
		"level":          func(e *Entry) { e.File.Level++ },
		"name":           func(e *Entry) { e.File.Name += "x" },
		"extra files":    func(e *Entry) { e.File.ExtraFiles = []string{"ab"} },
		"embedded index": func(e *Entry) { e.File.EmbeddedIndex = nil },
		"external path":  func(e *Entry) { e.File.ExternalPath = Maybe[string]{} },
	} {
		e := base
		if change(&e); e.Identity() == base.Identity() {
			t.Errorf("the %s is no part of the identity", name)
		}
	}
	twin := base.Clone()
	twin.Kind, twin.TotalBuckets, twin.File.ValueStats = Add, 99, Stats{}
	wantEqual(t, twin.Identity(), base.Identity())
}
