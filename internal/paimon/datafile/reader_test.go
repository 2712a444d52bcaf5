package datafile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
)

// A column is written as one type and read as another, as happens with other writers' files.
func TestReadAs(t *testing.T) {
	for _, c := range []struct {
		stored, rows, wanted, want string
		err                        error
	}{
		{"a INT", `[-1, null]`, "a BIGINT", `[-1, null]`, nil},
		{"a BIGINT", `[-128, 127]`, "a TINYINT", `[-128, 127]`, nil},
		{"a BIGINT", `[128, 128]`, "a TINYINT", "", errs.Corrupt},
		{"a BIGINT", `[0, 2147483648]`, "a INT", "", errs.Corrupt},
		{"a FLOAT", `[1.5]`, "a DOUBLE", `[1.5]`, nil},
		{"a DECIMAL(5, 2)", `["-1.25"]`, "a DECIMAL(30, 2)", `["-1.25"]`, nil},
		{"a DECIMAL(5, 2)", `["-1.25"]`, "a DECIMAL(5, 1)", "", errs.Corrupt},
		{"a TIMESTAMP(6)", `[-1, 1999]`, "a TIMESTAMP(3)", `[-1, 1]`, nil},
		{"a TIMESTAMP(3)", `[-1]`, "a TIMESTAMP(9)", `[-1000000]`, nil},
		{"a TIMESTAMP(3)", `["9999-01-01T00:00:00"]`, "a TIMESTAMP(9)", "", errs.Unsupported},
		{"a STRING", `["1"]`, "a INT", "", errs.Corrupt},
		{"a ARRAY<INT>", `[[1]]`, "a INT", "", errs.Corrupt},
		{"a INT", `[1, null]`, "a INT NOT NULL", "", errs.Corrupt},
		{"a INT", `[1, 2]`, "b ARRAY<STRING>", `[null, null]`, nil},
		{"a INT", `[1, 2]`, "b INT NOT NULL", "", errs.Corrupt},
		{"a ARRAY<FLOAT>", `[[1, 2], [3]]`, "a VECTOR<FLOAT, 2>", "", errs.Corrupt},
		{"a ROW<x INT, y STRING>", `[{"x": 1, "y": "b"}, null]`, "a ROW<y STRING>", `[{"y": "b"}, null]`, nil},
		{"a ROW<x INT>", `[{"x": 1}]`, "a ROW<z INT>", "", errs.Corrupt},
	} {
		t.Run(c.stored+" as "+c.wanted, func(t *testing.T) {
			stored, wanted := parseFields(t, c.stored), parseFields(t, c.wanted)
			data, _ := write(t, stored, WriterOptions{}, fromJSON(t, stored, c.rows))
			got, err := readDamaged(t, "read", data, wanted)
			if !errors.Is(err, c.err) {
				t.Fatalf("got %v, want %v", err, c.err)
			}
			if err == nil {
				sameRows(t, wanted, got, fromJSON(t, wanted, c.want))
			}
		})
	}
}

func parquetGoWrite[T any](t *testing.T, rows ...T) []byte {
	var out bytes.Buffer
	check(t, parquetgo.Write(&out, rows))
	return out.Bytes()
}

// These forms come from parquet-go, since Arrow does not write them. Its pages have checksums.
func TestReadsRarerForms(t *testing.T) {
	type row struct {
		Bare     []int32 `parquet:"bare"`
		Prefixed [3]byte `parquet:"prefixed,delta"`
		Unsigned uint32  `parquet:"unsigned"`
	}
	data := parquetGoWrite(t, row{[]int32{1, 2}, [3]byte([]byte("abc")), math.MaxUint32}, row{nil, [3]byte([]byte("abd")), 1})
	fields := parseFields(t, "bare ARRAY<INT>, prefixed STRING, unsigned BIGINT")
	want := fromJSON(t, fields, `[[1, 2], []]`, `["abc", "abd"]`, `[4294967295, 1]`)
	sameRows(t, fields, read(t, data, fields, ReadOptions{}), want)
	statsHold(t, open(t, data), fields, want)
	if _, err := readDamaged(t, "text", bytes.Replace(data, []byte("abcd"), []byte("abce"), 1), fields); !errors.Is(err, errs.Corrupt) {
		t.Errorf("a damaged page of version 2: %v", err)
	}
}

