package datafile

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	// The unnamed parts of lists and maps get ids around nestedBase, from the id of the nearest
	// named field and their depth below it.
	nestedBase   = 1<<29 - 1
	nestedStride = 1024

	// maxDepth bounds the levels of a Parquet schema, so that a level fits in a byte.
	maxDepth = 200
)

// ElementID returns the id of a list's element or a map's value, at a depth from 1 below a named field.
func ElementID(owner, depth int) int { return nestedBase + nestedStride*owner + depth }

// KeyID is ElementID for a map's key.
func KeyID(owner, depth int) int { return nestedBase - nestedStride*owner - depth }

// A step is one Arrow array on the way from a column down to a leaf.
type step struct {
	shape    shape
	optional bool
	child    int // of a group
	length   int // of a vector
}

type shape uint8

const (
	scalarShape shape = iota
	groupShape
	listShape
	vectorShape
)

// A leaf is a Parquet column.
type leaf struct {
	column         int // the position of its top-level field
	typ            types.Type
	element        footer.Element
	path           []string
	steps          []step
	maxDef, maxRep uint8
}

// schemaBuilder lays Paimon fields out as Java Paimon does.
type schemaBuilder struct {
	elements []footer.Element
	leaves   []leaf
	iceberg  bool // see WriterOptions.Iceberg

	// Where the builder stands.
	column int
	path   []string
	steps  []step
}

func (b *schemaBuilder) field(f types.Field) error {
	return b.add(f.Name, f.Type, f.ID, f.ID, 0)
}

func (b *schemaBuilder) add(name string, t types.Type, id, owner, depth int) error {
	defer func(path, steps int) { b.path, b.steps = b.path[:path], b.steps[:steps] }(len(b.path), len(b.steps))
	b.path = append(b.path, name)
	if len(b.path) > maxDepth {
		return errs.New(errs.Unsupported, "column %q is nested too deeply", b.path[0])
	}
	e := footer.Element{Name: name, FieldID: thrift.New(int32(id)), Repetition: thrift.New(format.Optional)}
	if t.NotNull {
		e.Repetition.Set(format.Required)
	}
	s := step{optional: !t.NotNull, length: t.Length}
	switch {
	case t.Scalar():
		if describeScalar(&e, t); b.iceberg {
			describeForIceberg(&e, t)
		}
		b.enter(e, s, scalarShape)
		b.addLeaf(e, t)
		return nil
	case t.Kind == types.Row && len(t.Fields) > 0:
		e.Children = int32(len(t.Fields))
		b.enter(e, s, groupShape)
		for i, f := range t.Fields {
			b.steps[len(b.steps)-1].child = i
			if err := b.field(f); err != nil {
				return err
			}
		}
		return nil
	case t.Kind == types.Array || t.Kind == types.Vector:
		return b.addList(e, s, t, owner, depth+1)
	case t.Kind == types.Map || t.Kind == types.Multiset:
		return b.addMap(e, s, t, owner, depth+1)
	default:
		return errs.New(errs.Unsupported, "column %q: type %s cannot be written", b.path[0], t)
	}
}

func (b *schemaBuilder) enter(e footer.Element, s step, shape shape) {
	s.shape = shape
	b.elements, b.steps = append(b.elements, e), append(b.steps, s)
}

func (b *schemaBuilder) addList(e footer.Element, s step, t types.Type, owner, depth int) error {
	e.Children = 1
	annotate(&e, &format.ListType{}, deprecated.List)
	if t.Kind == types.Vector {
		b.enter(e, s, vectorShape)
	} else {
		b.enter(e, s, listShape)
	}
	b.elements, b.path = append(b.elements, repeated("list", 1)), append(b.path, "list")
	return b.add("element", *t.Elem, ElementID(owner, depth), owner, depth)
}

func (b *schemaBuilder) addMap(e footer.Element, s step, t types.Type, owner, depth int) error {
	e.Children = 1
	annotate(&e, &format.MapType{}, deprecated.Map)
	b.enter(e, s, listShape)
	entries := repeated("key_value", 2)
	entries.Converted.Set(deprecated.MapKeyValue)
	b.enter(entries, step{}, groupShape)
	b.path = append(b.path, entries.Name)
	if err := b.add("key", t.Key.Required(), KeyID(owner, depth), owner, depth); err != nil {
		return err
	}
	b.steps[len(b.steps)-1].child = 1
	return b.add("value", *t.Elem, ElementID(owner, depth), owner, depth)
}

func (b *schemaBuilder) addLeaf(e footer.Element, t types.Type) {
	l := leaf{column: b.column, typ: t, element: e, path: slices.Clone(b.path), steps: slices.Clone(b.steps)}
	for _, s := range l.steps {
		if s.optional {
			l.maxDef++
		}
		if s.shape == listShape || s.shape == vectorShape {
			l.maxDef++
			l.maxRep++
		}
	}
	b.leaves = append(b.leaves, l)
}

func repeated(name string, children int32) footer.Element {
	return footer.Element{Name: name, Children: children, Repetition: thrift.New(format.Repeated)}
}

func annotate(e *footer.Element, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.Logical.Value = logical
	e.Converted.Set(converted)
}

func describeScalar(e *footer.Element, t types.Type) {
	e.Type.Set(physicalType(t))
	switch t.Kind {
	case types.TinyInt:
		annotate(e, &format.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int8)
	case types.SmallInt:
		annotate(e, &format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case types.Char, types.VarChar:
		annotate(e, &format.StringType{}, deprecated.UTF8)
	case types.Date:
		annotate(e, &format.DateType{}, deprecated.Date)
	case types.Time:
		millis := format.TimeUnit{Value: &format.MilliSeconds{}}
		annotate(e, &format.TimeType{IsAdjustedToUTC: true, Unit: millis}, deprecated.TimeMillis)
	case types.Decimal:
		e.Precision = int32(t.Precision)
		e.Scale.Set(int32(t.Scale))
		annotate(e, &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision}, deprecated.Decimal)
		if e.Type.V == format.FixedLenByteArray {
			e.Length = int32(DecimalWidth(t.Precision))
		}
	case types.Timestamp, types.TimestampLTZ:
		logical := &format.TimestampType{IsAdjustedToUTC: t.Kind == types.TimestampLTZ}
		switch t.Unit() {
		case arrow.Millisecond:
			logical.Unit.Value = &format.MilliSeconds{}
			annotate(e, logical, deprecated.TimestampMillis)
		case arrow.Microsecond:
			logical.Unit.Value = &format.MicroSeconds{}
			annotate(e, logical, deprecated.TimestampMicros)
		}
	}
}

func physicalType(t types.Type) format.Type {
	switch t.Kind {
	case types.Boolean:
		return format.Boolean
	case types.TinyInt, types.SmallInt, types.Int, types.Date, types.Time:
		return format.Int32
	case types.BigInt:
		return format.Int64
	case types.Float:
		return format.Float
	case types.Double:
		return format.Double
	case types.Decimal:
		switch {
		case t.Precision <= 9:
			return format.Int32
		case t.Precision <= 18:
			return format.Int64
		}
		return format.FixedLenByteArray
	case types.Timestamp, types.TimestampLTZ:
		if t.Unit() == arrow.Nanosecond {
			return format.Int96
		}
		return format.Int64
	default:
		return format.ByteArray
	}
}

// DecimalWidth returns the fewest bytes that hold every decimal of a precision, with its sign.
func DecimalWidth(precision int) int {
	return decimal128.GetScaleMultiplier(precision).BigInt().BitLen()/8 + 1
}
