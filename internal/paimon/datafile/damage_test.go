package datafile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// readDamaged returns what was read before any failure, and checks the manner of that failure.
func readDamaged(t *testing.T, what string, data []byte, fields []types.Field) (got []column.Batch, err error) {
	t.Helper()
	before := allocatedBytes()
	err = scan(t.Context(), data, fields, ReadOptions{}, func(b column.Batch) { got = append(got, b) })
	if allocated := allocatedBytes() - before; allocated > 32<<20 {
		t.Fatalf("%s: allocated %d bytes for a file of %d", what, allocated, len(data))
	}
	if errors.Is(err, errPanic) || err != nil && !strings.Contains(err.Error(), fileName) {
		t.Fatalf("%s: %v", what, err)
	}
	return got, err
}

// Every byte of our files is either checked or never read.
func TestDamageToOurFilesIsNoticed(t *testing.T) {
	fields := parseFields(t, "id BIGINT NOT NULL, kind INT, price DOUBLE, note STRING, tags ARRAY<STRING>")
	for seed, codec := range []string{"zstd", "none"} {
		want := columntest.Random(seeded(seed), fields, 40)
		want.Columns[0] = counting(want.Rows, func(i int) int64 { return int64(i * i) })
		data, _ := write(t, fields, WriterOptions{Codec: codec}, want)
		intact, rng := open(t, data), seeded(seed)
		for at := range data {
			damaged := bytes.Clone(data)
			damaged[at] ^= 1 << rng.IntN(8)
			what := fmt.Sprintf("%s, byte %d as %#x", codec, at, damaged[at])
			got, err := readDamaged(t, what, damaged, fields)
			if err != nil {
				if !errors.Is(err, errs.Corrupt) {
					t.Fatalf("%s: %v", what, err)
				}
				continue
			}
			sameRows(t, fields, got, want)
			for _, f := range fields {
				got, want := open(t, damaged).Stats(0, f), intact.Stats(0, f)
				if got.Max.IsNull() { // a footer that has lost our name is trusted less
					got.Min, got.Max = want.Min, want.Max
				}
				if !sameStats(got, want) {
					t.Fatalf("%s: column %s has %v, want %v", what, f.Name, got, want)
				}
			}
		}
	}
}

// No checksum covers a page's header, and one encoding can pass for another.
func TestWrongEncodingIsNoticed(t *testing.T) {
	fields := parseFields(t, "a BIGINT NOT NULL")
	data, _ := write(t, fields, WriterOptions{}, batchOf(counting(5, func(i int) int64 { return int64(i) })))
	fivePlainValues, fiveSplitValues := []byte{0x1c, 0x15, 10, 0x15, 0}, []byte{0x1c, 0x15, 10, 0x15, 18}
	damaged := bytes.Replace(data, fivePlainValues, fiveSplitValues, 1)
	if _, err := readDamaged(t, "BYTE_STREAM_SPLIT", damaged, fields); !errors.Is(err, errs.Corrupt) {
		t.Fatalf("got %v", err)
	}
}

