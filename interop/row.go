package interop

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Row is a row in the form that crosses between engines as JSON. Each value has one spelling, and
// none passes through an engine's own text formats. NULL is nil, and every other scalar is a string:
//
//	BOOLEAN              true or false
//	integers             decimal digits
//	FLOAT, DOUBLE        the IEEE bits in hex; every NaN is Java's
//	DECIMAL              the unscaled integer
//	CHAR, VARCHAR        the text
//	BINARY, VARBINARY    hex
//	DATE                 days since 1970
//	TIME                 milliseconds since midnight
//	TIMESTAMP, with LTZ  nanoseconds since 1970, at any precision
//
// ARRAY, VECTOR and ROW are lists of values. MAP and MULTISET are lists of [key, value], as stored.
type Row = []any

func floatValue(f float32) string {
	if math.IsNaN(float64(f)) {
		return "7fc00000"
	}
	return fmt.Sprintf("%08x", math.Float32bits(f))
}

func doubleValue(f float64) string {
	if math.IsNaN(f) {
		return "7ff8000000000000"
	}
	return fmt.Sprintf("%016x", math.Float64bits(f))
}

// scaled spells n times unit, which may not fit 64 bits.
func scaled(n, unit int64) string {
	return new(big.Int).Mul(big.NewInt(n), big.NewInt(unit)).String()
}

// integer parses a value made by a test, so a malformed one is a bug and panics.
func integer(s string, base int) *big.Int {
	n, ok := new(big.Int).SetString(s, base)
	if !ok {
		panic("not an integer: " + s)
	}
	return n
}

func hexBytes(s string) []byte { return integer("01"+s, 16).Bytes()[1:] }

func nanosPerTick(t arrow.DataType) int64 {
	return int64(t.(*arrow.TimestampType).Unit.Multiplier())
}

func toRecord(schema *arrow.Schema, rows []Row) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for _, row := range rows {
		for i, v := range row {
			appendValue(b.Field(i), v)
		}
	}
	return b.NewRecordBatch()
}

func appendValue(b array.Builder, value any) {
	switch v := value.(type) {
	case nil:
		b.AppendNull()
	case string:
		appendScalar(b, v)
	default:
		appendNested(b, v.([]any))
	}
}

func appendNested(builder array.Builder, values []any) {
	switch b := builder.(type) {
	case *array.StructBuilder:
		b.Append(true)
		for i, v := range values {
			appendValue(b.FieldBuilder(i), v)
		}
	case *array.MapBuilder:
		b.Append(true)
		for _, pair := range values {
			appendValue(b.KeyBuilder(), pair.([]any)[0])
			appendValue(b.ItemBuilder(), pair.([]any)[1])
		}
	default:
		list := b.(array.ListLikeBuilder)
		list.Append(true)
		for _, v := range values {
			appendValue(list.ValueBuilder(), v)
		}
	}
}

func appendScalar(builder array.Builder, s string) {
	switch b := builder.(type) {
	case *array.StringBuilder:
		b.Append(s)
	case *array.BinaryBuilder:
		b.Append(hexBytes(s))
	case *array.Float32Builder:
		b.Append(math.Float32frombits(uint32(integer(s, 16).Uint64())))
	case *array.Float64Builder:
		b.Append(math.Float64frombits(integer(s, 16).Uint64()))
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(integer(s, 10)))
	case *array.Date32Builder:
		b.Append(arrow.Date32(integer(s, 10).Int64()))
	case *array.Time32Builder:
		b.Append(arrow.Time32(integer(s, 10).Int64()))
	case *array.TimestampBuilder:
		nanos := integer(s, 10)
		b.Append(arrow.Timestamp(nanos.Div(nanos, big.NewInt(nanosPerTick(b.Type()))).Int64()))
	default:
		if err := b.AppendValueFromString(s); err != nil {
			panic(err)
		}
	}
}

// AppendRows appends the rows of a batch.
func AppendRows(rows []Row, record arrow.RecordBatch) []Row {
	for i := range int(record.NumRows()) {
		row := make(Row, record.NumCols())
		for c, column := range record.Columns() {
			row[c] = valueAt(column, i)
		}
		rows = append(rows, row)
	}
	return rows
}

func valueAt(column arrow.Array, i int) any {
	if column.IsNull(i) {
		return nil
	}
	switch a := column.(type) {
	case *array.Binary:
		return hex.EncodeToString(a.Value(i))
	case *array.Float32:
		return floatValue(a.Value(i))
	case *array.Float64:
		return doubleValue(a.Value(i))
	case *array.Decimal128:
		return a.Value(i).BigInt().String()
	case *array.Date32:
		return strconv.Itoa(int(a.Value(i)))
	case *array.Time32:
		return strconv.Itoa(int(a.Value(i)))
	case *array.Time64: // Iceberg's, in microseconds
		return strconv.FormatInt(int64(a.Value(i))/1000, 10)
	case *array.Timestamp:
		return scaled(int64(a.Value(i)), nanosPerTick(a.DataType()))
	case *array.Struct:
		members := make([]any, a.NumField())
		for f := range members {
			members[f] = valueAt(a.Field(f), i)
		}
		return members
	case array.ListLike:
		elements := []any{}
		for at, end := a.ValueOffsets(i); at < end; at++ {
			elements = append(elements, valueAt(a.ListValues(), int(at)))
		}
		return elements
	default:
		return a.ValueStr(i)
	}
}

// goValue returns a scalar as a Go program would pass it to a filter.
func goValue(t arrow.DataType, s string) any {
	b := array.NewBuilder(memory.DefaultAllocator, t)
	appendScalar(b, s)
	switch a := b.NewArray().(type) {
	case *array.Float32:
		return a.Value(0)
	case *array.Float64:
		return a.Value(0)
	case *array.Int8:
		return a.Value(0)
	case *array.Decimal128:
		return a.Value(0).ToString(t.(*arrow.Decimal128Type).Scale)
	case *array.Date32:
		return a.Value(0).ToTime()
	case *array.Timestamp:
		return a.Value(0).ToTime(t.(*arrow.TimestampType).Unit)
	default:
		return a.GetOneForMarshal(0)
	}
}
