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

func (c cell) spread() string {
	return significant(slices.Min(c.Seconds)) + "-" + significant(slices.Max(c.Seconds))
}

func printContest(cells []cell, took time.Duration) {
	fmt.Printf("\n%s of %s (%.0f s in all)\n", cells[0].Workload, cells[0].Corpus, took.Seconds())
	const line = "  %-14s %8s %17s %5s %10s %9s %12s"
	fmt.Printf(line+"\n", "contender", "seconds", "range", "runs", "over tarn", "peak MiB", "written MiB")
	ours := (&results{Cells: cells}).find(cells[0].Workload, cells[0].Corpus, "tarn")
	for _, c := range cells {
		if c.Failure != "" {
			fmt.Printf("  %-14s %s\n", c.Contender, c.Failure)
			continue
		}
		ratio := ""
		if f, ok := timeOver(c, ours); ok {
			ratio = f.String()
		}
		fmt.Printf(line, c.Contender, significant(c.time()), c.spread(), strconv.Itoa(len(c.Seconds)), ratio, inMebibytes(c.Peak), inMebibytes(c.Written))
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
