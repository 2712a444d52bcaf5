package footer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// ErrShort reports that a structure goes on beyond the bytes given.
var ErrShort = errors.New("metadata is cut short")

var errMalformed = errors.New("metadata is malformed")

var protocol = new(thrift.CompactProtocol)

// Append appends the structure that v points to.
func Append[T any](dst []byte, v *T) []byte {
	out := bytes.NewBuffer(dst)
	if err := thrift.NewEncoder(protocol.NewWriter(out)).Encode(v); err != nil {
		panic(err) // a Buffer takes every write, and no field nears 2 GiB
	}
	return out.Bytes()
}

// Decode reads a structure from the start of data into the zero value v, and returns its length.
// Strings and bytes in v share data's memory.
func Decode[T any](data []byte, v *T) (int, error) {
	// The decoder trusts list lengths and nesting depth, so both are checked first.
	s := walker{rest: data}
	s.skip(thrift.STRUCT, 0)
	if s.err != nil {
		return 0, s.err
	}
	n := len(data) - len(s.rest)
	if err := thrift.NewDecoder(protocol.NewReaderFromBytes(data[:n])).Decode(v); err != nil {
		return 0, fmt.Errorf("%w: %v", errMalformed, err)
	}
	return n, nil
}

const maxDepth = 32

// walker steps through the compact protocol, to skip values or, in fields.go, to read them. Its first error sticks.
type walker struct {
	rest []byte
	err  error
}

func (s *walker) fail(err error) {
	if s.err == nil {
		s.err, s.rest = err, nil
	}
}

func (s *walker) advance(n uint64) {
	if n > uint64(len(s.rest)) {
		s.fail(ErrShort)
		return
	}
	s.rest = s.rest[n:]
}

func (s *walker) byte() (b byte) {
	if len(s.rest) > 0 {
		b = s.rest[0]
	}
	s.advance(1)
	return b
}

func (s *walker) varint() uint64 {
	v, n := binary.Uvarint(s.rest)
	switch {
	case n == 0:
		s.fail(ErrShort)
	case n < 0:
		s.fail(errMalformed)
	default:
		s.rest = s.rest[n:]
	}
	return v
}

func (s *walker) skip(t thrift.Type, depth int) {
	if depth > maxDepth {
		s.fail(errMalformed)
		return
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		s.advance(1)
	case thrift.I16, thrift.I32, thrift.I64:
		s.varint()
	case thrift.DOUBLE:
		s.advance(8)
	case thrift.BINARY:
		s.advance(s.varint())
	case thrift.LIST:
		s.list(depth)
	case thrift.STRUCT:
		s.fields(depth)
	default: // Parquet has no sets or maps
		s.fail(errMalformed)
	}
}

func (s *walker) listHead() (n uint64, elem thrift.Type) {
	head := s.byte()
	if n = uint64(head >> 4); n == 15 {
		n = s.varint()
	}
	return n, thrift.Type(head & 15)
}

func (s *walker) list(depth int) {
	for n, elem := s.listHead(); n > 0 && s.err == nil; n-- {
		s.skip(elem, depth+1)
	}
}

func (s *walker) fields(depth int) {
	for head := s.byte(); head != 0; head = s.byte() {
		if head>>4 == 0 {
			s.varint()
		}
		if t := thrift.Type(head & 15); t != thrift.TRUE && t != thrift.FALSE {
			s.skip(t, depth+1)
		}
	}
}
