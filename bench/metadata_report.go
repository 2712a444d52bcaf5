package main

import (
	"fmt"
	"slices"
)

func printSection(title string) { fmt.Printf("\n%s\n", title) }

// printTime prints the median and the range of some runs.
func printTime(label string, seconds []float64, note string) {
	spread := fmt.Sprintf("%.2f-%.2f of %d", 1000*slices.Min(seconds), 1000*slices.Max(seconds), len(seconds))
	if note != "" {
		spread += "; " + note
	}
	fmt.Printf("  %-36s %10.2f ms   %s\n", label, 1000*middle(seconds), spread)
}

func printAtMost(label string, figure, target float64, unit string) {
	printTarget(label, figure, unit, fmt.Sprintf("at most %g", target), figure <= target)
}

func printAtLeast(label string, figure, target float64, unit string) {
	printTarget(label, figure, unit, fmt.Sprintf("at least %g", target), figure >= target)
}

func printTarget(label string, figure float64, unit, target string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	fmt.Printf("  %-36s %10.2f %-4s target %s: %s\n", label, figure, unit, target, verdict)
}

func middle(seconds []float64) float64 { return median(slices.Sorted(slices.Values(seconds))) }

func mean(seconds []float64) float64 { return sum(seconds) / float64(len(seconds)) }
