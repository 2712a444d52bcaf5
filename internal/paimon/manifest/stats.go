package manifest

import (
	"bytes"
	"errors"
	"math"

	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Stats holds the statistics of some columns as they are stored. The zero Stats rules nothing out.
type Stats struct {
	Min, Max []byte  // binary rows
	Nulls    []int64 // negative when unknown
}

// EncodeStats returns the stored form of the statistics of each field.
func EncodeStats(fields []types.Field, stats []types.Stats) Stats {
	least, most := make([]types.Value, len(fields)), make([]types.Value, len(fields))
	var nulls []int64
	for i, s := range stats {
		least[i], most[i], nulls = s.Min, s.Max, append(nulls, s.Nulls)
	}
	return Stats{Min: binrow.Encode(fields, least), Max: binrow.Encode(fields, most), Nulls: nulls}
}

// Empty reports whether s has bounds for no column.
func (s Stats) Empty() bool { return bytes.Equal(orEmpty(s.Min), binrow.Empty) }

// Column returns the statistics of column i, which had the type t when they were written. Bounds
// share the memory of s. They are unknown where one is NaN or cannot be represented.
func (s Stats) Column(i int, t types.Type) (types.Stats, error) {
	stats := types.Stats{Nulls: s.nulls(i)}
	if !t.Scalar() || s.Empty() {
		return stats, nil
	}
	var err error
	if stats.Min, err = bound(s.Min, i, t); err == nil {
		stats.Max, err = bound(s.Max, i, t)
	}
	if err != nil {
		return types.UnknownStats, err
	}
	if hasNaN(t, stats) {
		return types.Stats{Nulls: stats.Nulls}, nil
	}
	return stats, nil
}

func (s Stats) nulls(i int) int64 {
	if i < len(s.Nulls) {
		return s.Nulls[i]
	}
	return -1
}

func bound(row []byte, i int, t types.Type) (types.Value, error) {
	v, err := binrow.Field(row, i, t)
	if err != nil && errors.Is(err, binrow.ErrTimestampRange) {
		return types.Value{}, nil
	}
	return v, err
}

func hasNaN(t types.Type, s types.Stats) bool {
	return t.IsFloat() && (math.IsNaN(s.Min.Float()) || math.IsNaN(s.Max.Float()))
}
