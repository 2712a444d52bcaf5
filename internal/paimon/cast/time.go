package cast

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	millisPerDay  = 86_400_000
	nanosPerMilli = 1_000_000
)

// moment is a timestamp as Java holds it. The nanoseconds are never negative.
type moment struct{ millis, nanos int64 }

func floorDiv(a, b int64) (quotient, remainder int64) {
	if quotient, remainder = a/b, a%b; remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func pow10(n int) int64 { return int64(math.Pow10(n)) }

// momentOf takes a count of ticks, each of the given nanoseconds.
func momentOf(ticks, tick int64) moment {
	if tick > nanosPerMilli { // seconds
		return moment{millis: ticks * (tick / nanosPerMilli)}
	}
	millis, rest := floorDiv(ticks, nanosPerMilli/tick)
	return moment{millis, rest * tick}
}

func splitter(t types.Type) func(types.Value) moment {
	tick := int64(t.Unit().Multiplier())
	return func(v types.Value) moment { return momentOf(v.Int(), tick) }
}

// ticks undoes momentOf, if 64 bits are enough.
func (m moment) ticks(tick int64) (types.Value, error) {
	n := m.millis*(nanosPerMilli/tick) + m.nanos/tick
	if momentOf(n, tick) != m {
		return types.Value{}, errRange
	}
	return types.IntValue(n), nil
}

// truncate rounds milliseconds towards 1970, and nanoseconds down.
func (m moment) truncate(precision int) moment {
	if precision <= 3 {
		return moment{millis: m.millis - m.millis%pow10(3-precision)}
	}
	return moment{m.millis, m.nanos - m.nanos%pow10(9-precision)}
}

func toTimestamp(from, to types.Type) rule {
	var convert func(types.Value) (moment, error)
	times := func(millis int64) func(types.Value) (moment, error) {
		return func(v types.Value) (moment, error) { return moment{millis: v.Int() * millis}, nil }
	}
	switch {
	case from.Kind == types.Int, from.Kind == types.BigInt:
		convert = times(1000)
	case from.Kind == types.Date:
		convert = times(millisPerDay)
	case from.Kind == types.Time:
		convert = times(1)
	case from.IsTimestamp():
		split := splitter(from)
		convert = func(v types.Value) (moment, error) { return split(v), nil }
	case from.IsText():
		convert = func(v types.Value) (moment, error) {
			if to.Kind == types.Timestamp && isCount(v.Bytes()) {
				return parseTicks(v.Bytes(), to.Precision)
			}
			return parseTimestamp(v.Bytes(), to.Precision)
		}
	default:
		return nil
	}
	tick, move := int64(to.Unit().Multiplier()), rezone(from, to)
	return func(v types.Value, _ *[]byte) (types.Value, error) {
		m, err := convert(v)
		if err != nil {
			return v, err
		}
		if m = move(m); from.IsTimestamp() && from.Precision > to.Precision {
			m = m.truncate(to.Precision)
		}
		return m.ticks(tick)
	}
}

func toDate(from types.Type) rule {
	switch {
	case from.IsText():
		return countOr(parseDate)
	case !from.IsTimestamp():
		return nil
	}
	split := splitterFor(from, types.Type{Kind: types.Date})
	return func(v types.Value, _ *[]byte) (types.Value, error) {
		if from.Kind == types.Timestamp { // Java rounds towards 1970
			return types.IntValue(split(v).millis / millisPerDay), nil
		}
		days, _ := floorDiv(split(v).millis, millisPerDay)
		return types.IntValue(days), nil
	}
}

func toTime(from types.Type) rule {
	switch {
	case from.IsText():
		return countOr(parseTime)
	case !from.IsTimestamp():
		return nil
	}
	split := splitterFor(from, types.Type{Kind: types.Time})
	return func(v types.Value, _ *[]byte) (types.Value, error) {
		_, millis := floorDiv(split(v).millis, millisPerDay)
		return types.IntValue(millis), nil
	}
}

func isCount(s []byte) bool {
	s = bytes.TrimPrefix(s, []byte("-"))
	return len(s) > 0 && allDigits(s)
}

// countOr takes plain digits for the stored number itself, and parses other text.
func countOr(parse func([]byte) (int64, bool)) rule {
	return func(v types.Value, _ *[]byte) (types.Value, error) {
		if isCount(v.Bytes()) {
			n, err := parseInteger(v.Bytes(), 32)
			return types.IntValue(n), err
		}
		if n, ok := parse(v.Bytes()); ok {
			return types.IntValue(n), nil
		}
		return v, errSyntax
	}
}

func parseTicks(s []byte, precision int) (moment, error) {
	if precision%3 != 0 {
		return moment{}, errSyntax
	}
	n, err := parseInteger(s, 64)
	return momentOf(n, pow10(9-precision)), err
}

// scanParts reads numbers between separators into the first of parts, and returns how many there
// were, or 0 if s is anything else.
func scanParts(s []byte, separator byte, parts []int) int {
	for i := range parts {
		part, rest, more := bytes.Cut(s, []byte{separator})
		n, err := strconv.ParseUint(string(trim(part)), 10, 31)
		if err != nil {
			return 0
		}
		if parts[i], s = int(n), rest; !more {
			return i + 1
		}
	}
	return 0
}

func daysIn(year, month int) int {
	return time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

func daysSince1970(year, month, day int) int64 {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).UnixMilli() / millisPerDay
}

// parseDate ignores all that follows a space.
func parseDate(s []byte) (int64, bool) {
	if space := bytes.IndexByte(s, ' '); space > 0 {
		s = s[:space]
	}
	p := [...]int{0, 1, 1}
	ok := scanParts(s, '-', p[:]) > 0 && p[0] <= 9999 && p[1] >= 1 && p[1] <= 12 && p[2] >= 1 && p[2] <= daysIn(p[0], p[1])
	return daysSince1970(p[0], p[1], p[2]), ok
}

// parseTime adds an offset rather than removing it, and checks no range.
func parseTime(s []byte) (int64, bool) {
	var clock, offset [3]int
	sign, at := -1, bytes.IndexByte(s, '-')
	if at < 0 {
		sign, at = 1, bytes.IndexByte(s, '+')
	}
	if at >= 0 {
		if scanParts(s[at+1:], ':', offset[:2]) == 0 || bytes.IndexByte(s[at:], ':') >= 0 && bytes.Count(s[:at], []byte(":")) < 2 {
			return 0, false
		}
		s = s[:at]
	}
	s, fraction, point := bytes.Cut(s, []byte("."))
	if n := scanParts(s, ':', clock[:]); n == 0 || point && n < 3 {
		return 0, false
	}
	millis := (((clock[0]+sign*offset[0])*60+clock[1]+sign*offset[1])*60 + clock[2]) * 1000
	for i, c := range trim(fraction) {
		if i < 3 && c-'0' <= 9 {
			millis += int(c-'0') * int(pow10(2-i))
		} else if i == 3 && c >= '5' {
			millis++
		}
	}
	return int64(millis), true
}

var timestampShape = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?( \d\d?:\d\d?:\d\d?(\.\d{0,9})?)?$`)

// parseTimestamp takes 2024-1-31, with 13:5:0.25 after a space or not. A day past the end of its
// month is the last, and 24:00:00 is the next midnight.
func parseTimestamp(s []byte, precision int) (moment, error) {
	var date, clock [3]int
	if !timestampShape.Match(s) {
		return moment{}, errSyntax
	}
	day, rest, _ := bytes.Cut(s, []byte(" "))
	rest, fraction, _ := bytes.Cut(rest, []byte("."))
	scanParts(day, '-', date[:])
	scanParts(rest, ':', clock[:])
	var nanos int64
	for i, c := range fraction {
		nanos += int64(c-'0') * pow10(8-i)
	}
	seconds := int64((clock[0]*60+clock[1])*60 + clock[2])
	if date[0] < 1 || date[1] < 1 || date[1] > 12 || date[2] < 1 || date[2] > 31 ||
		clock[0] > 24 || clock[1] > 59 || clock[2] > 59 || seconds*1e9+nanos > millisPerDay*nanosPerMilli {
		return moment{}, errRange
	}
	nanos -= nanos % pow10(9-precision)
	days := daysSince1970(date[0], date[1], min(date[2], daysIn(date[0], date[1])))
	return moment{days*millisPerDay + seconds*1000 + nanos/nanosPerMilli, nanos % nanosPerMilli}, nil
}

// appendDigits writes the last digits of n, as many as width.
func appendDigits(dst []byte, n int64, width int) []byte {
	for width--; width >= 0; width-- {
		dst = append(dst, byte('0'+n/pow10(width)%10))
	}
	return dst
}

// appendDate refuses a year that Java would print as another, or as no number at all.
func appendDate(dst []byte, days int64) ([]byte, error) {
	year, month, day := time.Unix(days*(millisPerDay/1000), 0).UTC().Date()
	if year < 0 || year > 9999 {
		return dst, errRange
	}
	dst = append(appendDigits(dst, int64(year), 4), '-')
	dst = append(appendDigits(dst, int64(month), 2), '-')
	return appendDigits(dst, int64(day), 2), nil
}

// appendTime writes a fraction of at least one digit, unless the precision is 0.
func appendTime(dst []byte, millis int64, precision int) []byte {
	if millis < 0 {
		_, millis = floorDiv(millis, millisPerDay)
	}
	dst = append(appendDigits(dst, millis/3_600_000, 2), ':')
	dst = append(appendDigits(dst, millis/60_000%60, 2), ':')
	dst = appendDigits(dst, millis/1000%60, 2)
	if precision == 0 {
		return dst
	}
	var buffer [3]byte
	fraction := appendDigits(buffer[:0], millis, 3)
	return append(append(dst, '.'), fraction[:max(1, min(precision, len(bytes.TrimRight(fraction, "0"))))]...)
}

// append writes a fraction of as many digits as the precision, or more if they are not zeros.
func (m moment) append(dst []byte, precision int) ([]byte, error) {
	days, millis := floorDiv(m.millis, millisPerDay)
	dst, err := appendDate(dst, days)
	dst = appendTime(append(dst, ' '), millis, 0)
	var buffer [9]byte
	fraction := appendDigits(buffer[:0], millis%1000*nanosPerMilli+m.nanos, 9)
	if digits := max(precision, len(bytes.TrimRight(fraction, "0"))); digits > 0 {
		dst = append(append(dst, '.'), fraction[:digits]...)
	}
	return dst, err
}
