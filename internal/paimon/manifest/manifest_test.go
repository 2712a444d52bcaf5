package manifest

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
)

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %.2000s\nwant %.2000s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func TestEveryFieldOfFilesThatALibraryWrote(t *testing.T) {
	wantEqual(t, must(decodeEntries(sampleFile("manifest"), DecodeOptions{})), []Entry{sampleEntry()})
	wantEqual(t, must(DecodeList(sampleFile("list"))), []Meta{sampleMeta()})
	wantEqual(t, must(DecodeIndex(sampleFile("index"))), []IndexEntry{sampleIndexEntry()})
}

func TestEveryFieldInEveryCodec(t *testing.T) {
	const rows = 400 // more than one block of entries
	entries, metas, indexes := slices.Repeat([]Entry{sampleEntry()}, rows), slices.Repeat([]Meta{sampleMeta()}, rows), slices.Repeat([]IndexEntry{sampleIndexEntry()}, rows)
	for _, codec := range writtenCodecs {
		data, _ := encodeEntries(t, oneInt, codec, entries...)
		wantEqual(t, must(decodeEntries(data, DecodeOptions{})), entries)
		wantEqual(t, must(DecodeList(must(EncodeList(metas, codec)))), metas)
		wantEqual(t, must(DecodeIndex(must(EncodeIndex(indexes, codec)))), indexes)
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

func TestFieldsAreResolvedByName(t *testing.T) {
	entry := sampleEntry()
	wantEqual(t, must(decodeEntries(strangeFile(), DecodeOptions{})), []Entry{entry, entry})
}

func TestKeep(t *testing.T) {
	entry := sampleEntry()
	usual, _ := encodeEntries(t, oneInt, "", entry, entry)
	for _, data := range [][]byte{usual, strangeFile()} {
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
	entry := sampleEntry()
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
	full := sampleEntry()
	none := Stats{Min: binrow.Empty, Max: binrow.Empty}
	bare := Entry{Partition: intRow(0), File: File{Name: "bare", MinKey: binrow.Empty, MaxKey: binrow.Empty, KeyStats: none, ValueStats: none}}
	entries := slices.Repeat([]Entry{full, bare, bare}, 700)
	data, _ := encodeEntries(t, oneInt, "", entries...)
	wantEqual(t, must(decodeEntries(data, DecodeOptions{})), entries)
}

func TestDecodeStopsAtTheCallersError(t *testing.T) {
	stop, calls := errors.New("stop"), 0
	err := Decode(strangeFile(), DecodeOptions{}, func(*Entry) error { calls++; return stop })
	if err != stop || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestDecodeAllocatesNothingPerEntry(t *testing.T) {
	const entries = 5000
	e := sampleEntry()
	e.File.ExtraFiles, e.File.StatsColumns, e.File.WriteColumns, e.File.ExternalPath = nil, Maybe[[]string]{}, Maybe[[]string]{}, Maybe[string]{}
	all := slices.Repeat([]Entry{e}, entries)
	for i := range all {
		all[i].Partition, all[i].File.Name = intRow(int64(i/1000)), fmt.Sprintf("data-%d.parquet", i)
	}
	data, _ := encodeEntries(t, oneInt, "zstd", all...)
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
	base := sampleEntry()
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
