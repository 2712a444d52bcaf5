package compact

import "github.com/tarnlake/tarn/internal/paimon/options"

// runSize is all that the universal strategy knows of a sorted run.
type runSize struct {
	level int32
	bytes int64
}

// pickUniversal returns how many of a bucket's runs, newest first, are due to be merged, or 0.
func pickUniversal(runs []runSize, o options.Compaction) int {
	if len(runs) < o.Trigger {
		return 0
	}
	last := len(runs) - 1
	if bytesOf(runs[:last])*100 > float64(o.MaxAmplification)*float64(runs[last].bytes) {
		return len(runs)
	}
	if n := extendBySize(runs, 1, o.SizeRatio); n > 1 {
		return n
	}
	if len(runs) > o.Trigger {
		return extendBySize(runs, len(runs)-o.Trigger+1, o.SizeRatio)
	}
	return 0
}

func bytesOf(runs []runSize) (sum float64) {
	for _, r := range runs {
		sum += float64(r.bytes)
	}
	return sum
}

// extendBySize adds to the first n runs each next one that is hardly larger than all before it.
func extendBySize(runs []runSize, n, ratio int) int {
	for sum := bytesOf(runs[:n]); n < len(runs) && sum*(100+float64(ratio))/100 >= float64(runs[n].bytes); n++ {
		sum += float64(runs[n].bytes)
	}
	return n
}

// outputLevel returns the level for the merge of the first n runs, which is just above the next run.
// That is never level 0, so it may take more runs, and returns their number too.
func outputLevel(runs []runSize, n int, top int32) (level int32, taken int) {
	for n < len(runs) && runs[n].level == 0 {
		n++
	}
	if n < len(runs) && runs[n].level == 1 {
		n++
	}
	if n == len(runs) {
		return max(top, runs[n-1].level), n
	}
	return runs[n].level - 1, n
}
