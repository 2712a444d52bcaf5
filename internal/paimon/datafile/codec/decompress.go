package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/tarnlake/tarn/internal/errs"
)

var errSize = errors.New("the size is not the one in the page header")

// Decompress fills dst, which must have exactly the uncompressed size. It may overwrite dst's
// spare capacity.
func Decompress(id format.CompressionCodec, dst, src []byte) error {
	var n int
	var err error
	switch id {
	case format.Zstd:
		n, err = readZstd(dst, src)
	case format.Snappy:
		if n, err = s2.DecodedLen(src); err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case format.Gzip:
		n, err = readGzip(dst, src)
	case format.Brotli:
		n, err = readStream(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(src, dst)
	case format.Lz4: // Java frames it as Hadoop does; old C++ writers did not
		if n, err = readHadoopLZ4(dst, src); err != nil {
			n, err = lz4.UncompressBlock(src, dst)
		}
	case format.LZO:
		return errs.New(errs.Unsupported, "LZO compression is not supported")
	default:
		return fmt.Errorf("unknown compression codec %d", id)
	}
	if err == nil && n != len(dst) {
		err = errSize
	}
	if err != nil {
		return fmt.Errorf("decompress %s: %v", id, err)
	}
	return nil
}

// The decoder has a channel of states, so it is made before any testing/synctest bubble can own it.
var zstdDecoder, errZstdDecoder = zstd.NewReader(nil,
	zstd.WithDecoderConcurrency(runtime.NumCPU()), zstd.WithDecodeAllCapLimit(true))

func readZstd(dst, src []byte) (n int, err error) {
	if errZstdDecoder != nil {
		return 0, errZstdDecoder
	}
	out, err := zstdDecoder.DecodeAll(src, dst[:0])
	copy(dst, out) // free, unless the decoder moved to a buffer of its own
	return len(out), err
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func readGzip(dst, src []byte) (int, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return 0, err
	}
	return readStream(dst, r)
}

// readStream goes on to the end of r, where a stream checks its own checksum.
func readStream(dst []byte, r io.Reader) (int, error) {
	n, err := io.ReadFull(r, dst)
	if err != nil {
		return n, err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return n + int(extra), err
}

// readHadoopLZ4 reads frames, each an uncompressed size and then blocks that start with their own
// compressed size.
func readHadoopLZ4(dst, src []byte) (n int, err error) {
	for frameEnd := 0; len(src) > 0; {
		if len(src) < 4 {
			return 0, errSize
		}
		size := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		if n == frameEnd {
			frameEnd += size
			continue
		}
		if size > len(src) || frameEnd > len(dst) {
			return 0, errSize
		}
		got, err := lz4.UncompressBlock(src[:size], dst[n:frameEnd])
		if err != nil {
			return 0, err
		}
		n, src = n+got, src[size:]
	}
	return n, nil
}
