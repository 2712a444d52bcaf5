package binrow

import (
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Range is the keys from Min to Max, both included.
type Range struct{ Min, Max []types.Value }

// DecodeRange returns the range between two rows. Text and bytes share their memory.
func DecodeRange(fields []types.Field, minRow, maxRow []byte) (Range, error) {
	values, err := Decode(make([]types.Value, 0, 2*len(fields)), fields, minRow)
	if err == nil {
		values, err = Decode(values, fields, maxRow)
	}
	if err != nil {
		return Range{}, err
	}
	return Range{Min: values[:len(fields)], Max: values[len(fields):]}, nil
}

// CompareKeys orders two keys as Paimon does.
func CompareKeys(a, b []types.Value) int { return slices.CompareFunc(a, b, types.Compare) }

// Before reports whether every key of r is below every key of other.
func (r Range) Before(other Range) bool { return CompareKeys(r.Max, other.Min) < 0 }

// Overlaps reports whether a key can lie in both ranges.
func (r Range) Overlaps(other Range) bool { return !r.Before(other) && !other.Before(r) }

// Chained returns how many items, which are in order of Min, are joined to the first by overlaps.
func Chained[T any](items []T, keys func(T) Range) int {
	reach, n := keys(items[0]), 1
	for ; n < len(items) && !reach.Before(keys(items[n])); n++ {
		if next := keys(items[n]); CompareKeys(next.Max, reach.Max) > 0 {
			reach = next
		}
	}
	return n
}
