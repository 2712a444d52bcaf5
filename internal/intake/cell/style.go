package cell

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/text"
)

// Style is how an input spells numbers and dates, where the text alone cannot tell.
type Style struct {
	DecimalComma bool
	Dates        DateFormat
}

// DateFormat says where day, month and year stand. The zero value says nothing.
type DateFormat struct {
	order     string // "dmy", "mdy" or "ymd"
	shortYear bool   // two digits may stand for 1969 to 2068
	compact   bool   // eight digits, with nothing between them
}

// ParseDateFormat reads a pattern such as DD/MM/YYYY, %m/%d/%y or dmy. Any of / - . then separates
// the parts, and a time may follow them.
func ParseDateFormat(pattern string) (f DateFormat, err error) {
	lower := strings.ToLower(pattern)
	for _, c := range lower {
		if strings.ContainsRune("dmy", c) && !strings.ContainsRune(f.order, c) {
			f.order += string(c)
		}
	}
	if pattern != "" && f.order != "dmy" && f.order != "mdy" && f.order != "ymd" {
		return f, fmt.Errorf("--date-format %s is not a pattern such as DD/MM/YYYY or MM/DD/YY", Quote(pattern))
	}
	f.shortYear = strings.Contains(pattern, "%y") || strings.Count(lower, "y") == 2
	f.compact = len(lower) == 8 && strings.Trim(lower, "dmy") == "" || len(lower) == 6 && strings.Trim(lower, "%dmy") == ""
	return f, nil
}

// trim drops the padding around a value that is not text.
func trim(s []byte) []byte {
	if len(s) > 0 && s[0]-'!' <= '~'-'!' && s[len(s)-1]-'!' <= '~'-'!' {
		return s
	}
	return bytes.TrimSpace(s)
}

// plainNumber rewrites a number that has a typeset minus, a decimal comma or separators of thousands.
// A lone comma or point parts thousands only before a decimal mark, since 1,234 can be read in two ways.
func plainNumber(dst, s []byte, decimalComma bool) (plain []byte, ok bool) {
	mark, other := byte('.'), byte(',')
	if decimalComma {
		mark, other = other, mark
	}
	if unsigned, ok := bytes.CutPrefix(s, []byte("\u2212")); ok {
		dst, s = append(dst, '-'), unsigned
	}
	at := bytes.IndexByte(s, mark)
	if at < 0 {
		others := bytes.Count(s, []byte{other})
		if plain, ok = ungroup(dst, s, other); ok && others != 1 {
			return plain, true
		}
		return append(dst, s...), others == 0
	}
	dst, ok = ungroup(dst, s[:at], other)
	return append(append(dst, '.'), s[at+1:]...), ok
}

// ungroup appends a whole number without the marks, spaces or apostrophes between its thousands.
func ungroup(dst, s []byte, mark byte) (plain []byte, ok bool) {
	separators := [...]string{",", " ", "'", "\u00a0", "\u202f", "\u2019"}
	if mark == '.' {
		separators[0] = "."
	}
	unsigned := bytes.TrimLeft(s, "+-")
	lead := countDigits(unsigned)
	rest := unsigned[lead:]
	dst = append(dst, s[:len(s)-len(rest)]...)
	if len(rest) == 0 || lead == 0 || lead > 3 || unsigned[0] == '0' {
		return dst, len(rest) == 0
	}
	for _, separator := range separators {
		n := len(separator)
		for len(rest) > n && string(rest[:n]) == separator && countDigits(rest[n:]) == 3 {
			dst, rest = append(dst, rest[n:n+3]...), rest[n+3:]
		}
	}
	return dst, len(rest) == 0
}

func countDigits(s []byte) (n int) {
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return n
}

// hasDecimalComma reports whether s would be a number under --decimal-comma.
func hasDecimalComma(s []byte) bool {
	var buffer [48]byte
	plain, ok := plainNumber(buffer[:0], s, true)
	n, isNumber := text.ScanNumber(plain)
	return ok && isNumber && len(n.Whole) > 0 && len(n.Fraction) > 0
}

// hasThousands reports whether s would be a whole number without the separators in it.
func hasThousands(s []byte, mark byte) bool {
	var buffer [48]byte
	plain, ok := ungroup(buffer[:0], s, mark)
	return ok && len(plain) < len(s)
}

var (
	errDecimalComma   = errors.New("if the comma marks decimals, pass --decimal-comma")
	errEitherComma    = errors.New("if the comma marks decimals, pass --decimal-comma; if thousands, save the file without it")
	errPointThousands = errors.New("if the points mark thousands, pass --decimal-comma")
	errDecimalPoint   = errors.New("it has a point, but --decimal-comma was given")
	errDayOrMonth     = errors.New("day and month are never guessed; pass --date-format DD/MM/YYYY or MM/DD/YYYY")
	errShortYear      = errors.New("the year has two digits; to read them as 1969 to 2068, pass a --date-format with YY")
)

