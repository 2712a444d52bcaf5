package structs

import (
	"fmt"
	"math"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const secondsPerDay = 24 * 60 * 60

// timeCodec pairs a time.Time with a date or a timestamp. Times come back in UTC.
func timeCodec(t types.Type) codec {
	if t.Kind == types.Date {
		return timeCodecOf(t, dateOf, func(days int32) time.Time { return time.Unix(int64(days)*secondsPerDay, 0) })
	}
	unit, resolution := int64(t.Unit().Multiplier()), int64(conform.Resolution(t))
	perSecond := int64(time.Second) / unit
	moment := func(v int64) time.Time { return time.Unix(v/perSecond, v%perSecond*unit) }
	earliest, latest := moment(math.MinInt64), moment(math.MaxInt64)
	return timeCodecOf(t, func(v time.Time) (int64, bool) {
		nanos := int64(v.Nanosecond())
		// The product may wrap at the very start of the range; the sum then wraps back.
		return v.Unix()*perSecond + (nanos-nanos%resolution)/unit, !v.Before(earliest) && !v.After(latest)
	}, moment)
}

// dateOf returns the date that a time has in its own location.
func dateOf(v time.Time) (int32, bool) {
	year, month, day := v.Date()
	return exact[int32](time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

func timeCodecOf[T int32 | int64](t types.Type, count func(time.Time) (T, bool), moment func(T) time.Time) codec {
	return codec{
		encode: func(at []unsafe.Pointer) (arrow.Array, error) {
			values := make([]T, len(at))
			for i, p := range at {
				if p == nil {
					continue
				}
				v, ok := *(*time.Time)(p), false
				if values[i], ok = count(v); !ok {
					return nil, conform.NewValueError(i, v.Format(time.RFC3339Nano), fmt.Errorf("out of range for %s", t))
				}
			}
			return newArray(t.Arrow(), at, nil, arrow.GetBytes(values)), nil
		},
		decode: func(a arrow.Array, at []unsafe.Pointer) error {
			scatter(a, at, func(v T) (time.Time, bool) { return moment(v).UTC(), true })
			return nil
		},
	}
}

// timeOfDayCodec pairs a time.Duration since midnight with a TIME.
var timeOfDayCodec = codec{
	encode: gather[int64](arrow.FixedWidthTypes.Time64ns),
	decode: func(a arrow.Array, at []unsafe.Pointer) error {
		scatter(a, at, func(millis int32) (time.Duration, bool) { return time.Duration(millis) * time.Millisecond, true })
		return nil
	},
}
