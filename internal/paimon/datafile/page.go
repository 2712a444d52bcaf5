package datafile

import (
	"hash/crc32"
	"math"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/codec"
	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
)

const (
	// One in trialPages of a leaf's large pages finds out whether quick compression will do for
	// those that follow, from a sample.
	trialPages  = 64
	sampleBytes = 4 << 10

	// quickLoss is how much larger a page may be for being compressed quickly.
	quickLoss = 1.1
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

	effort *effort // of its leaf; nil for a small page
	trial  bool
	quick  bool // the outcome of a trial
}

// effort is what a leaf has learnt about compressing its pages. It changes only between rounds of
// compression, so that a file does not depend on the order in which the cores finish.
type effort struct {
	pages int
	quick bool
}

// enlist has a page follow the leaf's last trial, or be the next.
func (e *effort) enlist(p *page) {
	if len(p.raw) >= 2*sampleBytes {
		p.effort, p.trial = e, e.pages%trialPages == 0
		e.pages++
	}
}

func (p *page) compress(c codec.Compressor) error {
	if len(p.raw) > math.MaxInt32/4*3 {
		return errs.New(errs.Invalid, "a value of nearly %d bytes is too large for a Parquet page", len(p.raw))
	}
	buffer := borrow(len(p.raw) + len(p.raw)/8 + 64)
	defer giveBack(buffer)
	compress := c.Compress
	if p.effort != nil && p.effort.quick && !p.trial {
		compress = c.Quick
	}
	body, err := compress(buffer, p.raw)
	if err != nil {
		return err
	}
	p.store(body)
	if p.trial && c.Quick != nil {
		sample, err := c.Quick(buffer, p.raw[len(p.raw)-sampleBytes:])
		if err != nil {
			return err
		}
		p.quick = float64(len(sample))/sampleBytes <= quickLoss*float64(len(body))/float64(len(p.raw))
	}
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