func TestInt96(t *testing.T) {
	type row struct {
		A deprecated.Int96 `parquet:"a"`
	}
	at := func(day uint32, nanos int64) row {
		return row{deprecated.Int96{uint32(nanos), uint32(nanos >> 32), day}}
	}
	fields := parseFields(t, "a TIMESTAMP(9)")
	data := parquetGoWrite(t, at(2440588, -1), at(2440587, nanosPerDay-1), at(2440587, -5), at(2440589, 5))
	sameRows(t, fields, read(t, data, fields, ReadOptions{}), fromJSON(t, fields, `[-1, -1, -86400000000005, 86400000000005]`))

	const year9999 = 5373484
	if _, err := readDamaged(t, "9999", parquetGoWrite(t, at(year9999, 0)), fields); !errors.Is(err, errs.Unsupported) {
		t.Errorf("beyond 64 bits of nanoseconds: %v", err)
	}

	want := batchOf(column.FromValues(fields[0].Type.Arrow(), []int64{-1, math.MinInt64, math.MaxInt64}))
	data, _ = write(t, fields, WriterOptions{Codec: "none"}, want)
	sameRows(t, fields, read(t, data, fields, ReadOptions{}), want)
	if usual := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, 86399999999999), 2440587); !bytes.Contains(data, usual) {
		t.Error("a time before 1970 is not written as the day before and positive nanoseconds")
	}
}

func TestDeprecatedLevels(t *testing.T) {
	// The example in Parquet's description of BIT_PACKED: 0 to 7 in three bits each.
	levels, rest, err := cutLevels([]byte{0b00000101, 0b00111001, 0b01110111, 42}, format.BitPacked, 8, 7)
	check(t, err)
	var runs pack.Hybrid
	got := make([]int32, 8)
	check(t, errors.Join(runs.Reset(levels, 3), runs.Read(got)))
	if fmt.Sprintf("%d %d", got, rest) != "[0 1 2 3 4 5 6 7] [42]" {
		t.Errorf("got %v, then %v", got, rest)
	}
}

// A dictionary lets a small file stand for much more than a batch may hold.
func TestBatchesKeepToTheirSize(t *testing.T) {
	const limit = 256 << 10
	fields, long := parseFields(t, "id BIGINT, note STRING"), strings.Repeat("x", 10_000)
	want := batchOf(counting(3000, func(i int) int64 { return int64(i) }), texts(3000, func(i int) string { return long[:i/2000*len(long)] }))
	data := arrowWrite(t, fields, []column.Batch{want}, []parquet.WriterProperty{parquet.WithDictionaryDefault(true)})
	got := read(t, data, fields, ReadOptions{BatchBytes: limit})
	sameRows(t, fields, got, want)
	for _, b := range got {
		if b.Bytes() > 3*limit {
			t.Fatalf("a batch has %d bytes", b.Bytes())
		}
	}
}

func TestSmallBuffersOverALargeFile(t *testing.T) {
	fields, rows := orders(t, 2)
	data, _ := write(t, fields, WriterOptions{}, rows...)
	sameRows(t, fields, read(t, data, fields, ReadOptions{BufferBytes: 1, BatchRows: 5000}), rows...)
	last := []int{len(fields) - 1}
	sameRows(t, fields[last[0]:], read(t, data, fields[last[0]:], ReadOptions{}), rows[0].Select(last), rows[1].Select(last))
	sameRows(t, nil, read(t, data, nil, ReadOptions{}), column.Batch{Rows: 2 * batchRows})
}

func TestFooterBeyondTheFirstRead(t *testing.T) {
	fields, rng := parseFields(t, strings.Repeat("n", 200)+" BIGINT"), seeded(1)
	want := batchOf(counting(80_000, func(int) int64 { return int64(rng.Uint64()) }))
	data, _ := write(t, fields, WriterOptions{RowGroupBytes: 2000}, want)
	if footer := int64(len(data)) - open(t, data).dataEnd; footer <= tailBytes || len(data) <= smallFileBytes {
		t.Fatalf("a footer of %d bytes in %d", footer, len(data))
	}
	sameRows(t, fields, read(t, data, fields, ReadOptions{}), want)
}

func TestCancelledRead(t *testing.T) {
	fields := parseFields(t, "a INT")
	data, _ := write(t, fields, WriterOptions{}, fromJSON(t, fields, `[1, 2]`))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := scan(ctx, data, fields, ReadOptions{BatchRows: 1}, func(column.Batch) { cancel() })
	if !errors.Is(err, context.Canceled) || errors.Is(err, errs.Corrupt) {
		t.Errorf("got %v", err)
	}
}
