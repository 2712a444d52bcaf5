package spec

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func decimal(n int64) types.Value { return types.DecimalValue(decimal128.FromI64(n)) }

// The expected bytes follow appendix D of Iceberg's specification.
func TestBounds(t *testing.T) {
	for _, c := range []struct {
		sql   string
		value types.Value
		hex   string
	}{
		{"BOOLEAN", types.IntValue(1), "01"}, {"TINYINT", types.IntValue(-2), "feffffff"}, {"BIGINT", types.IntValue(258), "0201000000000000"},
		{"FLOAT", types.FloatValue(1), "0000803f"}, {"DOUBLE", types.FloatValue(math.Copysign(0, -1)), "0000000000000080"},
		{"DATE", types.IntValue(-1), "ffffffff"}, {"STRING", types.BytesValue([]byte("é")), "c3a9"}, {"STRING", types.BytesValue(nil), ""},
		{"DECIMAL(9, 2)", decimal(0), "00"}, {"DECIMAL(9, 2)", decimal(128), "0080"}, {"DECIMAL(38, 2)", decimal(-128), "80"}, {"DECIMAL(9, 2)", decimal(-129), "ff7f"},
	} {
		typ := must.Get(types.Parse(c.sql))
		bound := encodeBound(typ, c.value)
		if back := decodeBound(typ, bound); fmt.Sprintf("%x", bound) != c.hex || bound == nil || types.Compare(back, c.value) != 0 {
			t.Errorf("%s: got %x, which reads as %v; want %s", c.sql, bound, back, c.hex)
		}
	}
}

func TestSummariesLeaveOutNullAndNaN(t *testing.T) {
	l := Layout{2, must.Get(types.ParseFields("x DOUBLE"))}
	tuple := func(v types.Value) Tuple { return must.Get(l.TupleOf(binrow.Encode(l.Partition, []types.Value{v}))) }
	var entries []Entry
	for _, v := range []types.Value{types.FloatValue(math.NaN()), types.FloatValue(0), {}, types.FloatValue(math.Copysign(0, -1))} {
		entries = append(entries, Entry{File: File{Partition: tuple(v)}})
	}
	m := &Manifest{Partitions: l.summarise(entries)}
	if got := fmt.Sprintf("%t %t %x %x", m.Partitions[0].HasNull, m.Partitions[0].HasNaN, m.Partitions[0].Lower, m.Partitions[0].Upper); got != "true true 0000000000000080 0000000000000000" {
		t.Errorf("got %s", got)
	}
	for _, e := range entries {
		if !l.MayHold(m, e.Partition) {
			t.Errorf("the summary rules out %x", e.Partition)
		}
	}
	if l.MayHold(m, tuple(types.FloatValue(1))) {
		t.Error("the summary allows for 1")
	}
}

// sample returns a manifest, its list and a deletion vector.
func sample(l Layout) (entries []Entry, files [3][]byte) {
	partition := must.Get(l.TupleOf(binrow.Encode(l.Partition, []types.Value{types.BytesValue([]byte("eu")), decimal(-5), {}})))
	metrics := MetricsOf(l.Partition[:1], []types.Stats{types.ConstantStats(types.BytesValue([]byte("eu")), 3)}, 3, 16)
	entries = []Entry{{Added, 7, 2, File{Deletes, "d", partition, 3, 40, metrics, 0, "data", int64(10 * (l.Version - 2))}}}
	snapshot := &Snapshot{ID: 7, Sequence: 2}
	data, m, err := l.EncodeManifest(Schema{}, snapshot, entries)
	var vector bytes.Buffer
	must.Get(WriteVector(&vector, &File{URL: "data"}, roaring.BitmapOf(1, 70000)))
	return entries, [3][]byte{must.Get(data, err), must.Get(l.EncodeList(snapshot, []Manifest{m})), vector.Bytes()}
}

var sampleFields = must.Get(types.ParseFields("region STRING, price DECIMAL(20, 2), at TIMESTAMP(3)"))

func TestFilesReadBack(t *testing.T) {
	for _, l := range []Layout{{2, sampleFields}, {3, sampleFields}} {
		entries, files := sample(l)
		if got := must.Get(l.DecodeManifest(files[0])); !reflect.DeepEqual(got, entries) {
			t.Errorf("got %v, want %v", got, entries)
		}
		if m := must.Get(l.DecodeList(files[1]))[0]; m.Content != Deletes || m.Rows[Added] != 3 || !l.MayHold(&m, entries[0].Partition) {
			t.Errorf("the list has %+v", m)
		}
		if got := must.Get(DecodeVector(files[2])).String(); got != "{1,70000}" {
			t.Errorf("the vector has %s", got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	l := Layout{3, sampleFields}
	_, files := sample(l)
	for _, data := range files {
		for _, cut := range []int{0, 1, 17, 30} {
			f.Add(data[:len(data)-cut])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, manifestErr := l.DecodeManifest(data)
		_, listErr := l.DecodeList(data)
		_, vectorErr := DecodeVector(data)
		for _, err := range []error{manifestErr, listErr, vectorErr} {
			if err != nil && !errors.Is(err, errs.Corrupt) && !errors.Is(err, errs.Unsupported) {
				t.Errorf("an error of no kind: %v", err)
			}
		}
	})
}
