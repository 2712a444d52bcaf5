package datafile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/codec"
	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	// Java trusts the bounds of text only if this parses as "name version number".
	creator   = "tarn version "
	createdBy = creator + "1.0.0"

	defaultRowGroupBytes = 128 << 20

	// Pages are compressed once this many bytes of them wait, which keeps every core busy even
	// when one column holds most of the data.
	compressBytes = 2 << 20

	// Nothing of a row group can be stored before it ends, so it ends once it is this large and its
	// chunks are worth a request each. The disk or the network then works while the next is encoded.
	ampleGroupBytes = 16 << 20
	ampleChunkBytes = 1 << 20
)

// WriterOptions configures a Writer. The zero value is zstd level 1 in row groups of at most 128 MiB.
type WriterOptions struct {
	Codec         string // Paimon's file.compression
	ZstdLevel     int
	RowGroupBytes int64       // the cap on bytes held in memory
	FullGroups    bool        // row groups end only at that cap
	CopyOf        map[int]int // column i is always column j, and is encoded once
	NoDeltas      bool        // only the plain and dictionary encodings, which every reader has
	// Iceberg stores times and timestamps as Iceberg does, in 64 bits of micro- or nanoseconds.
	// The Summary's bounds are then in those units.
	Iceberg bool
}

// Summary describes a finished file.
type Summary struct {
	Rows, Size int64
	Stats      []types.Stats // for each field, untruncated; no bounds if it is nested or has a NaN
}

// Writer writes one file, for one goroutine. It holds nothing but memory, so it can be abandoned.
//
// Pages are compressed on other cores while the caller brings more rows. What the file holds, and
// when it is written to, does not depend on how quick they are.
type Writer struct {
	out        output
	compressor codec.Compressor
	groupBytes int // the cap
	ampleBytes int // the size at which a row group ends without need
	types      []arrow.DataType
	leaves     []leaf
	sourceOf   []*chunkWriter // for each leaf; a copied column shares its original's
	chunks     []*chunkWriter // without repeats, in no fixed order
	sizes      []int          // of each column of the batch being written

	waiting     []*page      // to be compressed
	compressing []*page      // not to be looked at until finishRound has returned
	finishRound func() error // nil unless pages are being compressed
	rawBytes    int          // of both
	roundBytes  int          // of those being compressed
	groupRows   int64
	held        int // compressed bytes of the open row group
	heldBefore  int // the same, before the last piece of rows

	meta    footer.File
	written [][]chunkMeta // by row group and leaf
	bounds  []bounds      // by leaf
	nulls   []int64       // by column
	err     error
}

// NewWriter starts a file with the given columns.
func NewWriter(out io.Writer, fields []types.Field, opts WriterOptions) (*Writer, error) {
	compressor, err := codec.For(opts.Codec, opts.ZstdLevel)
	if err != nil {
		return nil, err
	}
	schema := schemaBuilder{elements: []footer.Element{{Name: "paimon_schema", Children: int32(len(fields))}}, iceberg: opts.Iceberg}
	firstLeaf := make([]int, len(fields)+1)
	for i, f := range fields {
		schema.column = i
		if err := schema.field(f); err != nil {
			return nil, err
		}
		firstLeaf[i+1] = len(schema.leaves)
	}
	w := &Writer{
		out:        output{to: out},
		compressor: compressor,
		groupBytes: int(cmp.Or(max(opts.RowGroupBytes, 0), defaultRowGroupBytes)),
		leaves:     schema.leaves,
		sizes:      make([]int, len(fields)),
		meta:       footer.File{Version: 1, Schema: schema.elements, CreatedBy: createdBy},
		bounds:     make([]bounds, len(schema.leaves)),
		nulls:      make([]int64, len(fields)),
	}
	w.planChunks(fields, firstLeaf, opts)
	if w.ampleBytes = max(ampleGroupBytes, ampleChunkBytes*len(w.chunks)); opts.FullGroups {
		w.ampleBytes = w.groupBytes
	}
	return w, nil
}

