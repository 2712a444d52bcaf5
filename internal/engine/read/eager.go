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

// read starts on the files of a run, whose fetched bytes may take the given memory.
func (c *crew) read(files []*stackRun, memory int64) merge.Run {
	r := &eagerRun{batches: make(chan namedBatch, eagerBatches-1), name: files[0].String()}
	c.running.Go(func() {
		defer close(r.batches)
		stackroom.Reserve()
		if r.end = r.fill(files, memory, c.dismissed); r.end == nil {
			r.end = io.EOF
		}
	})
	return r
}

func (r *eagerRun) fill(files []*stackRun, memory int64, dismissed <-chan struct{}) error {
	opens := make([]step[[]step[*stackRun]], len(files))
	for i, f := range files {
		opens[i] = step[[]step[*stackRun]]{f.openBytes(), func() ([]step[*stackRun], error) { return f.parts(memory * 5 / 8) }}
	}
	parts := expand(early(infallible(opens), filesAhead, memory/8), itself)
	for part, err := range early(parts, partsAhead, memory*7/8) {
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
