// Package avrofile reads Avro data files into batches, a block at a time.
package avrofile

import (
	"context"
	"fmt"

	"github.com/tarnlake/tarn/internal/paimon/avro"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/store"
)

// UsualBlockBytes is what a Cursor holds of decompressed rows, unless a single one is large.
const UsualBlockBytes = 128 << 10

const (
	smallFileBytes = 512 << 10 // a file up to this size is read whole
	headBytes      = 64 << 10  // of a larger one, in the hope that it holds the header
	maxHeaderBytes = 16 << 20
)

// File is an open data file. It holds no handle, and is safe for goroutines.
type File struct {
	store      store.Reader
	name       string
	size, rows int64

	head       []byte // the start of the file
	header     avro.Header
	firstBlock int64
	schema     *avro.Type
}

// Open reads a file's header. Avro does not total its rows, so the caller says how many there are,
// and a Cursor fails if it finds otherwise.
func Open(ctx context.Context, r store.Reader, name string, size, rows int64) (*File, error) {
	f := &File{store: r, name: name, size: size, rows: rows}
	if err := f.readHeader(ctx); err != nil {
		return nil, datafile.Failure(name, err)
	}
	return f, nil
}

func (f *File) readHeader(ctx context.Context) (err error) {
	n := int64(headBytes)
	if f.size <= smallFileBytes {
		n = max(f.size, 0)
	}
	for ; ; n = min(4*n, f.size) {
		f.head = make([]byte, n)
		if err := f.readAt(ctx, f.head, 0); err != nil {
			return err
		}
		r := avro.Reader{Data: f.head}
		if f.header, err = avro.ReadHeader(&r); err == nil {
			f.firstBlock = int64(r.Pos)
			break
		}
		if r.Err == nil || n >= min(f.size, maxHeaderBytes) { // more bytes cannot help
			return err
		}
	}
	if f.schema, err = avro.ParseSchema(f.header.Schema); err != nil {
		return fmt.Errorf("its schema is malformed: %w", err)
	}
	return nil
}

func (f *File) readAt(ctx context.Context, p []byte, offset int64) error {
	return datafile.ReadAt(ctx, f.store, f.name, p, offset)
}
