package options

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Access is what a caller wants to do with a table.
type Access uint8

// Each access includes those before it.
const (
	ReadFiles Access = iota // read files that were written under a schema, perhaps an old one
	Read                    // read a table that has this schema now
	Write
)

// rule says how Tarn treats a group of options.
type rule struct {
	about       string // names the feature in a refusal, and in the manual
	keys        string // separated by spaces; see key for the notation
	read, write verdict
	scope       scope
}

// verdict is honoured or harmless for the values that it lets through, and refused for the rest.
type verdict struct {
	support support
	only    []string // if set, the values let through
	except  string   // if set, the one value refused
}

type support string

var (
	honoured = verdict{support: "honoured"}
	harmless = verdict{support: "harmless"}
	refused  = verdict{support: "refused"}
	whenOff  = harmless.given("false", "")
	whenNone = harmless.given("") // for a list of names, of which "false" could be one
)

func (v verdict) given(values ...string) verdict {
	v.only = values
	return v
}

func (v verdict) allows(value string) bool {
	value = strings.ToLower(value)
	if n, err := strconv.Atoi(value); err == nil {
		value = strconv.Itoa(n)
	}
	if v.only != nil {
		return slices.Contains(v.only, value)
	}
	return v.support != refused.support && (v.except == "" || value != v.except)
}

// hint ends a refusal with the values that Tarn implements.
func (v verdict) hint() string {
	if v.support != honoured.support || v.only == nil {
		return ""
	}
	return "; Tarn supports " + strings.Join(v.only, ", ")
}

// scope limits a rule. Outside it the options are harmless.
type scope uint8

const (
	everywhere scope = iota
	keyedTables
	appendTables
	latestSchema // steers a scan, and leaves no trace in files
)

// key is one entry of rule.keys. It is written name, name:kind for one of the kinds below, or
// name=a|b for a choice. A name may hold one *.
type key struct {
	name, kind string
	choices    []string
	rule       *rule
}

var kinds = map[string]func(string) error{
	"":       checker(parseText),
	"flag":   checker(parseFlag),
	"int":    checker(intFrom(-1 << 31)),
	"count":  checker(intFrom(1)),
	"counts": checkCounts,
	"url":    checkURL,
	"long":   checker(parseLong),
	"ratio":  checker(parseRatio),
	"size":   checkSize,
	"time":   checker(parseDuration),
	"stats":  checker(parseStatsMode),
}

func checker[T any](parse func(string) (T, error)) func(string) error {
	return func(s string) error {
		_, err := parse(s)
		return err
	}
}

func checkSize(s string) error {
	n, err := parseSize(s)
	if err == nil && n == 0 {
		return errors.New("want a size above 0")
	}
	return err
}

func checkCounts(s string) error {
	for count := range strings.SplitSeq(s, ",") {
		if _, err := intFrom(1)(strings.TrimSpace(count)); err != nil {
			return err
		}
	}
	return nil
}

func checkURL(s string) error {
	if !strings.Contains(s, ":/") {
		return errors.New("want a URL such as s3://bucket/prefix")
	}
	return nil
}

var knownKeys = sync.OnceValue(func() []key {
	var keys []key
	for i := range rules {
		for entry := range strings.FieldsSeq(rules[i].keys) {
			k := key{rule: &rules[i]}
			if name, choices, ok := strings.Cut(entry, "="); ok {
				k.name, k.choices = name, strings.Split(choices, "|")
			} else {
				k.name, k.kind, _ = strings.Cut(entry, ":")
			}
			keys = append(keys, k)
		}
	}
	return keys
})

// lookup returns the entry that is spelt as name, or else the longest pattern that matches it.
func lookup(name string) (best key, found bool) {
	for _, k := range knownKeys() {
		if k.name == name {
			return k, true
		}
		if _, ok := match(k.name, name); ok && len(k.name) > len(best.name) {
			best, found = k, true
		}
	}
	return best, found
}

// Check returns errs.Unsupported, naming the option, if stored holds one that Tarn would have to
// honour for this access and does not. Unknown options pass.
func Check(stored map[string]string, keyed bool, access Access) error {
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		k, ok := lookup(name)
		if !ok || !k.rule.applies(keyed, access) {
			continue
		}
		switch value := stored[name]; {
		case !k.rule.read.allows(value):
			return errs.New(errs.Unsupported, "option %s=%q is not supported (%s)%s", name, value, k.rule.about, k.rule.read.hint())
		case access == Write && !k.rule.write.allows(value):
			return errs.New(errs.Unsupported, "option %s=%q is not supported for writing (%s)%s", name, value, k.rule.about, k.rule.write.hint())
		}
	}
	return checkPaths(stored, access)
}

