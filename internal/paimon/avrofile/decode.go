package avrofile

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
)

// maxBatchBytes stops a row from taking all memory: a NULL is one byte in a file, and in a batch as
// wide as its type. It also keeps Arrow's 32-bit offsets from overflowing.
const maxBatchBytes = 512 << 20

// decoder is the input of builders.
type decoder struct {
	avro.Reader
	built int64 // bytes in the batch
}

func (d *decoder) sound() bool {
	if d.built > maxBatchBytes {
		d.Fail(errs.New(errs.Unsupported, "a row of over %d MiB is not supported", maxBatchBytes/2>>20))
	}
	return d.Err == nil
}

// read appends the next value. After a failure of d, the builder is of no use.
func (b *builder) read(d *decoder) {
	if b.branch != avro.NoUnion {
		if d.Pos >= len(d.Data) || d.Data[d.Pos] != b.branch {
			b.readNull(d)
			return
		}
		d.Pos++
	}
	switch b.op {
	case opInteger:
		b.appendInteger(d, d.Long())
	case opRescale:
		b.appendRescaled(d, d.Long())
	case opFloat:
		b.values = append(b.values, d.Take(b.width)...)
	case opBoolean:
		b.appendBoolean(d, d.Take(1))
	case opDecimal:
		b.appendDecimal(d, b.readBytes(d))
	case opBytes:
		value := b.readBytes(d)
		d.built += int64(len(value))
		b.values = append(b.values, value...)
		b.offsets = append(b.offsets, int32(len(b.values)))
	case opList:
		b.children[0].readItems(d)
		b.offsets = append(b.offsets, int32(b.children[0].length))
	case opVector:
		if n := b.children[0].readItems(d); n != b.typ.Length {
			d.Damaged("a value of %s has %d elements", b.typ, n)
		}
	case opRecord:
		for _, s := range b.steps {
			if s.into != nil {
				s.into.read(d)
			} else {
				d.Skip(s.stored)
			}
		}
	}
	d.built += b.width
	b.length++
}

func (b *builder) readNull(d *decoder) {
	switch branch := d.Long(); {
	case branch != 1-int64(b.branch>>1):
		d.Damaged("an Avro union has no branch %d", branch)
	case b.nullableKey:
		d.Fail(errs.New(errs.Unsupported, "a map with a NULL key is not supported"))
	case b.typ.NotNull:
		d.Damaged("a value that must not be NULL is")
	case d.Err == nil:
		b.appendNull(d)
	}
}

// appendNull gives a NOT NULL type, which is below a null parent, a zero or an empty value.
func (b *builder) appendNull(d *decoder) {
	switch b.op {
	case opBytes, opList:
		b.offsets = append(b.offsets, b.offsets[b.length])
	case opVector:
		for i := 0; i < b.typ.Length && d.sound(); i++ {
			b.children[0].appendNull(d)
		}
	case opRecord:
		for _, child := range b.children {
			child.appendNull(d)
		}
	case opBoolean:
	default:
		b.values = append(b.values, zeros[:b.width]...)
	}
	if !b.typ.NotNull {
		b.nullBits = setBit(b.nullBits, b.length)
		b.nulls++
	}
	d.built += max(b.width, 1)
	b.length++
}

var zeros [16]byte

func setBit(bits []byte, i int) []byte {
	bits = padBits(bits, i+1)
	bitutil.SetBit(bits, i)
	return bits
}

func padBits(bits []byte, n int) []byte {
	for 8*len(bits) < n {
		bits = append(bits, zeros[:]...)
	}
	return bits
}

// readItems appends the items of an array, and returns how many it has.
func (b *builder) readItems(d *decoder) int {
	before := b.length
	for n := d.Items(); n > 0; n = d.Items() {
		for ; n > 0 && d.sound(); n-- {
			b.read(d)
		}
	}
	return b.length - before
}

func (b *builder) readBytes(d *decoder) []byte {
	if b.fixedSize > 0 {
		return d.Take(b.fixedSize)
	}
	return d.Bytes()
}

func (b *builder) appendInteger(d *decoder, v int64) {
	if unused := uint(64-8*b.width) & 63; v<<unused>>unused != v {
		d.Damaged("%d is out of range for %s", v, b.typ)
	}
	b.values = binary.LittleEndian.AppendUint64(b.values, uint64(v))[:len(b.values)+int(b.width)]
}

// appendRescaled rounds down, as Java does when it writes a coarser unit.
func (b *builder) appendRescaled(d *decoder, v int64) {
	scaled := (v/b.down + v%b.down>>63) * b.up
	if b.up > 1 && scaled/b.up != v {
		d.Fail(errs.New(errs.Unsupported, "a value of %s lies beyond what 64 bits of %s can count", b.typ, b.typ.Unit()))
	}
	b.appendInteger(d, scaled)
}

func (b *builder) appendBoolean(d *decoder, v []byte) {
	switch string(v) {
	case "\x01":
		b.values = setBit(b.values, b.length)
	case "\x00":
	default:
		d.Damaged("%x is not an Avro boolean", v)
	}
}

// appendDecimal takes a big-endian number in two's complement.
func (b *builder) appendDecimal(d *decoder, v []byte) {
	for len(v) > 16 && v[0] == byte(int8(v[1])>>7) { // sign extension
		v = v[1:]
	}
	if len(v) == 0 || len(v) > 16 {
		d.Damaged("a decimal has %d bytes", len(v))
		return
	}
	high := uint64(int8(v[0]) >> 7)
	low := high
	for _, digit := range v {
		high, low = high<<8|low>>56, low<<8|uint64(digit)
	}
	b.values = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b.values, low), high)
}
