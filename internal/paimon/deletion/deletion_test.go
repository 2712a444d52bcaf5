package deletion

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/shareddata"
)

func TestPublishedVectorsAreWrittenBackByteForByte(t *testing.T) {
	vectors := 0
	for _, name := range must.Get(filepath.Glob(filepath.Join(shareddata.Path(t, "paimon/warehouse"), "pk.db/*/manifest/index-manifest-*"))) {
		for _, e := range must.Get(manifest.DecodeIndex(must.Get(os.ReadFile(name)))) {
			for _, d := range e.Vectors.Value {
				file, err := os.ReadFile(filepath.Join(filepath.Dir(name), "../index", e.Name))
				if errors.Is(err, os.ErrNotExist) {
					continue // kept beside the data files
				}
				block := must.Get(file, err)[d.Offset:]
				positions := must.Get(Decode(block, d.Length))
				again, length, err := Append(nil, positions, string(block[4:8]) == magic64)
				if err != nil || length != d.Length || !bytes.HasPrefix(block, again) {
					t.Errorf("%s: got %x of length %d, %v; want %x", e.Name, again, length, err, block)
				}
				if d.Cardinality.Valid && int64(positions.GetCardinality()) != d.Cardinality.Value {
					t.Errorf("%s: got %v, want %d rows", e.Name, positions, d.Cardinality.Value)
				}
				vectors++
			}
		}
	}
	if vectors < 5 {
		t.Errorf("found only %d vectors", vectors)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	for _, wide := range []bool{false, true} {
		want := roaring.BitmapOf(0, 3, 70_000, 1<<31-1)
		want.AddRange(100, 9000)
		block, length, err := Append(nil, want, wide)
		if got := must.Get(Decode(must.Get(block, err), length)); !got.Equals(want) {
			t.Fatalf("got %v", got)
		}
		for i := range block {
			flipped := bytes.Clone(block)
			flipped[i] ^= 0x10
			for _, damaged := range [][]byte{flipped, block[:i]} {
				if _, err := Decode(damaged, length); !errors.Is(err, errs.Corrupt) {
					t.Fatalf("byte %d: got %v", i, err)
				}
			}
		}
	}
}
