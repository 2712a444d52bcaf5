package footer

import (
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A file has a header and a location for every few thousand values. Reflection would take as long
// over them as some pages take to decode, so these two structures are read by hand.

// DecodeLocations reads an OffsetIndex.
func DecodeLocations(data []byte) ([]format.PageLocation, error) {
	s := skimmer{rest: data}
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

func (s *skimmer) location(t thrift.Type, l *format.PageLocation) {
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
	s := skimmer{rest: data}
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

// integers reads a structure whose first n fields are integers, and returns them by their numbers.
// Of a later field it gives only the type, which for a boolean is the value.
func (s *skimmer) integers(t thrift.Type, n int64) (v [8]int32) {
	s.structure(t, n, func(id int64, t thrift.Type) {
		if id <= n {
			v[id] = s.int32(t)
			return
		}
		if s.skipField(t); id < int64(len(v)) {
			v[id] = int32(t)
		}
	})
	return v
}

// structure has field read or skip each field, of which those numbered 1 to required must be there.
func (s *skimmer) structure(t thrift.Type, required int64, field func(id int64, t thrift.Type)) {
	s.structureWith(t, firstFields(required), field)
}

func firstFields(n int64) uint64 { return 2<<n - 2 }

// structureWith is structure with a bit set at the number of each field that must be there.
func (s *skimmer) structureWith(t thrift.Type, missing uint64, field func(id int64, t thrift.Type)) {
	if t != thrift.STRUCT {
		s.fail(errMalformed)
	}
	var id int64
	for head := s.byte(); head != 0; head = s.byte() {
		if id += int64(head >> 4); head>>4 == 0 {
			id = s.integer(thrift.I16, thrift.I16)
		}
		if id <= 0 {
			s.fail(errMalformed)
			return
		}
		missing &^= 1 << id
		field(id, thrift.Type(head&15))
	}
	if missing != 0 {
		s.fail(errMalformed)
	}
}

func (s *skimmer) skipField(t thrift.Type) {
	if t != thrift.TRUE && t != thrift.FALSE {
		s.skip(t, 1)
	}
}

func (s *skimmer) integer(t, want thrift.Type) int64 {
	if t != want {
		s.fail(errMalformed)
	}
	v := s.varint()
	return int64(v>>1) ^ -int64(v&1)
}

func (s *skimmer) int32(t thrift.Type) int32 {
	v := s.integer(t, thrift.I32)
	if v < math.MinInt32 || v > math.MaxInt32 {
		s.fail(errMalformed)
	}
	return int32(v)
}
