package merge

import (
	"context"
)

// Input is a run, and the memory that it holds while it is being read.
type Input struct {
	Run   Run
	Bytes int64
}

// Bounded is Merge within a memory limit: while the inputs, given oldest first, would not fit
// side by side, neighbours are merged ahead into the spill file.
func Bounded(ctx context.Context, layout Layout, inputs []Input, opts Options, memory int64, spill *Spill) (Run, error) {
	return mergeWithin(ctx, inputs, opts, memory, spill, func(runs []Run, opts Options) Run { return Merge(layout, runs, opts) })
}

func mergeWithin(ctx context.Context, inputs []Input, opts Options, memory int64, spill *Spill, merge func([]Run, Options) Run) (Run, error) {
	// Runs merged ahead keep every column and retraction, and come back in small batches.
	ahead := Options{BatchBytes: min(opts.BatchBytes, memory/32)}
	for {
		runs := fitting(inputs, memory)
		if len(runs) == len(inputs) {
			return merge(runs, opts), nil
		}
		var merged []Input
		for len(inputs) > 1 {
			runs = fitting(inputs, memory)
			run, err := spill.Write(ctx, merge(runs, ahead))
			if err != nil {
				return nil, err
			}
			merged = append(merged, Input{Run: run, Bytes: 2 * ahead.BatchBytes})
			inputs = inputs[len(runs):]
		}
		inputs = append(merged, inputs...)
	}
}

// fitting returns the first runs that fit in memory together: at least two, to make progress.
func fitting(inputs []Input, memory int64) []Run {
	var runs []Run
	for _, in := range inputs {
		if memory -= in.Bytes; memory < 0 && len(runs) >= 2 {
			break
		}
		runs = append(runs, in.Run)
	}
	return runs
}
