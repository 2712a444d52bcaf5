package merge

import (
	"context"
	"io"

	"github.com/tarnlake/tarn/internal/column"
)

// ended tells the end of a run from a failure that wraps io.EOF, such as a dropped connection.
func ended(err error) bool { return err == io.EOF }

// Each calls do for every batch of a run that has rows, until an error or the end of ctx.
func Each(ctx context.Context, run Run, do func(column.Batch) error) error {
	for ctx.Err() == nil {
		batch, err := run.Next()
		if ended(err) {
			return nil
		}
		if err == nil && batch.Rows > 0 {
			err = do(batch)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Concat returns the rows of the runs, one run after another.
func Concat(runs []Run) Run {
	if len(runs) == 1 {
		return runs[0]
	}
	return &concatenation{runs: runs}
}

type concatenation struct {
	runs []Run
	at   int
}

func (c *concatenation) String() string { return c.runs[min(c.at, len(c.runs)-1)].String() }

func (c *concatenation) Next() (column.Batch, error) {
	for ; c.at < len(c.runs); c.at++ {
		if batch, err := c.runs[c.at].Next(); !ended(err) {
			return batch, err
		}
	}
	return column.Batch{}, io.EOF
}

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
