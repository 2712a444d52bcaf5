// Package binrow reads and writes Paimon's BinaryRow, the form of partitions, keys and statistics
// in metadata, and assigns rows to buckets.
//
// A row is a header of null flags, an 8-byte slot for each field, and a variable part. Its
// serialized form, the only one that this package exposes, starts with the number of fields. Rows
// are hashed and compared as bytes, so every padding byte must be as Java leaves it.
package binrow

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	prefixSize = 4 // the arity, big-endian; offsets and hashes leave it out
	slotSize   = 8
	kindBits   = 8 // of the header, before the null flags

	maxInlineBytes   = 7
	inlineMark       = 0x80
	maxSlotDecimal   = 18 // digits
	maxSlotTimestamp = 3  // digits of a second
	wideDecimalSize  = 16
	nanosPerMilli    = 1_000_000

	// Java's NaNs. All NaNs are one key, so they must all reach one bucket.
	floatNaN  = 0x7fc00000
	doubleNaN = 0x7ff8000000000000
)

// Empty is the row of no fields. It must not be changed.
var Empty = Encode(nil, nil)

func headerSize(arity int) int { return (arity + kindBits + 63) / 64 * 8 }

// Encode returns the row of the values, one for each field. Those of nested types must be NULL.
func Encode(fields []types.Field, values []types.Value) []byte {
	size := prefixSize + headerSize(len(fields)) + slotSize*len(fields)
	for _, v := range values {
		size += padded(len(v.Bytes()))
	}
	return encode(make([]byte, 0, size), fields, values)
}

// Encoder turns rows of columns into binary rows without allocating. It serves one goroutine.
type Encoder struct {
	fields  []types.Field
	columns []arrow.Array
	values  []types.Value
	row     []byte
}

// NewEncoder returns an Encoder for columns of scalar types.
func NewEncoder(fields []types.Field) *Encoder {
	return &Encoder{fields: fields, values: make([]types.Value, len(fields))}
}

// Reset sets the columns that Row reads, one for each field.
func (e *Encoder) Reset(columns []arrow.Array) { e.columns = columns }

// Row returns row i, valid until the next call.
func (e *Encoder) Row(i int) []byte { return e.encode(e.valuesAt(i)) }

func (e *Encoder) valuesAt(i int) []types.Value {
	for c, column := range e.columns {
		e.values[c] = types.ValueAt(column, i)
	}
	return e.values
}

func (e *Encoder) encode(values []types.Value) []byte {
	e.row = encode(e.row, e.fields, values)
	return e.row
}

// encode overwrites buffer.
func encode(buffer []byte, fields []types.Field, values []types.Value) []byte {
	header := headerSize(len(fields))
	row := binary.BigEndian.AppendUint32(buffer[:0], uint32(len(fields)))
	row = append(row, make([]byte, header+slotSize*len(fields))...)
	for i := range fields {
		if values[i].IsNull() {
			row[prefixSize+(kindBits+i)/8] |= 1 << (i % 8)
		}
		var slot uint64
		row, slot = encodeValue(row, &fields[i].Type, &values[i])
		binary.LittleEndian.PutUint64(row[prefixSize+header+slotSize*i:], slot)
	}
	return row
}

// encodeValue appends the variable part of v, if it has one, and returns its slot. Wide decimals
// and timestamps take their room even when NULL.
func encodeValue(row []byte, t *types.Type, v *types.Value) ([]byte, uint64) {
	offset := uint64(len(row)-prefixSize) << 32
	switch t.Kind {
	case types.Boolean, types.TinyInt:
		return row, uint64(uint8(v.Int()))
	case types.SmallInt:
		return row, uint64(uint16(v.Int()))
	case types.Int, types.Date, types.Time:
		return row, uint64(uint32(v.Int()))
	case types.BigInt:
		return row, uint64(v.Int())
	case types.Float:
		return row, uint64(floatBits(v.Float()))
	case types.Double:
		return row, doubleBits(v.Float())
	case types.Decimal:
		if t.Precision <= maxSlotDecimal {
			return row, v.Decimal().LowBits()
		}
		var wide [wideDecimalSize]byte
		if !v.IsNull() {
			offset |= uint64(putShortest(&wide, v.Decimal()))
		}
		return append(row, wide[:]...), offset
	case types.Timestamp, types.TimestampLTZ:
		if t.Precision <= maxSlotTimestamp {
			return row, uint64(v.Int())
		}
		millis, nanos := splitTimestamp(v.Int(), unitsPerMilli(t))
		return binary.LittleEndian.AppendUint64(row, uint64(millis)), offset | uint64(nanos)
	}
	if v.IsNull() {
		return row, 0
	}
	b := v.Bytes()
	if len(b) <= maxInlineBytes {
		return row, inlineSlot(b)
	}
	row = append(row, b...)
	return append(row, make([]byte, padded(len(b))-len(b))...), offset | uint64(len(b))
}

func padded(size int) int { return (size + 7) &^ 7 }

func inlineSlot(b []byte) uint64 { return shortWord(b) | uint64(inlineMark|len(b))<<56 }

// shortWord reads fewer than 8 bytes as a little-endian word.
func shortWord(b []byte) (word uint64) {
	for i := len(b) - 1; i >= 0; i-- {
		word = word<<8 | uint64(b[i])
	}
	return word
}

func floatBits(f float64) uint32 {
	if math.IsNaN(f) {
		return floatNaN
	}
	return math.Float32bits(float32(f))
}

func doubleBits(f float64) uint64 {
	if math.IsNaN(f) {
		return doubleNaN
	}
	return math.Float64bits(f)
}

// putShortest writes the shortest big-endian two's complement of n and returns its size.
func putShortest(dst *[wideDecimalSize]byte, n decimal128.Num) int {
	var buffer [wideDecimalSize]byte
	high, low, sign := uint64(n.HighBits()), n.LowBits(), uint64(n.HighBits()>>63)
	binary.BigEndian.PutUint64(buffer[:], high)
	binary.BigEndian.PutUint64(buffer[8:], low)
	signBits := bits.LeadingZeros64(high ^ sign)
	if signBits == 64 {
		signBits += bits.LeadingZeros64(low ^ sign)
	}
	return copy(dst[:], buffer[(signBits-1)/8:])
}

// unitsPerMilli is for timestamps too precise for a slot.
func unitsPerMilli(t *types.Type) int64 {
	if t.Unit() == arrow.Microsecond {
		return 1000
	}
	return nanosPerMilli
}

func splitTimestamp(units, perMilli int64) (millis, nanos int64) {
	millis, rest := units/perMilli, units%perMilli
	if rest < 0 {
		millis, rest = millis-1, rest+perMilli
	}
	return millis, rest * (nanosPerMilli / perMilli)
}
