package types

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/errs"
)

// FromArrow returns the field, with id 0, whose type holds the values of an Arrow field. Unsigned
// integers widen, and encodings such as dictionaries are looked through. Paimon keeps times of day
// in milliseconds, so finer units give TIME(3) and each value must be checked when it is written.
// A type with no counterpart is errs.Invalid.
func FromArrow(f arrow.Field) (Field, error) {
	t, err := fromArrowField(f, 1)
	if err != nil {
		return Field{}, errs.New(errs.Invalid, "column %q: %w", f.Name, err)
	}
	return Field{Name: f.Name, Type: t}, nil
}

var plainArrowTypes = map[arrow.Type]Type{
	arrow.BOOL: {Kind: Boolean},
	arrow.INT8: {Kind: TinyInt}, arrow.INT16: {Kind: SmallInt}, arrow.INT32: {Kind: Int}, arrow.INT64: {Kind: BigInt},
	arrow.UINT8: {Kind: SmallInt}, arrow.UINT16: {Kind: Int}, arrow.UINT32: {Kind: BigInt},
	arrow.UINT64:  {Kind: Decimal, Precision: 20},
	arrow.FLOAT16: {Kind: Float}, arrow.FLOAT32: {Kind: Float}, arrow.FLOAT64: {Kind: Double},
	arrow.STRING: String, arrow.LARGE_STRING: String, arrow.STRING_VIEW: String, arrow.NULL: String,
	arrow.BINARY: Bytes, arrow.LARGE_BINARY: Bytes, arrow.BINARY_VIEW: Bytes,
	arrow.DATE32: {Kind: Date}, arrow.DATE64: {Kind: Date},
	arrow.TIME64: {Kind: Time, Precision: 3},
}

var unitDigits = [...]int{arrow.Second: 0, arrow.Millisecond: 3, arrow.Microsecond: 6, arrow.Nanosecond: 9}

func fromArrowField(f arrow.Field, depth int) (Type, error) {
	if depth > maxDepth {
		return Type{}, errTooDeep
	}
	t, err := fromArrowType(f.Type, depth)
	if err != nil {
		return Type{}, err
	}
	t.NotNull = !f.Nullable && f.Type.ID() != arrow.NULL
	return t, t.check()
}

func fromArrowType(dt arrow.DataType, depth int) (Type, error) {
	if t, ok := plainArrowTypes[dt.ID()]; ok {
		return t, nil
	}
	switch dt := dt.(type) {
	case arrow.ExtensionType:
		return fromArrowType(dt.StorageType(), depth)
	case *arrow.DictionaryType:
		return fromArrowType(dt.ValueType, depth)
	case *arrow.RunEndEncodedType:
		return fromArrowType(dt.Encoded(), depth)
	case *arrow.FixedSizeBinaryType:
		return Type{Kind: Binary, Length: dt.ByteWidth}, nil
	case arrow.DecimalType:
		scale := max(int(dt.GetScale()), 0)
		whole := max(int(dt.GetPrecision())-int(dt.GetScale()), 0)
		return Type{Kind: Decimal, Precision: whole + scale, Scale: scale}, nil
	case *arrow.Time32Type:
		return Type{Kind: Time, Precision: unitDigits[dt.Unit]}, nil
	case *arrow.TimestampType:
		if dt.TimeZone != "" {
			return Type{Kind: TimestampLTZ, Precision: unitDigits[dt.Unit]}, nil
		}
		return Type{Kind: Timestamp, Precision: unitDigits[dt.Unit]}, nil
	case *arrow.MapType:
		key, err := fromArrowField(dt.KeyField(), depth+1)
		if err != nil {
			return Type{}, err
		}
		value, err := fromArrowField(dt.ItemField(), depth+1)
		return Type{Kind: Map, Key: &key, Elem: &value}, err
	case arrow.ListLikeType:
		element, err := fromArrowField(dt.ElemField(), depth+1)
		return Type{Kind: Array, Elem: &element}, err
	case *arrow.StructType:
		return fromArrowStruct(dt, depth+1)
	default:
		return Type{}, fmt.Errorf("no Paimon type holds the Arrow type %s", dt)
	}
}

func fromArrowStruct(dt *arrow.StructType, depth int) (Type, error) {
	row := Type{Kind: Row}
	for _, member := range dt.Fields() {
		t, err := fromArrowField(member, depth)
		if err != nil {
			return Type{}, fmt.Errorf("field %q: %w", member.Name, err)
		}
		row.Fields = append(row.Fields, Field{Name: member.Name, Type: t})
	}
	return row, nil
}
