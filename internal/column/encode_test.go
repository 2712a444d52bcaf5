package column_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
)

func encoderOf(a arrow.Array) column.Encoder {
	return column.Batch{Columns: []arrow.Array{a}}.Encoder()
}

func TestEncodingsAreEqualJustWhereValuesAre(t *testing.T) {
	const rows = 24
	fields := columntest.AllTypes()
	for seed := range uint64(4) {
		b := columntest.Random(rand.New(rand.NewPCG(seed, 1)), fields, rows)
		copied := b.Clone()
		for c, a := range b.Columns {
			left, right := encoderOf(a), encoderOf(copied.Columns[c])
			for i := range int64(rows) {
				for j := range int64(rows) {
					got, want := bytes.Equal(left(nil, int(i)), right(nil, int(j))), array.SliceEqual(a, i, i+1, a, j, j+1)
					// Arrow takes the two zeros for one.
					if got != want && (got || a.ValueStr(int(i)) == a.ValueStr(int(j))) {
						t.Fatalf("%s: %s and %s: equal is %v", fields[c].Type, a.ValueStr(int(i)), a.ValueStr(int(j)), got)
					}
				}
			}
		}
	}
}

func TestNaNsAreEqualAndZerosAreNot(t *testing.T) {
	otherNaN := math.Float64frombits(math.Float64bits(math.NaN()) | 1<<63 | 2)
	encode := encoderOf(column.FromValues(arrow.PrimitiveTypes.Float64, []float64{math.NaN(), otherNaN, 0, math.Copysign(0, -1)}))
	if !bytes.Equal(encode(nil, 0), encode(nil, 1)) || bytes.Equal(encode(nil, 2), encode(nil, 3)) {
		t.Error("want two NaNs alike, and 0.0 unlike -0.0")
	}
}
