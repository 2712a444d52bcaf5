package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"time"
)

// ErrNotDate is the cause for text that is not shaped like a date at all.
var ErrNotDate = errors.New("not a date such as 2024-01-31")

var (
	errNotTimestamp = errors.New("not a timestamp such as 2024-01-31 13:45:00")
	errNotTime      = errors.New("not a time such as 13:45:00")
	errNoSuchDay    = errors.New("no such day in the calendar")
	errTimeOfDay    = errors.New("has a time of day, which a DATE would lose")
	errZone         = errors.New("has a time zone, which only TIMESTAMP_LTZ keeps")
	errTimeRange    = errors.New("too far from 1970 for the type")
)

const (
	secondsPerDay = 24 * 60 * 60
	daysPerEra    = 146_097 // of 400 years
	daysToEpoch   = 719_468 // from 0000-03-01
)

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// Moment is a date, with the time of day and the zone if they were written.
type Moment struct {
	Days             int64 // since 1970-01-01
	Seconds, Nanos   int64 // since midnight, as written
	Offset           int64 // seconds east of UTC
	HasTime, HasZone bool
}

// ScanMoment reads a date that starts with the year, then optionally a time and a zone.
func ScanMoment(s []byte) (m Moment, err error) {
	if m.Days, s, err = cutDate(s); err != nil || len(s) == 0 {
		return m, err
	}
	if s[0] != ' ' && s[0]|0x20 != 't' {
		return m, errNotTimestamp
	}
	if m.Seconds, m.Nanos, s, m.HasTime = cutClock(s[1:]); !m.HasTime {
		return m, errNotTimestamp
	}
	if len(s) > 0 {
		if m.Offset, m.HasZone = scanZone(s); !m.HasZone {
			return m, errNotTimestamp
		}
	}
	return m, nil
}

// Date returns the moment as a DATE.
func (m Moment) Date() (int32, error) {
	switch {
	case m.Seconds != 0 || m.Nanos != 0:
		return 0, errTimeOfDay
	case m.Offset != 0:
		return 0, errZone
	case m.Days != int64(int32(m.Days)):
		return 0, errTimeRange
	}
	return int32(m.Days), nil
}

// Timestamp returns the moment in the unit of a timestamp of that precision. A zoned type takes
// a moment without a zone as UTC; the other accepts no zone but UTC.
func (m Moment) Timestamp(precision int, zoned bool) (int64, error) {
	if m.Offset != 0 && !zoned {
		return 0, errZone
	}
	if err := checkPrecision(m.Nanos, precision); err != nil {
		return 0, err
	}
	digits := unitDigits(precision)
	seconds, part := m.Days*secondsPerDay+m.Seconds-m.Offset, m.Nanos/powersOfTen[9-digits]
	// In 128 bits, since the least timestamp's whole seconds alone do not fit in 64.
	hi, lo := bits.Mul64(uint64(seconds), uint64(powersOfTen[digits]))
	lo, carry := bits.Add64(lo, uint64(part), 0)
	if int64(hi+carry)+seconds>>63*powersOfTen[digits] != int64(lo)>>63 {
		return 0, errTimeRange
	}
	return int64(lo), nil
}

func checkPrecision(nanos int64, precision int) error {
	if nanos != 0 && nanos%powersOfTen[9-precision] != 0 {
		return fmt.Errorf("more than %d digits after the seconds", precision)
	}
	return nil
}

// unitDigits returns the fraction digits of types.Type.Unit.
func unitDigits(precision int) int { return max((precision+2)/3*3, 3) }

// parseDate returns days since 1970-01-01.
func parseDate(s []byte) (int32, error) {
	m, err := ScanMoment(s)
	if errors.Is(err, errNotTimestamp) {
		return 0, ErrNotDate
	} else if err != nil {
		return 0, err
	}
	return m.Date()
}

// parseTimestamp is ScanMoment followed by Moment.Timestamp.
func parseTimestamp(s []byte, precision int, zoned bool) (int64, error) {
	m, err := ScanMoment(s)
	if errors.Is(err, ErrNotDate) {
		return 0, errNotTimestamp
	} else if err != nil {
		return 0, err
	}
	return m.Timestamp(precision, zoned)
}

