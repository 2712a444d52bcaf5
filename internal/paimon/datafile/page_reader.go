package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/codec"
	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
)

var errPageSize = errors.New("the sizes in a page's header are wrong")

// pageReader steps through the pages of one chunk. What it returns is valid until the next page.
type pageReader struct {
	chunk  *footer.Column
	ours   bool   // so chunk lists every encoding, and has been checked
	whole  []byte // the file, if it is in memory
	window window
	raw    []byte // borrowed

	extents []extent     // the parts of the chunk to read, from the one that window is in
	index   *offsetIndex // nil if every page is read
	page    int          // the next one, in index
}

// dataPage is a data page of either version, uncompressed.
type dataPage struct {
	count              int // of levels
	encoding           format.Encoding
	reps, defs, values []byte
}

// header consumes the next page's header.
func (r *pageReader) header() (h footer.Page, err error) {
	w := &r.window
	var n int
	for want := 256; ; want = 4 * len(w.data) {
		if err := w.need(want); err != nil {
			return h, err
		}
		const maxHeader = 16 << 20 // old writers put whole values in a page's statistics
		h, n, err = footer.DecodePage(w.data)
		if !errors.Is(err, footer.ErrShort) || w.next == w.end || len(w.data) > maxHeader {
			break
		}
	}
	if err != nil {
		return h, fmt.Errorf("page header: %w", err)
	}
	w.data = w.data[n:]
	if h.CompressedSize < 0 || int64(h.CompressedSize) > w.remaining() {
		return h, errPageSize
	}
	return h, nil
}

// next returns the next page's header and its stored bytes, whose checksum it has verified.
func (r *pageReader) next() (h footer.Page, body []byte, err error) {
	if h, err = r.header(); err != nil {
		return h, nil, err
	}
	w, size := &r.window, int(h.CompressedSize)
	if err := w.need(size); err != nil {
		return h, nil, err
	}
	body, w.data = w.data[:size], w.data[size:]
	if h.CRC.Valid && uint32(h.CRC.V) != crc32.ChecksumIEEE(body) {
		return h, nil, errors.New("a page fails its checksum")
	}
	return h, body, nil
}

// decompress returns the size bytes that body stands for.
func (r *pageReader) decompress(body []byte, size int) ([]byte, error) {
	if r.chunk.Codec == format.Uncompressed || size == 0 && len(body) == 0 {
		if size != len(body) {
			return nil, errPageSize
		}
		return body, nil
	}
	// No checksum covers the size, so a large one must agree with the footer and be possible.
	const modest, maxRatio = 1 << 20, 1 << 15
	possible := size/maxRatio <= len(body) || r.chunk.Codec == format.Brotli // which has no such limit
	if size < 0 || size > modest && (int64(size) > r.chunk.UncompressedSize || !possible) {
		return nil, errPageSize
	}
	r.raw = resize(r.raw, size)
	return r.raw, codec.Decompress(r.chunk.Codec, r.raw, body)
}

func (r *pageReader) splitV1(h *footer.Page, body []byte, maxRep, maxDef uint8) (p dataPage, err error) {
	v1 := &h.Data.V
	p = dataPage{count: int(v1.Values), encoding: v1.Encoding}
	// No checksum covers the header, and a page can make sense in an encoding that is not its own.
	if r.ours && (!slices.Contains(r.chunk.Encodings, v1.Encoding) ||
		v1.DefinitionEncoding != format.RLE || v1.RepetitionEncoding != format.RLE) {
		return p, errors.New("a page has an encoding that the footer does not list")
	}
	if body, err = r.decompress(body, int(h.UncompressedSize)); err != nil {
		return p, err
	}
	if p.reps, body, err = cutLevels(body, v1.RepetitionEncoding, p.count, maxRep); err != nil {
		return p, err
	}
	p.defs, p.values, err = cutLevels(body, v1.DefinitionEncoding, p.count, maxDef)
	return p, err
}

func (r *pageReader) splitV2(h *footer.Page, body []byte) (p dataPage, err error) {
	v2 := &h.DataV2.V
	reps, defs := int(v2.RepetitionLength), int(v2.DefinitionLength)
	if reps < 0 || defs < 0 || reps+defs > len(body) {
		return p, errPageSize
	}
	p = dataPage{int(v2.Values), v2.Encoding, body[:reps], body[reps : reps+defs], body[reps+defs:]}
	if v2.Compressed.V || !v2.Compressed.Valid {
		p.values, err = r.decompress(p.values, int(h.UncompressedSize)-reps-defs)
	}
	return p, err
}

// cutLevels takes levels off the front of a version 1 page, and returns them in the hybrid form.
func cutLevels(page []byte, e format.Encoding, count int, maxLevel uint8) (levels, rest []byte, err error) {
	switch {
	case maxLevel == 0:
		return nil, page, nil
	case e == format.RLE:
		return cutPrefixed(page)
	case e != format.BitPacked:
		return nil, nil, fmt.Errorf("levels have the encoding %s", e)
	}
	// The deprecated encoding packs from the most significant bit down.
	width := bits.Len8(maxLevel)
	size := (count*width + 7) / 8
	if count < 0 || size > len(page) {
		return nil, nil, pack.ErrShort
	}
	unpacked := make([]uint8, count)
	for i := range count * width {
		unpacked[i/width] = unpacked[i/width]<<1 | uint8(bit(page, i^7))
	}
	return pack.AppendLevels(nil, unpacked, maxLevel)[4:], page[size:], nil
}

// cutPrefixed takes bytes that follow their length off the front of data.
func cutPrefixed(data []byte) (value, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, pack.ErrShort
	}
	value, rest = nextPlain(data)
	return value, rest, nil
}

func (r *pageReader) release() {
	giveBack(r.raw)
	giveBack(r.window.buffer)
	r.raw, r.window = nil, window{}
}
