package types

import (
	"bytes"
	"cmp"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Value is one scalar, held as its canonical Arrow type holds it. It serves metadata and
// literals, never rows. The zero Value is NULL.
type Value struct {
	class class
	lo    uint64
	hi    int64
	bytes []byte
}

type class uint8

const (
	null class = iota
	integer
	floating
	decimal
	byteString
)

// IntValue holds an integer, a BOOLEAN as 0 or 1, a DATE in days, a TIME in milliseconds, or a
// timestamp in its type's Unit.
func IntValue(v int64) Value { return Value{class: integer, lo: uint64(v)} }

// FloatValue holds a FLOAT or a DOUBLE.
func FloatValue(v float64) Value { return Value{class: floating, lo: math.Float64bits(v)} }

// DecimalValue holds the unscaled value of a DECIMAL of any precision.
func DecimalValue(v decimal128.Num) Value {
	return Value{class: decimal, lo: v.LowBits(), hi: v.HighBits()}
}

// BytesValue holds text or bytes, without copying them.
func BytesValue(v []byte) Value { return Value{class: byteString, bytes: v} }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.class == null }

// Int undoes IntValue.
func (v Value) Int() int64 { return int64(v.lo) }

// Float undoes FloatValue.
func (v Value) Float() float64 { return math.Float64frombits(v.lo) }

// Decimal undoes DecimalValue.
func (v Value) Decimal() decimal128.Num { return decimal128.New(v.hi, v.lo) }

// Bytes undoes BytesValue.
func (v Value) Bytes() []byte { return v.bytes }

// Clone returns v without any reference to the memory it was read from.
func (v Value) Clone() Value {
	v.bytes = bytes.Clone(v.bytes)
	return v
}

// Compare orders two values of one type as Paimon orders keys: NULL first, text by unsigned
// bytes, and floats as FloatOrder does.
func Compare(a, b Value) int {
	if a.class != b.class {
		return cmp.Compare(a.class, b.class)
	}
	switch a.class {
	case integer:
		return cmp.Compare(a.Int(), b.Int())
	case floating:
		return cmp.Compare(FloatOrder(a.Float()), FloatOrder(b.Float()))
	case decimal:
		return a.Decimal().Cmp(b.Decimal())
	default:
		return bytes.Compare(a.bytes, b.bytes)
	}
}

// FloatOrder maps a float to an integer that sorts in Java's total order: -0.0 is below 0.0, and
// every NaN is the same, greatest value.
func FloatOrder(f float64) uint64 {
	if f != f {
		return math.MaxUint64
	}
	bits := math.Float64bits(f)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

// ValueAt returns row i of a canonical scalar array. Text and bytes share the array's memory.
func ValueAt(a arrow.Array, i int) Value {
	if a.IsNull(i) {
		return Value{}
	}
	switch a := a.(type) {
	case *array.Boolean:
		if a.Value(i) {
			return IntValue(1)
		}
		return IntValue(0)
	case *array.Int8:
		return IntValue(int64(a.Value(i)))
	case *array.Int16:
		return IntValue(int64(a.Value(i)))
	case *array.Int32:
		return IntValue(int64(a.Value(i)))
	case *array.Int64:
		return IntValue(a.Value(i))
	case *array.Date32:
		return IntValue(int64(a.Value(i)))
	case *array.Time32:
		return IntValue(int64(a.Value(i)))
	case *array.Timestamp:
		return IntValue(int64(a.Value(i)))
	case *array.Float32:
		return FloatValue(float64(a.Value(i)))
	case *array.Float64:
		return FloatValue(a.Value(i))
	case *array.Decimal128:
		return DecimalValue(a.Value(i))
	case *array.String:
		offsets := a.ValueOffsets()
		return BytesValue(a.ValueBytes()[offsets[i]-offsets[0] : offsets[i+1]-offsets[0]])
	case *array.Binary:
		return BytesValue(a.Value(i))
	default:
		panic(fmt.Sprintf("types: %s is not a canonical scalar type", a.DataType()))
	}
}

// Stats is what is known about one column over some rows. Min and Max bound its non-null values
// in the order of Compare, NaN included, but need not occur among them. A NULL bound is unknown.
type Stats struct {
	Min, Max Value
	Nulls    int64 // negative when unknown
}

// UnknownStats rules nothing out.
var UnknownStats = Stats{Nulls: -1}

// ConstantStats describes rows that all have one value.
func ConstantStats(v Value, rows int64) Stats {
	if v.IsNull() {
		return Stats{Nulls: rows}
	}
	return Stats{Min: v, Max: v}
}
