// Package layers holds the module's imports to the order in docs/architecture.md. It has only tests.
package layers

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	module = "github.com/tarnlake/tarn"
	page   = "docs/architecture.md"
)

func TestImportsPointDownThePage(t *testing.T) {
	for _, fault := range faults(t, os.DirFS("../..")) {
		t.Error(fault)
	}
}

func TestEachKindOfFaultIsFound(t *testing.T) {
	source := func(imports string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(`package p; import _ "` + path.Join(module, imports) + `"`)}
	}
	got := faults(t, fstest.MapFS{
		page:                 {Data: []byte("| `apps/*` | |\n| `tarn` | not `new` |\n| `lib/high`, `lib/low`, `lib/gone` | |\n")},
		"tarn.go":            source("lib/high"),
		"apps/a/a.go":        source("apps/b"),
		"apps/b/b.go":        source("."),
		"lib/high/h.go":      source("lib/low"),
		"lib/high/h_test.go": source("."),
		"lib/low/l_plan9.go": source("lib/high"),
		"new/n_test.go":      source("."),
		"other/go.mod":       {},
		"other/o.go":         source("."),
	})
	want := []string{
		"apps/a imports apps/b, which is not below it in " + page,
		"lib/low imports lib/high, which is not below it in " + page,
		"new is missing from " + page,
		page + " lists lib/gone, which is no package",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func faults(t *testing.T, tree fs.FS) (found []string) {
	order, imports := listed(t, tree), importsIn(t, tree)
	rank := func(dir string) int {
		return slices.IndexFunc(order, func(name string) bool { return name == dir || name == path.Dir(dir)+"/*" })
	}
	used := map[int]bool{}
	for _, dir := range slices.Sorted(maps.Keys(imports)) {
		if used[rank(dir)] = true; rank(dir) < 0 {
			found = append(found, fmt.Sprintf("%s is missing from %s", dir, page))
		}
		for _, other := range slices.Compact(slices.Sorted(slices.Values(imports[dir]))) {
			if at := rank(other); 0 <= at && at <= rank(dir) {
				found = append(found, fmt.Sprintf("%s imports %s, which is not below it in %s", dir, other, page))
			}
		}
	}
	for at, name := range order {
		if !used[at] {
			found = append(found, fmt.Sprintf("%s lists %s, which is no package", page, name))
		}
	}
	return found
}

var (
	firstCell = regexp.MustCompile("(?m)^\\| (`[^|]*)")
	quoted    = regexp.MustCompile("`([^`]*)`")
)

// listed returns the directories that the rows of the page's tables start with.
func listed(t *testing.T, tree fs.FS) (order []string) {
	text, err := fs.ReadFile(tree, page)
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range firstCell.FindAllStringSubmatch(string(text), -1) {
		for _, match := range quoted.FindAllStringSubmatch(cell[1], -1) {
			if match[1] == path.Base(module) {
				match[1] = "."
			}
			order = append(order, match[1])
		}
	}
	return order
}

// importsIn returns, for the directory of each of the module's packages, those that it imports on
// any platform. Tests may import anything.
func importsIn(t *testing.T, tree fs.FS) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			_, err := fs.Stat(tree, name+"/go.mod")
			if otherModule := err == nil; otherModule || entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._") {
				return fs.SkipDir
			}
		} else if dir := path.Dir(name); path.Ext(name) == ".go" {
			own, err := importsOf(tree, name)
			imports[dir] = append(imports[dir], own...)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}

func importsOf(tree fs.FS, name string) (dirs []string, err error) {
	if strings.HasSuffix(name, "_test.go") {
		return nil, nil
	}
	source, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		if dir, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`)+"/", module+"/"); ok {
			dirs = append(dirs, path.Clean(dir))
		}
	}
	return dirs, nil
}
