package icebergrest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/tarnlake/tarn"
)

// held is loads whose publications wait to be released, and show their own number as the snapshot.
type held struct {
	*loads
	begun   atomic.Int64
	release chan struct{}
}

func newHeld() *held {
	h := &held{release: make(chan struct{})}
	h.loads = newLoads(func(ctx context.Context, _ string) (tarn.IcebergView, error) {
		number := h.begun.Add(1)
		select {
		case <-h.release:
			return tarn.IcebergView{Snapshot: number}, nil
		case <-ctx.Done():
			return tarn.IcebergView{}, ctx.Err()
		}
	})
	return h
}

type loaded struct {
	snapshot int64
	err      error
}

// start returns once the load has blocked.
func (h *held) start(ctx context.Context, table string) *loaded {
	result := new(loaded)
	go func() {
		view, err := h.load(ctx, table)
		*result = loaded{view.Snapshot, err}
	}()
	synctest.Wait()
	return result
}

func (h *held) finish() {
	close(h.release)
	synctest.Wait()
}

func TestLoadsShareOnlyAPublicationThatBeganAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld()
		a, b, c, d := h.start(t.Context(), "t"), h.start(t.Context(), "t"), h.start(t.Context(), "t"), h.start(t.Context(), "t")
		h.finish()
		got, want := []loaded{*a, *b, *c, *d}, []loaded{{snapshot: 1}, {snapshot: 2}, {snapshot: 2}, {snapshot: 2}}
		if !slices.Equal(got, want) || len(h.queues) != 0 {
			t.Errorf("got %v and %d queues, want %v and none", got, len(h.queues), want)
		}
	})
}

func TestALoadThatGivesUpFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld()
		ctx, giveUp := context.WithCancel(t.Context())
		h.start(t.Context(), "t")
		publishing, waiting, patient := h.start(ctx, "t"), h.start(ctx, "t"), h.start(t.Context(), "t")
		h.release <- struct{}{}
		synctest.Wait()
		giveUp()
		synctest.Wait()
		h.finish()
		if !errors.Is(publishing.err, context.Canceled) || !errors.Is(waiting.err, context.Canceled) || *patient != (loaded{snapshot: 3}) {
			t.Errorf("got %v, %v and %v", *publishing, *waiting, *patient)
		}
	})
}

func TestTablesArePublishedSideBySideUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld()
		for i := range maxPublications + 2 {
			h.start(t.Context(), strconv.Itoa(i))
		}
		atOnce := h.begun.Load()
		h.finish()
		if atOnce != maxPublications || h.begun.Load() != maxPublications+2 {
			t.Errorf("%d began at once, and %d in all", atOnce, h.begun.Load())
		}
	})
}