// ParseTime returns milliseconds since midnight, which is all that a TIME of any precision stores.
func ParseTime(s []byte, precision int) (int32, error) {
	seconds, nanos, rest, ok := cutClock(s)
	if !ok || len(rest) > 0 {
		return 0, errNotTime
	}
	return int32(seconds*1e3 + nanos/1e6), checkPrecision(nanos, min(precision, 3))
}

// cutNumber reads between least and most digits, and returns -1 if there are fewer.
func cutNumber(s []byte, least, most int) (v int64, rest []byte) {
	i := 0
	for ; i < len(s) && i < most && s[i]-'0' <= 9; i++ {
		v = v*10 + int64(s[i]-'0')
	}
	if i < least {
		return -1, s
	}
	return v, s[i:]
}

// cutAfter is cutNumber after a separator.
func cutAfter(s []byte, separator byte, least, most int) (v int64, rest []byte) {
	if len(s) == 0 || s[0] != separator {
		return -1, s
	}
	return cutNumber(s[1:], least, most)
}

// ISODateBytes is the length of a date such as 2024-01-31.
const ISODateBytes = 10

var (
	daysInMonth     = [...]uint64{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	daysSinceMarch1 = [...]uint64{306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}
)

// ISODate is a quick parseDate for that spelling alone.
func ISODate(s []byte) (days int32, ok bool) {
	if len(s) != ISODateBytes {
		return 0, false
	}
	const shape, dashes = 0x2D30302D30303030, 0xFF0000FF00000000 // "0000-00-"
	head := binary.LittleEndian.Uint64(s) ^ shape
	tail := uint64(binary.LittleEndian.Uint16(s[8:]) ^ 0x3030)
	if head&dashes|((head+0x7676767676767676)|head|(tail+0x7676)|tail)&0x8080808080808080 != 0 {
		return 0, false
	}
	pairs := head*10 + head>>8
	year, month, day := pairs&0xFF*100+pairs>>16&0xFF, pairs>>40&0xFF-1, tail&0xFF*10+tail>>8-1
	if month >= 12 || day >= daysInMonth[month] || month<<8|day == 1<<8|28 && (year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return 0, false
	}
	y := uint32(year + 400 - (month-2)>>63) // counted from March, as in firstOfMonth
	return int32(365*y+y/4-y/100+y/400) + int32(daysSinceMarch1[month]+day) - daysPerEra - daysToEpoch, true
}

func cutDate(s []byte) (days int64, rest []byte, err error) {
	if days, ok := ISODate(s[:min(len(s), ISODateBytes)]); ok {
		return int64(days), s[ISODateBytes:], nil
	}
	negative, unsigned := cutSign(s)
	yearDigits := 4
	if len(unsigned) < len(s) {
		yearDigits = 9 // as in ISO 8601, a longer year has a sign
	}
	year, s := cutNumber(unsigned, 4, yearDigits)
	if year < 0 || len(s) == 0 || s[0] != '-' && s[0] != '/' && s[0] != '.' {
		return 0, nil, ErrNotDate
	}
	separator := s[0]
	month, s := cutAfter(s, separator, 1, 2)
	day, s := cutAfter(s, separator, 1, 2)
	if month < 0 || day < 0 {
		return 0, nil, ErrNotDate
	}
	if negative {
		year = -year
	}
	days = firstOfMonth(year, month) + day - 1
	if month < 1 || month > 12 || day < 1 || day > 28 && days >= firstOfMonth(year, month+1) {
		return 0, nil, errNoSuchDay
	}
	return days, s, nil
}

// firstOfMonth returns days since 1970-01-01, for months 1 to 13, several times faster than
// time.Date. It counts years from March, which puts a leap day last.
func firstOfMonth(year, month int64) int64 {
	const eras = 1 << 22 // added so that every year is positive
	if month < 3 {
		year, month = year-1, month+12
	}
	y := uint64(year + 400*eras)
	return int64(365*y+y/4-y/100+y/400) + (153*(month-3)+2)/5 - daysPerEra*eras - daysToEpoch
}

func cutClock(s []byte) (seconds, nanos int64, rest []byte, ok bool) {
	hour, s := cutNumber(s, 1, 2)
	minute, s := cutAfter(s, ':', 2, 2)
	if len(s) > 0 && s[0] == ':' {
		seconds, s = cutNumber(s[1:], 2, 2)
		if len(s) > 0 && (s[0] == '.' || s[0] == ',') {
			digits := s[1:]
			nanos, s = cutNumber(digits, 1, 9)
			nanos *= powersOfTen[9-(len(digits)-len(s))]
		}
	}
	if len(s) >= 3 && s[0] == ' ' && s[2]|0x20 == 'm' && hour >= 1 && hour <= 12 {
		switch s[1] | 0x20 {
		case 'a':
			hour, s = hour%12, s[3:]
		case 'p':
			hour, s = hour%12+12, s[3:]
		}
	}
	ok = uint64(hour) < 24 && uint64(minute) < 60 && uint64(seconds) < 60 && nanos >= 0
	return hour*3600 + minute*60 + seconds, nanos, s, ok
}

// scanZone reads Z, UTC, GMT, +02, +0200, +02:00 or +02:00:00.
func scanZone(s []byte) (offset int64, ok bool) {
	s = bytes.TrimPrefix(s, []byte(" "))
	switch string(s) {
	case "Z", "z", "UTC", "GMT":
		return 0, true
	}
	negative, rest := cutSign(s)
	if len(rest) == len(s) {
		return 0, false
	}
	for unit := int64(3600); unit > 0; unit /= 60 {
		var part int64
		if part, rest = cutNumber(rest, 2, 2); part < 0 || part > 59 {
			return 0, false
		}
		if offset += part * unit; len(rest) == 0 {
			if negative {
				return -offset, offset < secondsPerDay
			}
			return offset, offset < secondsPerDay
		}
		rest = bytes.TrimPrefix(rest, []byte(":"))
	}
	return 0, false
}

// appendDate writes days since 1970-01-01 as 2024-01-31.
func appendDate(dst []byte, days int32) []byte { return appendDays(dst, int64(days)) }

func appendDays(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	switch {
	case year < 0:
		dst, year = append(dst, '-'), -year
	case year > 9999:
		dst = append(dst, '+')
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year), 10)
	} else {
		dst = appendPair(appendPair(dst, int64(year/100)), int64(year%100))
	}
	return appendPair(append(appendPair(append(dst, '-'), int64(month)), '-'), int64(day))
}

