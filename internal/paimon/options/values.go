package options

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// The parsers accept what Java accepts and no more: a value that Java cannot read would lock it
// out of the table.

func badValue(key, value string, cause error) error {
	return fmt.Errorf("option %s=%q: %w", key, value, cause)
}

func parseText(s string) (string, error) { return s, nil }

func parseWord(s string) (string, error) { return strings.ToLower(s), nil }

func parseFlag(s string) (bool, error) {
	if !strings.EqualFold(s, "true") && !strings.EqualFold(s, "false") {
		return false, errors.New("want true or false")
	}
	return strings.EqualFold(s, "true"), nil
}

func intFrom(least int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := strconv.ParseInt(s, 10, 32)
		if err != nil {
			return 0, errors.New("want a 32-bit integer")
		}
		if int(n) < least {
			return 0, fmt.Errorf("want at least %d", least)
		}
		return int(n), nil
	}
}

func parseLong(s string) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, errors.New("want an integer")
	}
	return n, nil
}

func parseRatio(s string) (float64, error) {
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, errors.New("want a number")
	}
	return f, nil
}

func parseBucket(s string) (int32, error) {
	n, err := intFrom(PostponeBuckets)(s)
	if err != nil || n == 0 {
		return 0, errors.New("want a positive number of buckets, or -1")
	}
	return int32(n), nil
}

var sizeUnits = map[int64]string{
	1: " b bytes", 1 << 10: "k kb kibibytes", 1 << 20: "m mb mebibytes", 1 << 30: "g gb gibibytes", 1 << 40: "t tb tebibytes",
}

var durationUnits = map[time.Duration]string{
	time.Nanosecond:  "ns nano nanos nanosecond nanoseconds",
	time.Microsecond: "µs micro micros microsecond microseconds",
	time.Millisecond: " ms milli millis millisecond milliseconds",
	time.Second:      "s sec secs second seconds",
	time.Minute:      "m min minute minutes",
	time.Hour:        "h hour hours",
	24 * time.Hour:   "d day days",
}

func parseSize(s string) (int64, error) { return parseQuantity(s, sizeUnits, "a size such as 128mb") }

func parseDuration(s string) (time.Duration, error) {
	return parseQuantity(s, durationUnits, "a duration such as 30s, 5min or 7d")
}

// parseQuantity reads digits and a unit, and saturates. Each unit has its spellings separated by
// spaces; a leading space marks the unit that may be left out.
func parseQuantity[T ~int64](s string, units map[T]string, want string) (T, error) {
	s = strings.TrimSpace(s)
	rest := strings.TrimLeft(s, "0123456789")
	n, err := strconv.ParseInt(s[:len(s)-len(rest)], 10, 64)
	for unit, spellings := range units {
		for spelling := range strings.SplitSeq(spellings, " ") {
			if err == nil && spelling == strings.ToLower(strings.TrimSpace(rest)) {
				if T(n) > math.MaxInt64/unit {
					return math.MaxInt64, nil
				}
				return T(n) * unit, nil
			}
		}
	}
	return 0, errors.New("want " + want)
}

func parseStatsMode(s string) (StatsMode, error) {
	s = strings.ToLower(s)
	switch s {
	case "none":
		return StatsMode{}, nil
	case "counts":
		return StatsMode{Counts: true}, nil
	case "full":
		return StatsMode{Counts: true, Bounds: true}, nil
	}
	digits, _ := match("truncate(*)", s)
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || n == 0 {
		return StatsMode{}, errors.New("want none, counts, full or truncate(n) with n above 0")
	}
	return StatsMode{Counts: true, Bounds: true, Truncate: int(n)}, nil
}

func parseLevelStats(s string) (map[int32]StatsMode, error) {
	modes := map[int32]StatsMode{}
	for pair := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' }) {
		number, mode, _ := strings.Cut(pair, ":")
		level, err := intFrom(0)(strings.TrimSpace(number))
		if err != nil {
			return nil, errors.New("want level:mode pairs such as 0:none,5:full")
		}
		if modes[int32(level)], err = parseStatsMode(strings.TrimSpace(mode)); err != nil {
			return nil, err
		}
	}
	return modes, nil
}

// match compares s with a pattern of at most one *, and returns what the * stands for.
func match(pattern, s string) (string, bool) {
	prefix, suffix, wild := strings.Cut(pattern, "*")
	if !wild {
		return "", pattern == s
	}
	rest, hasPrefix := strings.CutPrefix(s, prefix)
	middle, hasSuffix := strings.CutSuffix(rest, suffix)
	if !hasPrefix || !hasSuffix {
		return "", false
	}
	return middle, true
}
