package datafile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
)

// pageGap is the unwanted bytes between two wanted pages that cost less than another read.
const pageGap = 4 << 10

// extent is a part of a file.
type extent struct{ start, end int64 }

// offsetIndex says where the data pages of a chunk are. Each starts a row.
type offsetIndex struct {
	pages []format.PageLocation
	rows  int64
}

// firstRow takes the number of pages too.
func (x *offsetIndex) firstRow(page int) int64 {
	if page == len(x.pages) {
		return x.rows
	}
	return x.pages[page].FirstRowIndex
}

// find returns the page that holds a row, which is not before the page from.
func (x *offsetIndex) find(row int64, from int) int {
	if row < x.firstRow(from+1) {
		return from
	}
	return from + sort.Search(len(x.pages)-from, func(i int) bool { return row < x.firstRow(from+i+1) })
}

func (x *offsetIndex) extent(page int) extent {
	p := &x.pages[page]
	return extent{p.Offset, p.Offset + int64(p.CompressedPageSize)}
}

// extents returns the parts of the file that hold some rows.
func (x *offsetIndex) extents(ranges []RowRange) (all []extent) {
	page := 0
	for _, r := range ranges {
		page = x.find(r.From, page)
		start := x.extent(page).start
		page = x.find(r.To-1, page)
		if n := len(all); n == 0 || start-all[n-1].end > pageGap {
			all = append(all, extent{start: start})
		}
		all[len(all)-1].end = x.extent(page).end
	}
	return all
}

// locate has leaves read only the pages that hold some rows. A repeated leaf without an offset
// index reads every page up to the last of them, since only its levels tell where rows start.
func (f *File) locate(ctx context.Context, group int, leaves []*leafReader, ranges []RowRange) error {
	var unknown []chunkID
	for _, l := range leaves {
		if l.pages.index = f.kept.get(l.id).offsets; l.pages.index == nil && (l.maxRep == 0 || f.chunk(l.id).OffsetIndexLength != 0) {
			unknown = append(unknown, l.id)
		}
	}
	if err := f.loadOffsets(ctx, unknown); err != nil {
		return fmt.Errorf("row group %d: %w", group, err)
	}
	for _, l := range leaves {
		if l.pages.index == nil {
			l.pages.index = f.kept.get(l.id).offsets
		}
		if x := l.pages.index; x != nil {
			l.pages.extents = x.extents(ranges)
			l.fetchDictionary = func() (*entries, error) { return f.dictionary(ctx, l) }
		}
	}
	return nil
}

// loadOffsets has the file keep the offset indexes of some chunks. Neighbours share a read.
func (f *File) loadOffsets(ctx context.Context, ids []chunkID) error {
	place := func(id chunkID) extent {
		c := f.chunk(id)
		return extent{c.OffsetIndexOffset, c.OffsetIndexOffset + int64(c.OffsetIndexLength)}
	}
	slices.SortFunc(ids, func(a, b chunkID) int { return cmp.Compare(place(a).start, place(b).start) })
	var data []byte
	var held extent
	for i, id := range ids {
		var x *offsetIndex
		var err error
		at := place(id)
		switch {
		case at.start == at.end:
			x, err = f.walkPages(ctx, id)
		case !f.holds(at):
			err = errors.New("it lies outside the file")
		case at.end > held.end:
			held = at
			for _, id := range ids[i+1:] {
				if next := place(id); f.holds(next) && next.start-held.end <= maxGap && next.end-held.start <= maxWindow {
					held.end = max(held.end, next.end)
				}
			}
			data, err = f.bytesAt(ctx, held)
		}
		if x == nil && err == nil {
			x, err = f.decodeOffsets(id, data[at.start-held.start:at.end-held.start])
		}
		if err != nil {
			return fmt.Errorf("locate the pages of column %q: %w", f.chunk(id).Column.Path[0], err)
		}
		f.kept.keepOffsets(id, x)
	}
	return nil
}

func (f *File) holds(e extent) bool { return 0 < e.start && e.start < e.end && e.end <= f.dataEnd }

func (f *File) bytesAt(ctx context.Context, e extent) ([]byte, error) {
	if f.whole != nil {
		return f.whole[e.start:e.end], nil
	}
	data := make([]byte, e.end-e.start)
	return data, f.readAt(ctx, data, e.start)
}

var errOffsets = errors.New("the offset index does not fit the chunk")

