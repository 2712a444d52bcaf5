package read

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
)

// counting makes tasks that emit the integers from 0, one to a batch, and fail at the given one.
type counting struct {
	tasks, each      int
	failAt           int64
	running, emitted atomic.Int64
}

var errPlanned = errors.New("planned failure")

func (c *counting) all(context.Context) iter.Seq2[task, error] {
	return func(yield func(task, error) bool) {
		for i := range c.tasks {
			run := func(_ context.Context, emit func(column.Batch) error) error {
				c.running.Add(1)
				defer c.running.Add(-1)
				for n := int64(i * c.each); n < int64((i+1)*c.each); n++ {
					if n == c.failAt {
						return errPlanned
					}
					values := column.FromValues(arrow.PrimitiveTypes.Int64, []int64{n})
					if err := emit(column.Batch{Columns: []arrow.Array{values}, Rows: 1}); err != nil {
						return err
					}
					c.emitted.Add(1)
					runtime.Gosched()
				}
				return nil
			}
			if !yield(run, nil) {
				return
			}
		}
	}
}

func TestTasksKeepTheirOrderAndTheirBudget(t *testing.T) {
	for _, b := range []budget{{workers: 1}, {workers: 4, ahead: 80}, {workers: 4, ahead: 1 << 20}} {
		c := &counting{tasks: 40, each: 25, failAt: 990}
		var next int64
		var failure error
		for batch, err := range inOrder(t.Context(), c.all, b) {
			if failure = err; err != nil {
				continue
			}
			if got := column.Values[int64](batch.Columns[0].Data())[0]; got != next {
				t.Fatalf("%+v: got %d, want %d", b, got, next)
			}
			next++
			if ahead := c.emitted.Load() - next; ahead > b.ahead/8+2 {
				t.Fatalf("%+v: %d batches wait", b, ahead)
			}
		}
		if next != c.failAt || !errors.Is(failure, errPlanned) {
			t.Errorf("%+v: ended after %d rows with %v", b, next, failure)
		}
	}
}

func TestStoppingEndsEveryTask(t *testing.T) {
	c := &counting{tasks: 1000, each: 1000, failAt: -1}
	for range inOrder(t.Context(), c.all, budget{workers: 4, ahead: 800}) {
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var failure error
	for _, failure = range inOrder(ctx, c.all, budget{workers: 4, ahead: 800}) {
		cancel()
	}
	if !errors.Is(failure, context.Canceled) || c.running.Load() != 0 {
		t.Errorf("ended with %v, and %d tasks still run", failure, c.running.Load())
	}
}
