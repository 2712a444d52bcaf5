package datafile

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
)

// A decoder gathers the values of one leaf, without its nulls, from any number of pages.
type decoder interface {
	parseDictionary(plain []byte, count int) (*entries, error)
	setDictionary(d *entries)
	setPage(e format.Encoding, data []byte) error

	// widest returns roughly the most bytes that the page's next values add to the batch, each.
	widest() int

	// begin starts a batch that is likely to have the given number of values.
	begin(expected int)
	read(n int) error
	skip(n int) error
	size() int

	// finish hands the batch over, in the canonical form of its type.
	finish() (dense, error)
}

// entries is a dictionary, which decoders of one chunk share. Words have no offsets.
type entries struct {
	byteValues
	longest int
}

// dense is values without gaps for nulls, in memory that nothing else refers to.
type dense struct {
	width   int // of each value in data, a byte for a boolean; 0 where there are offsets
	data    []byte
	offsets []int32
}

var errIndex = errors.New("an index lies outside the dictionary")

func errEncoding(e format.Encoding) error {
	return fmt.Errorf("a page has the encoding %d, which does not suit its type", e)
}

func isIndexes(e format.Encoding) bool {
	return e == format.RLEDictionary || e == format.PlainDictionary //nolint:staticcheck // Java writes it
}

// indexReader reads the indexes of a dictionary-encoded page.
type indexReader struct {
	runs  pack.Hybrid
	block []int32
}

func (r *indexReader) reset(page []byte) error { return r.runs.Reset(page[1:], int(page[0])) }

// next returns up to n indexes, which are valid until the next call.
func (r *indexReader) next(n int) ([]int32, error) {
	r.block = r.block[:0]
	block := extend(&r.block, min(n, blockValues))
	return block, r.runs.Read(block)
}

// unsplit turns BYTE_STREAM_SPLIT into PLAIN, in buffer's memory if that has room.
func unsplit(buffer, data []byte, width int) ([]byte, error) {
	if len(data)%width != 0 {
		return nil, pack.ErrShort
	}
	buffer = buffer[:0]
	plain, n := extend(&buffer, len(data)), len(data)/width
	for stream := range width {
		for i, b := range data[stream*n : (stream+1)*n] {
			plain[i*width+stream] = b
		}
	}
	return plain, nil
}

// wordDecoder serves BOOLEAN, INT32 and FLOAT as int32, and INT64 and DOUBLE as int64.
type wordDecoder[T pack.Word] struct {
	boolean bool
	convert func([]T) (dense, error) // nil if the values are canonical as they are

	encoding   format.Encoding
	plain      []byte
	unsplit    []byte
	indexes    indexReader
	deltas     pack.Delta[T]
	dictionary []T

	values []T
	last   int // values in the last batch
}

func (d *wordDecoder[T]) parseDictionary(plain []byte, count int) (*entries, error) {
	if d.boolean || count < 0 || count > len(plain)/sizeOf[T]() {
		return nil, errPageSize
	}
	data := cast[byte](make([]T, count))
	copy(data, plain)
	return &entries{byteValues: byteValues{data: data}}, nil
}

func (d *wordDecoder[T]) setDictionary(e *entries) { d.dictionary = cast[T](e.data) }

func (d *wordDecoder[T]) setPage(e format.Encoding, data []byte) (err error) {
	d.encoding = e
	switch {
	case d.boolean && e == format.Plain:
		d.indexes.runs.ResetBits(data)
	case d.boolean && e == format.RLE:
		if data, _, err = cutPrefixed(data); err == nil {
			err = d.indexes.runs.Reset(data, 1)
		}
	case d.boolean:
		err = errEncoding(e)
	case e == format.Plain:
		d.plain = data
	case e == format.ByteStreamSplit:
		d.unsplit, err = unsplit(d.unsplit, data, sizeOf[T]())
		d.encoding, d.plain = format.Plain, d.unsplit
	case isIndexes(e):
		err = d.indexes.reset(data)
	case e == format.DeltaBinaryPacked:
		err = d.deltas.Reset(data)
	default:
		err = errEncoding(e)
	}
	return err
}

func (d *wordDecoder[T]) widest() int { return sizeOf[T]() }
func (d *wordDecoder[T]) size() int   { return len(d.values) * sizeOf[T]() }

func (d *wordDecoder[T]) begin(expected int) {
	if d.last > expected { // a list
		expected = d.last + d.last/8
	}
	if d.values == nil {
		d.values = column.Uninitialized[T](expected)[:0]
	}
}

func (d *wordDecoder[T]) read(n int) error {
	out := extend(&d.values, n)
	switch {
	case d.boolean:
		return d.indexes.runs.Read(cast[int32](out))
	case d.encoding == format.Plain:
		size := copy(cast[byte](out), d.plain)
		if d.plain = d.plain[size:]; size < n*sizeOf[T]() {
			return pack.ErrShort
		}
		return nil
	case d.encoding == format.DeltaBinaryPacked:
		return d.deltas.Read(out)
	default:
		return d.lookUp(out)
	}
}

func (d *wordDecoder[T]) skip(n int) (err error) {
	switch {
	case d.boolean || isIndexes(d.encoding):
		return d.indexes.runs.Skip(n)
	case d.encoding == format.Plain:
		d.plain, err = skipBytes(d.plain, n*sizeOf[T]())
		return err
	}
	// Each value depends on all before it.
	block := borrow(min(n, blockValues) * sizeOf[T]())
	defer giveBack(block)
	for ; n > 0 && err == nil; n -= blockValues {
		err = d.deltas.Read(cast[T](block)[:min(n, blockValues)])
	}
	return err
}

func skipBytes(data []byte, n int) ([]byte, error) {
	if n > len(data) {
		return nil, pack.ErrShort
	}
	return data[n:], nil
}

func (d *wordDecoder[T]) lookUp(out []T) error {
	dictionary := d.dictionary
	for len(out) > 0 {
		index, n, err := d.indexes.runs.SkipRun(len(out))
		if err != nil {
			return err
		}
		if n > 0 {
			if uint(index) >= uint(len(dictionary)) {
				return errIndex
			}
			fill(out[:n], dictionary[index])
			out = out[n:]
			continue
		}
		indexes, err := d.indexes.next(len(out))
		if err != nil {
			return err
		}
		run := out[:len(indexes)]
		for i, index := range indexes {
			if uint(index) >= uint(len(dictionary)) {
				return errIndex
			}
			run[i] = dictionary[index]
		}
		out = out[len(run):]
	}
	return nil
}

func (d *wordDecoder[T]) finish() (dense, error) {
	values := d.values
	d.last = len(values)
	if d.convert == nil {
		d.values = nil
		return denseOf(values), nil
	}
	d.values = values[:0]
	return d.convert(values)
}

func denseOf[T any](values []T) dense { return dense{width: sizeOf[T](), data: cast[byte](values)} }
