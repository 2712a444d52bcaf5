package conform

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

const day = 24 * time.Hour

var namesOfUTC = []string{"", "UTC", "utc", "Etc/UTC", "Z", "+00:00", "+0000"}

func dates(s source, t types.Type) ([]int32, error) {
	if s.array.DataType().ID() == arrow.DATE32 {
		return pick[int32](s), nil
	}
	s.borrow = false
	values, unit, err := sinceEpoch(s, t)
	if err == nil {
		err = rescale(s, t, values, unit, day, day)
	}
	if err != nil {
		return nil, err
	}
	return cast[int32](s, t, values)
}

func timestamps(s source, t types.Type) ([]int64, error) {
	if from, ok := s.array.DataType().(*arrow.TimestampType); !ok || from.Unit != t.Unit() {
		s.borrow = false
	}
	values, unit, err := sinceEpoch(s, t)
	if err != nil {
		return nil, err
	}
	return values, rescale(s, t, values, unit, t.Unit().Multiplier(), Resolution(t))
}

func times(s source, t types.Type) ([]int32, error) {
	s.borrow = false
	var values []int64
	var unit time.Duration
	switch from := s.array.DataType().(type) {
	case *arrow.Time32Type:
		values, unit = widen(pick[int32](s)), from.Unit.Multiplier()
	case *arrow.Time64Type:
		values, unit = pick[int64](s), from.Unit.Multiplier()
	default:
		return nil, mismatch(s, t)
	}
	for i, v := range values {
		if v < 0 || v >= int64(day/unit) {
			return nil, NewValueError(i, fmt.Sprint(v, s.array.DataType().(arrow.TemporalWithUnit).TimeUnit()), errNotTimeOfDay)
		}
	}
	// A TIME of any precision stores milliseconds.
	if err := rescale(s, t, values, unit, time.Millisecond, max(Resolution(t), time.Millisecond)); err != nil {
		return nil, err
	}
	return cast[int32](s, t, values)
}

var errNotTimeOfDay = errors.New("not a time of day")

// Resolution returns the distance between neighbouring values of a time or timestamp type.
func Resolution(t types.Type) time.Duration { return time.Duration(math.Pow10(9 - t.Precision)) }

func widen(values []int32) []int64 { return each(values, func(v int32) int64 { return int64(v) }) }

// sinceEpoch picks dates or timestamps, and says what they count. Values without a zone are taken
// as UTC; those of another zone suit only a type that holds instants.
func sinceEpoch(s source, t types.Type) ([]int64, time.Duration, error) {
	switch from := s.array.DataType().(type) {
	case *arrow.Date32Type:
		return widen(pick[int32](s)), day, nil
	case *arrow.Date64Type:
		return pick[int64](s), time.Millisecond, nil
	case *arrow.TimestampType:
		if t.Kind == types.TimestampLTZ || slices.Contains(namesOfUTC, from.TimeZone) {
			return pick[int64](s), from.Unit.Multiplier(), nil
		}
	}
	return nil, 0, mismatch(s, t)
}

// rescale changes the unit of values in place. Each must be a multiple of resolution, which is
// itself a multiple of the new unit.
func rescale(s source, t types.Type, values []int64, from, to, resolution time.Duration) error {
	if step := int64(resolution / from); step > 1 {
		for i, v := range values {
			if v%step != 0 {
				return s.refuse(i, fmt.Errorf("more precise than %s", bare(t)))
			}
		}
	}
	if factor := int64(from / to); factor > 1 {
		least, most := math.MinInt64/factor, math.MaxInt64/factor
		for i, v := range values {
			if v < least || v > most {
				return s.refuse(i, doesNotFit(t))
			}
			values[i] = v * factor
		}
	} else if divisor := int64(to / from); divisor > 1 {
		for i := range values {
			values[i] /= divisor
		}
	}
	return nil
}
