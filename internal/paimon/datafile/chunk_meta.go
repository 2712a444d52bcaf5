package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// maxBoundBytes is the length to which bounds of text and bytes are cut in a file.
const maxBoundBytes = 64

// chunkMeta is what a file says about one chunk.
type chunkMeta struct {
	column      footer.Column
	bounds      bounds
	columnIndex []byte // nil where some page has no sound bounds
	offsetIndex []byte
}

// describeChunk describes pages that are written one after another from the given offset.
func describeChunk(l *leaf, pages []*page, codec format.CompressionCodec, offset int64) chunkMeta {
	m := chunkMeta{column: footer.Column{
		Type: l.element.Type.V, Path: l.path, Codec: codec, Encodings: []format.Encoding{format.RLE},
	}}
	c := &m.column
	var offsets format.OffsetIndex
	var rows, nulls int64
	data := pages
	for _, p := range pages {
		at := offset + c.CompressedSize
		c.CompressedSize += int64(len(p.stored))
		c.UncompressedSize += int64(p.headerSize) + int64(p.header.UncompressedSize)
		if p.header.Type == format.DictionaryPage {
			c.DictionaryOffset, data = at, pages[1:]
			countEncoding(c, p.header.Type, format.Plain)
			continue
		}
		countEncoding(c, p.header.Type, p.header.Data.V.Encoding)
		offsets.PageLocations = append(offsets.PageLocations,
			format.PageLocation{Offset: at, CompressedPageSize: int32(len(p.stored)), FirstRowIndex: rows})
		c.Values += int64(p.header.Data.V.Values)
		rows, nulls = rows+int64(p.rows), nulls+int64(p.nulls)
		m.bounds.include(p.bounds)
	}
	c.DataOffset = offsets.PageLocations[0].Offset
	c.Statistics = l.statistics(m.bounds)
	c.Statistics.Nulls.Set(nulls)
	m.offsetIndex = footer.Append(nil, &offsets)
	m.columnIndex = l.columnIndex(data)
	return m
}

func countEncoding(c *footer.Column, page format.PageType, e format.Encoding) {
	if !slices.Contains(c.Encodings, e) {
		c.Encodings = append(c.Encodings, e)
	}
	for i := range c.EncodingStats {
		if s := &c.EncodingStats[i]; s.PageType == page && s.Encoding == e {
			s.Count++
			return
		}
	}
	c.EncodingStats = append(c.EncodingStats, format.PageEncodingStats{PageType: page, Encoding: e, Count: 1})
}

func (l *leaf) columnIndex(pages []*page) []byte {
	if l.element.Type.V == format.Int96 {
		return nil
	}
	var index format.ColumnIndex
	var previous bounds
	ascending := true
	for _, p := range pages {
		s, onlyNulls := l.statistics(p.bounds), p.bounds.min.IsNull()
		if !onlyNulls {
			if s.Max == nil {
				return nil
			}
			// Readers search the bounds as stored, and cutting can change their order.
			ascending = ascending && s.MinExact.V && s.MaxExact.V &&
				types.Compare(previous.min, p.bounds.min) <= 0 && types.Compare(previous.max, p.bounds.max) <= 0
			previous = p.bounds
		}
		index.NullPages = append(index.NullPages, onlyNulls)
		index.NullCounts = append(index.NullCounts, int64(p.nulls))
		index.MinValues, index.MaxValues = append(index.MinValues, s.Min), append(index.MaxValues, s.Max)
	}
	if ascending {
		index.BoundaryOrder = format.Ascending
	}
	return footer.Append(nil, &index)
}

func hasNaN(t types.Type, b bounds) bool {
	return t.IsFloat() && math.IsNaN(b.max.Float())
}

// statistics returns bounds as a file stores them. It leaves them out for INT96, which has no
// order in Parquet, and beside a NaN, which readers would take them to rule out.
func (l *leaf) statistics(b bounds) (s footer.Statistics) {
	if b.min.IsNull() || l.element.Type.V == format.Int96 || hasNaN(l.typ, b) {
		return s
	}
	s.MinExact.Set(true)
	s.MaxExact.Set(true)
	if l.element.Type.V != format.ByteArray {
		s.Min, s.Max = l.plainBound(b.min, math.Copysign(0, -1)), l.plainBound(b.max, 0)
		return s
	}
	s.Min, s.Max = b.min.Bytes(), b.max.Bytes()
	if len(s.Min) > maxBoundBytes {
		s.Min, s.MinExact.V = cutBound(s.Min, l.typ.IsText()), false
	}
	if len(s.Max) > maxBoundBytes {
		s.Max, s.MaxExact.V = successor(cutBound(s.Max, l.typ.IsText()), l.typ.IsText()), false
	}
	if s.Max == nil {
		return footer.Statistics{}
	}
	return s
}

// plainBound encodes a bound of a fixed width. Parquet has a float zero stored as the given one.
func (l *leaf) plainBound(v types.Value, zero float64) []byte {
	f := v.Float()
	if f == 0 {
		f = zero
	}
	switch l.element.Type.V {
	case format.Boolean:
		return []byte{byte(v.Int())}
	case format.Int32:
		return binary.LittleEndian.AppendUint32(nil, uint32(v.Int()))
	case format.Int64:
		return binary.LittleEndian.AppendUint64(nil, uint64(v.Int()))
	case format.Float:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(f)))
	case format.Double:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f))
	default:
		return appendDecimal(nil, v.Decimal(), int(l.element.Length))
	}
}

// cutBound copies a prefix of a value longer than maxBoundBytes. Text keeps whole characters.
func cutBound(v []byte, text bool) []byte {
	n := maxBoundBytes
	for text && n > 0 && !utf8.RuneStart(v[n]) {
		n--
	}
	return bytes.Clone(v[:n])
}

// successor changes prefix into a value above all that start with it, or nil if there is none.
func successor(prefix []byte, text bool) []byte {
	for len(prefix) > 0 {
		r, size := utf8.DecodeLastRune(prefix)
		if !text || size == 1 && r == utf8.RuneError {
			if last := &prefix[len(prefix)-1]; *last < math.MaxUint8 {
				*last++
				return prefix
			}
			size = 1
		} else if utf8.ValidRune(r + 1) {
			return utf8.AppendRune(prefix[:len(prefix)-size], r+1)
		}
		prefix = prefix[:len(prefix)-size]
	}
	return nil
}
