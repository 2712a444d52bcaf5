package read

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// conversion brings values from the type they were written with to the column's present type.
// It is nil where there is nothing to do.
type conversion func(arrow.ArrayData) arrow.ArrayData

func (c conversion) data(d arrow.ArrayData) arrow.ArrayData {
	if c == nil {
		return d
	}
	return c(d)
}

func (c conversion) apply(a arrow.Array) arrow.Array {
	if c == nil {
		return a
	}
	return array.MakeFromData(c(a.Data()))
}

// evolve supports the changes of type that keep every value as it is.
func evolve(from, to types.Type) (conversion, error) {
	switch {
	case from.Kind == types.Row && to.Kind == types.Row:
		return evolveRow(from, to)
	case from.Kind == to.Kind && from.Elem != nil && from.Length == to.Length:
		return evolveCollection(from, to)
	case from.Required().Equal(to.Required()):
		return nil, nil
	case (to.Kind == types.VarChar && from.IsText() || to.Kind == types.VarBinary && from.IsBytes()) && to.Length >= from.Length:
		return nil, nil
	case from.Kind == types.Decimal && to.Kind == types.Decimal && to.Scale == from.Scale && to.Precision > from.Precision:
		return func(d arrow.ArrayData) arrow.ArrayData { return retype(d, to.Arrow(), nil) }, nil
	}
	if widen := widenings[[2]types.Kind{from.Kind, to.Kind}]; widen != nil {
		return func(d arrow.ArrayData) arrow.ArrayData {
			return array.NewData(to.Arrow(), d.Len(), []*memory.Buffer{d.Buffers()[0], widen(d)}, nil, d.NullN(), d.Offset())
		}, nil
	}
	return nil, errs.New(errs.Unsupported, "reading values written as %s as %s is not supported", from, to)
}

var widenings = map[[2]types.Kind]func(arrow.ArrayData) *memory.Buffer{
	{types.TinyInt, types.SmallInt}: widen[int8, int16],
	{types.TinyInt, types.Int}:      widen[int8, int32],
	{types.TinyInt, types.BigInt}:   widen[int8, int64],
	{types.SmallInt, types.Int}:     widen[int16, int32],
	{types.SmallInt, types.BigInt}:  widen[int16, int64],
	{types.Int, types.BigInt}:       widen[int32, int64],
	{types.Int, types.Double}:       widen[int32, float64],
	{types.Float, types.Double}:     widen[float32, float64],
}

func widen[From int8 | int16 | int32 | float32, To int16 | int32 | int64 | float64](d arrow.ArrayData) *memory.Buffer {
	wide := make([]To, d.Offset()+d.Len())
	for i, v := range column.Values[From](d) {
		wide[d.Offset()+i] = To(v)
	}
	return memory.NewBufferBytes(arrow.GetBytes(wide))
}

func retype(d arrow.ArrayData, t arrow.DataType, children []arrow.ArrayData) arrow.ArrayData {
	return array.NewData(t, d.Len(), d.Buffers(), children, d.NullN(), d.Offset())
}

// evolveRow matches members by id. One that the file lacks is NULL.
func evolveRow(from, to types.Type) (conversion, error) {
	positions, members := make([]int, len(to.Fields)), make([]conversion, len(to.Fields))
	target := to.Arrow()
	same := arrow.TypeEqual(from.Arrow(), target)
	for i, f := range to.Fields {
		if positions[i] = types.IndexOfID(from.Fields, f.ID); positions[i] >= 0 {
			var err error
			if members[i], err = evolve(from.Fields[positions[i]].Type, f.Type); err != nil {
				return nil, err
			}
		}
		same = same && positions[i] == i && members[i] == nil
	}
	if same {
		return nil, nil
	}
	return func(d arrow.ArrayData) arrow.ArrayData {
		children := make([]arrow.ArrayData, len(to.Fields))
		for i, at := range positions {
			if at < 0 {
				children[i] = column.Repeat(to.Fields[i].Type, types.Value{}, d.Offset()+d.Len()).Data()
			} else {
				children[i] = members[i].data(d.Children()[at])
			}
		}
		return retype(d, target, children)
	}, nil
}

func evolveCollection(from, to types.Type) (conversion, error) {
	element, err := evolve(*from.Elem, *to.Elem)
	var key conversion
	if err == nil && from.Key != nil {
		key, err = evolve(*from.Key, *to.Key)
	}
	target := to.Arrow()
	if err != nil || element == nil && key == nil && arrow.TypeEqual(from.Arrow(), target) {
		return nil, err
	}
	return func(d arrow.ArrayData) arrow.ArrayData {
		child := d.Children()[0]
		if m, ok := target.(*arrow.MapType); ok {
			pair := child.Children()
			child = retype(child, m.Elem(), []arrow.ArrayData{key.data(pair[0]), element.data(pair[1])})
		} else {
			child = element.data(child)
		}
		return retype(d, target, []arrow.ArrayData{child})
	}, nil
}
