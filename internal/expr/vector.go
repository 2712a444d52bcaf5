package expr

import (
	"bytes"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// vector is one or more scalars in one of three layouts, so that each kernel has three loops.
type vector struct {
	keys     []int64 // ordered as SQL orders the values
	decimals []decimal128.Num
	offsets  []int32 // into data
	data     []byte
}

func (v *vector) bytesAt(i int) []byte { return v.data[v.offsets[i]:v.offsets[i+1]] }

func vectorOf(a arrow.Array) vector {
	switch a := a.(type) {
	case *array.Boolean:
		keys := make([]int64, a.Len())
		for i := range keys {
			keys[i] = int64(bit(a.Value(i)))
		}
		return vector{keys: keys}
	case *array.Int8:
		return integerKeys(a.Values())
	case *array.Int16:
		return integerKeys(a.Values())
	case *array.Int32:
		return integerKeys(a.Values())
	case *array.Date32:
		return integerKeys(a.Values())
	case *array.Time32:
		return integerKeys(a.Values())
	case *array.Int64, *array.Timestamp:
		return vector{keys: column.Values[int64](a.Data())}
	case *array.Float32:
		return floatKeys(a.Values())
	case *array.Float64:
		return floatKeys(a.Values())
	case *array.Decimal128:
		return vector{decimals: a.Values()}
	case *array.String, *array.Binary:
		offsets, data := column.Strings(a.Data())
		return vector{offsets: offsets, data: data}
	default:
		panic(fmt.Sprintf("expr: %s is not a canonical scalar type", a.DataType()))
	}
}

func integerKeys[T ~int8 | ~int16 | ~int32](values []T) vector {
	keys := make([]int64, len(values))
	for i, v := range values {
		keys[i] = int64(v)
	}
	return vector{keys: keys}
}

func floatKeys[T float32 | float64](values []T) vector {
	keys := make([]int64, len(values))
	for i, v := range values {
		keys[i] = floatKey(float64(v))
	}
	return vector{keys: keys}
}

// floatKey is the magnitude's bits with the sign applied, which makes the two zeros one.
func floatKey(f float64) int64 {
	if math.IsNaN(f) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

func vectorOfValues(t types.Type, values ...types.Value) vector {
	var v vector
	if t.IsText() || t.IsBytes() {
		v.offsets = []int32{0}
	}
	for _, value := range values {
		switch {
		case v.offsets != nil:
			v.data = append(v.data, value.Bytes()...)
			v.offsets = append(v.offsets, int32(len(v.data)))
		case t.Kind == types.Decimal:
			v.decimals = append(v.decimals, value.Decimal())
		case orderOf(t).float:
			v.keys = append(v.keys, floatKey(value.Float()))
		default:
			v.keys = append(v.keys, value.Int())
		}
	}
	return v
}

// compareVectors compares row i of left with row i*stride of right, NULL or not.
func compareVectors(rows int, op Op, left, right vector, stride int) bitmap {
	b := newBitmap(rows)
	switch {
	case left.keys != nil:
		compareKeys(b, op, left.keys, right.keys, stride)
	case left.decimals != nil:
		for i, d := range left.decimals {
			b.put(i, op.holds(d.Cmp(right.decimals[i*stride])))
		}
	case op == Eq || op == Ne:
		for i := range rows {
			b.put(i, bytes.Equal(left.bytesAt(i), right.bytesAt(i*stride)))
		}
		b.invertIf(op == Ne, rows)
	default:
		for i := range rows {
			b.put(i, op.holds(bytes.Compare(left.bytesAt(i), right.bytesAt(i*stride))))
		}
	}
	return b
}

// compareKeys has no branch that depends on the data.
func compareKeys(b bitmap, op Op, left, right []int64, stride int) {
	for at := range b {
		var below, above byte
		first, last := at*8, min(at*8+8, len(left))-1
		for i := last; i >= first; i-- {
			l, r := left[i], right[i*stride]
			below, above = below<<1|bit(l < r), above<<1|bit(l > r)
		}
		b[at] = below&-bit(op&Lt != 0) | above&-bit(op&Gt != 0) | ^(below|above)&-bit(op&Eq != 0)
	}
	b.trim(len(left))
}

// set holds the scalars of a vector for look-up.
type set struct {
	keys     map[int64]bool
	decimals map[decimal128.Num]bool
	strings  map[string]bool
}

func newSet(v vector) set {
	s := set{keys: setOf(v.keys), decimals: setOf(v.decimals), strings: make(map[string]bool, len(v.offsets))}
	for i := range len(v.offsets) - 1 {
		s.strings[string(v.bytesAt(i))] = true
	}
	return s
}

func setOf[T comparable](values []T) map[T]bool {
	s := make(map[T]bool, len(values))
	for _, v := range values {
		s[v] = true
	}
	return s
}

// members marks the rows that are in the set, NULL or not.
func (s set) members(rows int, v vector) bitmap {
	b := newBitmap(rows)
	for i, key := range v.keys {
		b.put(i, s.keys[key])
	}
	for i, d := range v.decimals {
		b.put(i, s.decimals[d])
	}
	for i := range len(v.offsets) - 1 {
		b.put(i, s.strings[string(v.bytesAt(i))])
	}
	return b
}
