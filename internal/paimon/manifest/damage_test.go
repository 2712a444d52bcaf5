package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
)

var writtenCodecs = []string{"null", "zstandard", "snappy", "deflate"}

// forge returns a file of one uncompressed block, whatever it holds.
func forge(schema, codec string, count int64, block []byte) []byte {
	marker := bytes.Repeat([]byte{7}, avro.MarkerSize)
	file := avro.AppendLong([]byte(avro.Magic), 2)
	for _, s := range []string{"avro.schema", schema, "avro.codec", codec} {
		file = avro.AppendBytes(file, s)
	}
	file = append(append(file, 0), marker...)
	return append(avro.AppendBytes(avro.AppendLong(file, count), block), marker...)
}

// withExtra returns the schema of a list, with one more field after the version.
func withExtra(avroType string) string {
	return strings.Replace(listLayout.schema, `{"name":"_FILE_NAME"`, field("_EXTRA", avroType)+`,{"name":"_FILE_NAME"`, 1)
}

func listRecord(extra ...byte) []byte {
	meta := sampleMeta()
	return appendMeta(append(avro.AppendLong(nil, 2), extra...), &meta)
}

func TestRefusals(t *testing.T) {
	schema, row, huge := listLayout.schema, listRecord(), avro.AppendLong(nil, int64(1)<<60)
	edit := func(from, to string) []byte { return forge(strings.Replace(schema, from, to, 1), "null", 1, row) }
	deep := strings.Repeat(`{"type":"array","items":`, 40) + `"int"` + strings.Repeat("}", 40)
	for _, c := range []struct {
		data []byte
		kind error
		want string
	}{
		{[]byte("ORC\x11"), errs.Unsupported, "manifest.format=orc"},
		{[]byte("PAR1\x15"), errs.Unsupported, "manifest.format=parquet"},
		{forge(schema, "null", 1, append([]byte{6}, row[1:]...)), errs.Unsupported, "version 3"},
		{nil, errs.Corrupt, "0 bytes"},
		{forge(schema, "lzo", 1, row), errs.Corrupt, `no codec "lzo"`},
		{forge("", "null", 1, row), errs.Corrupt, "schema"},
		{forge(manifestLayout.schema, "null", 0, nil), errs.Corrupt, "not that of a manifest list"},
		{edit("_VERSION", "_OTHER"), errs.Corrupt, "_VERSION is missing"},
		{edit("_MAX_LEVEL", "_MIN_LEVEL"), errs.Corrupt, "_MIN_LEVEL occurs twice"},
		{edit(`"long"`, `"double"`), errs.Corrupt, "_FILE_SIZE has the wrong type"},
		{forge(orNull(schema), "null", 1, []byte{nullBranch}), errs.Corrupt, "the record is null"},
		{forge(orNull(schema), "null", 1, []byte{4}), errs.Corrupt, "no union branch 2"},
		{forge(schema, "null", 1<<60, row), errs.Corrupt, "cut short"},
		{forge(schema, "null", -1, row), errs.Corrupt, "block at byte"},
		{forge(schema, "null", 1, slices.Concat(row, row)), errs.Corrupt, "after its last record"},
		{forge(schema, "null", 1, append([]byte{4}, huge...)), errs.Corrupt, "cut short"},
		{forge(schema, "null", 1, bytes.Repeat([]byte{0xff}, 20)), errs.Corrupt, "too long"},
		{forge(withExtra(arrayOf(`"int"`)), "null", 1, listRecord(huge...)), errs.Corrupt, "items is cut short"},
		{forge(withExtra(`"record"`), "null", 1, row), errs.Corrupt, `unknown type "record"`},
		{forge(withExtra(deep), "null", 1, row), errs.Corrupt, "nest more than"},
		{forge(schema, "snappy", 1, []byte("\xff\xff\xff\xff\x07abcd")), errs.Corrupt, "more than 64 MiB"},
		{forge(schema, "zstandard", 1, []byte("\x28\xb5\x2f\xfd\xe0\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00")), errs.Corrupt, "exceed"},
	} {
		if rows, err := DecodeList(c.data); rows != nil || !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %d rows and %v, want %v: %s", len(rows), err, c.kind, c.want)
		}
	}
}

func TestUnusualButSoundEncodings(t *testing.T) {
	nothing := record("r0", field("a", `"null"`))
	for i := 1; i < 28; i++ { // 4^27 nulls
		again := fmt.Sprintf(`"r%d"`, i-1)
		nothing = record(fmt.Sprint("r", i), field("a", nothing), field("b", again), field("c", again), field("d", again))
	}
	meta := sampleMeta()
	for _, data := range [][]byte{
		forge(withExtra(nothing), "null", 1, listRecord()),
		forge(withExtra(arrayOf(`"int"`)), "null", 1, listRecord(3, 4, 2, 2, 2, 2, 0)), // two runs, the first with its size
	} {
		wantEqual(t, must(DecodeList(data)), []Meta{meta})
	}
}

func TestEveryTruncationAndFlippedByteIsSurvived(t *testing.T) {
	entry := sampleEntry()
	for _, codec := range writtenCodecs {
		header, _ := encodeEntries(t, oneInt, codec)
		data, _ := encodeEntries(t, oneInt, codec, entry, entry)
		for i := range data {
			// A file cut between blocks is well formed. Its size in the list gives it away.
			if _, err := decodeEntries(data[:i], DecodeOptions{}); !errors.Is(err, errs.Corrupt) && i != len(header) {
				t.Errorf("%s cut at %d of %d bytes fails with %v", codec, i, len(data), err)
			}
			damaged := bytes.Clone(data)
			damaged[i] ^= 0x55
			got, err := decodeEntries(damaged, DecodeOptions{})
			wantKnownKind(t, err)
			if checksummed := codec == "zstandard" || codec == "snappy"; err == nil && checksummed && i >= len(header) {
				wantEqual(t, got, []Entry{entry, entry})
			}
		}
	}
}

func wantKnownKind(t *testing.T, err error) {
	t.Helper()
	if err != nil && !errors.Is(err, errs.Corrupt) && !errors.Is(err, errs.Unsupported) {
		t.Errorf("error of the wrong kind: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	entry := sampleEntry()
	for _, codec := range writtenCodecs {
		data, _ := encodeEntries(f, oneInt, codec, entry, entry)
		f.Add(data)
	}
	f.Add(strangeFile())
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := decodeEntries(data, DecodeOptions{})
		wantKnownKind(t, err)
		_, skipErr := decodeEntries(data, DecodeOptions{Keep: func(Kind, []byte, int32, int32) bool { return false }})
		if wantKnownKind(t, skipErr); err == nil && skipErr != nil {
			t.Errorf("what can be decoded cannot be skipped: %v", skipErr)
		}
	})
}

func FuzzDecodeList(f *testing.F) {
	f.Add(forge(listLayout.schema, "null", 1, listRecord()))
	f.Add(must(os.ReadFile("testdata/list-bzip2.avro")))
	f.Add(must(os.ReadFile("testdata/list-xz.avro")))
	fuzzRows(f, DecodeList, EncodeList)
}

func FuzzDecodeIndex(f *testing.F) {
	entry := sampleIndexEntry()
	f.Add(must(EncodeIndex([]IndexEntry{entry, {}}, "null")))
	fuzzRows(f, DecodeIndex, EncodeIndex)
}

func fuzzRows[T any](f *testing.F, decode func([]byte) ([]T, error), encode func([]T, string) ([]byte, error)) {
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := decode(data)
		wantKnownKind(t, err)
		wantEqual(t, len(must(decode(must(encode(rows, "null"))))), len(rows))
	})
}