func (r *rule) applies(keyed bool, access Access) bool {
	switch r.scope {
	case keyedTables:
		return keyed
	case appendTables:
		return !keyed
	case latestSchema:
		return access != ReadFiles
	default:
		return true
	}
}

// checkPaths refuses options that would put data files outside the table, or among its metadata.
func checkPaths(stored map[string]string, access Access) error {
	odd := func(r rune) bool { return r == '\\' || r == ':' || unicode.IsControl(r) }
	if dir, ok := stored["data-file.path-directory"]; ok {
		first, _, _ := strings.Cut(dir, "/")
		reserved := []string{"schema", "snapshot", "manifest", "index", "statistics", "tag", "consumer", "changelog", "branch"}
		if !fs.ValidPath(strings.TrimRight(dir, "/")) || strings.ContainsFunc(dir, odd) || slices.Contains(reserved, first) {
			return errs.New(errs.Unsupported,
				"option data-file.path-directory=%q is not supported (data files must have a directory of their own inside the table)", dir)
		}
	}
	if prefix := stored["data-file.prefix"]; access == Write && (strings.Contains(prefix, "/") || strings.ContainsFunc(prefix, odd)) {
		return errs.New(errs.Unsupported, "option data-file.prefix=%q is not supported for writing (it must be part of a file name)", prefix)
	}
	return nil
}

// Validate checks options that a user gives for a table with the given columns. A key that is not
// Paimon's, or a value that Java could not read, is errs.Invalid.
func Validate(given map[string]string, columns []string) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := validate(name, given[name], columns); err != nil {
			return errs.New(errs.Invalid, "%w", err)
		}
	}
	if _, err := parse(given, false); err != nil {
		return errs.New(errs.Invalid, "%w", err)
	}
	if err := validateRetention(given); err != nil {
		return errs.New(errs.Invalid, "%w", err)
	}
	return nil
}

func validate(name, value string, columns []string) error {
	k, ok := lookup(name)
	if !ok {
		return fmt.Errorf("unknown option %q%s", name, suggest.Hint(name, spellings(columns)))
	}
	if !utf8.ValidString(name + value) {
		return badValue(name, value, errors.New("want UTF-8"))
	}
	if k.choices != nil && !slices.Contains(k.choices, strings.ToLower(value)) {
		return badValue(name, value, fmt.Errorf("want one of %s%s", strings.Join(k.choices, ", "), suggest.Hint(value, k.choices)))
	}
	if err := kinds[k.kind](value); err != nil {
		return badValue(name, value, err)
	}
	var named string
	switch {
	case strings.HasPrefix(k.name, "fields.*"):
		named = strings.Split(name, ".")[1] // as Java splits it, so a dotted column cannot be named
	case k.name == "file-index.*.columns" || k.name == "record-level.time-field":
		named = value
	default:
		return nil
	}
	for column := range strings.SplitSeq(named, ",") {
		column, _, _ = strings.Cut(strings.TrimSpace(column), "[") // a file index can name a map's key
		if !slices.Contains(columns, column) {
			return fmt.Errorf("option %s: no column %q%s", name, column, suggest.Hint(column, columns))
		}
	}
	return nil
}

// spellings lists the keys that a misspelt one may have been meant as.
func spellings(columns []string) []string {
	var names []string
	for _, k := range knownKeys() {
		if suffix, ok := strings.CutPrefix(k.name, "fields.*"); ok {
			for _, column := range columns {
				names = append(names, "fields."+column+suffix)
			}
		} else if !strings.Contains(k.name, "*") {
			names = append(names, k.name)
		}
	}
	return names
}

func validateRetention(given map[string]string) error {
	r := &reader{stored: given}
	least, most := 10, 1<<31-1
	for _, of := range []string{"snapshot", "changelog"} { // the second defaults to the first
		least = get(r, intFrom(1), least, of+".num-retained.min")
		most = get(r, intFrom(1), most, of+".num-retained.max")
		if least > most {
			return fmt.Errorf("option %s.num-retained.max=%d is below %s.num-retained.min, which is %d", of, most, of, least)
		}
	}
	return r.err
}
