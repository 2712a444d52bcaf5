package avro

import (
	"bytes"

	"github.com/tarnlake/tarn/internal/errs"
)

// A container file starts with Magic. Its header and each of its blocks end with the same marker.
const (
	Magic      = "Obj\x01"
	MarkerSize = 16
)

// Header is the start of a container file.
type Header struct {
	Schema     []byte // shares the memory of the input
	marker     [MarkerSize]byte
	decompress Transform
}

// ReadHeader reads the header that r starts with.
func ReadHeader(r *Reader) (h Header, err error) {
	if string(r.Take(int64(len(Magic)))) != Magic {
		return Header{}, errs.New(errs.Corrupt, "its %d bytes do not start as an Avro file does", len(r.Data))
	}
	codec := "null"
	for n := r.Items(); n > 0; n = r.Items() {
		for ; n > 0 && r.Err == nil; n-- {
			switch key, value := r.Bytes(), r.Bytes(); string(key) {
			case "avro.schema":
				h.Schema = value
			case "avro.codec":
				codec = string(value)
			}
		}
	}
	copy(h.marker[:], r.Take(MarkerSize))
	if h.decompress = decompressors[codec]; h.decompress == nil {
		r.Damaged("Avro has no codec %.40q", codec)
	}
	return h, r.Err
}

// Block is a run of records, as stored.
type Block struct {
	Records int64
	offset  int64
	data    []byte
}

// ReadBlock reads the block that r is at, which is at the given offset of its file.
func (h *Header) ReadBlock(r *Reader, offset int64) (Block, error) {
	b := Block{Records: r.Long(), offset: offset, data: r.Bytes()}
	if !bytes.Equal(r.Take(MarkerSize), h.marker[:]) || b.Records < 0 {
		return Block{}, errs.New(errs.Corrupt, "the Avro block at byte %d is cut short or overwritten", offset)
	}
	return b, nil
}

// Decompress returns a block's records. They may reuse the memory of buffer, but never the block's.
func (h *Header) Decompress(buffer []byte, b Block) ([]byte, error) {
	records, err := h.decompress(buffer, b.data)
	if err != nil {
		return nil, errs.New(errs.Corrupt, "decompress the Avro block at byte %d: %v", b.offset, err)
	}
	return records, nil
}
