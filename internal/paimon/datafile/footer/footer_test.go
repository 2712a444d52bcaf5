package footer

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func TestSealCoversEveryBit(t *testing.T) {
	// A column may be named as the key is.
	sealed := AppendSealed(nil, File{Schema: []Element{{Name: sealKey}}, CreatedBy: "tarn"})
	if !Intact(sealed) {
		t.Fatal("a fresh footer is not intact")
	}
	for bit := range 8 * len(sealed) {
		damaged := bytes.Clone(sealed)
		if damaged[bit/8] ^= 1 << (bit % 8); Intact(damaged) {
			t.Errorf("bit %d is not covered", bit)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"a list of a billion": {[]byte{0x29, 0xfc, 0x80, 0x94, 0xeb, 0xdc, 0x03, 0}, ErrShort},
		"a gigabyte of text":  {[]byte{0x68, 0x80, 0x94, 0xeb, 0xdc, 0x03, 0}, ErrShort},
		"endless nesting":     {bytes.Repeat([]byte{0x1c}, 1000), errMalformed},
		"no required fields":  {[]byte{0}, errMalformed},
	} {
		if _, err := Decode(c.data, new(File)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

// Both are read by hand, and written by the Thrift library.
func TestPagesAndLocations(t *testing.T) {
	for _, want := range []Page{
		{Type: format.DataPage, UncompressedSize: 1 << 30, CompressedSize: 7, CRC: thrift.New[int32](-1),
			Data: thrift.New(DataPage{9, format.RLEDictionary, format.RLE, format.BitPacked})},
		{Type: format.DictionaryPage, Dictionary: thrift.New(DictionaryPage{300, format.Plain})},
	} {
		data := Append(nil, &want)
		if got, n, err := DecodePage(append(data, 1, 2)); got != want || n != len(data) || err != nil {
			t.Errorf("got %+v in %d bytes, %v; want %+v", got, n, err, want)
		}
		for size := range data {
			if _, _, err := DecodePage(data[:size]); !errors.Is(err, ErrShort) {
				t.Errorf("%d bytes of %d: %v", size, len(data), err)
			}
		}
	}
	for _, compressed := range []bool{false, true} {
		data := Append(nil, &format.PageHeader{Type: format.DataPageV2, DataPageHeaderV2: thrift.New(format.DataPageHeaderV2{
			NumValues: 1, NumNulls: 2, NumRows: 3, Encoding: format.RLE, DefinitionLevelsByteLength: 5,
			RepetitionLevelsByteLength: 6, IsCompressed: thrift.New(compressed), Statistics: format.Statistics{MaxValue: []byte("z")},
		})})
		if got, _, err := DecodePage(data); err != nil || got.DataV2.V != (DataPageV2{1, format.RLE, 5, 6, thrift.New(compressed)}) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	want := slices.Repeat([]format.PageLocation{{Offset: 1 << 40, CompressedPageSize: 2, FirstRowIndex: 3}}, 20)
	if got, err := DecodeLocations(Append(nil, &format.OffsetIndex{PageLocations: want})); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := DecodeLocations([]byte{0x19, 0xfc, 0x80, 0x94, 0xeb, 0xdc, 0x03, 0}); !errors.Is(err, errMalformed) {
		t.Errorf("a list of a billion: %v", err)
	}
}