func (f *File) decodeOffsets(id chunkID, data []byte) (*offsetIndex, error) {
	if !f.indexIntact(id, footer.OffsetIndex, data) {
		return nil, errors.New("the offset index fails its checksum")
	}
	pages, err := footer.DecodeLocations(data)
	if err != nil {
		return nil, err
	}
	x, c := &offsetIndex{pages, f.Rows(id.group)}, &f.chunk(id).Column
	if x.firstRow(0) != 0 {
		return nil, errOffsets
	}
	at, end := c.Start(), c.Start()+c.CompressedSize
	for i, p := range pages {
		size := int64(p.CompressedPageSize)
		if p.Offset < at || size <= 0 || p.Offset > end-size || p.FirstRowIndex > x.firstRow(i+1) {
			return nil, errOffsets
		}
		at = p.Offset + size
	}
	return x, nil
}

// walkPages makes an offset index from the page headers of a leaf that is not repeated.
func (f *File) walkPages(ctx context.Context, id chunkID) (*offsetIndex, error) {
	c := &f.chunk(id).Column
	end := c.Start() + c.CompressedSize
	r := f.pagesIn(ctx, c, extent{c.Start(), end})
	defer r.release()
	x := &offsetIndex{}
	for w := &r.window; x.rows < c.Values; {
		at := end - w.remaining()
		h, err := r.header()
		if err != nil {
			return nil, err
		}
		w.pass(int64(h.CompressedSize))
		// Small pages cost less to read through than to step over.
		if w.size = 0; h.CompressedSize < maxGap/4 {
			w.size = 4 * maxGap
		}
		var count int32
		switch {
		case h.Type == format.DataPage && h.Data.Valid:
			count = h.Data.V.Values
		case h.Type == format.DataPageV2 && h.DataV2.Valid:
			count = h.DataV2.V.Values
		default:
			continue
		}
		if count < 0 || int64(count) > c.Values-x.rows {
			return nil, errPageValues
		}
		size := int32(end - w.remaining() - at)
		x.pages = append(x.pages, format.PageLocation{Offset: at, CompressedPageSize: size, FirstRowIndex: x.rows})
		x.rows += int64(count)
	}
	return x, nil
}

// pagesIn returns a reader of part of a chunk, which reads little ahead.
func (f *File) pagesIn(ctx context.Context, c *footer.Column, e extent) *pageReader {
	r := &pageReader{chunk: c, ours: f.ours()}
	if f.whole != nil {
		r.window.data = f.whole[e.start:e.end]
		return r
	}
	r.window = window{next: e.start, end: e.end, readAt: func(p []byte, offset int64) error { return f.readAt(ctx, p, offset) }}
	return r
}

// dictionary returns the entries that come before the data pages of a located leaf.
func (f *File) dictionary(ctx context.Context, l *leafReader) (*entries, error) {
	if d := f.kept.get(l.id).dictionary; d != nil {
		return d, nil
	}
	d, err := f.readDictionary(ctx, l)
	if err == nil {
		f.kept.keepDictionary(l.id, d)
	}
	return d, err
}

func (f *File) readDictionary(ctx context.Context, l *leafReader) (*entries, error) {
	at := extent{l.pages.chunk.Start(), l.pages.index.pages[0].Offset}
	r := f.pagesIn(ctx, l.pages.chunk, at)
	defer r.release()
	r.window.size = maxWindow
	h, body, err := r.next()
	if at.start == at.end || err == nil && (h.Type != format.DictionaryPage || !h.Dictionary.Valid) {
		err = errors.New("its dictionary is missing")
	}
	if err == nil {
		body, err = r.decompress(body, int(h.UncompressedSize))
	}
	if err != nil {
		return nil, err
	}
	return l.values.parseDictionary(body, int(h.Dictionary.V.Values))
}

// wanted returns the bytes that the reader will fetch.
func (r *pageReader) wanted() (bytes int64) {
	for _, e := range r.extents {
		bytes += e.end - e.start
	}
	return bytes
}

// nextLocated is next for a reader with an index. It passes over pages without rows.
func (r *pageReader) nextLocated() (h footer.Page, body []byte, err error) {
	x, w := r.index, &r.window
	if x.firstRow(r.page) == x.rows {
		return h, nil, errTooFewRows
	}
	r.page = x.find(x.firstRow(r.page), r.page)
	at := x.extent(r.page)
	for at.start >= r.extents[0].end {
		r.extents = r.extents[1:]
		if e := r.extents[0]; r.whole != nil {
			w.data = r.whole[e.start:e.end]
		} else {
			w.data, w.next, w.end = nil, e.start, e.end
		}
	}
	end := r.extents[0].end
	w.pass(at.start - (end - w.remaining()))
	r.page++
	h, body, err = r.next()
	if err == nil && (end-w.remaining() != at.end || h.Type != format.DataPage && h.Type != format.DataPageV2) {
		err = errOffsets
	}
	return h, body, err
}

// pass consumes n bytes, without fetching any.
func (w *window) pass(n int64) {
	held := min(n, int64(len(w.data)))
	w.data, w.next = w.data[held:], w.next+n-held
}
