package output

import (
	"math"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// Page is a report in sections. It makes all text safe, so it can go to a terminal as it is.
type Page struct {
	Screen Screen

	text   strings.Builder
	indent string
}

// String returns the page without its last line feed.
func (p *Page) String() string { return strings.TrimSuffix(p.text.String(), "\n") }

// Section starts an indented part under a title.
func (p *Page) Section(title string) {
	p.text.WriteString("\n" + p.Screen.Paint(Bold, p.Screen.Wrap(Safe(title), 0)) + "\n")
	p.indent = "  "
}

// Line adds a sentence.
func (p *Page) Line(text string) {
	p.text.WriteString(p.indent + p.Screen.Wrap(Safe(text), len(p.indent)) + "\n")
}

// Code adds a line to be copied, which is never broken.
func (p *Page) Code(text string) { p.text.WriteString(p.indent + Safe(text) + "\n") }

// Pairs adds a name and a value on each line, with the values aligned.
func (p *Page) Pairs(pairs [][2]string) {
	width := 0
	for _, pair := range pairs {
		width = max(width, uniseg.StringWidth(Safe(pair[0])))
	}
	for _, pair := range pairs {
		name := Safe(pair[0])
		value := p.Screen.Wrap(Safe(pair[1]), len(p.indent)+width+len(columnGap))
		p.text.WriteString(p.indent + name + strings.Repeat(" ", width-uniseg.StringWidth(name)) + columnGap + value + "\n")
	}
}

// Figures adds a header and rows, aligned to the right. On a terminal, each row that has a weight
// ends in a bar of that proportion.
func (p *Page) Figures(header []string, rows [][]string, weights []int64) {
	const longestBar = 40
	lines := slices.Repeat([]string{p.indent}, 1+len(rows))
	rows = slices.Concat([][]string{header}, rows)
	for c := range header {
		width := 0
		for _, row := range rows {
			width = max(width, uniseg.StringWidth(Safe(row[c])))
		}
		if c > 0 {
			width += len(columnGap)
		}
		for i, row := range rows {
			lines[i] += strings.Repeat(" ", width-uniseg.StringWidth(Safe(row[c]))) + Safe(row[c])
		}
	}
	room := min(p.Screen.Width-uniseg.StringWidth(lines[0])-len(columnGap), longestBar)
	for i, weight := range weights {
		if room > 0 && weight > 0 {
			length := math.Ceil(float64(weight) / float64(slices.Max(weights)) * float64(room))
			lines[1+i] += columnGap + p.Screen.Paint(Cyan, strings.Repeat("■", int(length)))
		}
	}
	lines[0] = p.Screen.Paint(Faint, lines[0])
	p.text.WriteString(strings.Join(lines, "\n") + "\n")
}
