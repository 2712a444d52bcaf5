package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/suggest"
)

const defaultMemory = 512 << 20

// byteSize is a flag such as 512MiB or 2GB.
type byteSize int64

func (b *byteSize) Type() string   { return "size" }
func (b *byteSize) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(*b)), " ", "") }

func (b *byteSize) Set(s string) error {
	n, err := humanize.ParseBytes(s)
	if err != nil || n == 0 || n > math.MaxInt64/2 {
		return errors.New("want a size such as 512MiB or 2GiB")
	}
	if _, err := strconv.Atoi(s); err == nil && n < 1<<20 {
		return fmt.Errorf("give a unit, as in %sMiB", s)
	}
	*b = byteSize(n)
	return nil
}

// formatFlag is empty until it is set.
type formatFlag output.Format

func (f *formatFlag) Type() string   { return "format" }
func (f *formatFlag) String() string { return string(*f) }

func (f *formatFlag) Set(s string) error {
	if !slices.Contains(output.Formats, output.Format(s)) {
		return fmt.Errorf("want one of %s%s", strings.Join(formatNames(), ", "), suggest.Hint(s, formatNames()))
	}
	*f = formatFlag(s)
	return nil
}

func formatNames() []string {
	var names []string
	for _, f := range output.Formats {
		names = append(names, string(f))
	}
	return names
}

// number is a flag for which zero and absent differ. It is always decimal: 010 is ten.
type number struct {
	value, least int64
	set          bool
}

func (n *number) Type() string { return "int" }

func (n *number) String() string {
	if !n.set {
		return ""
	}
	return strconv.FormatInt(n.value, 10)
}

func (n *number) Set(s string) error {
	v, err := strconv.ParseInt(s, 10, 64)
	if err != nil || v < n.least {
		return fmt.Errorf("want a whole number, %d or more", n.least)
	}
	n.value, n.set = v, true
	return nil
}

// decimal is an integer flag. Unlike pflag's, it does not take 010 for octal.
type decimal int64

func (d *decimal) Type() string   { return "int" }
func (d *decimal) String() string { return strconv.FormatInt(int64(*d), 10) }

func (d *decimal) Set(s string) error {
	var n number
	err := n.Set(s)
	*d = decimal(n.value)
	return err
}

// moment is a flag that names a point in time.
type moment struct {
	time time.Time
	text string
}

func (m *moment) Type() string   { return "time" }
func (m *moment) String() string { return m.text }

func (m *moment) Set(s string) (err error) {
	m.text = s
	m.time, err = parseMoment(s, time.Now())
	return err
}

// parseMoment reads an age, or a date with an optional time and zone. Without a zone it uses now's.
func parseMoment(s string, now time.Time) (time.Time, error) {
	if age, ok := parseAge(s); ok {
		return now.Add(-age), nil
	}
	s = strings.Replace(strings.ToUpper(s), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		// The zero time would mean "latest" to the API.
		if t, err := time.ParseInLocation(layout, s, now.Location()); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, errors.New("want a time such as 2026-01-31T09:00:00Z, '2026-01-31 09:00' or 2026-01-31, or an age such as 2h or 7d")
}

var agePattern = regexp.MustCompile(`^(?:(\d{1,5})d)?(\d.*[a-z])?$`)

// parseAge reads a Go duration that may begin with days, as in 1d12h.
func parseAge(s string) (time.Duration, bool) {
	m := agePattern.FindStringSubmatch(s)
	if m == nil || s == "" {
		return 0, false
	}
	days, _ := strconv.Atoi(m[1]) // none is zero
	age, err := time.ParseDuration(fmt.Sprintf("%dh%s", 24*days, m[2]))
	return age, err == nil
}

// trimmed forgives the spaces in a list such as "id, name".
func trimmed(names []string) []string {
	var out []string
	for _, name := range names {
		out = append(out, strings.TrimSpace(name))
	}
	return out
}

// duration is a positive flag, spelt like an age.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which pflag leaves out of the help
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(s string) error {
	parsed, ok := parseAge(s)
	if !ok || parsed <= 0 {
		return errors.New("want a duration above zero, such as 500ms, 30s or 5m")
	}
	*d = duration(parsed)
	return nil
}

// age is a flag such as 7d or 90m. The API takes 0 for absent, so 0s becomes a nanosecond.
type age struct {
	value time.Duration
	text  string
}

func (a *age) Type() string   { return "age" }
func (a *age) String() string { return a.text }

func (a *age) Set(s string) error {
	d, ok := parseAge(s)
	if !ok {
		return errors.New("want an age such as 7d, 12h or 30m")
	}
	a.value, a.text = max(d, 1), s
	return nil
}

// tableVersion is a flag that names a snapshot by its id or by a tag.
type tableVersion struct {
	id        int64
	tag, text string
}

func (v *tableVersion) Type() string   { return "version" }
func (v *tableVersion) String() string { return v.text }

func (v *tableVersion) Set(s string) error {
	*v = tableVersion{text: s}
	id, err := strconv.ParseInt(s, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		v.tag = strings.TrimPrefix(s, "tag:")
	}
	if v.id = id; v.tag == "" && (err != nil || id < 0) {
		return errors.New("want a snapshot's id, 0 for the empty table, or a tag")
	}
	return nil
}

// emptyTable reports an explicit 0.
func (v *tableVersion) emptyTable() bool { return v.text != "" && v.id == 0 && v.tag == "" }
