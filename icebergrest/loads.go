package icebergrest

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/tarnlake/tarn"
)

// maxPublications bounds memory, as each publication has the catalog's whole budget.
const maxPublications = 8

// loads lets concurrent loads of a table share a publication. Unlike singleflight, it shares only
// one that began after the load arrived: an earlier one may have missed a commit.
type loads struct {
	publish func(ctx context.Context, table string) (tarn.IcebergView, error)
	running *semaphore.Weighted

	mu     sync.Mutex
	queues map[string]*queue
}

// queue is the loads of one table.
type queue struct {
	loads int // under loads.mu
	begun atomic.Int64

	turn  *semaphore.Weighted // guards the rest
	ended int64               // the publication, as begun counts them, that gave view and err
	view  tarn.IcebergView
	err   error
}

func newLoads(publish func(context.Context, string) (tarn.IcebergView, error)) *loads {
	return &loads{publish: publish, running: semaphore.NewWeighted(maxPublications), queues: map[string]*queue{}}
}

func (l *loads) load(ctx context.Context, table string) (tarn.IcebergView, error) {
	q, tooEarly := l.join(table)
	defer l.leave(table, q)
	if err := q.turn.Acquire(ctx, 1); err != nil {
		return tarn.IcebergView{}, err
	}
	defer q.turn.Release(1)
	if q.ended > tooEarly {
		return q.view, q.err
	}
	if err := l.running.Acquire(ctx, 1); err != nil {
		return tarn.IcebergView{}, err
	}
	defer l.running.Release(1)
	number := q.begun.Add(1)
	view, err := l.publish(ctx, table)
	if err == nil || ctx.Err() == nil { // a client that gives up fails no other
		q.ended, q.view, q.err = number, view, err
	}
	return view, err
}

// join returns a table's queue, and how many publications have begun in it.
func (l *loads) join(table string) (*queue, int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[table]
	if q == nil {
		q = &queue{turn: semaphore.NewWeighted(1)}
		l.queues[table] = q
	}
	q.loads++
	return q, q.begun.Load()
}

func (l *loads) leave(table string, q *queue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if q.loads--; q.loads == 0 {
		delete(l.queues, table)
	}
}
