package datafile

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/codec"
	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
)

// A page ends at pageRows, or soon after maxPageBytes. One row costs a page of every column, and a
// merge holds one for every column of every file. Pages five times as long make a typical file
// about 3% smaller and a little quicker to write, and no quicker to scan.
const (
	pageRows     = 3 << 10
	maxPageBytes = 256 << 10
)

// chunkWriter cuts one leaf into pages, a row group at a time.
type chunkWriter struct {
	leaf       *leaf
	compressor *codec.Compressor
	pageBytes  int
	deltas     bool
	shredder   shredder
	effort     effort
	rows       int     // in the open page
	pages      []*page // of the row group; after endChunk a dictionary comes first
	fresh      []*page // those that the Writer has yet to collect

	// The Writer's tallies: the stored bytes of the row group, the input of its pages that wait to
	// be compressed, and what compression has done in the whole file.
	held, waiting           int
	inputBytes, storedBytes int64
}

func newChunkWriter(l *leaf, c *codec.Compressor, pageBytes int, deltas bool) *chunkWriter {
	return &chunkWriter{leaf: l, compressor: c, pageBytes: pageBytes, deltas: deltas, shredder: shredder{
		values: l.newEncoder(), hasDefs: l.maxDef > 0, hasReps: l.maxRep > 0,
	}}
}

// write adds all rows of the leaf's column, which has the given size.
func (c *chunkWriter) write(column arrow.ArrayData, bytes int) error {
	c.shredder.attach(c.leaf.steps, column)
	defer c.shredder.detach()
	rows := column.Len()
	stride := max(1, rows*(c.pageBytes/16)/max(bytes, 1))
	for from := 0; from < rows; {
		n := min(rows-from, stride, pageRows-c.rows)
		if err := c.shredder.shred(c.shredder.sources, from, from+n, position{}); err != nil {
			return errs.New(errs.Invalid, "column %q: %w", c.leaf.path[0], err)
		}
		from, c.rows = from+n, c.rows+n
		// Stopping a stride short keeps the page within a buffer of pageBytes.
		if page, _ := c.size(); c.rows == pageRows || page >= c.pageBytes-c.pageBytes/8 {
			if err := c.effort.apply(c.endPage(), c.compressor); err != nil {
				return err
			}
		}
	}
	return nil
}

// size returns the bytes held for the open page and for the dictionary.
func (c *chunkWriter) size() (page, dictionary int) {
	page, dictionary = c.shredder.values.size()
	return page + len(c.shredder.defs) + len(c.shredder.reps), dictionary
}

// estimate returns the likely size of the chunk if it ended now.
func (c *chunkWriter) estimate() int {
	const likelyRatio = 0.5
	ratio := likelyRatio
	if c.inputBytes > 0 {
		ratio = float64(c.storedBytes) / float64(c.inputBytes)
	}
	page, dictionary := c.size()
	return c.held + int(ratio*float64(c.waiting+page)+likelyRatio*float64(dictionary))
}

func (c *chunkWriter) endPage() *page {
	s := &c.shredder
	p := &page{chunk: c, rows: c.rows, nulls: s.nulls}
	p.input, _ = c.size()
	p.raw = borrow(p.input)[:0]
	if s.hasReps {
		p.raw = pack.AppendLevels(p.raw, s.reps, c.leaf.maxRep)
	}
	if s.hasDefs {
		p.raw = pack.AppendLevels(p.raw, s.defs, c.leaf.maxDef)
	}
	// Java Paimon 2.0 restarts a page of deltas when it skips zero values, as it can among nulls.
	allowDelta := c.deltas && s.nulls == 0
	header := footer.DataPage{Values: int32(s.count), DefinitionEncoding: format.RLE, RepetitionEncoding: format.RLE}
	p.raw, header.Encoding, p.bounds = s.values.flush(p.raw, allowDelta)
	p.header = footer.Page{Type: format.DataPage, Data: thrift.New(header)}
	c.pages, c.fresh = append(c.pages, p), append(c.fresh, p)
	s.defs, s.reps, s.count, s.nulls, c.rows = s.defs[:0], s.reps[:0], 0, 0, 0
	return p
}

func (c *chunkWriter) endChunk() error {
	paged := len(c.pages) > 0 // and so another core may be at work on them
	if c.rows > 0 {
		c.endPage()
	}
	if scaled, ok := c.shredder.values.(*scaledEncoder); ok && scaled.overflowed {
		return errs.New(errs.Unsupported, "column %q has a timestamp beyond what 64 bits of microseconds hold", c.leaf.path[0])
	}
	_, size := c.size()
	raw, entries := c.shredder.values.endChunk(borrow(size)[:0])
	if entries == 0 {
		giveBack(raw)
	} else {
		p := &page{chunk: c, raw: raw, input: size, header: footer.Page{
			Type:       format.DictionaryPage,
			Dictionary: thrift.New(footer.DictionaryPage{Values: int32(entries), Encoding: format.Plain}),
		}}
		c.pages, c.fresh = slices.Insert(c.pages, 0, p), append(c.fresh, p)
	}
	if !paged {
		spareSmall(c.pages, c.compressor)
	}
	return nil
}
