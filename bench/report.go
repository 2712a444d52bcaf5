package main

import (
	"fmt"
	"runtime"
	"slices"
)

// result is how one contender did on one workload.
type result struct {
	contender string
	runs      []measurement
	bytes     int64 // the table's size afterwards
}

func printHeading(c config) {
	fmt.Printf("%d rows, %d buckets, zstd level 1, median of %d; %d cores, %s/%s, %s\n",
		c.rows, c.buckets, c.runs, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	fmt.Printf("Ratio is time over %s's. Peak is the whole process, with its input or result in memory.\n\n", c.contenders[0].name)
	fmt.Printf("%-9s %-14s %8s %15s %7s %9s %9s\n", "workload", "contender", "seconds", "range", "ratio", "peak MiB", "disk MiB")
}

func printResults(workload string, results []result) {
	base := median(results[0].seconds())
	for _, r := range results {
		var peak int64
		for _, m := range r.runs {
			peak = max(peak, m.peak)
		}
		seconds := r.seconds()
		spread := fmt.Sprintf("%.3f-%.3f", seconds[0], seconds[len(seconds)-1])
		fmt.Printf("%-9s %-14s %8.3f %15s %7.2f %9.0f %9.1f\n",
			workload, r.contender, median(seconds), spread, median(seconds)/base, mebibytes(peak), mebibytes(r.bytes))
	}
	fmt.Println()
}

// seconds returns the times of the runs, shortest first.
func (r result) seconds() []float64 {
	seconds := make([]float64, len(r.runs))
	for i, m := range r.runs {
		seconds[i] = m.seconds
	}
	slices.Sort(seconds)
	return seconds
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }
