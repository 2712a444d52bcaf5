package datafile

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// Short text is moved in blocks of a fixed size, past its end, which the next value overwrites. That
// spares a call, and a branch on a length that is hard to predict. Each loop here proves its room
// before it starts or as it goes, and leaves the values that it cannot take to a plain one.

const (
	textBlock = 16
	// maxShortText is the longest value that is moved so. byteValues keep this much spare capacity.
	maxShortText = 4 * textBlock
)

func moveBlock(dst, src unsafe.Pointer, block int) {
	*(*[textBlock]byte)(unsafe.Add(dst, block*textBlock)) = *(*[textBlock]byte)(unsafe.Add(src, block*textBlock))
}

func moveShortText(dst, src unsafe.Pointer) {
	moveBlock(dst, src, 0)
	moveBlock(dst, src, 1)
	moveBlock(dst, src, 2)
	moveBlock(dst, src, 3)
}

func addressOf(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

// room returns the length up to which data can grow and still keep its spare capacity.
func (v *byteValues) room() int { return min(cap(v.data)-maxShortText, math.MaxInt32) }

// appendShortPlain takes values off the front of plain, and sets their ends. It returns how many.
func (v *byteValues) appendShortPlain(ends []int32, plain []byte) (taken int, rest []byte) {
	dst, src := addressOf(v.data), addressOf(plain)
	at, from := len(v.data), 0
	lastAt, lastFrom := v.room()-maxShortText, len(plain)-4-maxShortText
	for ; taken < len(ends) && at <= lastAt && from <= lastFrom; taken++ {
		size := binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(src, from))[:])
		if size > maxShortText {
			break
		}
		moveShortText(unsafe.Add(dst, at), unsafe.Add(src, from+4))
		at, from = at+int(size), from+4+int(size)
		ends[taken] = int32(at)
	}
	v.data = v.data[:at]
	return taken, plain[from:]
}

// appendShortEntries adds the values of some leading indexes, and sets their ends. It returns how many.
func (v *byteValues) appendShortEntries(ends, indexes []int32, d *entries) (taken int) {
	if d.longest > maxShortText || len(d.offsets) == 0 {
		return 0
	}
	indexes = indexes[:min(len(indexes), max(v.room()-len(v.data), 0)/max(d.longest, 1))]
	ends = ends[:len(indexes)]
	dst, src, at := addressOf(v.data), addressOf(d.data), len(v.data)
	starts := d.offsets[:len(d.offsets)-1]
	stops, oneBlock := d.offsets[1:][:len(starts)], d.longest <= textBlock
	for ; taken < len(indexes); taken++ {
		index := int(uint32(indexes[taken]))
		if index >= len(starts) {
			break
		}
		if to, from := unsafe.Add(dst, at), unsafe.Add(src, starts[index]); oneBlock {
			moveBlock(to, from, 0)
		} else {
			moveShortText(to, from)
		}
		at += int(stops[index] - starts[index])
		ends[taken] = int32(at)
	}
	v.data = v.data[:at]
	return taken
}
