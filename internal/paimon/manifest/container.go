package manifest

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"sync"

	"github.com/tarnlake/tarn/internal/errs"
)

const (
	avroMagic       = "Obj\x01"
	markerSize      = 16
	targetBlockSize = 64000 // as in Java
)

// container is an Avro container file whose header has been read.
type container struct {
	file       reader
	marker     []byte
	plan       *step
	decompress transform
}

func (l *layout) open(data []byte) (container, error) {
	switch {
	case bytes.HasPrefix(data, []byte("ORC")):
		return container{}, errs.New(errs.Unsupported, "%s in ORC (manifest.format=orc) is not supported", l.name)
	case bytes.HasPrefix(data, []byte("PAR1")):
		return container{}, errs.New(errs.Unsupported, "%s in Parquet (manifest.format=parquet) is not supported", l.name)
	case !bytes.HasPrefix(data, []byte(avroMagic)):
		return container{}, errs.New(errs.Corrupt, "its %d bytes do not start as an Avro file does", len(data))
	}
	r := reader{data: data, pos: len(avroMagic)}
	var schema []byte
	codec := "null"
	for n := r.items(); n > 0; n = r.items() {
		for ; n > 0 && r.err == nil; n-- {
			switch key, value := r.string(), r.bytes(); key {
			case "avro.schema":
				schema = value
			case "avro.codec":
				codec = string(value)
			}
		}
	}
	marker := r.take(markerSize)
	if decompressors[codec] == nil {
		r.damaged("Avro has no codec %.40q", codec)
	}
	if r.err != nil {
		return container{}, r.err
	}
	plan, err := l.plan(schema)
	return container{file: r, marker: marker, plan: plan, decompress: decompressors[codec]}, err
}

// records calls read with r at the start of each record's fields, until it fails. Each block is
// decompressed over *buffer or, if buffer is nil, into memory of its own that records may keep.
func (c *container) records(r *reader, buffer *[]byte, read func() error) error {
	for c.file.left() > 0 {
		var reuse []byte
		if buffer != nil {
			reuse = *buffer
		}
		count, block, err := c.nextBlock(reuse)
		if err != nil {
			return err
		}
		if buffer != nil {
			*buffer = block
		}
		r.data, r.pos = block, 0
		for ; count > 0 && r.err == nil; count-- {
			if !r.present(c.plan) {
				break
			}
			if err := read(); err != nil {
				return err
			}
		}
		if r.left() > 0 {
			r.damaged("an Avro block has %d bytes after its last record", r.left())
		}
		if r.err != nil {
			return r.err
		}
	}
	return nil
}

func (c *container) nextBlock(buffer []byte) (count int64, block []byte, err error) {
	r, offset := &c.file, c.file.pos
	count, stored := r.long(), r.bytes()
	if !bytes.Equal(r.take(markerSize), c.marker) || count < 0 {
		return 0, nil, errs.New(errs.Corrupt, "the Avro block at byte %d is cut short or overwritten", offset)
	}
	if block, err = c.decompress(buffer, stored); err != nil {
		return 0, nil, errs.New(errs.Corrupt, "decompress the Avro block at byte %d: %v", offset, err)
	}
	return count, block, nil
}

// decodeAll returns the records of a file, which share no memory with data.
func decodeAll[T any](l *layout, data []byte, read func(r *reader, plan *step) T) ([]T, error) {
	c, err := l.open(data)
	if err != nil {
		return nil, err
	}
	var rows []T
	r := new(reader)
	err = c.records(r, nil, func() error {
		rows = append(rows, read(r, c.plan))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// containerWriter builds an Avro container file in memory.
type containerWriter struct {
	version  int32
	compress transform
	marker   [markerSize]byte
	file     []byte
	block    []byte // records not yet compressed
	count    int    // of them
}

var compressed = sync.Pool{New: func() any { return new([]byte) }}

func (l *layout) create(codec string) (containerWriter, error) {
	codec, err := avroCodec(codec)
	if err != nil {
		return containerWriter{}, err
	}
	w := containerWriter{version: l.version, compress: compressors[codec], block: make([]byte, 0, 1024)}
	binary.LittleEndian.PutUint64(w.marker[:], rand.Uint64())
	binary.LittleEndian.PutUint64(w.marker[8:], rand.Uint64())
	w.file = append(make([]byte, 0, len(l.schema)+1024), avroMagic...)
	w.file = appendArray(w.file, [][2]string{{"avro.schema", l.schema}, {"avro.codec", codec}},
		func(dst []byte, pair [2]string) []byte { return appendBytes(appendBytes(dst, pair[0]), pair[1]) })
	w.file = append(w.file, w.marker[:]...)
	return w, nil
}

// begin returns the buffer to which the fields of the next record are appended.
func (w *containerWriter) begin() []byte { return appendLong(w.block, w.version) }

// end takes back the buffer of begin.
func (w *containerWriter) end(block []byte) error {
	if len(block) > maxBlockSize {
		return errs.New(errs.Invalid, "a row of metadata is too large: %w", errBlockSize)
	}
	w.block = block
	w.count++
	if len(block) < targetBlockSize {
		return nil
	}
	return w.flush()
}

func (w *containerWriter) flush() (err error) {
	if w.count == 0 {
		return nil
	}
	buffer := compressed.Get().(*[]byte)
	defer compressed.Put(buffer)
	if *buffer, err = w.compress(*buffer, w.block); err != nil {
		return err
	}
	w.file = append(appendBytes(appendLong(w.file, w.count), *buffer), w.marker[:]...)
	w.block, w.count = w.block[:0], 0
	return nil
}

func encodeAll[T any](l *layout, rows []T, codec string, appendRow func([]byte, *T) []byte) ([]byte, error) {
	w, err := l.create(codec)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.end(appendRow(w.begin(), &rows[i]))
	}
	if err == nil {
		err = w.flush()
	}
	if err != nil {
		return nil, err
	}
	return w.file, nil
}
