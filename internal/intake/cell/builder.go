package cell

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/intake/jsonscan"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// Builder makes one array of a canonical Arrow type. After an error it is of no further use.
type Builder struct {
	t        types.Type
	style    Style
	expected int // rows
	width    int // bytes of a value, where that is fixed

	rows, nulls int
	absent      []byte // a bit for each NULL, only as long as needed: other rows cost nothing here
	data        []byte
	offsets     []int32

	key, elem *Builder
	members   *Members

	scratch []byte
	scanner jsonscan.Scanner
}

// NewBuilder returns a Builder with room for the expected number of rows.
func NewBuilder(t types.Type, style Style, expected int) *Builder {
	b := &Builder{t: t, style: style, expected: expected, width: Width(t)}
	b.data = make([]byte, 0, b.width*expected)
	switch t.Kind {
	case types.Row:
		b.members = NewMembers(t.Fields, NewNames(types.Names(t.Fields)), style, expected)
	case types.Map, types.Multiset:
		b.key = NewBuilder(*t.Key, style, expected)
	}
	if t.Elem != nil {
		b.elem = NewBuilder(*t.Elem, style, expected)
	}
	if b.width == 0 && t.Kind != types.Row && t.Kind != types.Vector {
		b.offsets = make([]int32, 1, expected+1)
	}
	return b
}

// Width returns the bytes that a value of t takes while it is built, or 0 if that varies.
func Width(t types.Type) int {
	if !t.Scalar() || t.IsText() || t.IsBytes() {
		return 0
	}
	return (t.Arrow().(arrow.FixedWidthDataType).BitWidth() + 7) / 8
}

// Null appends NULL.
func (b *Builder) Null() { b.padTo(b.rows + 1) }

// padTo appends NULL until there are so many rows.
func (b *Builder) padTo(rows int) {
	n := rows - b.rows
	if n <= 0 {
		return
	}
	b.absent = append(b.absent, make([]byte, (rows+7)/8-len(b.absent))...)
	if n == 1 {
		bitutil.SetBit(b.absent, b.rows)
	} else {
		bitutil.SetBitsTo(b.absent, int64(b.rows), int64(n), true)
	}
	b.rows, b.nulls = rows, b.nulls+n
	switch {
	case b.offsets != nil:
		for range n {
			b.offsets = append(b.offsets, b.offsets[len(b.offsets)-1])
		}
	case b.t.Kind == types.Vector:
		b.elem.padTo(rows * b.t.Length)
	default:
		b.data = append(b.data, make([]byte, n*b.width)...)
	}
}

// Field appends a field of CSV.
func (b *Builder) Field(s []byte, quoted bool) error {
	if len(s) == 0 && !quoted {
		b.Null()
		return nil
	}
	if b.t.Kind == types.VarChar && len(s) <= b.t.Length {
		b.appendBytes(s)
		b.rows++
		return nil
	}
	return b.text(s, b.style.DecimalComma)
}

// text appends a value given as text. Only text and bytes can be blank; elsewhere that is NULL.
func (b *Builder) text(s []byte, decimalComma bool) (err error) {
	trimmed := s
	if !b.t.IsText() && !b.t.IsBytes() {
		if trimmed = trim(s); len(trimmed) == 0 {
			b.Null()
			return nil
		}
	}
	switch kind := b.t.Kind; {
	case kind >= types.TinyInt && kind <= types.Decimal:
		if err = text.ErrNotNumber; !decimalComma {
			err = b.number(trimmed)
		}
		if err == text.ErrNotNumber {
			err = b.respeltNumber(trimmed, decimalComma)
		}
	case b.t.IsText():
		err = text.CheckLength(s, b.t.Length)
		b.appendBytes(s)
	case b.t.Scalar():
		err = b.otherScalar(trimmed)
	default:
		return b.embeddedJSON(trimmed)
	}
	if err != nil {
		return b.refuse(s, err)
	}
	b.rows++
	return nil
}

func (b *Builder) refuse(value []byte, cause error) error {
	t := b.t
	t.NotNull = false
	return fmt.Errorf("cannot read %s as %s: %w", Quote(value), t, cause)
}

func (b *Builder) number(s []byte) error {
	switch b.t.Kind {
	case types.Double, types.Float:
		f, err := text.ParseFloat(s, b.width*8)
		if err != nil {
			return err
		}
		if b.width == 8 {
			b.appendInt(int64(math.Float64bits(f)))
		} else {
			b.appendInt(int64(math.Float32bits(float32(f))))
		}
	case types.Decimal:
		v, err := text.ParseDecimal(s, b.t.Precision, b.t.Scale)
		if err != nil {
			return err
		}
		b.data = append(b.data, make([]byte, b.width)...)
		arrow.Decimal128Traits.PutValue(b.data[len(b.data)-b.width:], v)
	default:
		v, err := text.ParseInt(s, b.width*8)
		if err != nil {
			return err
		}
		b.appendInt(v)
	}
	return nil
}

