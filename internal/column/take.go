package column

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Pick is one row of the source with the given index.
type Pick struct{ Source, Row int32 }

// Take copies the picked rows, in order, into the arena. It suits rows that are scattered: unlike
// a copy of spans, its loops have no branch that the processor could guess wrong.
func Take(a *Arena, sources []Batch, picks []Pick) Batch {
	spans := sync.OnceValue(func() (spans []Span) {
		for _, p := range picks {
			spans = AppendSpan(spans, Span{Source: p.Source, Row: p.Row, Len: 1})
		}
		return spans
	})
	within := reaches(len(sources), picks)
	return eachColumn(sources, len(picks), func(data []arrow.ArrayData) arrow.ArrayData {
		if arrow.IsNested(data[0].DataType().ID()) {
			return gather(a, data, spans(), len(picks))
		}
		warm(data, within)
		return take(a, data, picks)
	})
}

var pickBuffers = sync.Pool{New: func() any { return new([]Pick) }}

func takeSpans(a *Arena, sources []Batch, spans []Span, rows int) Batch {
	buffer := pickBuffers.Get().(*[]Pick)
	defer pickBuffers.Put(buffer)
	picks := slices.Grow((*buffer)[:0], rows)
	for _, s := range spans {
		for row := s.Row; row < s.Row+s.Len; row++ {
			picks = append(picks, Pick{s.Source, row})
		}
	}
	*buffer = picks
	return Take(a, sources, picks)
}

func take(a *Arena, sources []arrow.ArrayData, picks []Pick) arrow.ArrayData {
	dataType, nulls := sources[0].DataType(), 0
	buffers := make([]*memory.Buffer, 2, 3)
	if slices.ContainsFunc(sources, mayHaveNulls) {
		buffers[0], nulls = validity(takeBits(a, sources, 0, picks), len(picks))
	}
	switch width := bitWidth(dataType); width {
	case 0:
		offsets, values := takeBytes(a, sources, picks)
		buffers = append(buffers[:1], bufferOf(offsets), bufferOf(values))
	case 1:
		buffers[1] = bufferOf(takeBits(a, sources, 1, picks))
	case 8:
		buffers[1] = bufferOf(takeValues[uint8](a, sources, picks))
	case 16:
		buffers[1] = bufferOf(takeValues[uint16](a, sources, picks))
	case 32:
		buffers[1] = bufferOf(takeValues[uint32](a, sources, picks))
	case 64:
		buffers[1] = bufferOf(takeValues[uint64](a, sources, picks))
	default:
		buffers[1] = bufferOf(takeValues[[2]uint64](a, sources, picks))
	}
	return array.NewData(dataType, len(picks), buffers, nil, nulls, 0)
}

// bitWidth is 0 for a type whose values differ in size.
func bitWidth(t arrow.DataType) int {
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		return fixed.BitWidth()
	}
	return 0
}

func mayHaveNulls(data arrow.ArrayData) bool { return data.NullN() != 0 && len(bytesOf(data, 0)) > 0 }

// validity returns no buffer if no row is NULL.
func validity(bits []byte, rows int) (_ *memory.Buffer, nulls int) {
	if nulls = rows - bitutil.CountSetBits(bits, 0, rows); nulls == 0 {
		return nil, 0
	}
	return memory.NewBufferBytes(bits), nulls
}

func takeValues[T any](a *Arena, sources []arrow.ArrayData, picks []Pick) []T {
	out := Alloc[T](a, len(picks))[:len(picks)]
	if len(sources) == 1 {
		values := Values[T](sources[0])
		for i, p := range picks {
			out[i] = values[p.Row]
		}
		return out
	}
	values := valuesOf[T](sources)
	for i, p := range picks {
		out[i] = values[p.Source][p.Row]
	}
	return out
}

func valuesOf[T any](sources []arrow.ArrayData) [][]T {
	values := make([][]T, len(sources))
	for i, s := range sources {
		values[i] = Values[T](s)
	}
	return values
}

var allSet = []byte{0xff}

// takeBits reads an absent bitmap as all ones.
func takeBits(a *Arena, sources []arrow.ArrayData, buffer int, picks []Pick) []byte {
	type bitmap struct {
		bits         []byte
		offset, mask uint32 // a mask of zero sends every row to the first bit
	}
	bitmaps := make([]bitmap, len(sources))
	for i, s := range sources {
		bitmaps[i] = bitmap{bits: allSet}
		if bits := bytesOf(s, buffer); len(bits) > 0 {
			bitmaps[i] = bitmap{bits[s.Offset()/8:], uint32(s.Offset() % 8), ^uint32(0)}
		}
	}
	out := Alloc[byte](a, (len(picks)+7)/8)
	for i := range out {
		var eight byte
		for bit, p := range picks[8*i : min(8*i+8, len(picks))] {
			source := &bitmaps[p.Source]
			at := (source.offset + uint32(p.Row)) & source.mask
			eight |= source.bits[at/8] >> (at % 8) & 1 << (bit & 7)
		}
		out[i] = eight
	}
	return out
}

type byteStrings struct {
	offsets []int32
	values  []byte
}

// A short value is moved as whole blocks, past its end, which the next value overwrites. That
// avoids a call and lets the processor overlap the cache misses of many values.
type block = [16]byte

const longMove = 3 * len(block{})

func takeBytes(a *Arena, sources []arrow.ArrayData, picks []Pick) ([]int32, []byte) {
	from := make([]byteStrings, len(sources))
	for i, s := range sources {
		from[i].offsets, from[i].values = Strings(s)
	}
	offsets := Alloc[int32](a, len(picks)+1)
	offsets[0] = 0
	ends := offsets[1:][:len(picks)]
	var end, longest int32
	for i, p := range picks {
		source := from[p.Source].offsets
		size := source[p.Row+1] - source[p.Row]
		end, longest = end+size, max(longest, size)
		ends[i] = end
	}
	out := Alloc[byte](a, int(end)+longMove)
	if int(longest) <= len(block{}) {
		moveShort(out, offsets, from, picks)
	} else {
		moveLong(out, offsets, from, picks)
	}
	return offsets, out[:end]
}

func moveShort(out []byte, offsets []int32, from []byteStrings, picks []Pick) {
	for i, p := range picks {
		source := &from[p.Source]
		if start, at := int(source.offsets[p.Row]), int(offsets[i]); start+len(block{}) <= len(source.values) {
			*(*block)(out[at : at+16 : at+16]) = block(source.values[start : start+16 : start+16])
		} else {
			copy(out[at:offsets[i+1]], source.values[start:])
		}
	}
}

func moveLong(out []byte, offsets []int32, from []byteStrings, picks []Pick) {
	for i, p := range picks {
		source := &from[p.Source]
		start, at, end := int(source.offsets[p.Row]), int(offsets[i]), int(offsets[i+1])
		if end-at > longMove || start+longMove > len(source.values) {
			copy(out[at:end], source.values[start:])
			continue
		}
		to, value := out[at:at+longMove:at+longMove], source.values[start:start+longMove:start+longMove]
		*(*block)(to), *(*block)(to[16:]), *(*block)(to[32:]) = block(value), block(value[16:]), block(value[32:])
	}
}
