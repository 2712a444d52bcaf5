package datafile

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// shortValue is the longest value that is copied as one block of a fixed size, which is quicker
// than a call. Buffers of values keep this much spare capacity.
const shortValue = 32

// copyShort copies src[:n] to dst, and may copy what follows it too. dst has the spare capacity.
func copyShort(dst, src []byte, n int) {
	if n <= shortValue && cap(src) >= shortValue {
		block := [shortValue]byte(src[:shortValue])
		*(*[shortValue]byte)(dst[:shortValue]) = block
	} else {
		copy(dst[:n], src[:n])
	}
}

// bytesEncoder serves text and bytes.
type bytesEncoder struct {
	plain   []byte // the page's values, each after its length
	count   int
	store   []byte // the dictionary's values, likewise
	entries []bytesEntry
	dict    dictionary
}

type bytesEntry struct {
	prefix     uint64
	start, end int32 // in store
	lastSeen   int   // dictionary.seen, plus one, as of the last page that had the value
}

func (e *bytesEncoder) add(src *source, from, to int, valid []byte) {
	offsets := src.offsets[from : to+1]
	at := len(e.plain)
	out := slices.Grow(e.plain, int(offsets[to-from]-offsets[0])+4*(to-from)+shortValue)
	out = out[:cap(out)]
	data, count := src.data[:len(src.data):len(src.data)], 0
	for i, end := range offsets[1:] {
		if valid != nil && bit(valid, from+i) == 0 {
			continue
		}
		n := int(end - offsets[i])
		binary.LittleEndian.PutUint32(out[at:], uint32(n))
		copyShort(out[at+4:], data[offsets[i]:], n)
		at += 4 + n
		count++
	}
	e.plain, e.count = out[:at], e.count+count
}

func (e *bytesEncoder) size() (page, dictionary int) {
	return len(e.plain), len(e.store) + len(e.entries)*sizeOf[bytesEntry]()
}

func (e *bytesEncoder) flush(dst []byte, _ bool) ([]byte, format.Encoding, bounds) {
	plain, count := e.plain, e.count
	e.plain, e.count = e.plain[:0], 0
	if count == 0 {
		return dst, format.Plain, bounds{}
	}
	span := newByteSpan(plain)
	if limit := e.dict.limit(count); limit > 0 && e.index(plain, count, limit, &span) {
		return pack.AppendIndexes(dst, e.dict.indexes, len(e.entries)), format.RLEDictionary, span.bounds()
	}
	e.dict.close()
	for rest := plain; len(rest) > 0; {
		var v []byte
		v, rest = nextPlain(rest)
		if p := prefixOf(v); p <= span.minPrefix || p >= span.maxPrefix {
			span.include(v, p)
		}
	}
	return append(dst, plain...), format.Plain, span.bounds()
}

func nextPlain(plain []byte) (value, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(plain))
	return plain[4:end], plain[end:]
}

// prefixOf returns a number that orders v by its first eight bytes. v has spare capacity for them.
func prefixOf(v []byte) uint64 {
	return binary.BigEndian.Uint64(v[:8]) &^ (math.MaxUint64 >> (8 * uint(min(len(v), 8))))
}

var hashSeed = maphash.MakeSeed()

func hashBytes(v []byte, prefix uint64) uint64 {
	if len(v) <= 8 {
		return hashWord(int64(prefix))
	}
	return maphash.Bytes(hashSeed, v)
}

// index finds or adds each value in the dictionary, or gives up and leaves the entries as they were.
func (e *bytesEncoder) index(plain []byte, count, limit int, span *byteSpan) bool {
	d, before, stored := &e.dict, len(e.entries), len(e.store)
	hash := func(entry int) uint64 {
		en := &e.entries[entry]
		return hashBytes(e.store[en.start:en.end], en.prefix)
	}
	d.reserve(before, hash)
	d.indexes = d.indexes[:0]
	for i := range extend(&d.indexes, count) {
		var v []byte
		v, plain = nextPlain(plain)
		prefix := prefixOf(v)
		slot := e.find(v, prefix)
		entry := *slot - 1
		if entry < 0 {
			if d.hopeless(len(e.entries), limit, i) || len(e.store)+len(v) > maxDictionaryBytes {
				e.entries, e.store = e.entries[:before], e.store[:stored]
				return false
			}
			entry = int32(len(e.entries))
			*slot = entry + 1
			e.store = append(binary.LittleEndian.AppendUint32(e.store, uint32(len(v))), v...)
			e.entries = append(e.entries, bytesEntry{prefix: prefix, start: int32(len(e.store) - len(v)), end: int32(len(e.store))})
			d.reserve(len(e.entries), hash)
		}
		d.indexes[i] = entry
		if en := &e.entries[entry]; en.lastSeen <= d.seen {
			en.lastSeen = d.seen + 1
			span.include(v, prefix)
		}
	}
	d.seen += count
	return true
}

// find returns the slot that holds v, or the empty one where it belongs.
func (e *bytesEncoder) find(v []byte, prefix uint64) *int32 {
	slots := e.dict.slots
	for h := hashBytes(v, prefix); ; h++ {
		slot := &slots[h&uint64(len(slots)-1)]
		if *slot == 0 {
			return slot
		}
		en := &e.entries[*slot-1]
		if en.prefix == prefix && int(en.end-en.start) == len(v) &&
			(len(v) <= 8 || bytes.Equal(e.store[en.start:en.end], v)) {
			return slot
		}
	}
}

func (e *bytesEncoder) endChunk(dst []byte) ([]byte, int) {
	dst, entries := append(dst, e.store...), len(e.entries)
	e.store, e.entries, e.dict = nil, nil, dictionary{}
	return dst, entries
}

// byteSpan finds the least and greatest of a page's values.
type byteSpan struct {
	min, max             []byte
	minPrefix, maxPrefix uint64
}

func newByteSpan(plain []byte) byteSpan {
	first, _ := nextPlain(plain)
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
