// Package codec compresses and decompresses Parquet pages. Everything in it is safe for
// goroutines, and compression state is shared by all files.
package codec

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/tarnlake/tarn/internal/errs"
)

// Compressor writes one codec.
type Compressor struct {
	ID format.CompressionCodec

	// Compress returns the compressed form of src, in buffer's memory if that has room.
	Compress func(buffer, src []byte) ([]byte, error)

	// Quick is Compress without the search for repeats, and Verbatim only puts a frame around src.
	// They are nil unless the codec has such forms and the level asks for speed.
	Quick, Verbatim func(buffer, src []byte) ([]byte, error)
}

// For returns the compressor for a value of Paimon's file.compression; the default is zstd.
func For(name string, zstdLevel int) (Compressor, error) {
	switch strings.ToLower(name) {
	case "", "zstd":
		pool := &zstdEncoders[zstd.EncoderLevelFromZstd(zstdLevel)]
		c := Compressor{ID: format.Zstd, Compress: func(buffer, src []byte) ([]byte, error) {
			if len(src) <= maxRawBytes {
				return rawFrame(buffer, src), nil
			}
			return compressZstd(pool, zstdLevel, buffer, src)
		}}
		if zstdLevel <= 1 {
			c.Quick, c.Verbatim = compressHuffman, frameVerbatim
		}
		return c, nil
	case "snappy":
		return Compressor{ID: format.Snappy, Compress: func(buffer, src []byte) ([]byte, error) {
			return s2.EncodeSnappy(buffer[:cap(buffer)], src), nil
		}}, nil
	case "gzip":
		return Compressor{ID: format.Gzip, Compress: compressGzip}, nil
	case "lz4", "lz4_raw": // Parquet has deprecated the framed form, which readers disagree on
		return Compressor{ID: format.Lz4Raw, Compress: compressLZ4}, nil
	case "none", "uncompressed":
		return Compressor{ID: format.Uncompressed, Compress: func(_, src []byte) ([]byte, error) { return src, nil }}, nil
	default:
		return Compressor{}, errs.New(errs.Unsupported,
			"file.compression %q is not supported; use zstd, snappy, gzip, lz4 or none", name)
	}
}

// zstdEncoders holds idle encoders by level.
var zstdEncoders [zstd.SpeedBestCompression + 1]sync.Pool

func compressZstd(pool *sync.Pool, level int, buffer, src []byte) (out []byte, err error) {
	e, ok := pool.Get().(*zstd.Encoder)
	if !ok {
		e, err = zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(level)),
			zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(512<<10),
			zstd.WithEncoderCRC(false), // the page has its own
			zstd.WithZeroFrames(true),
			zstd.WithAllLitEntropyCompression(true), // halves hex and digits, which have no matches
		)
		if err != nil {
			return nil, err
		}
	}
	defer pool.Put(e)
	// EncodeAll would make a channel, and tie the encoder to its caller's testing/synctest bubble.
	frame := bytes.NewBuffer(buffer[:0])
	e.ResetContentSize(frame, int64(len(src)))
	if _, err = e.Write(src); err == nil {
		err = e.Close()
	}
	return frame.Bytes(), err
}

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compressGzip(buffer, src []byte) ([]byte, error) {
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	out := bytes.NewBuffer(buffer[:0])
	w.Reset(out)
	if _, err := w.Write(src); err != nil {
		return nil, err
	}
	err := w.Close()
	return out.Bytes(), err
}

func compressLZ4(buffer, src []byte) ([]byte, error) {
	bound := lz4.CompressBlockBound(len(src))
	buffer = slices.Grow(buffer[:0], bound)[:bound]
	n, err := lz4.CompressBlock(src, buffer, nil)
	return buffer[:n], err
}
