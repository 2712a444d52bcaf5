package datafile

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/codec"
)

const (
	// One in trialPages of a leaf's pages finds out how much compression is worth to those that follow.
	trialPages  = 32
	sampleBytes = 4 << 10

	// A shorter page is mostly runs, and costs little either way.
	minTrialBytes = 256

	// A shorter chunk would gain less than its part of the footer takes, and zstd's tables for such
	// chunks would be a third of the work on a small file.
	minChunkBytes = 512

	// How much larger a page may be for being compressed quickly, or not at all.
	quickLoss    = 1.1
	verbatimLoss = 1.08
)

// method is one of a codec's ways to compress.
type method uint8

const (
	thorough method = iota
	quick
	verbatim
)

func (m method) of(c *codec.Compressor) func(buffer, src []byte) ([]byte, error) {
	switch m {
	case quick:
		return c.Quick
	case verbatim:
		return c.Verbatim
	}
	return c.Compress
}

// effort is what a leaf has learnt about compressing its pages. It depends on that leaf's values
// alone, so a file does not depend on the order in which the cores finish.
type effort struct {
	pages int

	// Of the last trial:
	method   method
	encoding format.Encoding
	size     int
}

// apply gives a data page its method. It compresses the page too if that is next to no work, or a
// trial, which also tells Writer.Size what to expect of those that wait.
func (e *effort) apply(p *page, c *codec.Compressor) error {
	if len(p.raw) < minTrialBytes {
		return p.compress(c)
	}
	if e.pages++; e.pages%trialPages == 1 {
		return e.try(p, c)
	}
	if p.header.Data.V.Encoding == e.encoding && len(p.raw) <= 2*e.size && e.size <= 2*len(p.raw) {
		p.method = e.method
	}
	if p.method == verbatim {
		return p.compress(c)
	}
	return nil
}

// spareSmall leaves the pages of a very small chunk as they are.
func spareSmall(pages []*page, c *codec.Compressor) {
	size := 0
	for _, p := range pages {
		size += len(p.raw)
	}
	if size < minChunkBytes && c.Verbatim != nil {
		for _, p := range pages {
			p.method = verbatim
		}
	}
}

func (e *effort) try(p *page, c *codec.Compressor) error {
	if c.Quick == nil {
		return p.compress(c)
	}
	e.encoding, e.size = p.header.Data.V.Encoding, len(p.raw)
	sample := p.raw[max(0, e.size-sampleBytes):]
	buffer := borrow(2 * len(sample))
	defer giveBack(buffer)
	coded, err := c.Quick(buffer, sample)
	if err != nil {
		return err
	}
	quickSize := float64(len(coded)) / float64(len(sample)) * float64(e.size)
	if err := p.compress(c); err != nil {
		return err
	}
	switch least := float64(p.header.CompressedSize); {
	case float64(e.size) <= verbatimLoss*least:
		e.method = verbatim
	case quickSize <= quickLoss*least:
		e.method = quick
	default:
		e.method = thorough
	}
	return nil
}
