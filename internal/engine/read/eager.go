package read

import (
	"errors"
	"io"
	"sync"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/stackroom"
)

// crew is the goroutines that read the runs of one merge.
type crew struct {
	running   sync.WaitGroup
	dismissed chan struct{}
}

func newCrew() *crew { return &crew{dismissed: make(chan struct{})} }

func (c *crew) dismiss() {
	close(c.dismissed)
	c.running.Wait()
}

var errDismissed = errors.New("the merge has ended")

// eagerBatches is how many batches of a run wait for the merge, or are being decoded.
const eagerBatches = 3

// eagerRun is a sorted run that is decoded ahead of its merge, and fetched further ahead.
type eagerRun struct {
	batches chan namedBatch
	end     error // set before batches is closed
	name    string
}

type namedBatch struct {
	column.Batch
	file string
}

// Of an input's buffers an eighth is for open files, and the rest for parts, of which one is being decoded.
func partBuffers(buffers int64) int64 { return buffers * 5 / 8 }

// read starts on an input that has buffers.
func (c *crew) read(in *input) merge.Run {
	r := &eagerRun{batches: make(chan namedBatch, eagerBatches-1), name: in.files[0].String()}
	c.running.Go(func() {
		defer close(r.batches)
		stackroom.Reserve()
		if r.end = r.fill(in, c.dismissed); r.end == nil {
			r.end = io.EOF
		}
	})
	return r
}

func (r *eagerRun) fill(in *input, dismissed <-chan struct{}) error {
	opens := []step[[]step[*stackRun]]{ready(in.first)}
	for _, f := range in.files {
		opens = append(opens, step[[]step[*stackRun]]{f.openBytes(), func() ([]step[*stackRun], error) {
			return f.parts(partBuffers(in.buffers))
		}})
	}
	parts := expand(early(infallible(opens), filesAhead, in.buffers/8), itself)
	for part, err := range early(parts, partsAhead, in.buffers*7/8) {
		if err == nil {
			err = merge.Each(part.ctx, part, func(b column.Batch) error {
				select {
				case r.batches <- namedBatch{b, part.String()}:
					return nil
				case <-dismissed:
					return errDismissed
				}
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *eagerRun) String() string { return r.name }

func (r *eagerRun) Next() (column.Batch, error) {
	b, more := <-r.batches
	if !more {
		return column.Batch{}, r.end
	}
	r.name = b.file
	return b.Batch, nil
}
