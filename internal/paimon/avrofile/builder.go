package avrofile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/paimon/avro"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// op is a way to decode a value.
type op uint8

const (
	opInteger op = iota
	opRescale    // a timestamp in another unit
	opFloat
	opBoolean
	opDecimal
	opBytes
	opList // or a map
	opVector
	opRecord
)

// builder decodes values of one stored type straight into the buffers of an Arrow array.
type builder struct {
	op          op
	branch      byte  // of a union with null, encoded; or avro.NoUnion
	nullableKey bool  // a map's key that Paimon lets be NULL, where Arrow does not
	width       int64 // of each value or offset
	fixedSize   int64 // if bytes are stored without their length
	up, down    int64 // the factors of opRescale
	steps       []step
	children    []*builder

	length, nulls int
	values        []byte
	offsets       []int32
	nullBits      []byte // like the bits of booleans, only as long as the last set one needs

	// What the last batch took, by which the next one's buffers are sized.
	lastLength, lastBytes int

	typ   types.Type
	arrow arrow.DataType
}

// step is a field of a stored record, which is skipped unless it has a builder.
type step struct {
	stored *avro.Type
	into   *builder
}

// leastBytes returns the memory that even an empty value takes.
func (b *builder) leastBytes() int64 {
	bytes := b.width
	for _, child := range b.children {
		if child != nil && b.op != opList {
			bytes += min(child.leastBytes()*int64(max(b.typ.Length, 1)), maxBatchBytes)
		}
	}
	return min(bytes, maxBatchBytes)
}

// begin starts an array, with room for about n values.
func (b *builder) begin(n int) {
	b.length, b.nulls, b.values, b.nullBits = 0, 0, nil, nil
	likeLast := func(last int) int {
		return int(1.125 * float64(last) * min(float64(n)/float64(max(b.lastLength, 1)), 2))
	}
	switch b.op {
	case opBytes:
		b.offsets, b.values = make([]int32, 1, n+1), make([]byte, 0, likeLast(b.lastBytes))
	case opList:
		b.offsets = make([]int32, 1, n+1)
		b.children[0].begin(likeLast(b.children[0].lastLength))
	case opVector:
		b.children[0].begin(likeLast(b.children[0].lastLength))
	case opRecord:
		for _, child := range b.children {
			if child != nil {
				child.begin(n)
			}
		}
	case opBoolean:
	default:
		// appendInteger writes whole words, and Arrow takes the address of a first value even if there is none.
		b.values = make([]byte, 0, ((n+1)*int(b.width)+15)&^7)
	}
}

// finish returns the array, whose memory the builder never touches again.
func (b *builder) finish() arrow.ArrayData {
	buffers := make([]*memory.Buffer, 1, 3)
	if b.nulls > 0 {
		valid := padBits(b.nullBits, b.length)
		for i := range valid {
			valid[i] = ^valid[i]
		}
		buffers[0] = memory.NewBufferBytes(valid)
	}
	if b.op == opBytes || b.op == opList {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(b.offsets)))
	}
	if b.op == opBoolean {
		b.values = padBits(b.values, b.length)
	}
	if b.typ.Scalar() {
		buffers = append(buffers, memory.NewBufferBytes(b.values))
	}
	if m, ok := b.arrow.(*arrow.MapType); ok {
		b.children[0].arrow = m.Elem()
	}
	children := make([]arrow.ArrayData, len(b.children))
	for i, child := range b.children {
		children[i] = child.finish()
	}
	b.lastLength, b.lastBytes = b.length, len(b.values)
	b.values, b.offsets, b.nullBits = nil, nil, nil
	return array.NewData(b.arrow, b.length, buffers, children, b.nulls, 0)
}
