package types

import "github.com/apache/arrow-go/v18/arrow"

// Arrow returns the canonical Arrow type of t: the only one that the engine sees. It is nil for
// Variant and Blob, which the gate refuses.
func (t Type) Arrow() arrow.DataType {
	switch t.Kind {
	case Boolean:
		return arrow.FixedWidthTypes.Boolean
	case TinyInt:
		return arrow.PrimitiveTypes.Int8
	case SmallInt:
		return arrow.PrimitiveTypes.Int16
	case Int:
		return arrow.PrimitiveTypes.Int32
	case BigInt:
		return arrow.PrimitiveTypes.Int64
	case Float:
		return arrow.PrimitiveTypes.Float32
	case Double:
		return arrow.PrimitiveTypes.Float64
	case Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case Char, VarChar:
		return arrow.BinaryTypes.String
	case Binary, VarBinary:
		return arrow.BinaryTypes.Binary
	case Date:
		return arrow.FixedWidthTypes.Date32
	case Time:
		return arrow.FixedWidthTypes.Time32ms
	case Timestamp:
		return &arrow.TimestampType{Unit: t.Unit()}
	case TimestampLTZ:
		return &arrow.TimestampType{Unit: t.Unit(), TimeZone: "UTC"}
	case Array:
		return arrow.ListOfField(Field{Name: "element", Type: *t.Elem}.Arrow())
	case Vector:
		return arrow.FixedSizeListOfField(int32(t.Length), Field{Name: "element", Type: *t.Elem}.Arrow())
	case Map, Multiset:
		m := arrow.MapOf(t.Key.Arrow(), t.Elem.Arrow())
		m.SetItemNullable(!t.Elem.NotNull)
		return m
	case Row:
		return arrow.StructOf(arrowFields(t.Fields)...)
	default:
		return nil
	}
}

// Unit returns what a timestamp of type t counts since the epoch.
func (t Type) Unit() arrow.TimeUnit {
	switch {
	case t.Precision <= 3:
		return arrow.Millisecond
	case t.Precision <= 6:
		return arrow.Microsecond
	default:
		return arrow.Nanosecond
	}
}

// Arrow returns the field with its canonical Arrow type.
func (f Field) Arrow() arrow.Field {
	return arrow.Field{Name: f.Name, Type: f.Type.Arrow(), Nullable: !f.Type.NotNull}
}

// ArrowSchema returns the canonical Arrow schema of the fields.
func ArrowSchema(fields []Field) *arrow.Schema {
	return arrow.NewSchema(arrowFields(fields), nil)
}

func arrowFields(fields []Field) []arrow.Field {
	out := make([]arrow.Field, len(fields))
	for i, f := range fields {
		out[i] = f.Arrow()
	}
	return out
}
