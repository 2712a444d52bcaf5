package footer

import (
	"bytes"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// DecodeFile is Decode for a file's footer, on which reflection would spend more than a small file
// takes to read. A footer that the quick way refuses goes to Decode, which as Thrift requires passes
// over an optional field of an unexpected type.
func DecodeFile(data []byte) (File, error) {
	s := walker{rest: data}
	var f File
	if s.file(&f); s.err == nil {
		return f, nil
	}
	var lenient File
	_, err := Decode(data, &lenient)
	return lenient, err
}

func (s *walker) file(f *File) {
	s.structure(thrift.STRUCT, 4, func(id int64, t thrift.Type) {
		switch id {
		case 1:
			f.Version = s.int32(t)
		case 2:
			f.Schema = listOf(s, t, s.element)
		case 3:
			f.Rows = s.integer(t, thrift.I64)
		case 4:
			f.RowGroups = listOf(s, t, s.rowGroup)
		case 5:
			f.KeyValues = listOf(s, t, s.keyValue)
		case 6:
			f.CreatedBy = s.string(t)
		case 7:
			f.ColumnOrders = listOf(s, t, s.columnOrder)
		default:
			s.skipField(t)
		}
	})
}

func (s *walker) element(t thrift.Type, e *Element) {
	s.structureWith(t, 1<<4, func(id int64, t thrift.Type) {
		switch id {
		case 1:
			e.Type.Set(format.Type(s.int32(t)))
		case 2:
			e.Length = s.int32(t)
		case 3:
			e.Repetition.Set(format.FieldRepetitionType(s.int32(t)))
		case 4:
			e.Name = s.string(t)
		case 5:
			e.Children = s.int32(t)
		case 6:
			e.Converted.Set(deprecated.ConvertedType(s.int32(t)))
		case 7:
			e.Scale.Set(s.int32(t))
		case 8:
			e.Precision = s.int32(t)
		case 9:
			e.FieldID.Set(s.int32(t))
		case 10:
			union(s, t, &e.Logical)
		default:
			s.skipField(t)
		}
	})
}

func (s *walker) rowGroup(t thrift.Type, g *RowGroup) {
	s.structure(t, 3, func(id int64, t thrift.Type) {
		switch id {
		case 1:
			g.Chunks = listOf(s, t, s.chunk)
		case 2:
			g.UncompressedSize = s.integer(t, thrift.I64)
		case 3:
			g.Rows = s.integer(t, thrift.I64)
		case 5:
			g.Offset = s.integer(t, thrift.I64)
		case 6:
			g.CompressedSize = s.integer(t, thrift.I64)
		default:
			s.skipField(t)
		}
	})
}

func (s *walker) chunk(t thrift.Type, c *Chunk) {
	s.structureWith(t, 1<<2|1<<3, func(id int64, t thrift.Type) {
		switch id {
		case 2:
			c.FileOffset = s.integer(t, thrift.I64)
		case 3:
			s.column(t, &c.Column)
		case 4:
			c.OffsetIndexOffset = s.integer(t, thrift.I64)
		case 5:
			c.OffsetIndexLength = s.int32(t)
		case 6:
			c.ColumnIndexOffset = s.integer(t, thrift.I64)
		case 7:
			c.ColumnIndexLength = s.int32(t)
		default:
			s.skipField(t)
		}
	})
}

func (s *walker) column(t thrift.Type, c *Column) {
	s.structureWith(t, firstFields(7)|1<<9, func(id int64, t thrift.Type) {
		switch id {
		case 1:
			c.Type = format.Type(s.int32(t))
		case 2:
			c.Encodings = listOf(s, t, func(t thrift.Type, e *format.Encoding) { *e = format.Encoding(s.int32(t)) })
		case 3:
			c.Path = listOf(s, t, func(t thrift.Type, name *string) { *name = s.string(t) })
		case 4:
			c.Codec = format.CompressionCodec(s.int32(t))
		case 5:
			c.Values = s.integer(t, thrift.I64)
		case 6:
			c.UncompressedSize = s.integer(t, thrift.I64)
		case 7:
			c.CompressedSize = s.integer(t, thrift.I64)
		case 9:
			c.DataOffset = s.integer(t, thrift.I64)
		case 11:
			c.DictionaryOffset = s.integer(t, thrift.I64)
		case 12:
			s.statistics(t, &c.Statistics)
		case 13:
			c.EncodingStats = listOf(s, t, s.encodingStats)
		default:
			s.skipField(t)
		}
	})
}

func (s *walker) statistics(t thrift.Type, stats *Statistics) {
	s.structure(t, 0, func(id int64, t thrift.Type) {
		switch id {
		case 1:
			stats.SignedMax = s.binary(t)
		case 2:
			stats.SignedMin = s.binary(t)
		case 3:
			stats.Nulls.Set(s.integer(t, thrift.I64))
		case 5:
			stats.Max = s.binary(t)
		case 6:
			stats.Min = s.binary(t)
		case 7:
			stats.MaxExact.Set(s.bool(t))
		case 8:
			stats.MinExact.Set(s.bool(t))
		default:
			s.skipField(t)
		}
	})
}

func (s *walker) encodingStats(t thrift.Type, stats *format.PageEncodingStats) {
	v := s.integers(t, 3)
	*stats = format.PageEncodingStats{PageType: format.PageType(v[1]), Encoding: format.Encoding(v[2]), Count: v[3]}
}

func (s *walker) keyValue(t thrift.Type, pair *KeyValue) {
	s.structure(t, 1, func(id int64, t thrift.Type) {
		switch id {
		case 1:
			pair.Key = s.string(t)
		case 2:
			pair.Value = s.string(t)
		default:
			s.skipField(t)
		}
	})
}

func (s *walker) columnOrder(t thrift.Type, order *format.ColumnOrder) {
	if rest, ok := bytes.CutPrefix(s.rest, []byte{1<<4 | byte(thrift.STRUCT), 0, 0}); ok && t == thrift.STRUCT {
		s.rest, order.Value = rest, new(format.TypeDefinedOrder)
		return
	}
	union(s, t, order)
}
