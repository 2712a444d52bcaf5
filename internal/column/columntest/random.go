package columntest

import (
	"math"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Random returns rows that are valid for the fields, with nulls and empties at every level. Each
// column draws its own share of nulls and its own number of distinct values, and most are slices
// of longer arrays. Floats are never NaN, so array.Equal can compare the result.
func Random(rng *rand.Rand, fields []types.Field, rows int) column.Batch {
	b := column.Batch{Columns: make([]arrow.Array, len(fields)), Rows: rows}
	for i, f := range fields {
		g := generator{
			rng:   rng,
			nulls: []float64{0, 0.1, 0.1, 0.6}[rng.IntN(4)],
			mask:  []uint64{7, 255, math.MaxUint64, math.MaxUint64}[rng.IntN(4)],
		}
		builder := array.NewBuilder(memory.DefaultAllocator, f.Type.Arrow())
		skip := rng.IntN(11)
		for range skip + rows + 1 {
			g.value(builder, f.Type)
		}
		b.Columns[i] = array.NewSlice(builder.NewArray(), int64(skip), int64(skip+rows))
	}
	return b
}

type generator struct {
	rng   *rand.Rand
	nulls float64
	mask  uint64 // limits the number of distinct scalars
}

func (g generator) value(b array.Builder, t types.Type) {
	if !t.NotNull && g.rng.Float64() < g.nulls {
		absent(b, t)
		return
	}
	switch b := b.(type) {
	case *array.ListBuilder:
		b.Append(true)
		for range g.rng.IntN(4) {
			g.value(b.ValueBuilder(), *t.Elem)
		}
	case *array.FixedSizeListBuilder:
		b.Append(true)
		for range t.Length {
			g.value(b.ValueBuilder(), *t.Elem)
		}
	case *array.MapBuilder:
		g.entries(b, t)
	case *array.StructBuilder:
		b.Append(true)
		for i, f := range t.Fields {
			g.value(b.FieldBuilder(i), f.Type)
		}
	default:
		scalar(b, t, g.rng.Uint64()&g.mask)
	}
}

// absent appends a null, or a zero for a NOT NULL member of a null row. array.Equal looks beneath
// null rows, and this is what a data file gives there.
func absent(b array.Builder, t types.Type) {
	switch rows, isRow := b.(*array.StructBuilder); {
	case isRow:
		rows.AppendValues([]bool{t.NotNull})
		for i, f := range t.Fields {
			absent(rows.FieldBuilder(i), f.Type)
		}
	case t.NotNull:
		b.AppendEmptyValue()
	default:
		b.AppendNull()
	}
}

// entries appends a map. Its keys are distinct: only kinds that can be numbered get several.
func (g generator) entries(b *array.MapBuilder, t types.Type) {
	b.Append(true)
	for i := range g.rng.IntN(4) {
		switch keys := b.KeyBuilder().(type) {
		case *array.StringBuilder:
			keys.Append(string(rune('a' + 4*i + g.rng.IntN(4))))
		case *array.Int32Builder:
			keys.Append(int32(100*i + g.rng.IntN(100)))
		default:
			if i > 0 {
				return
			}
			g.value(keys, t.Key.Required())
		}
		if t.Kind == types.Multiset {
			b.ItemBuilder().(*array.Int32Builder).Append(1 + g.rng.Int32N(5))
		} else {
			g.value(b.ItemBuilder(), *t.Elem)
		}
	}
}

// scalar appends the value that the seed stands for.
func scalar(b array.Builder, t types.Type, seed uint64) {
	var r rand.PCG
	r.Seed(seed, 1)
	u := r.Uint64()
	switch b := b.(type) {
	case *array.BooleanBuilder:
		b.Append(u&1 == 1)
	case *array.Int8Builder:
		b.Append(int8(u))
	case *array.Int16Builder:
		b.Append(int16(u))
	case *array.Int32Builder:
		b.Append(int32(u))
	case *array.Int64Builder:
		b.Append(int64(u))
	case *array.Float32Builder:
		b.Append(float32(float(u)))
	case *array.Float64Builder:
		b.Append(float(u))
	case *array.Decimal128Builder:
		_, rest := decimal128.New(int64(r.Uint64()>>1), u).Div(decimal128.GetScaleMultiplier(t.Precision))
		if r.Uint64()&1 == 1 {
			rest = rest.Negate()
		}
		b.Append(rest)
	case *array.StringBuilder:
		letters := make([]rune, length(t, u))
		for i := range letters {
			letters[i] = alphabet[r.Uint64()%uint64(len(alphabet))]
		}
		b.Append(string(letters))
	case *array.BinaryBuilder:
		data := make([]byte, length(t, u))
		for i := range data {
			data[i] = byte(r.Uint64())
		}
		b.Append(data)
	case *array.Date32Builder:
		b.Append(arrow.Date32(int64(u) % 100_000))
	case *array.Time32Builder:
		b.Append(arrow.Time32(truncate(int64(u%86_400_000), 3-t.Precision)))
	case *array.TimestampBuilder:
		digits := 3 * int(t.Unit())
		const seconds = 8e9 // either side of 1970; nanoseconds still fit
		b.Append(arrow.Timestamp(truncate(int64(u)%int64(seconds*math.Pow10(digits)), digits-t.Precision)))
	}
}

var alphabet = []rune("abcdefghijXYZ019 ,\"'é中😀")

func length(t types.Type, u uint64) int {
	if t.Kind == types.Char || t.Kind == types.Binary {
		return t.Length
	}
	return int(u % uint64(min(t.Length, 24)+1))
}

func float(u uint64) float64 {
	special := [...]float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1)}
	if i := u % 64; i < uint64(len(special)) {
		return special[i]
	}
	return float64(int64(u)>>24) / 1000
}

// truncate clears the last decimal digits of v.
func truncate(v int64, digits int) int64 {
	return v - v%int64(math.Pow10(max(digits, 0)))
}
