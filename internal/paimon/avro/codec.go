package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/therootcompany/xz"
)

// MaxBlockSize bounds what a damaged block can make us allocate. Writers cut blocks near 64 KiB.
const MaxBlockSize = 64 << 20

// ErrBlockSize says that a block is over MaxBlockSize.
var ErrBlockSize = fmt.Errorf("it holds more than %d MiB", MaxBlockSize>>20)

// A Transform compresses or decompresses src. The result may reuse the memory of buffer.
type Transform func(buffer, src []byte) ([]byte, error)

// The codecs of Avro, by their names in a file's header.
var (
	compressors = map[string]Transform{
		"null": copyBlock, "zstandard": compressZstd, "snappy": compressSnappy, "deflate": compressDeflate,
	}
	decompressors = map[string]Transform{
		"null": copyBlock, "zstandard": decompressZstd, "snappy": decompressSnappy,
		"deflate": stream(func(r io.Reader) (io.Reader, error) { return flate.NewReader(r), nil }),
		"bzip2":   stream(func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }),
		"xz":      stream(func(r io.Reader) (io.Reader, error) { return xz.NewReader(r, MaxBlockSize) }),
	}
)

// Compressor returns the codec of the given name, or nil if it cannot be written.
func Compressor(name string) Transform { return compressors[name] }

func copyBlock(buffer, src []byte) ([]byte, error) { return append(buffer[:0], src...), nil }

// One encoder and one decoder serve the process. Each keeps a pool of states, which would
// otherwise cost more to set up than a small commit's manifests cost to write.
var (
	zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(128<<10),
			zstd.WithLowerEncoderMem(true), zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), 4)))
	})
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		const widestWindow = 128 << 20 // that Java declares, at level 22, however small the block
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(widestWindow))
	})
)

// Both have a channel, so they are made before any testing/synctest bubble can own it. The encoder
// makes its own on first use. An error is kept, and comes back to whoever needs them.
func init() {
	if encoder, err := zstdEncoder(); err == nil {
		encoder.EncodeAll(nil, nil)
	}
	_, _ = zstdDecoder()
}

func compressZstd(buffer, src []byte) ([]byte, error) {
	if len(src) <= storedLimit {
		return appendStored(buffer[:0], src), nil
	}
	encoder, err := zstdEncoder()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(src, buffer[:0]), nil
}

func decompressZstd(buffer, src []byte) ([]byte, error) {
	if content, ok := storedContent(src); ok {
		return copyBlock(buffer, content)
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, buffer[:0])
}

func compressSnappy(buffer, src []byte) ([]byte, error) {
	return binary.BigEndian.AppendUint32(snappy.Encode(buffer[:cap(buffer)], src), crc32.ChecksumIEEE(src)), nil
}

func decompressSnappy(buffer, src []byte) ([]byte, error) {
	end := len(src) - crc32.Size
	if end < 0 {
		return nil, io.ErrUnexpectedEOF
	}
	if size, err := snappy.DecodedLen(src[:end]); err == nil && size > MaxBlockSize {
		return nil, ErrBlockSize
	}
	block, err := snappy.Decode(buffer[:cap(buffer)], src[:end])
	if err == nil && crc32.ChecksumIEEE(block) != binary.BigEndian.Uint32(src[end:]) {
		return nil, errors.New("its checksum is wrong")
	}
	return block, err
}

func compressDeflate(buffer, src []byte) ([]byte, error) {
	out := bytes.NewBuffer(buffer[:0])
	err := flate.StatelessDeflate(out, src, true, nil)
	return out.Bytes(), err
}

func stream(open func(io.Reader) (io.Reader, error)) Transform {
	return func(buffer, src []byte) ([]byte, error) {
		r, err := open(bytes.NewReader(src))
		if err != nil {
			return nil, err
		}
		out := bytes.NewBuffer(buffer[:0])
		n, err := out.ReadFrom(io.LimitReader(r, MaxBlockSize+1))
		if n > MaxBlockSize {
			return nil, ErrBlockSize
		}
		return out.Bytes(), err
	}
}