// NullHint names the flag that reads a value as NULL, if it is a usual word for that. The value is
// as Quote returns it.
func NullHint(quoted string) string {
	word, _ := strconv.Unquote(quoted) // empty if it was cut short
	if slices.Contains([]string{"na", "n/a", "#n/a", "null", "none", "nil", `\n`, "-"}, strings.ToLower(word)) {
		return fmt.Sprintf("; if it means NULL, pass --null '%s'", word)
	}
	return ""
}

// whyNotNumber finds the most helpful cause for a field that is no number.
func (st Style) whyNotNumber(s []byte) error {
	switch comma, thousands := hasDecimalComma(s), hasThousands(s, ','); {
	case st.DecimalComma && bytes.IndexByte(s, '.') >= 0:
		return errDecimalPoint
	case comma && thousands:
		return errEitherComma
	case comma:
		return errDecimalComma
	case hasThousands(s, '.'):
		return errPointThousands
	}
	return text.ErrNotNumber
}

// moment reads a date or timestamp in any spelling that is unambiguous or that the style settles.
func (st Style) moment(s []byte) (text.Moment, error) {
	m, err := text.ScanMoment(s)
	if err != text.ErrNotDate {
		return m, err
	}
	parts, rest, ok := st.Dates.split(s)
	if !ok {
		return m, err
	}
	var buffer [64]byte
	iso, err := st.Dates.appendISO(buffer[:0], parts)
	if err != nil {
		return m, err
	}
	return text.ScanMoment(append(iso, bytes.TrimPrefix(rest, []byte(","))...))
}

// split cuts the three parts of a date from the time after it.
func (f DateFormat) split(s []byte) (parts [3][]byte, rest []byte, ok bool) {
	if f.compact && countDigits(s) == 8 {
		if f.order == "ymd" {
			return [3][]byte{s[:4], s[4:6], s[6:8]}, s[8:], true
		}
		return [3][]byte{s[:2], s[2:4], s[4:8]}, s[8:], true
	}
	named, spaced := false, false
	for i := range parts {
		if i > 0 {
			after := bytes.TrimLeft(s, "/-., ")
			gap := s[:len(s)-len(after)]
			if len(gap) == 0 || len(gap) > 2 {
				return parts, nil, false
			}
			s, spaced = after, spaced || gap[0] == ' ' || gap[0] == ','
		}
		n := countDigits(s)
		if n == 0 {
			for n < len(s) && s[n]|0x20-'a' < 26 {
				n++
			}
			if named || monthNumber(s[:n]) == 0 {
				return parts, nil, false
			}
			named = true
		}
		parts[i], s = s[:n], s[n:]
	}
	return parts, s, named || !spaced
}

func (f DateFormat) appendISO(dst []byte, parts [3][]byte) ([]byte, error) {
	order := f.order
	switch {
	case monthNumber(parts[0]) > 0:
		order = "mdy"
	case monthNumber(parts[1]) > 0 && len(parts[0]) == 4:
		order = "ymd"
	case monthNumber(parts[1]) > 0 && (order != "ymd" || len(parts[2]) == 4):
		order = "dmy"
	case order == "" && isDayAndMonth(parts[0], parts[1]) && (len(parts[2]) == 2 || len(parts[2]) == 4):
		return nil, errDayOrMonth
	case order == "":
		return nil, text.ErrNotDate
	}
	year, month, day := parts[strings.IndexByte(order, 'y')], parts[strings.IndexByte(order, 'm')], parts[strings.IndexByte(order, 'd')]
	switch {
	case len(year) == 2 && !f.shortYear:
		return nil, errShortYear
	case len(year) == 2 && string(year) < "69":
		dst = append(dst, "20"...)
	case len(year) == 2:
		dst = append(dst, "19"...)
	}
	dst = append(append(dst, year...), '-')
	if n := monthNumber(month); n > 0 {
		dst = append(dst, '0'+n/10, '0'+n%10)
	} else {
		dst = append(dst, month...)
	}
	return append(append(dst, '-'), day...), nil
}

// isDayAndMonth reports whether a and b could be those, in either order.
func isDayAndMonth(a, b []byte) bool {
	x, errX := text.ParseInt(a, 8)
	y, errY := text.ParseInt(b, 8)
	return errX == nil && errY == nil && len(a) <= 2 && len(b) <= 2 && min(x, y) >= 1 && min(x, y) <= 12 && max(x, y) <= 31
}

var months = bytes.Fields([]byte("january february march april may june july august september october november december"))

// monthNumber reads an English month's name, or at least three letters of it. Otherwise it is 0.
func monthNumber(name []byte) byte {
	if len(name) < 3 || name[0] <= '9' {
		return 0
	}
	for i, month := range months {
		if len(name) <= len(month) && bytes.EqualFold(name, month[:len(name)]) {
			return byte(i + 1)
		}
	}
	return 0
}
