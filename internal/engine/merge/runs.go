package merge

import (
	"context"
	"io"

	"github.com/tarnlake/tarn/internal/column"
)

// Run is a stream of batches in key order. Next returns io.EOF after the last.
type Run interface {
	Next() (column.Batch, error)
	// String names where the last batch came from, for errors.
	String() string
}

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
