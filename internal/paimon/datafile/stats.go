package datafile

import (
	"encoding/binary"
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
	if n == nil || !t.Scalar() || n.children != nil || n.rep > 0 {
		return types.UnknownStats
	}
	stored := &f.meta.RowGroups[group].Chunks[n.leaf].Column.Statistics
	s := types.UnknownStats
	if nulls := stored.Nulls; n.def == 0 {
		s.Nulls = 0
	} else if nulls.Valid && nulls.V >= 0 && nulls.V <= rows {
		s.Nulls = nulls.V
	}
	least, greatest := f.orderedBounds(n, t, stored)
	b := bounds{decodeBound(t, n, least), decodeBound(t, n, greatest)}
	if t.Kind == types.Float || t.Kind == types.Double {
		b = widenFloats(b)
	}
	if b.min.IsNull() || b.max.IsNull() || types.Compare(b.min, b.max) > 0 {
		return s
	}
	s.Min, s.Max = b.min, b.max
	// Other writers leave NaN out of the bounds, and NaN is Paimon's greatest float.
	if (t.Kind == types.Float || t.Kind == types.Double) && !f.ours() {
		s.Max = types.Value{}
	}
	return s
}

// orderedBounds returns the stored bounds if they were found in the order that Paimon gives t.
func (f *File) orderedBounds(n *fileNode, t types.Type, s *footer.Statistics) (least, greatest []byte) {
	_, isDecimal := n.decimalScale()
	isBytes := n.Type.V == format.ByteArray || n.Type.V == format.FixedLenByteArray
	orders := f.meta.ColumnOrders
	switch {
	case n.Type.V == format.Int96 || n.unsigned():
	case isBytes && isDecimal != (t.Kind == types.Decimal):
	case isBytes && isDecimal && misordersDecimals(f.meta.CreatedBy):
	case s.Min != nil && n.leaf < len(orders) && orders[n.leaf].Value != nil:
		return s.Min, s.Max
	case !isBytes: // the old fields compare bytes as signed, which suits only numbers
		return s.SignedMin, s.SignedMax
	}
	return nil, nil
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

// decodeBound reads a bound as a page of one value, so that it is converted just as the values
// are. Every conversion keeps order. It returns NULL for a bound that is absent or unreadable.
func decodeBound(t types.Type, n *fileNode, stored []byte) types.Value {
	d, err := newDecoder(t, n)
	if stored == nil || err != nil {
		return types.Value{}
	}
	if n.Type.V == format.ByteArray {
		stored = append(binary.LittleEndian.AppendUint32(nil, uint32(len(stored))), stored...)
	} else if len(stored) != n.width() {
		return types.Value{}
	}
	d.begin(1)
	if d.setPage(format.Plain, stored) != nil || d.read(1) != nil {
		return types.Value{}
	}
	one := node{typ: t, arrow: t.Arrow(), leaf: &leafReader{values: d, present: 1}}
	data, err := one.scalars(items{count: 1, present: 1})
	if err != nil {
		return types.Value{}
	}
	return types.ValueAt(array.MakeFromData(data), 0)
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
