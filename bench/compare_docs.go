package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// writeDocs rewrites the chart, and the parts of the page that lie between markers.
func writeDocs(r *results) error {
	if len(r.Cells) == 0 {
		return errors.New("there are no results to write")
	}
	path := filepath.Join(checkout, "docs", "performance.md")
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page := string(data)
	for name, text := range map[string]string{"targets": r.targetsText(), "figures": r.figuresText(), "method": methodText()} {
		if page, err = replaceMarked(page, name, text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return errors.Join(
		os.WriteFile(path, []byte(page), 0o666),
		os.WriteFile(filepath.Join(checkout, "docs", "performance.svg"), []byte(r.chart()), 0o666))
}

func replaceMarked(page, name, text string) (string, error) {
	begin, end := "<!-- bench: "+name+" -->\n", "<!-- bench: end -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("no markers for %q", name)
	}
	return before + begin + text + end + after, nil
}

// markdown is a run of paragraphs and tables.
type markdown struct{ strings.Builder }

func (m *markdown) paragraph(format string, args ...any) {
	fmt.Fprintf(&m.Builder, "\n"+format+"\n", args...)
}

// table leaves out a table with no rows.
func (m *markdown) table(rows [][]string, headings ...string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(&m.Builder, "\n| %s |\n|%s\n", strings.Join(headings, " | "), strings.Repeat("---|", len(headings)))
	for _, row := range rows {
		fmt.Fprintf(&m.Builder, "| %s |\n", strings.Join(row, " | "))
	}
}

func (m *markdown) text() string { return m.String() + "\n" }

func code(name string) string { return "`" + name + "`" }

func (r *results) targetsText() string {
	var m markdown
	build := "without a profile"
	if r.PGO {
		build = "with `cmd/tarn/default.pgo`"
	}
	m.paragraph("Measured at scale %g on %s, with Tarn built %s. A figure in bold misses its target.", r.Scale, r.Machine, build)
	var rows [][]string
	for _, t := range targets {
		figures := t.figures(r)
		measured := make([]string, len(figures))
		for i, f := range figures {
			if measured[i] = f.corpus + " " + f.String(); !t.metBy(f) {
				measured[i] = "**" + measured[i] + "**"
			}
		}
		run := t.workload
		if t.other != "" && t.other != t.workload {
			run += "," + t.other
		}
		rows = append(rows, []string{code(run), t.measure, t.goal(), strings.Join(measured, ", "), t.verdict(figures)})
	}
	m.table(rows, "`--workloads`", "Tarn's", "Target", "Measured", "Verdict")
	m.paragraph("![Median seconds of each contender on eight workloads](performance.svg)")
	return m.text()
}

func (r *results) figuresText() string {
	var all, s3, bounded, failed [][]string
	for _, c := range r.inOrder() {
		row := func(figures ...string) []string { return append([]string{code(c.Workload), c.Corpus}, figures...) }
		if c.Failure != "" {
			failed = append(failed, row(c.Contender, strings.ReplaceAll(strings.Join(strings.Fields(c.Failure), " "), "|", `\|`)))
			continue
		}
		all = append(all, row(append([]string{c.Contender}, r.figuresOf(c)...)...))
		if t := c.Traffic; t != nil {
			s3 = append(s3, row(c.Contender, significant(c.time()), strconv.Itoa(t.Requests), fmt.Sprintf("%.1f", t.MeanInFlight), strconv.Itoa(t.PeakInFlight)))
		}
		if c.Budget > 0 {
			bounded = append(bounded, row(fmt.Sprint(mebibytes(c.Budget)), fmt.Sprint(c.allowedMebibytes()), inMebibytes(c.Peak), significant(c.time())))
		}
	}
	var m markdown
	m.table(s3, "On S3", "Data", "Contender", "Seconds", "Requests", "Mean in flight", "Most in flight")
	m.table(bounded, "Under a budget", "Data", "Budget, MiB", "Allowed", "Peak", "Seconds")
	m.table(failed, "Not finished", "Data", "Contender", "Why")
	m.paragraph("<details><summary>Every contender on every workload</summary>")
	m.table(all, "Workload", "Data", "Contender", "Median seconds", "Range", "Runs", "Over Tarn's", "Peak MiB", "Written MiB")
	m.paragraph("</details>")
	return m.text()
}

// inOrder returns the cells by workload, data set and contender, as those are listed.
func (r *results) inOrder() (cells []cell) {
	for _, w := range workloads {
		for _, d := range corpora {
			for _, who := range contenders {
				if i := r.index(w.name, d.name, who.name); i >= 0 {
					cells = append(cells, r.Cells[i])
				}
			}
		}
	}
	return cells
}

func methodText() string {
	var m markdown
	m.table(glossary(corpora, func(d corpus) (string, string) { return d.name, d.about }), "`--data`", "Is")
	m.table(glossary(workloads, func(w workload) (string, string) { return w.name, w.about }), "`--workloads`", "Timed")
	m.table(glossary(contenders, func(c contender) (string, string) { return c.name, c.about }), "`--contenders`", "Is")
	return m.text()
}

func glossary[T any](items []T, define func(T) (name, about string)) (rows [][]string) {
	for _, item := range items {
		name, about := define(item)
		rows = append(rows, []string{code(name), about})
	}
	return rows
}
