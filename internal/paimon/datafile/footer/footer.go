// Package footer holds Parquet's Thrift structures and turns them to and from bytes.
//
// It redeclares those of parquet-go's format package that cannot tell an absent field from a
// zero, which matters for null counts, checksums and field ids.
package footer

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Magic starts and ends a Parquet file.
const Magic = "PAR1"

// File is FileMetaData.
type File struct {
	Version      int32                `thrift:"1,required"`
	Schema       []Element            `thrift:"2,required"`
	Rows         int64                `thrift:"3,required"`
	RowGroups    []RowGroup           `thrift:"4,required"`
	KeyValues    []KeyValue           `thrift:"5,optional"`
	CreatedBy    string               `thrift:"6,optional"`
	ColumnOrders []format.ColumnOrder `thrift:"7,optional"`
}

// KeyValue is one entry of a file's metadata.
type KeyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

// Element is SchemaElement: one node of the schema, which is listed depth first.
type Element struct {
	Type       thrift.Null[format.Type]                `thrift:"1,optional"`
	Length     int32                                   `thrift:"2,optional"`
	Repetition thrift.Null[format.FieldRepetitionType] `thrift:"3,optional"`
	Name       string                                  `thrift:"4,required"`
	Children   int32                                   `thrift:"5,optional"`
	Converted  thrift.Null[deprecated.ConvertedType]   `thrift:"6,optional"`
	Scale      thrift.Null[int32]                      `thrift:"7,optional"`
	Precision  int32                                   `thrift:"8,optional"`
	FieldID    thrift.Null[int32]                      `thrift:"9,optional"`
	Logical    format.LogicalType                      `thrift:"10,optional"`
}

// RowGroup has a chunk for each leaf of the schema.
type RowGroup struct {
	Chunks           []Chunk `thrift:"1,required"`
	UncompressedSize int64   `thrift:"2,required"`
	Rows             int64   `thrift:"3,required"`
	Offset           int64   `thrift:"5,optional"`
	CompressedSize   int64   `thrift:"6,optional"`
}

// Chunk is ColumnChunk.
type Chunk struct {
	FileOffset        int64  `thrift:"2,required"` // deprecated, and zero
	Column            Column `thrift:"3,required"`
	OffsetIndexOffset int64  `thrift:"4,optional"`
	OffsetIndexLength int32  `thrift:"5,optional"`
	ColumnIndexOffset int64  `thrift:"6,optional"`
	ColumnIndexLength int32  `thrift:"7,optional"`
}

// Column is ColumnMetaData.
type Column struct {
	Type             format.Type                `thrift:"1,required"`
	Encodings        []format.Encoding          `thrift:"2,required"`
	Path             []string                   `thrift:"3,required"`
	Codec            format.CompressionCodec    `thrift:"4,required"`
	Values           int64                      `thrift:"5,required"`
	UncompressedSize int64                      `thrift:"6,required"`
	CompressedSize   int64                      `thrift:"7,required"`
	DataOffset       int64                      `thrift:"9,required"`
	DictionaryOffset int64                      `thrift:"11,optional"`
	Statistics       Statistics                 `thrift:"12,optional"`
	EncodingStats    []format.PageEncodingStats `thrift:"13,optional"`
}

// Start returns the offset of the chunk's first page.
func (c *Column) Start() int64 {
	if c.DictionaryOffset > 0 && (c.DictionaryOffset < c.DataOffset || c.DataOffset == 0) {
		return c.DictionaryOffset
	}
	return c.DataOffset
}

// Statistics describes a chunk. An absent bound is nil.
type Statistics struct {
	SignedMax []byte             `thrift:"1,optional"` // in signed order, whatever the type
	SignedMin []byte             `thrift:"2,optional"`
	Nulls     thrift.Null[int64] `thrift:"3,optional"`
	Max       []byte             `thrift:"5,optional"`
	Min       []byte             `thrift:"6,optional"`
	MaxExact  thrift.Null[bool]  `thrift:"7,optional"`
	MinExact  thrift.Null[bool]  `thrift:"8,optional"`
}

// Page is PageHeader.
type Page struct {
	Type             format.PageType             `thrift:"1,required"`
	UncompressedSize int32                       `thrift:"2,required"`
	CompressedSize   int32                       `thrift:"3,required"`
	CRC              thrift.Null[int32]          `thrift:"4,optional"`
	Data             thrift.Null[DataPage]       `thrift:"5,optional"`
	Dictionary       thrift.Null[DictionaryPage] `thrift:"7,optional"`
	DataV2           thrift.Null[DataPageV2]     `thrift:"8,optional"`
}

// DataPage is DataPageHeader.
type DataPage struct {
	Values             int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
}

// DictionaryPage is DictionaryPageHeader.
type DictionaryPage struct {
	Values   int32           `thrift:"1,required"`
	Encoding format.Encoding `thrift:"2,required"`
}

// DataPageV2 is DataPageHeaderV2.
type DataPageV2 struct {
	Values           int32             `thrift:"1,required"`
	Encoding         format.Encoding   `thrift:"4,required"`
	DefinitionLength int32             `thrift:"5,required"`
	RepetitionLength int32             `thrift:"6,required"`
	Compressed       thrift.Null[bool] `thrift:"7,optional"`
}
