package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/errs"
)

func samples() map[string][]byte {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	digits := hex.AppendEncode(nil, noise)
	return map[string][]byte{
		"one byte":       {7},
		"longest raw":    digits[:maxRawBytes],
		"noise":          noise,
		"zeros":          make([]byte, 70_000),
		"digits":         digits,
		"short digits":   digits[:minCodedBytes],
		"whole blocks":   digits[:2*blockBytes],
		"a byte more":    digits[:blockBytes+1],
		"noise and text": slices.Concat(noise, digits),
	}
}

func TestAgreesWithArrow(t *testing.T) {
	for _, name := range []string{"ZSTD", "snappy", "gzip", "lz4"} {
		c, err := For(name, 1)
		if err != nil {
			t.Fatal(err)
		}
		peer, err := compress.GetCodec(compress.Compression(c.ID))
		if err != nil {
			t.Fatal(err)
		}
		for sample, want := range samples() {
			for _, f := range []func(_, _ []byte) ([]byte, error){c.Compress, c.Quick, c.Verbatim} {
				if f == nil {
					continue
				}
				stored, err := f(nil, want)
				if err != nil || !bytes.Equal(peer.Decode(make([]byte, len(want)), stored), want) {
					t.Errorf("Arrow misreads %s as %s: %v", sample, name, err)
				}
			}
			stored := peer.Encode(make([]byte, peer.CompressBound(int64(len(want)))), want)
			got := make([]byte, len(want))
			if err := Decompress(c.ID, got, stored); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s from Arrow's %s: %v", sample, name, err)
			}
			for _, size := range []int{len(want) - 1, len(want) + 1} {
				if Decompress(c.ID, make([]byte, size), stored) == nil {
					t.Errorf("%s as %s passes for %d bytes", sample, name, size)
				}
			}
			if Decompress(c.ID, got, stored[:len(stored)-1]) == nil {
				t.Errorf("%s as %s passes without its last byte", sample, name)
			}
		}
	}
}

func TestQuickHalvesHex(t *testing.T) {
	digits := samples()["digits"]
	if stored, err := compressHuffman(nil, digits); err != nil || len(stored) > len(digits)*51/100 {
		t.Errorf("%d bytes became %d: %v", len(digits), len(stored), err)
	}
	if c, err := For("zstd", 3); err != nil || c.Quick != nil || c.Verbatim != nil {
		t.Errorf("level 3 asks for small files, not speed: %v", err)
	}
}

func TestDeprecatedLZ4(t *testing.T) {
	size := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	for name, stored := range map[string][]byte{
		"bare":       []byte("\x50hello"),
		"one frame":  slices.Concat(size(5), size(6), []byte("\x50hello")),
		"two blocks": slices.Concat(size(5), size(3), []byte("\x20he"), size(4), []byte("\x30llo")),
		"two frames": slices.Concat(size(2), size(3), []byte("\x20he"), size(3), size(4), []byte("\x30llo")),
	} {
		got := make([]byte, 5)
		if err := Decompress(format.Lz4, got, stored); err != nil || string(got) != "hello" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestUnsupported(t *testing.T) {
	if _, err := For("lzo", 1); !errors.Is(err, errs.Unsupported) {
		t.Errorf("writing: %v", err)
	}
	if err := Decompress(format.LZO, nil, nil); !errors.Is(err, errs.Unsupported) {
		t.Errorf("reading: %v", err)
	}
}
