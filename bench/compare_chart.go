package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// panel is one group of bars.
type panel struct{ title, workload, corpus string }

var panels = [][2]panel{
	{{"Keyed load", "load", "lineitem"}, {"1% upsert", "upsert", "lineitem"}},
	{{"Merged scan of five runs", "merged-scan", "lineitem"}, {"Twenty 1% upserts", "upserts", "narrow"}},
	{{"Append", "append", "orders"}, {"Scan of a compacted table", "scan", "orders"}},
	{{"100 small commits", "commits", "orders"}, {"CSV to a table", "csv", "lineitem"}},
}

// Sizes in pixels.
const (
	panelWidth, labelWidth, longestBar = 420, 110, 230
	lineHeight, barHeight, margin      = 20, 14, 20
)

// chart returns an SVG image. It has its own background, so that it reads on a dark page too.
func (r *results) chart() string {
	var body strings.Builder
	y := margin + 2*lineHeight
	for _, pair := range panels {
		y += max(r.draw(&body, pair[0], margin, y), r.draw(&body, pair[1], margin+panelWidth, y)) + 2*lineHeight
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12">
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
<text x="%[3]d" y="%[3]d" dy="6" fill="#555">Median seconds: shorter is faster. Each panel has its own scale. pyarrow and duckdb are bare Parquet, with no table.</text>
%[4]s</svg>
`, 2*panelWidth+2*margin, y-lineHeight, margin, &body)
}

// draw writes a panel, fastest first, and returns the height of its bars.
func (r *results) draw(svg *strings.Builder, p panel, x, y int) int {
	cells := slices.DeleteFunc(r.inOrder(), func(c cell) bool {
		return c.Workload != p.workload || c.Corpus != p.corpus || c.time() == 0 || strings.HasPrefix(c.Contender, "tarn-")
	})
	slices.SortStableFunc(cells, func(a, b cell) int { return cmp.Compare(a.rank(), b.rank()) })
	longest := 0.0
	for _, c := range cells {
		longest = max(longest, c.time())
	}
	fmt.Fprintf(svg, `<text x="%d" y="%d" font-size="14" font-weight="bold">%s (%s)</text>`+"\n", x, y, p.title, p.corpus)
	for _, c := range cells {
		y += lineHeight
		width, colour, label := max(1, int(longestBar*c.time()/longest)), "#a8b0b8", significant(c.time())
		if c.Contender == "tarn" {
			colour = "#0b6bcb"
		} else if c.StoppedAt > 0 {
			width, colour, label = longestBar, "#e1e4e8", fmt.Sprintf("over %g", c.StoppedAt)
		}
		fmt.Fprintf(svg, `<text x="%d" y="%d">%s</text><rect x="%d" y="%d" width="%d" height="%d" fill="%s"/><text x="%d" y="%d">%s</text>`+"\n",
			x, y, c.Contender, x+labelWidth, y-barHeight+3, width, barHeight, colour, x+labelWidth+width+5, y, label)
	}
	return len(cells) * lineHeight
}

// rank puts those who were stopped after all who finished.
func (c cell) rank() float64 {
	if c.StoppedAt > 0 {
		return math.Inf(1)
	}
	return c.time()
}
