package avro

import (
	"encoding/binary"
	"math/rand/v2"
	"sync"

	"github.com/tarnlake/tarn/internal/errs"
)

const targetBlockSize = 64000 // as in Java

// AppendLong appends an int or a long.
func AppendLong[T int | int32 | int64](dst []byte, v T) []byte {
	return binary.AppendVarint(dst, int64(v))
}

// AppendBytes appends bytes or a string.
func AppendBytes[T string | []byte](dst []byte, v T) []byte {
	return append(AppendLong(dst, len(v)), v...)
}

// AppendArray appends an array or a map, in one run.
func AppendArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) > 0 {
		dst = AppendLong(dst, len(items))
	}
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return append(dst, 0)
}

// Writer builds a container file in memory.
type Writer struct {
	compress Transform
	marker   [MarkerSize]byte
	file     []byte
	block    []byte // records not yet compressed
	count    int    // of them
}

var compressed = sync.Pool{New: func() any { return new([]byte) }}

// NewWriter starts a file, whose header also gets the given pairs. The codec has a Compressor.
func NewWriter(schema, codec string, header ...[2]string) Writer {
	w := Writer{compress: Compressor(codec), block: make([]byte, 0, 1024)}
	binary.LittleEndian.PutUint64(w.marker[:], rand.Uint64())
	binary.LittleEndian.PutUint64(w.marker[8:], rand.Uint64())
	w.file = append(make([]byte, 0, len(schema)+1024), Magic...)
	w.file = AppendArray(w.file, append([][2]string{{"avro.schema", schema}, {"avro.codec", codec}}, header...),
		func(dst []byte, pair [2]string) []byte { return AppendBytes(AppendBytes(dst, pair[0]), pair[1]) })
	w.file = append(w.file, w.marker[:]...)
	return w
}

// Begin returns the buffer to which the next record is appended.
func (w *Writer) Begin() []byte { return w.block }

// End takes back the buffer of Begin.
func (w *Writer) End(block []byte) error {
	if len(block) > MaxBlockSize {
		return errs.New(errs.Invalid, "a row of metadata is too large: %w", ErrBlockSize)
	}
	w.block = block
	w.count++
	if len(block) < targetBlockSize {
		return nil
	}
	return w.flush()
}

// Sizes returns the bytes of the file so far, and of the records that are yet to be compressed.
func (w *Writer) Sizes() (stored, waiting int) { return len(w.file), len(w.block) }

// Finish returns the file.
func (w *Writer) Finish() ([]byte, error) {
	if err := w.flush(); err != nil {
		return nil, err
	}
	return w.file, nil
}

func (w *Writer) flush() (err error) {
	if w.count == 0 {
		return nil
	}
	buffer := compressed.Get().(*[]byte)
	defer compressed.Put(buffer)
	if *buffer, err = w.compress(*buffer, w.block); err != nil {
		return err
	}
	w.file = append(AppendBytes(AppendLong(w.file, w.count), *buffer), w.marker[:]...)
	w.block, w.count = w.block[:0], 0
	return nil
}
