package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/cli/output"
)

// pairQuotes spells a local path with an even number of double quotes, by going into one directory
// twice. DuckDB first parses the argument of iceberg_scan as a table's name, and fails on an open quote.
func pairQuotes(location string) string {
	odd := func(s string) bool { return strings.Count(s, `"`)%2 == 1 }
	if !odd(location) || isRemote(location) {
		return location
	}
	parts := strings.Split(location, "/")
	i := slices.IndexFunc(parts, odd)
	return strings.Join(slices.Insert(parts, i, parts[i], ".."), "/")
}

func isRemote(location string) bool { return strings.HasPrefix(location, "s3") }

// sqlString returns an expression for s that a terminal shows as it is.
func sqlString(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch text := string(r); {
		case r == '\'':
			b.WriteString("''")
		case output.Safe(text) != text:
			fmt.Fprintf(&b, "' || chr(%d) || '", r)
		default:
			b.WriteString(text)
		}
	}
	return "'" + b.String() + "'"
}

var plainWord = regexp.MustCompile(`^[\w.-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(output.Safe(s), "'", `'\''`) + "'"
}
