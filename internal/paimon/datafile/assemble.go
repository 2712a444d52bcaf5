package datafile

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// items is the outline of one array in a batch.
type items struct {
	count, present int
	valid          []byte  // may be nil if all are present
	offsets        []int32 // of a list
}

// assemble builds the node's array from what its leaves have gathered.
func (n *node) assemble() (arrow.ArrayData, error) {
	it, err := n.outline()
	if err != nil {
		return nil, err
	}
	if n.typ.Scalar() {
		return n.scalars(it)
	}
	length := it.count
	if it.offsets != nil {
		length = int(it.offsets[it.count])
	}
	children := make([]arrow.ArrayData, len(n.children))
	for i, c := range n.children {
		if children[i], err = c.assemble(); err != nil {
			return nil, err
		}
		if children[i].Len() != length {
			return nil, errLevels
		}
	}
	switch n.typ.Kind {
	case types.Row:
		return n.array(it, children), nil
	case types.Vector:
		children[0], err = n.vectorElements(it, children[0])
		return n.array(it, children), err
	case types.Map, types.Multiset:
		entries := n.arrow.(*arrow.MapType).Elem()
		children = []arrow.ArrayData{array.NewData(entries, length, []*memory.Buffer{nil}, children, 0, 0)}
	}
	return n.array(it, children, cast[byte](it.offsets)), nil
}

// array gives a NOT NULL type no nulls: below a null parent it holds zeros and empties.
func (n *node) array(it items, children []arrow.ArrayData, contents ...[]byte) arrow.ArrayData {
	buffers, nulls := make([]*memory.Buffer, 1+len(contents)), 0
	if it.present < it.count && !n.typ.NotNull {
		buffers[0], nulls = memory.NewBufferBytes(it.valid), it.count-it.present
	}
	for i, c := range contents {
		buffers[i+1] = memory.NewBufferBytes(c)
	}
	return array.NewData(n.arrow, it.count, buffers, children, nulls, 0)
}

func (n *node) outline() (it items, err error) {
	l := n.leaf
	var illegal bool
	switch {
	case l.flat:
		it = items{count: l.rows, present: l.present, valid: l.valid}
		illegal = it.present < it.count
	case n.typ.Scalar() || n.typ.Kind == types.Row:
		it, illegal = n.scanLevels(nil)
	default:
		it, illegal = n.scanLevels(n.children[0])
	}
	if illegal && n.typ.NotNull {
		return it, errNull
	}
	return it, nil
}

// scanLevels outlines the node, and its lists of elem if that is not nil. It also reports whether
// an item is null although its parent is not.
func (n *node) scanLevels(elem *node) (it items, nullItself bool) {
	defs, reps := n.leaf.defs, n.leaf.reps
	bound := len(defs)
	if n.rep == 0 {
		bound = n.leaf.rows
	}
	if len(reps) == 0 {
		reps = make([]uint8, len(defs))
	}
	// The loops have no branches, since nulls and lengths are hard to predict. They write to the
	// place of the next item whether or not the levels start one.
	valid, count, present, reachable := make([]byte, bound/8+1), 0, 0, 0
	rep, slot, parent, own := n.rep, n.slot, n.parent, n.def
	for i, def := range defs {
		starts := atLeast(rep, reps[i]) & atLeast(def, slot)
		isPresent := starts & atLeast(def, own)
		valid[count>>3] |= byte(isPresent) << (count & 7)
		count, present, reachable = count+starts, present+isPresent, reachable+starts&atLeast(def, parent)
	}
	it = items{count: count, present: present, valid: valid}
	if elem != nil {
		offsets, item, elements := make([]int32, count+1), 0, 0
		elemRep, elemSlot := elem.rep, elem.slot
		for i, def := range defs {
			item += atLeast(rep, reps[i]) & atLeast(def, slot)
			elements += atLeast(elemRep, reps[i]) & atLeast(def, elemSlot)
			offsets[item] = int32(elements)
		}
		it.offsets = offsets
	}
	return it, present < reachable
}

// atLeast returns 1 if a >= b, else 0.
func atLeast(a, b uint8) int { return int(uint(int(b)-int(a)-1) >> 63) }

func (n *node) scalars(it items) (arrow.ArrayData, error) {
	values, err := n.leaf.values.finish()
	if err != nil {
		return nil, err
	}
	if it.present != n.leaf.present {
		return nil, errLevels
	}
	switch values.width {
	case 0:
		return n.array(it, nil, cast[byte](spreadOffsets(values.offsets, it)), values.data), nil
	case 1:
		values.data = spread[int8](values.data, it)
	case 2:
		values.data = spread[int16](values.data, it)
	case 4:
		values.data = spread[int32](values.data, it)
	case 8:
		values.data = spread[int64](values.data, it)
	default:
		values.data = spreadDecimals(values.data, it)
	}
	if n.typ.Kind == types.Boolean {
		bitmap := make([]byte, (it.count+7)/8)
		for i, v := range values.data {
			bitmap[i>>3] |= v << (i & 7)
		}
		values.data = bitmap
	}
	return n.array(it, nil, values.data), nil
}

// spread moves values to their places among the nulls, from the back, and zeroes the nulls.
func spread[T int8 | int16 | int32 | int64](data []byte, it items) []byte {
	values := cast[T](data)
	extend(&values, it.count-it.present)
	i, left := it.count-1, it.present
	for ; i >= left && left > 0; i-- {
		present := bit(it.valid, i)
		values[i] = values[left-1] & -T(present)
		left -= present
	}
	clear(values[left : i+1])
	return cast[byte](values)
}

func spreadDecimals(data []byte, it items) []byte {
	values := cast[decimal128.Num](data)
	extend(&values, it.count-it.present)
	for i, left := it.count-1, it.present; i >= left; i-- {
		if bit(it.valid, i) == 0 {
			values[i] = decimal128.Num{}
			continue
		}
		left--
		values[i] = values[left]
	}
	return cast[byte](values)
}

func spreadOffsets(offsets []int32, it items) []int32 {
	extend(&offsets, it.count-it.present)
	for i, left := it.count, it.present; i > left; i-- {
		offsets[i] = offsets[left]
		left -= bit(it.valid, i-1)
	}
	return offsets
}

// vectorElements checks the vectors' lengths, and adds the elements that Arrow wants for nulls.
func (n *node) vectorElements(it items, elements arrow.ArrayData) (arrow.ArrayData, error) {
	length := int32(n.typ.Length)
	var spans []column.Span
	for i := range it.count {
		start, present := it.offsets[i], bit(it.valid, i)
		if got := it.offsets[i+1] - start; got != length*int32(present) {
			return elements, fmt.Errorf("a value of %s has %d elements", n.typ, got)
		}
		switch {
		case present == 0:
			spans = append(spans, column.Span{Source: 1, Len: length})
		case i > 0 && bit(it.valid, i-1) == 1:
			spans[len(spans)-1].Len += length
		default:
			spans = append(spans, column.Span{Row: start, Len: length})
		}
	}
	if it.present == it.count {
		return elements, nil
	}
	filler := column.Repeat(*n.typ.Elem, types.Value{}, n.typ.Length)
	return column.Gather([]arrow.Array{array.MakeFromData(elements), filler}, spans).Data(), nil
}
