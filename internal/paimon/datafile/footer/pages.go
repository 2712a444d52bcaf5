package footer

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A file has a header and a location for every few thousand values. Reflection would take as long
// over them as some pages take to decode, so these two structures are read by hand.

// DecodeLocations reads an OffsetIndex.
func DecodeLocations(data []byte) ([]format.PageLocation, error) {
	s := walker{rest: data}
	var all []format.PageLocation
	s.structure(thrift.STRUCT, 1, func(id int64, t thrift.Type) {
		if id != 1 {
			s.skipField(t)
			return
		}
		n, elem := s.listHead()
		const leastBytes = 7
		if t != thrift.LIST || n > uint64(len(s.rest))/leastBytes {
			s.fail(errMalformed)
			return
		}
		all = make([]format.PageLocation, n)
		for i := range all {
			s.location(elem, &all[i])
		}
	})
	return all, s.err
}

func (s *walker) location(t thrift.Type, l *format.PageLocation) {
	s.structure(t, 3, func(id int64, t thrift.Type) {
		switch id {
		case 1:
			l.Offset = s.integer(t, thrift.I64)
		case 2:
			l.CompressedPageSize = s.int32(t)
		case 3:
			l.FirstRowIndex = s.integer(t, thrift.I64)
		default:
			s.skipField(t)
		}
	})
}

// DecodePage is Decode for a page's header.
func DecodePage(data []byte) (p Page, length int, err error) {
	s := walker{rest: data}
	s.structure(thrift.STRUCT, 3, func(id int64, t thrift.Type) {
		switch id {
		case 1:
			p.Type = format.PageType(s.int32(t))
		case 2:
			p.UncompressedSize = s.int32(t)
		case 3:
			p.CompressedSize = s.int32(t)
		case 4:
			p.CRC.Set(s.int32(t))
		case 5:
			v := s.integers(t, 4)
			p.Data.Set(DataPage{v[1], format.Encoding(v[2]), format.Encoding(v[3]), format.Encoding(v[4])})
		case 7:
			v := s.integers(t, 2)
			p.Dictionary.Set(DictionaryPage{v[1], format.Encoding(v[2])})
		case 8:
			v := s.integers(t, 6)
			p.DataV2.Set(DataPageV2{v[1], format.Encoding(v[4]), v[5], v[6], thrift.New(v[7] != int32(thrift.FALSE))})
		default:
			s.skipField(t)
		}
	})
	return p, len(data) - len(s.rest), s.err
}
