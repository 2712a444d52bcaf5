// Package cast reads values that were written with one type as another, with the results that Java
// Paimon gives. Some depend on the time zone of the process.
//
// A file is always cast straight from its own type to the present one, never through those between.
package cast

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Cast brings arrays to another type. It is nil where there is nothing to do.
type Cast func(a arrow.Array, hidden mask) (arrow.Array, error)

// mask marks the rows whose enclosing ROW is NULL, which may hold anything. A nil mask marks none.
type mask func(row int) bool

func (m mask) or(a arrow.Array) mask {
	switch {
	case a.NullN() == 0:
		return m
	case m == nil:
		return a.IsNull
	}
	return func(row int) bool { return a.IsNull(row) || m(row) }
}

func (m mask) has(row int) bool { return m != nil && m(row) }

// Apply casts an array. A value on which Java fails too, or whose result Arrow cannot hold, is
// errs.Unsupported.
func (c Cast) Apply(a arrow.Array) (arrow.Array, error) { return c.under(a, nil) }

func (c Cast) under(a arrow.Array, hidden mask) (arrow.Array, error) {
	if c == nil {
		return a, nil
	}
	return c(a, hidden)
}

// New returns the cast between two types, or errs.Unsupported if Paimon has none.
func New(from, to types.Type) (Cast, error) {
	switch {
	case from.Kind == types.Row && to.Kind == types.Row:
		return ofRow(from, to)
	case from.Kind == types.Array && to.Kind == types.Array, from.Kind == types.Map && to.Kind == types.Map && from.Key.Equal(*to.Key):
		return ofList(from, to)
	case from.Required().Equal(to.Required()):
		return nil, nil
	case KeepsValues(from, to):
		return widening(from, to), nil
	case !from.Scalar() && to.IsText():
		if p := printerOf(from); p != nil {
			return p.cast(from, to), nil
		}
	default:
		if r := ruleOf(from, to); r != nil {
			return r.cast(from, to), nil
		}
	}
	return nil, errs.New(errs.Unsupported, "Paimon cannot read values written as %s as %s", from, to)
}

// widening is the cast of types for which KeepsValues holds.
func widening(from, to types.Type) Cast {
	target, widen := to.Arrow(), widenings[[2]types.Kind{from.Kind, to.Kind}]
	if arrow.TypeEqual(from.Arrow(), target) {
		return nil
	}
	return func(a arrow.Array, _ mask) (arrow.Array, error) {
		d := a.Data()
		buffers := d.Buffers()
		if widen != nil {
			buffers = []*memory.Buffer{buffers[0], widen(d)}
		}
		return array.MakeFromData(array.NewData(target, d.Len(), buffers, nil, d.NullN(), d.Offset())), nil
	}
}

var widenings = map[[2]types.Kind]func(arrow.ArrayData) *memory.Buffer{
	{types.TinyInt, types.SmallInt}: widen[int8, int16],
	{types.TinyInt, types.Int}:      widen[int8, int32],
	{types.TinyInt, types.BigInt}:   widen[int8, int64],
	{types.SmallInt, types.Int}:     widen[int16, int32],
	{types.SmallInt, types.BigInt}:  widen[int16, int64],
	{types.Int, types.BigInt}:       widen[int32, int64],
	{types.Float, types.Double}:     widen[float32, float64],
}

func widen[From int8 | int16 | int32 | float32, To int16 | int32 | int64 | float64](d arrow.ArrayData) *memory.Buffer {
	wide := make([]To, d.Offset()+d.Len())
	for i, v := range column.Values[From](d) {
		wide[d.Offset()+i] = To(v)
	}
	return memory.NewBufferBytes(arrow.GetBytes(wide))
}

// nest returns an array of type t that is NULL where like is.
func nest(t arrow.DataType, like arrow.Array, children []arrow.ArrayData, offsets ...*memory.Buffer) arrow.Array {
	var valid *memory.Buffer
	if like.NullN() > 0 {
		valid = memory.NewBufferBytes(make([]byte, bitutil.BytesForBits(int64(like.Len()))))
		bitutil.CopyBitmap(like.NullBitmapBytes(), like.Data().Offset(), like.Len(), valid.Bytes(), 0)
	}
	return array.MakeFromData(array.NewData(t, like.Len(), append([]*memory.Buffer{valid}, offsets...), children, like.NullN(), 0))
}

// ofRow matches members by id. One that the file lacks is NULL.
func ofRow(from, to types.Type) (Cast, error) {
	positions, members := make([]int, len(to.Fields)), make([]Cast, len(to.Fields))
	target := to.Arrow()
	same := arrow.TypeEqual(from.Arrow(), target)
	for i, f := range to.Fields {
		if positions[i] = types.IndexOfID(from.Fields, f.ID); positions[i] >= 0 {
			var err error
			if members[i], err = New(from.Fields[positions[i]].Type, f.Type); err != nil {
				return nil, err
			}
		}
		same = same && positions[i] == i && members[i] == nil
	}
	if same {
		return nil, nil
	}
	return func(a arrow.Array, hidden mask) (arrow.Array, error) {
		children := make([]arrow.ArrayData, len(to.Fields))
		for i, at := range positions {
			if at < 0 {
				children[i] = column.Repeat(to.Fields[i].Type, types.Value{}, a.Len()).Data()
				continue
			}
			member, err := members[i].under(a.(*array.Struct).Field(at), hidden.or(a))
			if err != nil {
				return nil, err
			}
			children[i] = member.Data()
		}
		return nest(target, a, children), nil
	}, nil
}

// elements returns the part of a list's child that its rows cover: for a map, keys and values.
func elements(list arrow.Array) (keys, values arrow.Array) {
	var from, to int64
	if list.Len() > 0 {
		offsets := column.Offsets(list.Data())
		from, to = int64(offsets[0]), int64(offsets[list.Len()])
	}
	values = array.NewSlice(list.(array.ListLike).ListValues(), from, to)
	if _, ok := list.(*array.Map); ok {
		return values.(*array.Struct).Field(0), values.(*array.Struct).Field(1)
	}
	return nil, values
}

func ofList(from, to types.Type) (Cast, error) {
	element, err := New(*from.Elem, *to.Elem)
	target := to.Arrow()
	if err != nil || element == nil && arrow.TypeEqual(from.Arrow(), target) {
		return nil, err
	}
	return func(a arrow.Array, _ mask) (arrow.Array, error) {
		keys, values := elements(a)
		values, err := element.Apply(values)
		if err != nil {
			return nil, err
		}
		child := values.Data()
		if m, ok := target.(*arrow.MapType); ok {
			child = array.NewData(m.Elem(), keys.Len(), []*memory.Buffer{nil}, []arrow.ArrayData{keys.Data(), child}, 0, 0)
		}
		offsets := make([]int32, a.Len()+1)
		if a.Len() > 0 {
			old := column.Offsets(a.Data())
			for i, offset := range old {
				offsets[i] = offset - old[0]
			}
		}
		return nest(target, a, []arrow.ArrayData{child}, memory.NewBufferBytes(arrow.GetBytes(offsets))), nil
	}, nil
}
