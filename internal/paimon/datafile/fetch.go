package datafile

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tarnlake/tarn/internal/stackroom"
)

const (
	minWindow = 16 << 10
	maxWindow = 4 << 20  // longer reads gain nothing, even from an object store
	maxGap    = 64 << 10 // unwanted bytes that cost less than another read

	maxRequests = 16 // of one cursor at a time
)

// window holds the next bytes of one chunk.
type window struct {
	data      []byte // fetched and not yet consumed
	buffer    []byte // borrowed; nil while data lies in memory that other chunks share
	next, end int64  // the part of the file that is not yet fetched
	size      int64  // of a read
	readAt    func(p []byte, offset int64) error
}

// remaining returns the bytes of the chunk that are not yet consumed.
func (w *window) remaining() int64 { return int64(len(w.data)) + w.end - w.next }

// need makes data hold n bytes, or all that remain. Earlier slices of data become invalid.
func (w *window) need(n int) error {
	if len(w.data) >= n || w.next == w.end {
		return nil
	}
	// Going a little past a page saves a separate read for the next page's header.
	length := int(min(max(int64(n)+1024, w.size), w.remaining()))
	buffer := w.buffer
	if length > cap(buffer) {
		buffer = borrow(length)
		defer giveBack(w.buffer)
	}
	w.buffer = buffer[:length]
	kept := copy(w.buffer, w.data)
	w.data = w.buffer
	offset := w.next
	w.next += int64(length - kept)
	return w.readAt(w.buffer[kept:], offset)
}

// planReads shares a budget among the leaves by their size, and fetches the first bytes of all. The
// first extents that fit in their shares go, neighbours together, into borrowed buffers that it returns.
func (f *File) planReads(ctx context.Context, leaves []*leafReader, budget int64) (shared [][]byte, err error) {
	total := int64(1)
	for _, l := range leaves {
		total += l.pages.wanted()
	}
	readAt := func(p []byte, offset int64) error { return f.readAt(ctx, p, offset) }
	var small []*window
	var reads []func() error
	for _, l := range leaves {
		w, start, size := &l.pages.window, l.pages.extents[0].start, l.pages.extents[0].end-l.pages.extents[0].start
		if f.whole != nil {
			w.data = f.whole[start : start+size]
			continue
		}
		share := int64(float64(l.pages.wanted()) * float64(budget) / float64(total))
		*w = window{next: start, end: start + size, size: min(max(share, minWindow), maxWindow), readAt: readAt}
		if size <= w.size {
			small = append(small, w)
		} else {
			reads = append(reads, func() error { return w.need(1) })
		}
	}
	slices.SortFunc(small, func(a, b *window) int { return cmp.Compare(a.next, b.next) })
	spare := max(budget-total, budget/8) // for gaps
	for len(small) > 0 {
		start, end, n := small[0].next, small[0].end, 1
		for ; n < len(small); n++ {
			gap := max(small[n].next-end, 0)
			if gap > min(maxGap, spare) || small[n].end-start > 2*maxWindow {
				break
			}
			end, spare = max(end, small[n].end), spare-gap
		}
		buffer := borrow(int(end - start))
		reads = append(reads, func() error { return readAt(buffer, start) })
		for _, w := range small[:n] {
			w.data, w.next = buffer[w.next-start:w.end-start], w.end
		}
		shared, small = append(shared, buffer), small[n:]
	}
	return shared, together(reads)
}

// together overlaps the waits of some reads, and returns the error of the first that fails.
func together(reads []func() error) error {
	failures := make([]error, len(reads))
	var others sync.WaitGroup
	lanes := min(len(reads), maxRequests)
	// Each lane has its own reads, so that the calls do not depend on which goroutine runs first.
	lane := func(i int) {
		for ; i < len(reads); i += lanes {
			if failures[i] = reads[i](); failures[i] != nil {
				return
			}
		}
	}
	for i := 1; i < lanes; i++ {
		others.Go(func() {
			stackroom.Reserve()
			lane(i)
		})
	}
	lane(0)
	others.Wait()
	return cmp.Or(failures...)
}
