package lance

import (
	"encoding/binary"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// The cases of the ArrayEncoding message.
const (
	flatEncoding     = 1
	nullableEncoding = 2
	vectorEncoding   = 3
	listEncoding     = 4
	structEncoding   = 5
	binaryEncoding   = 6
)

// page gathers values of one column, without those of its child columns.
type page interface {
	add(values arrow.Array)
	size() int
	// encode returns the page's ArrayEncoding, and adds the buffers that it refers to.
	encode(b *buffers) message
}

func newPage(t types.Type) page {
	switch {
	case t.Kind == types.Row:
		return structPage{}
	case t.Kind == types.Array:
		return &listPage{}
	case t.Kind == types.Vector:
		return &vectorPage{length: t.Length, items: newPage(*t.Elem)}
	case t.IsText() || t.IsBytes():
		return &binaryPage{}
	default:
		return &fixedPage{width: t.Arrow().(arrow.FixedWidthDataType).BitWidth()}
	}
}

// buffers are the bytes of one page.
type buffers [][]byte

// flat adds a buffer of values that are width bits wide, and returns its encoding.
func (b *buffers) flat(width int, data []byte) message {
	*b = append(*b, data)
	return wrap(flatEncoding, message{}.int(1, int64(width)).bytes(2, message{}.int(1, int64(len(*b)-1))))
}

func withoutNulls(values message) message { return wrap(nullableEncoding, wrap(1, wrap(1, values))) }

// bitmap grows at its end, low bit first.
type bitmap struct {
	data []byte
	bits int
}

func (b *bitmap) grow(n int) (first int) {
	first, b.bits = b.bits, b.bits+n
	b.data = append(b.data, make([]byte, (b.bits+7)/8-len(b.data))...)
	return first
}

func (b *bitmap) add(source []byte, offset, n int) {
	first := b.grow(n)
	bitutil.CopyBitmap(source, offset, n, b.data, first)
}

// validity records which values of a page are not NULL.
type validity struct {
	bitmap
	nulls int
}

func (v *validity) add(values arrow.Array) {
	if values.NullN() > 0 {
		v.nulls += values.NullN()
		v.bitmap.add(values.NullBitmapBytes(), values.Data().Offset(), values.Len())
		return
	}
	first := v.grow(values.Len())
	bitutil.SetBitsTo(v.data, int64(first), int64(values.Len()), true)
}

// around returns the encoding of values that have these nulls.
func (v *validity) around(b *buffers, values message) message {
	if v.nulls == 0 {
		return withoutNulls(values)
	}
	return wrap(nullableEncoding, wrap(2, wrap(1, b.flat(1, v.data)).bytes(2, values)))
}

type fixedPage struct {
	width  int // in bits
	valid  validity
	values bitmap
}

func (p *fixedPage) add(values arrow.Array) {
	p.valid.add(values)
	data := values.Data()
	p.values.add(data.Buffers()[1].Bytes(), data.Offset()*p.width, data.Len()*p.width)
}

func (p *fixedPage) size() int { return len(p.values.data) + len(p.valid.data) }

func (p *fixedPage) encode(b *buffers) message {
	return p.valid.around(b, b.flat(p.width, p.values.data))
}

type vectorPage struct {
	length int
	valid  validity
	items  page
}

func (p *vectorPage) add(values arrow.Array) {
	p.valid.add(values)
	first := values.Data().Offset() * p.length
	p.items.add(array.NewSlice(values.(*array.FixedSizeList).ListValues(), int64(first), int64(first+values.Len()*p.length)))
}

func (p *vectorPage) size() int { return p.items.size() + len(p.valid.data) }

func (p *vectorPage) encode(b *buffers) message {
	return p.valid.around(b, wrap(vectorEncoding, message{}.int(1, int64(p.length)).bytes(2, p.items.encode(b))))
}

// ends holds where each value of variable length ends. A NULL has no length, whatever its Arrow
// offsets say.
type ends struct {
	valid   validity
	offsets []byte // of 64 bits
	total   int64
}

func (e *ends) add(values arrow.Array) {
	e.valid.add(values)
	offsets, full := column.Offsets(values.Data()), values.NullN() == 0
	for i := range values.Len() {
		if full || values.IsValid(i) {
			e.total += int64(offsets[i+1] - offsets[i])
		}
		e.offsets = binary.LittleEndian.AppendUint64(e.offsets, uint64(e.total))
	}
}

// encode marks each NULL by adding to its offset an adjustment that is above all real ones.
func (e *ends) encode(b *buffers) (offsets message, adjustment int64) {
	adjustment = e.total + 1
	for i := 0; e.valid.nulls > 0 && i < e.valid.bits; i++ {
		if bitutil.BitIsNotSet(e.valid.data, i) {
			offset := e.offsets[8*i:]
			binary.LittleEndian.PutUint64(offset, binary.LittleEndian.Uint64(offset)+uint64(adjustment))
		}
	}
	return withoutNulls(b.flat(64, e.offsets)), adjustment
}

// contents yields the stretches of bytes or items that belong to the values that are not NULL.
func contents(values arrow.Array) iter.Seq2[int32, int32] {
	return func(yield func(from, to int32) bool) {
		offsets := column.Offsets(values.Data())
		from, full := offsets[0], values.NullN() == 0
		for i := 0; !full && i < values.Len(); i++ {
			if offsets[i+1] > offsets[i] && values.IsNull(i) {
				if from < offsets[i] && !yield(from, offsets[i]) {
					return
				}
				from = offsets[i+1]
			}
		}
		if to := offsets[values.Len()]; from < to {
			yield(from, to)
		}
	}
}

type binaryPage struct {
	ends ends
	data []byte
}

func (p *binaryPage) add(values arrow.Array) {
	p.ends.add(values)
	_, data := column.Strings(values.Data())
	for from, to := range contents(values) {
		p.data = append(p.data, data[from:to]...)
	}
}

func (p *binaryPage) size() int { return len(p.ends.offsets) + len(p.data) }

func (p *binaryPage) encode(b *buffers) message {
	offsets, adjustment := p.ends.encode(b)
	return wrap(binaryEncoding, wrap(1, offsets).bytes(2, b.flat(8, p.data)).int(3, adjustment))
}

type listPage struct{ ends }

func (p *listPage) size() int { return len(p.offsets) }

func (p *listPage) encode(b *buffers) message {
	offsets, adjustment := p.ends.encode(b)
	return wrap(listEncoding, wrap(1, offsets).int(2, adjustment).int(3, p.total))
}

// structPage has a length and nothing else, which is why a struct cannot be NULL.
type structPage struct{}

func (structPage) add(arrow.Array)         {}
func (structPage) size() int               { return 0 }
func (structPage) encode(*buffers) message { return wrap(structEncoding, nil) }