// Without checksums, damage reaches the decoders. It may pass unnoticed, but must do no harm.
func TestDamageWithoutChecksums(t *testing.T) {
	const everyShape = `a BIGINT, b STRING, c BOOLEAN, d DECIMAL(30, 2), e ARRAY<ARRAY<INT>>, f TINYINT,
		g MAP<STRING, ROW<x DOUBLE, y STRING NOT NULL>>, h VECTOR<FLOAT, 2>`
	plain, v2 := parquet.WithDictionaryDefault(false), parquet.WithDataPageVersion(parquet.DataPageV2)
	for seed, c := range []struct {
		sql   string
		props []parquet.WriterProperty
	}{
		{everyShape, nil},
		{everyShape, []parquet.WriterProperty{plain, v2}},
		{everyShape, []parquet.WriterProperty{v2, parquet.WithCompression(compress.Codecs.Snappy)}},
		{"a STRING, b INT", []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Zstd)}},
		{"a INT, b ARRAY<BIGINT>", []parquet.WriterProperty{plain, parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked)}},
		{"a STRING", []parquet.WriterProperty{plain, parquet.WithEncoding(parquet.Encodings.DeltaLengthByteArray)}},
		{"a STRING", []parquet.WriterProperty{plain, parquet.WithEncoding(parquet.Encodings.DeltaByteArray)}},
	} {
		rng, fields := seeded(seed), parseFields(t, c.sql)
		data := arrowWrite(t, fields, []column.Batch{columntest.Random(rng, fields, 20)}, c.props)
		noticed := 0
		for trial := range 600 {
			damaged := bytes.Clone(data)
			for range 1 + rng.IntN(3) {
				at := rng.IntN(len(data))
				copy(damaged[at:], [][]byte{{data[at] ^ 1<<rng.IntN(8)}, {byte(rng.Int())}, {0}, {0xfe, 0xff, 0xff, 0xff, 7}}[rng.IntN(4)])
			}
			what := fmt.Sprintf("file %d, trial %d", seed, trial)
			got, err := readDamaged(t, what, damaged, fields)
			if errors.Is(err, errs.Corrupt) {
				noticed++
			} else if err != nil && !errors.Is(err, errs.Unsupported) { // damage can spell LZO
				t.Fatalf("%s: %v", what, err)
			}
			for _, b := range got {
				for _, a := range b.Columns {
					if err := array.ValidateFull(a); err != nil && !strings.Contains(err.Error(), "utf8") {
						t.Fatalf("%s: %v", what, err)
					}
				}
			}
		}
		if noticed < 200 {
			t.Errorf("file %d: only %d trials were noticed", seed, noticed)
		}
	}
}

func TestTruncation(t *testing.T) {
	fields := parseFields(t, "id BIGINT, note STRING")
	data, _ := write(t, fields, WriterOptions{}, columntest.Random(seeded(1), fields, 20))
	for size := range len(data) {
		for what, damaged := range map[string][]byte{"end": data[:size], "start": data[len(data)-size:]} {
			if _, err := readDamaged(t, what, damaged, fields); !errors.Is(err, errs.Corrupt) {
				t.Fatalf("%d bytes left, without the %s: %v", size, what, err)
			}
		}
	}
	_, err := Open(t.Context(), oneFile{data: data[:100]}, fileName, int64(len(data)))
	if !errors.Is(err, errs.Corrupt) {
		t.Errorf("shorter than recorded: %v", err)
	}
}

func TestPageChecksumIsChecked(t *testing.T) {
	fields := parseFields(t, "note STRING")
	data, _ := write(t, fields, WriterOptions{Codec: "none"}, fromJSON(t, fields, `["pay 100"]`))
	_, err := readDamaged(t, "text", bytes.Replace(data, []byte("100"), []byte("900"), 1), fields)
	if want := `data file data-0.parquet is damaged: column "note": a page fails its checksum`; fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}

type failingStore struct {
	oneFile
	reads *int // that succeed
}

var errStorage = errors.New("the disk is gone")

func (s failingStore) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	if *s.reads--; *s.reads < 0 {
		return errStorage
	}
	return s.oneFile.ReadAt(ctx, name, p, offset)
}

func TestStorageFailureIsNotDamage(t *testing.T) {
	fields, rng := parseFields(t, "a BIGINT NOT NULL"), seeded(1)
	data, _ := write(t, fields, WriterOptions{}, batchOf(counting(100_000, func(int) int64 { return int64(rng.Uint64()) })))
	for failing := range 4 {
		reads := failing
		f, err := Open(t.Context(), failingStore{oneFile{data: data}, &reads}, fileName, int64(len(data)))
		var c *Cursor
		if err == nil {
			c, err = f.Read(t.Context(), 0, fields, ReadOptions{BufferBytes: 1})
		}
		for err == nil {
			_, err = c.Next()
		}
		if !errors.Is(err, errStorage) || errors.Is(err, errs.Corrupt) {
			t.Errorf("read %d: %v", failing, err)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	if _, err := Open(t.Context(), store.Memory(), fileName, 100); !errors.Is(err, errs.Corrupt) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing: %v", err)
	}
	encrypted := slices.Concat([]byte("PARE"), make([]byte, 20), []byte("PARE"))
	if _, err := readDamaged(t, "encrypted", encrypted, nil); !errors.Is(err, errs.Unsupported) {
		t.Errorf("encrypted: %v", err)
	}
}
