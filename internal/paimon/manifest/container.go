package manifest

import (
	"bytes"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
)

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

// containerWriter starts each record with its version.
type containerWriter struct {
	avro.Writer
	version int32
}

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
	return containerWriter{avro.NewWriter(l.schema, codec), l.version}, nil
}

// begin returns the buffer to which the fields of the next record are appended.
func (w *containerWriter) begin() []byte { return avro.AppendLong(w.Begin(), w.version) }

func encodeAll[T any](l *layout, rows []T, codec string, appendRow func([]byte, *T) []byte) ([]byte, error) {
	w, err := l.create(codec)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.End(appendRow(w.begin(), &rows[i]))
	}
	if err != nil {
		return nil, err
	}
	return w.Finish()
}
