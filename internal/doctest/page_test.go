// Package doctest holds the README and the manual to the product: it runs their commands, and
// follows their links. CONTRIBUTING.md says how a page marks a block that cannot run here.
package doctest

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/must"
)

const checkout = "../.."

// page is a Markdown file, taken apart.
type page struct {
	name   string   // from the root of the checkout
	prose  []string // its lines, with those of blocks left empty
	blocks []block
}

// block is a fenced block, with the marks that stand before it.
type block struct {
	line           int
	language, text string
	given          []string // commands that make its inputs
	parsedOnly     bool
	runBy          string // the directory of a suite
}

var mark = regexp.MustCompile(`^<!-- (given|parsed only|run by): (.+) -->$`)

func parsePage(name, text string) page {
	p := page{name: name}
	var next block
	var indent string
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n") {
		trimmed, prose := strings.TrimSpace(line), ""
		language, fence := strings.CutPrefix(trimmed, "```")
		switch m := mark.FindStringSubmatch(trimmed); {
		case next.line > 0 && fence:
			p.blocks, next = append(p.blocks, next), block{}
		case next.line > 0:
			next.text += strings.TrimPrefix(line, indent) + "\n"
		case fence:
			next.line, next.language = i+1, language
			indent, _, _ = strings.Cut(line, "`")
		case m == nil:
			prose = line
		case m[1] == "given":
			next.given = append(next.given, m[2])
		case m[1] == "run by":
			next.runBy = m[2]
		default:
			next.parsedOnly = true
		}
		p.prose = append(p.prose, prose)
	}
	return p
}

func readPages(t *testing.T) (pages []page) {
	t.Helper()
	root := os.DirFS(checkout)
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md", "examples/*/*.md"} {
		for _, name := range must.Get(fs.Glob(root, pattern)) {
			pages = append(pages, parsePage(name, string(must.Get(fs.ReadFile(root, name)))))
		}
	}
	if len(pages) == 0 {
		t.Fatal("found no page")
	}
	return pages
}

// sourceIn returns the text of a directory's Go files.
func sourceIn(root fs.FS, dir string) string {
	var text strings.Builder
	for _, name := range must.Get(fs.Glob(root, path.Join(dir, "*.go"))) {
		text.Write(must.Get(fs.ReadFile(root, name)))
	}
	return text.String()
}
