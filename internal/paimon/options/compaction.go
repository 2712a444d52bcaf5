package options

import "math"

// Compaction holds the options that say which files are due to be merged.
type Compaction struct {
	Trigger          int // sorted runs in a bucket
	Backlog          int // commits that a writer may be ahead of its compaction
	MaxAmplification int // the newer runs, in percent of the oldest
	SizeRatio        int // the percentage by which a run may exceed all newer ones and still join them
	MinFiles         int // small files in a bucket of an append table
	SmallFileRatio   float64
	DeleteRatio      float64 // the share of deleted rows above which a file of an append table is rewritten
}

func parseCompaction(r *reader, trigger int) Compaction {
	return Compaction{
		Trigger:          trigger,
		Backlog:          max(get(r, intFrom(math.MinInt32), trigger+3, "num-sorted-run.stop-trigger")-trigger, 1),
		MaxAmplification: get(r, intFrom(math.MinInt32), 200, "compaction.max-size-amplification-percent"),
		SizeRatio:        get(r, intFrom(math.MinInt32), 1, "compaction.size-ratio"),
		MinFiles:         get(r, intFrom(math.MinInt32), 5, "compaction.min.file-num"),
		SmallFileRatio:   get(r, parseRatio, 0.7, "compaction.small-file-ratio"),
		DeleteRatio:      get(r, parseRatio, 0.2, "compaction.delete-ratio-threshold"),
	}
}

// SmallFileSize returns the size below which a file is worth merging with its neighbours.
func (o *Options) SmallFileSize() int64 {
	return int64(min(float64(o.TargetFileSize)*o.Compaction.SmallFileRatio, 1<<62))
}
