package manifest

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
)

const targetBlockSize = 64000 // as in Java

// container is an Avro container file whose header has been read.
type container struct {
	avro.Header
	file avro.Reader
	plan *step
}

func (l *layout) open(data []byte) (container, error) {
	switch {
	case bytes.HasPrefix(data, []byte("ORC")):
		return container{}, errs.New(errs.Unsupported, "%s in ORC (manifest.format=orc) is not supported", l.name)
	case bytes.HasPrefix(data, []byte("PAR1")):
		return container{}, errs.New(errs.Unsupported, "%s in Parquet (manifest.format=parquet) is not supported", l.name)
	}
	r := avro.Reader{Data: data}
	header, err := avro.ReadHeader(&r)
	if err != nil {
		return container{}, err
	}
	plan, err := l.plan(header.Schema)
	return container{Header: header, file: r, plan: plan}, err
}

// records calls read with r at the start of each record's fields, until it fails. Each block is
// decompressed over *buffer or, if buffer is nil, into memory of its own that records may keep.
func (c *container) records(r *reader, buffer *[]byte, read func() error) error {
	for c.file.Left() > 0 {
		var reuse []byte
		if buffer != nil {
			reuse = *buffer
		}
		stored, err := c.ReadBlock(&c.file, int64(c.file.Pos))
		if err != nil {
			return err
		}
		block, err := c.Decompress(reuse, stored)
		if err != nil {
			return err
		}
		if buffer != nil {
			*buffer = block
		}
		r.Data, r.Pos = block, 0
		for count := stored.Records; count > 0 && r.Err == nil; count-- {
			if !r.present(c.plan) {
				break
			}
			if err := read(); err != nil {
				return err
			}
		}
		if r.Left() > 0 {
			r.Damaged("an Avro block has %d bytes after its last record", r.Left())
		}
		if r.Err != nil {
			return r.Err
		}
	}
	return nil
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
	compress avro.Transform
	marker   [avro.MarkerSize]byte
	file     []byte
	block    []byte // records not yet compressed
	count    int    // of them
}

var compressed = sync.Pool{New: func() any { return new([]byte) }}

// avroCodec returns the Avro name for a value of the option manifest.compression.
func avroCodec(option string) (string, error) {
	name := strings.ToLower(option)
	switch name {
	case "", "zstd":
		name = "zstandard"
	case "none", "uncompressed":
		name = "null"
	}
	if avro.Compressor(name) == nil {
		return "", errs.New(errs.Unsupported, "writing manifests with manifest.compression=%q is not supported", option)
	}
	return name, nil
}

func (l *layout) create(codec string) (containerWriter, error) {
	codec, err := avroCodec(codec)
	if err != nil {
		return containerWriter{}, err
	}
	w := containerWriter{version: l.version, compress: avro.Compressor(codec), block: make([]byte, 0, 1024)}
	binary.LittleEndian.PutUint64(w.marker[:], rand.Uint64())
	binary.LittleEndian.PutUint64(w.marker[8:], rand.Uint64())
	w.file = append(make([]byte, 0, len(l.schema)+1024), avro.Magic...)
	w.file = appendArray(w.file, [][2]string{{"avro.schema", l.schema}, {"avro.codec", codec}},
		func(dst []byte, pair [2]string) []byte { return appendBytes(appendBytes(dst, pair[0]), pair[1]) })
	w.file = append(w.file, w.marker[:]...)
	return w, nil
}

// begin returns the buffer to which the fields of the next record are appended.
func (w *containerWriter) begin() []byte { return appendLong(w.block, w.version) }

// end takes back the buffer of begin.
func (w *containerWriter) end(block []byte) error {
	if len(block) > avro.MaxBlockSize {
		return errs.New(errs.Invalid, "a row of metadata is too large: %w", avro.ErrBlockSize)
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