func (b *Builder) respeltNumber(s []byte, decimalComma bool) error {
	var ok bool
	if b.scratch, ok = plainNumber(b.scratch[:0], s, decimalComma); ok {
		if err := b.number(b.scratch); err != text.ErrNotNumber {
			return err
		}
	}
	return b.style.whyNotNumber(s)
}

func (b *Builder) otherScalar(s []byte) error {
	var v int64
	switch b.t.Kind {
	case types.Binary, types.VarBinary:
		b.scratch = slices.Grow(b.scratch[:0], len(s)/2)
		decoded, err := text.ParseBytes(b.scratch, s, b.t.Length)
		b.appendBytes(decoded)
		return err
	case types.Boolean:
		truth, err := text.ParseBool(s)
		if truth {
			v = 1
		}
		b.appendInt(v)
		return err
	case types.Time:
		millis, err := text.ParseTime(s, b.t.Precision)
		b.appendInt(int64(millis))
		return err
	}
	m, err := b.style.moment(s)
	if err != nil {
		return err
	}
	if b.t.Kind == types.Date {
		days, err := m.Date()
		b.appendInt(int64(days))
		return err
	}
	v, err = m.Timestamp(b.t.Precision, b.t.Kind == types.TimestampLTZ)
	b.appendInt(v)
	return err
}

// appendInt appends in place: storing the slice that AppendUint64 returns costs a write barrier.
func (b *Builder) appendInt(v int64) {
	switch at := len(b.data); b.width {
	case 8:
		b.data = append(b.data, 0, 0, 0, 0, 0, 0, 0, 0)
		binary.NativeEndian.PutUint64(b.data[at:], uint64(v))
	case 4:
		b.data = append(b.data, 0, 0, 0, 0)
		binary.NativeEndian.PutUint32(b.data[at:], uint32(v))
	case 2:
		b.data = append(b.data, 0, 0)
		binary.NativeEndian.PutUint16(b.data[at:], uint16(v))
	default:
		b.data = append(b.data, byte(v))
	}
}

// reserve makes room for so many values of text or bytes, which have the given size in all.
func (b *Builder) reserve(values, size int) {
	const sample, mostAhead = 32, 1 << 20
	if size <= cap(b.data)-len(b.data) {
		return
	}
	if rows := b.rows + values; rows >= sample && rows < b.expected {
		// Grow once, to what the rows so far predict.
		ahead := int64(len(b.data)+size) * int64(b.expected-rows) / int64(rows)
		size += int(min(ahead+ahead/8, mostAhead))
	}
	b.data = slices.Grow(b.data, size)
}

func (b *Builder) appendBytes(s []byte) {
	b.reserve(1, len(s))
	at := len(b.data)
	b.data = b.data[:at+len(s)] // in place, as in appendInt
	copy(b.data[at:], s)
	b.offsets = append(b.offsets, int32(len(b.data)))
}

var errNotJSON = errors.New("nested values are written as JSON")

func (b *Builder) embeddedJSON(s []byte) error {
	b.scanner.Reset(s)
	if kind := b.scanner.Peek(); kind != jsonscan.Array && kind != jsonscan.Object && string(s) != "null" {
		return b.refuse(s, errNotJSON)
	}
	err := b.json(&b.scanner)
	if b.scanner.Err() != nil || err == nil && b.scanner.End() != nil {
		return b.refuse(s, b.scanner.Err())
	}
	return err
}

// Finish returns the array.
func (b *Builder) Finish() arrow.Array { return array.MakeFromData(b.finish()) }

func (b *Builder) finish() arrow.ArrayData {
	dataType := b.t.Arrow()
	buffers := []*memory.Buffer{b.validity()}
	if b.offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(b.offsets)))
	}
	var children []arrow.ArrayData
	switch b.t.Kind {
	case types.Boolean:
		packed := make([]byte, (b.rows+7)/8)
		for i, v := range b.data {
			packed[i/8] |= v << (i % 8)
		}
		buffers = append(buffers, memory.NewBufferBytes(packed))
	case types.Array, types.Vector:
		children = append(children, b.elem.finish())
	case types.Map, types.Multiset:
		pair := []arrow.ArrayData{b.key.finish(), b.elem.finish()}
		children = append(children, array.NewData(dataType.(*arrow.MapType).Elem(), b.key.rows, []*memory.Buffer{nil}, pair, 0, 0))
	case types.Row:
		for i := range b.t.Fields {
			children = append(children, b.members.column(i, b.rows).finish())
		}
	default:
		buffers = append(buffers, memory.NewBufferBytes(b.data))
	}
	return array.NewData(dataType, b.rows, buffers, children, b.nulls, 0)
}

func (b *Builder) validity() *memory.Buffer {
	if b.nulls == 0 {
		return nil
	}
	valid := append(b.absent, make([]byte, (b.rows+7)/8-len(b.absent))...)
	for i := range valid {
		valid[i] = ^valid[i]
	}
	return memory.NewBufferBytes(valid)
}
