package footer

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func TestAFooterReadsAsTheThriftLibraryReadsIt(t *testing.T) {
	want := File{
		Version: 2, Rows: 1 << 40, CreatedBy: "tarn",
		Schema: []Element{{Name: "table", Children: 1}, {
			Type: thrift.New(format.FixedLenByteArray), Length: 3, Repetition: thrift.New(format.Optional), Name: "price",
			Converted: thrift.New(deprecated.Decimal), Scale: thrift.New[int32](0), Precision: 4, FieldID: thrift.New[int32](5),
			Logical: format.LogicalType{Value: &format.DecimalType{Precision: 4}},
		}},
		RowGroups: []RowGroup{{UncompressedSize: 6, Rows: 7, Offset: 8, CompressedSize: 9, Chunks: []Chunk{{
			FileOffset: 10, OffsetIndexOffset: 11, OffsetIndexLength: 12, ColumnIndexOffset: 13, ColumnIndexLength: 14,
			Column: Column{
				Type: format.FixedLenByteArray, Encodings: []format.Encoding{format.Plain, format.RLE}, Path: []string{"a", "b"},
				Codec: format.Zstd, Values: 15, UncompressedSize: 16, CompressedSize: 17, DataOffset: 18, DictionaryOffset: 19,
				Statistics: Statistics{
					SignedMax: []byte("c"), SignedMin: []byte("d"), Nulls: thrift.New[int64](0), Max: []byte("e"), Min: []byte{},
					MaxExact: thrift.New(false), MinExact: thrift.New(true),
				},
				EncodingStats: []format.PageEncodingStats{{PageType: format.DictionaryPage, Encoding: format.RLE, Count: 20}},
			},
		}}}},
		KeyValues:    []KeyValue{{Key: "k", Value: "v"}, {Key: "without a value"}},
		ColumnOrders: []format.ColumnOrder{{Value: new(format.TypeDefinedOrder)}},
	}
	data := Append(nil, &want)
	var got File
	s := walker{rest: data}
	if s.file(&got); s.err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, s.err, want)
	}

	agree := func(data []byte) {
		var want File
		_, wantErr := Decode(data, &want)
		if got, err := DecodeFile(data); (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("%x: got %+v, %v; want %+v, %v", data, got, err, want, wantErr)
		}
	}
	for i := range data {
		agree(data[:i])
		for bit := range 8 {
			damaged := bytes.Clone(data)
			damaged[i] ^= 1 << bit
			agree(damaged)
		}
	}
}
