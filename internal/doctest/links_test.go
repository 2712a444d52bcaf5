package doctest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tarnlake/tarn/internal/must"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codeSpan    = regexp.MustCompile("`[^`]*`")
	heading     = regexp.MustCompile(`^#+ (.+)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	// mention is how code and its comments name a page.
	mention = regexp.MustCompile(`\bdocs/[a-z0-9-]+\.md(#[a-z0-9_-]+)?`)
)

// anchors returns those that GitHub gives a page's headings.
func (p page) anchors() (all []string) {
	for _, line := range p.prose {
		if m := heading.FindStringSubmatch(line); m != nil {
			all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
		}
	}
	return all
}

// follow checks a target that is given from the root.
func follow(root fs.FS, target string) error {
	name, anchor, _ := strings.Cut(target, "#")
	if _, err := fs.Stat(root, name); err != nil || anchor == "" {
		return err
	}
	if !slices.Contains(parsePage(name, string(must.Get(fs.ReadFile(root, name)))).anchors(), anchor) {
		return fmt.Errorf("%s has no heading #%s", name, anchor)
	}
	return nil
}

func (p page) brokenLinks(root fs.FS) (broken []string) {
	for i, line := range p.prose {
		for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
			target := path.Join(path.Dir(p.name), m[1])
			if strings.Contains(m[1], "://") {
				continue
			} else if m[1][0] == '#' {
				target = p.name + m[1]
			}
			if err := follow(root, target); err != nil {
				broken = append(broken, fmt.Sprintf("%s:%d: %v", p.name, i+1, err))
			}
		}
	}
	return broken
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range readPages(t) {
		for _, broken := range p.brokenLinks(os.DirFS(checkout)) {
			t.Error(broken)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	root := fstest.MapFS{"docs/a.md": {Data: []byte("## The `__x`, here\n```sh\n# comment\n```\n")}}
	for target, want := range map[string]int{"a.md": 0, "#the-__x-here": 0, "b.md": 1, "a.md#other": 1, "#comment": 1, "../a.md": 1} {
		if got := parsePage("docs/a.md", "[`a`]("+target+")").brokenLinks(root); len(got) != want {
			t.Errorf("%s: got %q, want %d broken", target, got, want)
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	root := os.DirFS(checkout)
	_, index, _ := strings.Cut(string(must.Get(fs.ReadFile(root, "README.md"))), "\n## Docs\n")
	for _, name := range must.Get(fs.Glob(root, "docs/*.md")) {
		if !strings.Contains(index, "("+name+")") {
			t.Errorf("the README's index lacks %s", name)
		}
	}
}

func eachGoFile(visit func(name, text string)) {
	root := os.DirFS(checkout)
	must.Do(fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && (name == ".git" || name == ".tools" || name == "internal/doctest"):
			return fs.SkipDir
		case path.Ext(name) == ".go":
			visit(name, string(must.Get(fs.ReadFile(root, name))))
		}
		return nil
	}))
}

func TestPagesThatCodeNamesExist(t *testing.T) {
	eachGoFile(func(name, text string) {
		for _, target := range mention.FindAllString(text, -1) {
			if err := follow(os.DirFS(checkout), target); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestEveryStoredNameOfOursIsInTheManual(t *testing.T) {
	manual := string(must.Get(os.ReadFile(checkout + "/docs/format.md")))
	ours, found := regexp.MustCompile(`"(tarn\.[a-z][a-z0-9.-]*[a-z0-9]|_TARN_[A-Z_]+)"`), 0
	eachGoFile(func(name, text string) {
		if !strings.HasPrefix(name, "internal/") || strings.HasSuffix(name, "_test.go") {
			return
		}
		for _, m := range ours.FindAllStringSubmatch(text, -1) {
			if found++; !strings.Contains(manual, "`"+m[1]+"`") {
				t.Errorf("docs/format.md lacks %s, of %s", m[1], name)
			}
		}
	})
	if found == 0 {
		t.Error("found no name to look for")
	}
}