func (w *Writer) planChunks(fields []types.Field, firstLeaf []int, opts WriterOptions) {
	pageBytes := min(max(w.groupBytes/(4*len(w.leaves)+1), 4<<10), maxPageBytes)
	byLeaf := make([]*chunkWriter, len(w.leaves))
	for i, f := range fields {
		w.types = append(w.types, f.Type.Arrow())
		from := i
		if j, ok := opts.CopyOf[i]; ok && fields[j].Type.Equal(f.Type) {
			from = j
		}
		for l := firstLeaf[from]; l < firstLeaf[from+1]; l++ {
			if byLeaf[l] == nil {
				byLeaf[l] = newChunkWriter(&w.leaves[l], &w.compressor, pageBytes, !opts.NoDeltas)
				w.chunks = append(w.chunks, byLeaf[l])
			}
			w.sourceOf = append(w.sourceOf, byLeaf[l])
		}
	}
}

// Write adds rows, and keeps no reference to them. After an error the file cannot be finished.
func (w *Writer) Write(b column.Batch) error {
	if w.err == nil {
		w.err = w.check(b)
	}
	if w.err != nil || b.Rows == 0 {
		return w.err
	}
	pieceBytes := int64(min(w.groupBytes/4, 2*compressBytes))
	rows := int(max(1, int64(b.Rows)*pieceBytes/max(b.Bytes(), 1)))
	for from := 0; from < b.Rows && w.err == nil; from += rows {
		w.err = w.writePiece(b.Slice(from, min(from+rows, b.Rows)))
	}
	return w.err
}

func (w *Writer) check(b column.Batch) error {
	if len(b.Columns) != len(w.types) {
		return errs.New(errs.Invalid, "write %d columns to a file of %d", len(b.Columns), len(w.types))
	}
	for i, c := range b.Columns {
		if c.Len() != b.Rows || !arrow.TypeEqual(c.DataType(), w.types[i]) {
			return errs.New(errs.Invalid, "column %d has %d rows of %s, not %d of %s",
				i, c.Len(), c.DataType(), b.Rows, w.types[i])
		}
	}
	return nil
}

func (w *Writer) writePiece(b column.Batch) error {
	for i, c := range b.Columns {
		w.sizes[i] = int(column.Batch{Columns: b.Columns[i : i+1], Rows: b.Rows}.Bytes())
		if valid := bufferOf(c.Data(), 0); valid != nil {
			w.nulls[i] += int64(b.Rows - bitutil.CountSetBits(valid, c.Data().Offset(), b.Rows))
		}
	}
	encode := startEach(w.chunks,
		func(c *chunkWriter) int { return w.sizes[c.leaf.column] },
		func(c *chunkWriter) error { return c.write(b.Columns[c.leaf.column].Data(), w.sizes[c.leaf.column]) })
	// While the other cores encode, the last row group leaves, faster than this one grows.
	w.out.drain(2 * (w.held - w.heldBefore))
	w.heldBefore = w.held
	if err := encode(); err != nil {
		return err
	}
	w.groupRows += int64(b.Rows)
	if w.collect(); w.rawBytes-w.roundBytes >= min(compressBytes, w.groupBytes/4) {
		if err := w.nextRound(); err != nil {
			return err
		}
	}
	if w.held+w.rawBytes+w.openBytes()+w.out.queued >= w.groupBytes {
		w.out.drain(w.out.queued)
		if err := w.endRound(); err != nil {
			return err
		}
	}
	if w.held >= w.ampleBytes || w.held+w.rawBytes+w.openBytes() >= w.groupBytes {
		return w.endRowGroup()
	}
	return w.out.err
}

// collect takes the chunks' new pages into account.
func (w *Writer) collect() {
	for _, c := range w.chunks {
		for _, p := range c.fresh {
			if p.stored != nil {
				w.hold(p)
				continue
			}
			w.waiting, w.rawBytes, c.waiting = append(w.waiting, p), w.rawBytes+len(p.raw), c.waiting+p.input
		}
		clear(c.fresh)
		c.fresh = c.fresh[:0]
	}
}

// hold counts a page that has been compressed.
func (w *Writer) hold(p *page) {
	c, size := p.chunk, len(p.stored)
	w.held, c.held = w.held+size, c.held+size
	c.inputBytes, c.storedBytes = c.inputBytes+int64(p.input), c.storedBytes+int64(size)
}

func (w *Writer) openBytes() (bytes int) {
	for _, c := range w.chunks {
		page, dictionary := c.size()
		bytes += page + dictionary
	}
	return bytes
}

// nextRound ends one round of compression, and starts another on the pages that wait.
func (w *Writer) nextRound() error {
	if err := w.endRound(); err != nil {
		return err
	}
	w.compressing, w.waiting, w.roundBytes = w.waiting, nil, w.rawBytes
	w.finishRound = startEach(w.compressing,
		func(p *page) int { return len(p.raw) },
		func(p *page) error { return p.compress(&w.compressor) })
	return nil
}

