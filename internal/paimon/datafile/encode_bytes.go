package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// bytesEncoder serves text and bytes. The page is held as indexes while the dictionary is open,
// and as plain values from then on.
type bytesEncoder struct {
	dict      bytesDictionary
	plain     []byte // each value after its length
	count     int
	pageBytes int // as PLAIN, which it may yet become
}

func (e *bytesEncoder) add(src *source, from, to int, valid []byte) {
	count := to - from
	if valid != nil {
		count = bitutil.CountSetBits(valid, from, count)
	}
	e.count += count
	e.pageBytes += int(src.offsets[to]-src.offsets[from]) + 4*count
	if !e.dict.closed {
		if from = e.dict.add(src, from, to, valid); from == to {
			return
		}
		e.plain = e.dict.giveUp(e.plain)
	}
	e.addPlain(src, from, to, valid)
}

func (e *bytesEncoder) addPlain(src *source, from, to int, valid []byte) {
	offsets := src.offsets[from : to+1]
	at := len(e.plain)
	// Copying a block of one size, whatever follows the value in it, is quicker than a call.
	const block = 64
	out := slices.Grow(e.plain, int(offsets[to-from]-offsets[0])+4*(to-from)+block)
	out = out[:cap(out)]
	data, start := src.data, int(offsets[0])
	for i, end := range offsets[1:] {
		if n := int(end) - start; valid == nil || bit(valid, from+i) != 0 {
			room := out[at : at+4+block]
			binary.LittleEndian.PutUint32(room, uint32(n))
			if n <= block && start+block <= len(data) {
				v := [block]byte(data[start : start+block])
				*(*[block]byte)(room[4:]) = v
			} else {
				copy(out[at+4:], data[start:end])
			}
			at += 4 + n
		}
		start = int(end)
	}
	e.plain = out[:at]
}

func (e *bytesEncoder) size() (page, dictionary int) {
	return e.pageBytes, len(e.dict.store) + len(e.dict.entries)*sizeOf[bytesEntry]()
}

func (e *bytesEncoder) flush(dst []byte, _ bool) ([]byte, format.Encoding, bounds) {
	d, count := &e.dict, e.count
	e.count, e.pageBytes = 0, 0
	switch {
	case count == 0:
		return dst, format.Plain, bounds{}
	case d.closed:
	case len(d.entries) > d.limit(count):
		e.plain = d.giveUp(e.plain)
	default:
		return pack.AppendIndexes(dst, d.indexes, len(d.entries)), format.RLEDictionary, d.endPage()
	}
	plain := e.plain
	e.plain = plain[:0]
	first, rest := nextPlain(plain)
	span := newByteSpan(first)
	for len(rest) > 0 {
		var v []byte
		v, rest = nextPlain(rest)
		if p := prefixOf(v); p <= span.minPrefix || p >= span.maxPrefix {
			span.include(v, p)
		}
	}
	return append(dst, plain...), format.Plain, span.bounds()
}

func (e *bytesEncoder) endChunk(dst []byte) ([]byte, int) {
	dst, entries := append(dst, e.dict.store...), len(e.dict.entries)
	e.dict = bytesDictionary{}
	return dst, entries
}

func nextPlain(plain []byte) (value, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(plain))
	return plain[4:end], plain[end:]
}

// prefixOf returns a number that orders v by its first eight bytes. v has spare capacity for them.
func prefixOf(v []byte) uint64 {
	return binary.BigEndian.Uint64(v[:8]) &^ (math.MaxUint64 >> (8 * uint(min(len(v), 8))))
}

// byteSpan finds the least and greatest of a page's values.
type byteSpan struct {
	min, max             []byte
	minPrefix, maxPrefix uint64
}

func newByteSpan(first []byte) byteSpan {
	return byteSpan{first, first, prefixOf(first), prefixOf(first)}
}

func (s *byteSpan) include(v []byte, prefix uint64) {
	switch {
	case prefix > s.maxPrefix || prefix == s.maxPrefix && bytes.Compare(v, s.max) > 0:
		s.max, s.maxPrefix = v, prefix
	case prefix < s.minPrefix || prefix == s.minPrefix && bytes.Compare(v, s.min) < 0:
		s.min, s.minPrefix = v, prefix
	}
}

func (s *byteSpan) bounds() bounds {
	return bounds{types.BytesValue(s.min).Clone(), types.BytesValue(s.max).Clone()}
}