func appendPair(dst []byte, v int64) []byte { return append(dst, byte('0'+v/10), byte('0'+v%10)) }

// appendTime writes milliseconds since midnight as 13:45:00, with a fraction if there is one.
func appendTime(dst []byte, millis int32) []byte {
	if millis < 0 {
		// Not a time of day, but another writer may have stored it.
		dst = append(dst, '-')
	}
	size := int64(math.Abs(float64(millis)))
	return appendClock(dst, size/1e3, size%1e3*1e6)
}

func appendClock(dst []byte, seconds, nanos int64) []byte {
	if seconds >= 100*3600 {
		dst = strconv.AppendInt(dst, seconds/(100*3600), 10)
	}
	dst = append(appendPair(dst, seconds/3600%100), ':')
	dst = appendPair(append(appendPair(dst, seconds/60%60), ':'), seconds%60)
	switch {
	case nanos == 0:
		return dst
	case nanos%1e6 == 0:
		return appendPadded(append(dst, '.'), uint64(nanos/1e6), 3)
	case nanos%1e3 == 0:
		return appendPadded(append(dst, '.'), uint64(nanos/1e3), 6)
	}
	return appendPadded(append(dst, '.'), uint64(nanos), 9)
}

// appendTimestamp writes v, in the unit of that precision, as 2024-01-31T13:45:00, with 3, 6 or 9
// more digits if it needs them, and Z if zoned.
func appendTimestamp(dst []byte, v int64, precision int, zoned bool) []byte {
	digits := unitDigits(precision)
	seconds, part := floorDivide(v, powersOfTen[digits])
	days, seconds := floorDivide(seconds, secondsPerDay)
	dst = appendClock(append(appendDays(dst, days), 'T'), seconds, part*powersOfTen[9-digits])
	if zoned {
		dst = append(dst, 'Z')
	}
	return dst
}

func floorDivide(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}
