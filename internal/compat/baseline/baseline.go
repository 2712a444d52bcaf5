// Package baseline holds a listing of something public to its committed file under api/, from
// which no line is ever taken.
package baseline

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add what is new to the baselines under api/")

// Check fails if a line of the file is not among lines, or if one of lines is not in the file.
// The flag -record mends only the latter.
func Check(t *testing.T, path string, lines []string) {
	t.Helper()
	if err := compare(path, lines, *record); err != nil {
		t.Error(err)
	}
}

func compare(path string, lines []string, record bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if broken := without(promised, lines); len(broken) > 0 {
		return fmt.Errorf("this breaks programs written against a release; %s promises:\n%s", path, strings.Join(broken, "\n"))
	}
	added := without(lines, promised)
	switch {
	case len(added) == 0:
		return nil
	case record:
		return os.WriteFile(path, []byte(strings.Join(without(lines, nil), "\n")+"\n"), 0o644)
	}
	return fmt.Errorf("%s lacks these; if they are to be kept for good, run this test with -record:\n%s", path, strings.Join(added, "\n"))
}

// without returns the lines that are not among others, sorted and once each.
func without(lines, others []string) []string {
	rest := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	slices.Sort(rest)
	return slices.Compact(rest)
}
