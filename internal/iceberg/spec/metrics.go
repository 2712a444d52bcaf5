package spec

import (
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/paimon/avro"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Metrics is a file's column statistics, as a manifest stores them. It may be empty.
type Metrics []byte

// The maps of Metrics, in order.
const (
	valueCounts = iota
	nullCounts
	nanCounts
	lowerBounds
	upperBounds
	metricMaps
)

// MetricsOf encodes the statistics of scalar columns in a file of so many rows. Bounds longer than
// limit are left out. Those of floats are given only if there is no NaN, which they would rule out.
func MetricsOf(fields []types.Field, stats []types.Stats, rows int64, limit int) Metrics {
	var maps [metricMaps]struct {
		count int
		pairs []byte
	}
	for i, f := range fields {
		key := func(m int) []byte {
			maps[m].count++
			return avro.AppendLong(maps[m].pairs, f.ID)
		}
		s := stats[i]
		if maps[valueCounts].pairs = avro.AppendLong(key(valueCounts), rows); s.Nulls >= 0 {
			maps[nullCounts].pairs = avro.AppendLong(key(nullCounts), s.Nulls)
		}
		least, fitsLeast := inUnits(f.Type, s.Min)
		greatest, fitsGreatest := inUnits(f.Type, s.Max)
		if least.IsNull() || greatest.IsNull() || !fitsLeast || !fitsGreatest {
			continue
		}
		lower, upper := encodeBound(f.Type, least), encodeBound(f.Type, greatest)
		if max(len(lower), len(upper)) > limit || f.Type.IsText() && (!utf8.Valid(lower) || !utf8.Valid(upper)) {
			continue
		}
		if f.Type.IsFloat() {
			maps[nanCounts].pairs = avro.AppendLong(key(nanCounts), 0)
		}
		maps[lowerBounds].pairs, maps[upperBounds].pairs = avro.AppendBytes(key(lowerBounds), lower), avro.AppendBytes(key(upperBounds), upper)
	}
	var metrics Metrics
	for _, m := range maps {
		if m.count == 0 {
			metrics = append(metrics, absent)
		} else {
			metrics = append(append(avro.AppendLong(append(metrics, present), m.count), m.pairs...), 0)
		}
	}
	return metrics
}

func (m Metrics) appendTo(dst []byte) []byte {
	if len(m) == 0 {
		return append(dst, make([]byte, metricMaps)...)
	}
	return append(dst, m...)
}

func readMetrics(r *avro.Reader) Metrics {
	start := r.Pos
	for m := range metricMaps {
		if r.Long() == 0 {
			continue
		}
		for n := r.Items(); n > 0; n = r.Items() {
			for ; n > 0 && r.Err == nil; n-- {
				if r.Long(); m >= lowerBounds {
					r.Bytes()
				} else {
					r.Long()
				}
			}
		}
	}
	return r.Data[start:r.Pos:r.Pos]
}
