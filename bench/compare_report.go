package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// significant rounds to three digits, or to a whole number if that has more.
func significant(x float64) string {
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(max(x, 1e-3))))), 64)
}

// figuresOf returns a cell's median, range, runs, time over Tarn's, peak and bytes written.
func (r *results) figuresOf(c cell) []string {
	ratio := ""
	if f, ok := timeOver(c, r.find(c.Workload, c.Corpus, "tarn")); ok {
		ratio = f.String()
	}
	spread := significant(slices.Min(c.Seconds)) + "-" + significant(slices.Max(c.Seconds))
	return []string{significant(c.time()), spread, strconv.Itoa(len(c.Seconds)), ratio, inMebibytes(c.Peak), inMebibytes(c.Written)}
}

func (r *results) printContest(cells []cell, took time.Duration) {
	fmt.Printf("\n%s of %s (%.0f s in all)\n", cells[0].Workload, cells[0].Corpus, took.Seconds())
	const line = "  %-14s %8s %17s %5s %10s %9s %12s"
	fmt.Printf(line+"\n", "contender", "seconds", "range", "runs", "over tarn", "peak MiB", "written MiB")
	for _, c := range cells {
		if c.Failure != "" {
			fmt.Printf("  %-14s %s\n", c.Contender, c.Failure)
			continue
		}
		f := r.figuresOf(c)
		fmt.Printf(line, c.Contender, f[0], f[1], f[2], f[3], f[4], f[5])
		if t := c.Traffic; t != nil {
			fmt.Printf("  %d requests, %.1f in flight, at most %d", t.Requests, t.MeanInFlight, t.PeakInFlight)
		}
		if c.Budget > 0 {
			fmt.Printf("  budget %.0f MiB", mebibytes(c.Budget))
		}
		fmt.Println()
	}
}

func inMebibytes(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return significant(mebibytes(bytes))
}

func printTargets(r *results) {
	printSection("Targets, which are for scale 1 on two cores")
	for _, t := range targets {
		figures := t.figures(r)
		if len(figures) == 0 {
			continue
		}
		fmt.Printf("  %s: %s, target %s\n", t.workload, strings.ToLower(t.measure[:1])+t.measure[1:], t.goal())
		for _, f := range figures {
			fmt.Printf("      %-14s %10s  %s\n", f.corpus, f, strings.Replace(t.verdict([]figure{f}), "missed", "MISSED", 1))
		}
	}
}
