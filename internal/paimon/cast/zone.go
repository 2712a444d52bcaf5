package cast

import (
	"time"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Zone joins instants with what clocks show. As in Java it is the process's. Only tests change it.
var Zone = time.Local

func offsetAt(millis int64) int64 {
	_, seconds := time.UnixMilli(millis).In(Zone).Zone()
	return int64(seconds) * 1000
}

// shown returns what a clock shows at an instant.
func (m moment) shown() moment { return moment{m.millis + offsetAt(m.millis), m.nanos} }

// instant undoes shown. A time that a clock skips or repeats takes the offset from before it changed.
func (m moment) instant() moment {
	offset := offsetAt(m.millis - millisPerDay)
	if after := offsetAt(m.millis + millisPerDay); offsetAt(m.millis-offset) != offset && offsetAt(m.millis-after) == after {
		offset = after
	}
	return moment{m.millis - offset, m.nanos}
}

// isInstant holds for integers too, which count seconds since 1970.
func isInstant(t types.Type) bool { return t.Kind == types.TimestampLTZ || t.IsInteger() }

// rezone returns the step between the time of one type and that of another.
func rezone(from, to types.Type) func(moment) moment {
	switch {
	case isInstant(from) == isInstant(to):
		return func(m moment) moment { return m }
	case isInstant(from):
		return moment.shown
	}
	return moment.instant
}

// splitterFor reads a timestamp as the time that a value of another type would hold.
func splitterFor(from, to types.Type) func(types.Value) moment {
	split, move := splitter(from), rezone(from, to)
	return func(v types.Value) moment { return move(split(v)) }
}