func (w *Writer) endRound() error {
	if w.finishRound == nil {
		return nil
	}
	err := w.finishRound()
	for _, p := range w.compressing {
		p.chunk.waiting -= p.input
		w.hold(p)
	}
	w.finishRound, w.compressing, w.rawBytes, w.roundBytes = nil, nil, w.rawBytes-w.roundBytes, 0
	return err
}

// Size estimates the size of the file if it were closed now.
func (w *Writer) Size() int64 {
	const metaPerChunk = 120
	size := w.out.size + int64(metaPerChunk*len(w.leaves)*(len(w.written)+1))
	for _, c := range w.sourceOf {
		size += int64(c.estimate())
	}
	return size
}

func (w *Writer) endRowGroup() error {
	open := func(c *chunkWriter) int { page, _ := c.size(); return page }
	if err := forEach(w.chunks, open, (*chunkWriter).endChunk); err != nil {
		return err
	}
	w.collect()
	if err := w.nextRound(); err != nil {
		return err
	}
	w.out.drain(w.out.queued)
	if err := w.endRound(); err != nil {
		return err
	}
	w.out.begin()
	group := footer.RowGroup{Rows: w.groupRows, Offset: w.out.size, Chunks: make([]footer.Chunk, len(w.leaves))}
	metas := make([]chunkMeta, len(w.leaves))
	for i, c := range w.sourceOf {
		metas[i] = describeChunk(&w.leaves[i], c.pages, w.compressor.ID, w.out.size)
		for _, p := range c.pages {
			w.out.enqueue(p.stored)
		}
		w.bounds[i].include(metas[i].bounds)
		group.Chunks[i].Column = metas[i].column
		group.UncompressedSize += metas[i].column.UncompressedSize
		group.CompressedSize += metas[i].column.CompressedSize
		metas[i].bounds = bounds{}
	}
	for _, c := range w.chunks {
		c.pages, c.held = nil, 0
	}
	w.meta.RowGroups, w.written = append(w.meta.RowGroups, group), append(w.written, metas)
	w.meta.Rows += w.groupRows
	w.groupRows, w.held, w.heldBefore = 0, 0, 0
	return w.out.err
}

var errClosed = errors.New("the data file is closed")

// Close finishes the file. It does not close the underlying writer.
func (w *Writer) Close() (Summary, error) {
	if w.err == nil && w.groupRows > 0 {
		w.err = w.endRowGroup()
	}
	if w.err == nil {
		w.err = w.writeFooter()
	}
	if w.err != nil {
		return Summary{}, w.err
	}
	w.err = errClosed
	return Summary{Rows: w.meta.Rows, Size: w.out.size, Stats: w.stats()}, nil
}

func (w *Writer) writeFooter() error {
	w.out.begin()
	var indexes [][]byte
	for g, metas := range w.written {
		for i, m := range metas {
			chunk := &w.meta.RowGroups[g].Chunks[i]
			chunk.ColumnIndexOffset, chunk.ColumnIndexLength = w.out.place(m.columnIndex)
			indexes = append(indexes, m.columnIndex, m.offsetIndex)
		}
	}
	for g, metas := range w.written {
		for i, m := range metas {
			chunk := &w.meta.RowGroups[g].Chunks[i]
			chunk.OffsetIndexOffset, chunk.OffsetIndexLength = w.out.place(m.offsetIndex)
		}
	}
	w.meta.SealIndexes(indexes)
	w.meta.ColumnOrders = slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, len(w.leaves))
	tail := footer.AppendSealed(borrow(128 * len(w.leaves))[:0], w.meta)
	defer giveBack(tail)
	w.out.write(tail)
	w.out.write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(tail))), footer.Magic...))
	return w.out.finish()
}

func (w *Writer) stats() []types.Stats {
	stats := make([]types.Stats, len(w.nulls))
	for i := range w.leaves {
		if l := &w.leaves[i]; len(l.steps) == 1 && !hasNaN(l.typ, w.bounds[i]) {
			s := &stats[l.column]
			s.Min, s.Max = w.bounds[i].min, w.bounds[i].max
		}
	}
	for i, n := range w.nulls {
		stats[i].Nulls = n
	}
	return stats
}
