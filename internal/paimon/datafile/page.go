package datafile

import (
	"hash/crc32"
	"math"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/codec"
	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
)

// page is an encoded page that waits for the end of its row group.
type page struct {
	header     footer.Page
	raw        []byte // borrowed; nil once compressed
	stored     []byte // the header and the compressed bytes
	headerSize int
	input      int // bytes of values and levels that went into it
	rows       int
	nulls      int
	bounds     bounds

	chunk  *chunkWriter
	method method
}

func (p *page) compress(c *codec.Compressor) error {
	if len(p.raw) > math.MaxInt32/4*3 {
		return errs.New(errs.Invalid, "a value of nearly %d bytes is too large for a Parquet page", len(p.raw))
	}
	buffer := borrow(len(p.raw) + len(p.raw)/8 + 64)
	defer giveBack(buffer)
	body, err := p.method.of(c)(buffer, p.raw)
	if err != nil {
		return err
	}
	p.store(body)
	giveBack(p.raw)
	p.raw = nil
	return nil
}

func (p *page) store(body []byte) {
	p.header.UncompressedSize, p.header.CompressedSize = int32(len(p.raw)), int32(len(body))
	p.header.CRC.Set(int32(crc32.ChecksumIEEE(body)))
	const maxHeader = 48
	header := footer.Append(make([]byte, 0, maxHeader), &p.header)
	// Unlike make, append does not clear the memory that it is about to fill.
	p.stored, p.headerSize = append(header, body...), len(header)
}
