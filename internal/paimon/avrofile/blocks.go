package avrofile

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/tarnlake/tarn/internal/paimon/avro"
)

// blocks walks through a file's blocks, and fetches each byte once.
type blocks struct {
	file      *File
	readAhead int64
	offset    int64  // of the next block
	window    []byte // what has been fetched from offset on
	buffer    []byte // backs window, once that has left the file's head
}

func (b *blocks) atEnd() bool { return b.offset == b.file.size }

// next returns a block that is valid until the next call.
func (b *blocks) next(ctx context.Context) (avro.Block, error) {
	if err := b.fetch(ctx, 2*binary.MaxVarintLen64); err != nil {
		return avro.Block{}, err
	}
	r := avro.Reader{Data: b.window}
	r.Long()
	// A size that the file cannot hold is left for ReadBlock to report.
	if size := r.Long(); size >= 0 && size < b.file.size-b.offset {
		if size > avro.MaxBlockSize {
			return avro.Block{}, fmt.Errorf("the Avro block at byte %d: %w", b.offset, avro.ErrBlockSize)
		}
		if err := b.fetch(ctx, int64(r.Pos)+size+avro.MarkerSize); err != nil {
			return avro.Block{}, err
		}
	}
	r = avro.Reader{Data: b.window}
	block, err := b.file.header.ReadBlock(&r, b.offset)
	b.offset, b.window = b.offset+int64(r.Pos), b.window[r.Pos:]
	return block, err
}

// fetch has the window hold n bytes, or the rest of the file.
func (b *blocks) fetch(ctx context.Context, n int64) error {
	rest := b.file.size - b.offset
	if int64(len(b.window)) >= min(n, rest) {
		return nil
	}
	if n = min(max(n, b.readAhead), rest); int64(len(b.buffer)) < n {
		b.buffer = make([]byte, n)
	}
	held := copy(b.buffer, b.window)
	b.window = b.buffer[:n]
	return b.file.readAt(ctx, b.window[held:], b.offset+int64(held))
}
