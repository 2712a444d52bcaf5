package footer

import (
	"math"
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// integers reads a structure whose first n fields are integers, and returns them by their numbers.
// Of a later field it gives only the type, which for a boolean is the value.
func (s *walker) integers(t thrift.Type, n int64) (v [8]int32) {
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
func (s *walker) structure(t thrift.Type, required int64, field func(id int64, t thrift.Type)) {
	s.structureWith(t, firstFields(required), field)
}

func firstFields(n int64) uint64 { return 2<<n - 2 }

// structureWith is structure with a bit set at the number of each field that must be there.
func (s *walker) structureWith(t thrift.Type, missing uint64, field func(id int64, t thrift.Type)) {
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

func (s *walker) skipField(t thrift.Type) {
	if t != thrift.TRUE && t != thrift.FALSE {
		s.skip(t, 1)
	}
}

func (s *walker) integer(t, want thrift.Type) int64 {
	if t != want {
		s.fail(errMalformed)
	}
	v := s.varint()
	return int64(v>>1) ^ -int64(v&1)
}

func (s *walker) int32(t thrift.Type) int32 {
	v := s.integer(t, thrift.I32)
	if v < math.MinInt32 || v > math.MaxInt32 {
		s.fail(errMalformed)
	}
	return int32(v)
}

// union has the library read one of its unions.
func union[T any](s *walker, t thrift.Type, v *T) {
	n, err := Decode(s.rest, v)
	if s.advance(uint64(n)); err != nil || t != thrift.STRUCT {
		s.fail(errMalformed)
	}
}

// listOf grows a long list as it reads, since the length may be damaged.
func listOf[T any](s *walker, t thrift.Type, read func(thrift.Type, *T)) []T {
	if t != thrift.LIST {
		s.fail(errMalformed)
	}
	n, elem := s.listHead()
	all := make([]T, 0, min(n, 256))
	for ; n > 0 && s.err == nil; n-- {
		var zero T
		all = append(all, zero)
		read(elem, &all[len(all)-1])
	}
	return all
}

func (s *walker) bool(t thrift.Type) bool {
	if t != thrift.TRUE && t != thrift.FALSE {
		s.fail(errMalformed)
	}
	return t == thrift.TRUE
}

func (s *walker) binary(t thrift.Type) []byte {
	if t != thrift.BINARY {
		s.fail(errMalformed)
	}
	n := s.varint()
	from := s.rest
	if s.advance(n); s.err != nil {
		return nil
	}
	return from[:n:n]
}

func (s *walker) string(t thrift.Type) string {
	b := s.binary(t)
	return unsafe.String(unsafe.SliceData(b), len(b))
}
