package options

import (
	"math"
	"time"
)

// TimeRetained is the option that says how much history a table keeps. Java's default is an hour.
const (
	TimeRetained        = "snapshot.time-retained"
	DefaultTimeRetained = "1 d"
)

// Retention holds the options by which snapshots expire after a commit.
type Retention struct {
	Min, Max int // snapshots, whatever their age
	Time     time.Duration
}

func parseRetention(r *reader) Retention {
	most := get(r, intFrom(1), math.MaxInt32, "snapshot.num-retained.max")
	return Retention{
		Min:  min(get(r, intFrom(1), 10, "snapshot.num-retained.min"), most),
		Max:  most,
		Time: get(r, parseDuration, 24*time.Hour, TimeRetained),
	}
}
