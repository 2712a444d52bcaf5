package datafile

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
)

var errTooLarge = errs.New(errs.Unsupported, "a row holds more than 2 GiB in one column")

// byteValues is values as Arrow lays them out. data keeps maxShortText bytes of spare capacity.
type byteValues struct {
	offsets []int32
	data    []byte
}

func (v *byteValues) at(i int) []byte { return v.data[v.offsets[i]:v.offsets[i+1]] }

func (v *byteValues) len() int { return len(v.offsets) - 1 }

// reserve makes room for more bytes.
func (v *byteValues) reserve(bytes int) error {
	if len(v.data)+bytes > math.MaxInt32 {
		return errTooLarge
	}
	v.data = slices.Grow(v.data, bytes+maxShortText)
	return nil
}

// appendPlain takes n values off the front of plain. A width of 0 means that each has a length.
func (v *byteValues) appendPlain(plain []byte, n, width int) (rest []byte, err error) {
	if n < 0 || n > len(plain)/cmp.Or(width, 4) {
		return nil, pack.ErrShort
	}
	at := len(v.data)
	ends := extend(&v.offsets, n)
	if width > 0 {
		for i := range ends {
			ends[i] = int32(at + (i+1)*width)
		}
		return v.appendData(plain, n*width)
	}
	for {
		var taken int
		if taken, plain = v.appendShortPlain(ends, plain); taken == len(ends) {
			return plain, nil
		}
		value, rest, err := cutPrefixed(plain)
		if err == nil && len(v.data)+len(value) > v.room() {
			err = v.reserve(min(len(plain), len(value)*(len(ends)-taken)))
		}
		if err != nil {
			return nil, err
		}
		v.data = append(v.data, value...)
		ends[taken] = int32(len(v.data))
		ends, plain = ends[taken+1:], rest
	}
}

// appendData takes bytes off the front of src, for values whose offsets are in place.
func (v *byteValues) appendData(src []byte, bytes int) (rest []byte, err error) {
	if bytes > len(src) {
		return nil, pack.ErrShort
	}
	if err := v.reserve(bytes); err != nil {
		return nil, err
	}
	v.data = append(v.data, src[:bytes]...)
	return src[bytes:], nil
}

// bytesDecoder serves BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY and INT96.
type bytesDecoder struct {
	width   int                              // 0 for BYTE_ARRAY
	convert func(*byteValues) (dense, error) // nil for text and bytes

	encoding          format.Encoding
	rest              []byte // the page's unread bytes
	unsplit           []byte
	indexes           indexReader
	lengths, prefixes pack.Delta[int32]
	previous          []byte // the last value of DELTA_BYTE_ARRAY
	dictionary        entries

	values              byteValues
	lastCount, lastSize int // of the last batch
}

func (d *bytesDecoder) parseDictionary(plain []byte, count int) (*entries, error) {
	e := &entries{byteValues: byteValues{offsets: []int32{0}, data: make([]byte, 0, len(plain)+maxShortText)}}
	if _, err := e.appendPlain(plain, count, d.width); err != nil {
		return nil, err
	}
	for i := range count {
		e.longest = max(e.longest, len(e.at(i)))
	}
	return e, nil
}

func (d *bytesDecoder) setDictionary(e *entries) { d.dictionary = *e }

func (d *bytesDecoder) setPage(e format.Encoding, data []byte) (err error) {
	d.encoding, d.rest, d.previous = e, data, d.previous[:0]
	switch {
	case e == format.Plain:
	case isIndexes(e):
		d.encoding = format.RLEDictionary
		err = d.indexes.reset(data)
	case e == format.ByteStreamSplit && d.width > 0:
		d.unsplit, err = unsplit(d.unsplit, data, d.width)
		d.encoding, d.rest = format.Plain, d.unsplit
	case e == format.DeltaLengthByteArray:
		err = d.cutDeltas(&d.lengths)
	case e == format.DeltaByteArray:
		if err = d.cutDeltas(&d.prefixes); err == nil {
			err = d.cutDeltas(&d.lengths)
		}
	default:
		err = errEncoding(e)
	}
	return err
}

func (d *bytesDecoder) cutDeltas(deltas *pack.Delta[int32]) (err error) {
	if err = deltas.Reset(d.rest); err == nil {
		d.rest, err = deltas.After()
	}
	return err
}

func (d *bytesDecoder) widest() int {
	switch d.encoding {
	case format.RLEDictionary:
		return 4 + d.dictionary.longest
	case format.DeltaByteArray: // each value may repeat all of the one before it
		return 4 + max(len(d.previous), len(d.rest)/16)
	default: // the values add up to no more than the page, which is in memory already
		return 4 + d.width
	}
}

func (d *bytesDecoder) size() int { return len(d.values.data) + 4*len(d.values.offsets) }

