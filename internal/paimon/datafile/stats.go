package datafile

import (
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Stats returns what the footer proves about a top-level field in one row group. The bounds own
// their memory.
func (f *File) Stats(group int, field types.Field) types.Stats {
	n, t, rows := f.columns[field.Name], field.Type, f.Rows(group)
	if n == nil && !t.NotNull {
		return types.Stats{Nulls: rows}
	}
	if !n.holdsScalar(t) {
		return types.UnknownStats
	}
	stored := &f.meta.RowGroups[group].Chunks[n.leaf].Column.Statistics
	s := types.UnknownStats
	if nulls := stored.Nulls; n.def == 0 {
		s.Nulls = 0
	} else if nulls.Valid && nulls.V >= 0 && nulls.V <= rows {
		s.Nulls = nulls.V
	}
	if least, greatest := f.orderedBounds(n, t, stored); least != nil && greatest != nil {
		if v := decodeBounds(t, n, [][]byte{least, greatest}); v != nil {
			s.Min, s.Max, _ = f.proven(t, bounds{v[0], v[1]})
		}
	}
	return s
}

// holdsScalar reports whether a top-level node, which may be nil, has one value of t in each row.
func (n *fileNode) holdsScalar(t types.Type) bool {
	return n != nil && t.Scalar() && n.children == nil && n.rep == 0
}

func (n *fileNode) isBytes() bool {
	return n.Type.V == format.ByteArray || n.Type.V == format.FixedLenByteArray
}

// proven returns what stored bounds prove, which is nothing unless they are ordered.
func (f *File) proven(t types.Type, b bounds) (least, greatest types.Value, ordered bool) {
	if t.IsFloat() {
		b = widenFloats(b)
	}
	if above(b.min, b.max) {
		return least, greatest, false
	}
	// Other writers leave NaN out of the bounds, and NaN is Paimon's greatest float.
	if t.IsFloat() && !f.ours() {
		b.max = types.Value{}
	}
	return b.min, b.max, true
}

// orderedBounds returns the stored bounds if they were found in the order that Paimon gives t.
func (f *File) orderedBounds(n *fileNode, t types.Type, s *footer.Statistics) (least, greatest []byte) {
	switch {
	case s.Min != nil && f.typeOrdered(n, t):
		return s.Min, s.Max
	case !n.isBytes() && n.Type.V != format.Int96 && !n.unsigned():
		// The old fields compare bytes as signed, which suits only numbers.
		return s.SignedMin, s.SignedMax
	}
	return nil, nil
}

// typeOrdered reports whether the file gives a leaf the order that Paimon gives t.
func (f *File) typeOrdered(n *fileNode, t types.Type) bool {
	_, isDecimal := n.decimalScale()
	switch {
	case n.Type.V == format.Int96 || n.unsigned():
		return false
	case n.isBytes() && (isDecimal != (t.Kind == types.Decimal) || isDecimal && misordersDecimals(f.meta.CreatedBy)):
		return false
	}
	return n.leaf < len(f.meta.ColumnOrders) && f.meta.ColumnOrders[n.leaf].Value != nil
}

// misordersDecimals reports whether a writer is Parquet C++ from before Arrow 4, which compared
// negative decimals wrongly.
func misordersDecimals(createdBy string) bool {
	return strings.HasPrefix(createdBy, "parquet-cpp version")
}

// widenFloats allows for either zero where a bound is zero, and drops bounds that are NaN.
func widenFloats(b bounds) bounds {
	if b.min.IsNull() || b.max.IsNull() || math.IsNaN(b.min.Float()) || math.IsNaN(b.max.Float()) {
		return bounds{}
	}
	if b.min.Float() == 0 {
		b.min = types.FloatValue(math.Copysign(0, -1))
	}
	if b.max.Float() == 0 {
		b.max = types.FloatValue(0)
	}
	return b
}

// decodeBounds reads bounds as a page, so that they are converted just as the values are. Every
// conversion keeps order. It returns nil if one is unreadable.
func decodeBounds(t types.Type, n *fileNode, stored [][]byte) []types.Value {
	d, err := newDecoder(t, n)
	if err != nil || len(stored) == 0 {
		return nil
	}
	var plain []byte
	for i, v := range stored {
		switch {
		case n.Type.V == format.ByteArray:
			plain = appendPrefixed(plain, v)
		case len(v) != n.width():
			return nil
		case n.Type.V == format.Boolean:
			if i%8 == 0 {
				plain = append(plain, 0)
			}
			plain[i/8] |= v[0] & 1 << (i % 8)
		default:
			plain = append(plain, v...)
		}
	}
	count := len(stored)
	d.begin(count)
	if d.setPage(format.Plain, plain) != nil || d.read(count) != nil {
		return nil
	}
	all := node{typ: t, arrow: t.Arrow(), leaf: &leafReader{values: d, present: count}}
	data, err := all.scalars(items{count: count, present: count})
	if err != nil {
		return nil
	}
	a, values := array.MakeFromData(data), make([]types.Value, count)
	for i := range values {
		values[i] = types.ValueAt(a, i)
	}
	return values
}

// width returns the size of a bound of a fixed-width leaf.
func (n *fileNode) width() int {
	switch n.Type.V {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	default:
		return int(n.Length)
	}
}
