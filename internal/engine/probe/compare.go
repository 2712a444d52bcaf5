package probe

import (
	"bytes"
	"cmp"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// comparer orders a row of one batch against a row of another. A probe looks at few of a file's
// rows, so it compares them where they lie, rather than encode them all as a merge does.
type comparer func(i, j int) int

func comparerOf(key []types.Field, a, b column.Batch) comparer {
	first := columnComparer(key[0].Type, a.Columns[0], b.Columns[0])
	if len(key) == 1 {
		return first
	}
	rest := comparerOf(key[1:], column.Batch{Columns: a.Columns[1:]}, column.Batch{Columns: b.Columns[1:]})
	return func(i, j int) int {
		if order := first(i, j); order != 0 {
			return order
		}
		return rest(i, j)
	}
}

func columnComparer(t types.Type, a, b arrow.Array) comparer {
	switch {
	case t.Kind == types.BigInt:
		return integerComparer[int64](a, b)
	case t.Kind == types.Int:
		return integerComparer[int32](a, b)
	case t.IsText() || t.IsBytes():
		aOffsets, aBytes := column.Strings(a.Data())
		bOffsets, bBytes := column.Strings(b.Data())
		return func(i, j int) int {
			return bytes.Compare(aBytes[aOffsets[i]:aOffsets[i+1]], bBytes[bOffsets[j]:bOffsets[j+1]])
		}
	}
	return func(i, j int) int { return types.Compare(types.ValueAt(a, i), types.ValueAt(b, j)) }
}

func integerComparer[T int32 | int64](a, b arrow.Array) comparer {
	x, y := column.Values[T](a.Data()), column.Values[T](b.Data())
	return func(i, j int) int { return cmp.Compare(x[i], y[j]) }
}

// seek returns the first row in [from, to) that is not below, or to. It gallops, so that a near row
// is found at once.
func seek(from, to int, below func(row int) bool) int {
	stride := 1
	for ; from+stride <= to && below(from+stride-1); stride *= 2 {
		from += stride
	}
	return from + sort.Search(min(stride-1, to-from), func(i int) bool { return !below(from + i) })
}