func (d *bytesDecoder) begin(expected int) {
	if d.values.offsets == nil {
		size := d.lastSize + d.lastSize/16
		if d.lastCount > expected { // a list
			expected = d.lastCount + d.lastCount/8
		}
		d.values.offsets = append(column.Uninitialized[int32](expected + 1)[:0], 0)
		d.values.data = column.Uninitialized[byte](size + maxShortText)[:0]
	}
}

// foresee sizes a first batch by its first values, so that it is not moved again and again as it grows.
func (d *bytesDecoder) foresee() {
	const sample, most = 256, 1 << 20
	if v := &d.values; d.lastCount == 0 && v.len() >= sample {
		d.lastCount = v.len()
		size := min(len(v.data)*(cap(v.offsets)-1)/v.len()*17/16, most)
		if size > v.room() && size > len(v.data) {
			v.data = append(column.Uninitialized[byte](size + maxShortText)[:0], v.data...)
		}
	}
}

func (d *bytesDecoder) read(n int) (err error) {
	d.foresee()
	switch d.encoding {
	case format.Plain:
		d.rest, err = d.values.appendPlain(d.rest, n, d.width)
		return err
	case format.DeltaLengthByteArray:
		return d.readLengths(n)
	}
	for ; n > 0 && err == nil; n -= blockValues {
		if d.encoding == format.DeltaByteArray {
			err = d.readPrefixed(min(n, blockValues))
		} else {
			err = d.lookUp(min(n, blockValues))
		}
	}
	return err
}

func (d *bytesDecoder) skip(n int) (err error) {
	switch {
	case d.encoding == format.RLEDictionary:
		return d.indexes.runs.Skip(n)
	case d.encoding == format.Plain && d.width > 0:
		d.rest, err = skipBytes(d.rest, n*d.width)
	case d.encoding == format.Plain:
		rest := d.rest
		for ; n > 0 && err == nil; n-- {
			_, rest, err = cutPrefixed(rest)
		}
		d.rest = rest
	default:
		// Deltas are read and forgotten, a few at a time since each may be as long as the page.
		const few = 32
		for values, size := len(d.values.offsets), len(d.values.data); n > 0 && err == nil; n -= few {
			err = d.read(min(n, few))
			d.values = byteValues{d.values.offsets[:values], d.values.data[:size]}
		}
	}
	return err
}

func (d *bytesDecoder) lookUp(n int) error {
	indexes, err := d.indexes.next(n)
	if err != nil {
		return err
	}
	ends := extend(&d.values.offsets, n)
	taken := d.values.appendShortEntries(ends, indexes, &d.dictionary)
	ends, indexes = ends[taken:], indexes[taken:]
	offsets, end := d.dictionary.offsets, len(d.values.data)
	for i, index := range indexes {
		if int(uint32(index))+1 >= len(offsets) {
			return errIndex
		}
		end += int(offsets[index+1] - offsets[index])
		ends[i] = int32(end)
	}
	if err := d.values.reserve(end - len(d.values.data)); err != nil {
		return err
	}
	for _, index := range indexes {
		d.values.data = append(d.values.data, d.dictionary.at(int(index))...)
	}
	return nil
}

var errLength = errors.New("a value has an impossible length")

func (d *bytesDecoder) readLengths(n int) (err error) {
	ends := extend(&d.values.offsets, n)
	if err := d.lengths.Read(ends); err != nil {
		return err
	}
	at, size := len(d.values.data), 0
	for i, length := range ends {
		if length < 0 || d.width > 0 && int(length) != d.width {
			return errLength
		}
		size += int(length)
		ends[i] = int32(at + size)
	}
	d.rest, err = d.values.appendData(d.rest, size)
	return err
}

func (d *bytesDecoder) readPrefixed(n int) error {
	d.indexes.block = d.indexes.block[:0]
	prefixes, ends := extend(&d.indexes.block, n), extend(&d.values.offsets, n)
	if err := errors.Join(d.prefixes.Read(prefixes), d.lengths.Read(ends)); err != nil {
		return err
	}
	for i, suffix := range ends {
		prefix := prefixes[i]
		if uint(prefix) > uint(len(d.previous)) || uint(suffix) > uint(len(d.rest)) ||
			d.width > 0 && int(prefix+suffix) != d.width {
			return errLength
		}
		d.previous, d.rest = append(d.previous[:prefix], d.rest[:suffix]...), d.rest[suffix:]
		if _, err := d.values.appendData(d.previous, len(d.previous)); err != nil {
			return err
		}
		ends[i] = int32(len(d.values.data))
	}
	return nil
}

func (d *bytesDecoder) finish() (dense, error) {
	values := d.values
	d.lastCount, d.lastSize = values.len(), len(values.data)
	if d.convert == nil {
		d.values = byteValues{}
		return dense{data: values.data, offsets: values.offsets}, nil
	}
	d.values = byteValues{offsets: values.offsets[:1], data: values.data[:0]}
	return d.convert(&values)
}
