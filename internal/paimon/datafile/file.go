package datafile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
	"github.com/tarnlake/tarn/store"
)

const (
	smallFileBytes = 512 << 10 // a file up to this size is read whole
	tailBytes      = 64 << 10  // of a larger one, in the hope that it holds the footer
	trailerBytes   = 8         // the footer's length and the magic
)

// File is an open data file. It holds no handle, and is safe for goroutines.
type File struct {
	store   store.Reader
	name    string
	whole   []byte // of a small file
	dataEnd int64  // where the footer starts
	meta    footer.File
	columns map[string]*fileNode

	footerBytes int // that meta refers to, unless they are in whole
	kept        kept
}

// Open reads the footer of a file of the given size.
func Open(ctx context.Context, r store.Reader, name string, size int64) (*File, error) {
	f := &File{store: r, name: name}
	err := f.readFooter(ctx, size)
	if err == nil {
		err = f.parseSchema()
	}
	if err != nil {
		return nil, f.failure(err)
	}
	return f, nil
}

// RowGroups returns the number of row groups.
func (f *File) RowGroups() int { return len(f.meta.RowGroups) }

// Rows returns the number of rows in a row group.
func (f *File) Rows(group int) int64 { return f.meta.RowGroups[group].Rows }

func (f *File) failure(err error) error { return Failure(f.name, err) }

func (f *File) readAt(ctx context.Context, p []byte, offset int64) error {
	return ReadAt(ctx, f.store, f.name, p, offset)
}

func (f *File) readFooter(ctx context.Context, size int64) error {
	if size < int64(len(footer.Magic)+trailerBytes) {
		return fmt.Errorf("%d bytes are too few for Parquet", size)
	}
	n := int64(tailBytes)
	if size <= smallFileBytes {
		n = size
	}
	tail := make([]byte, n, n+pack.Padding)
	if err := f.readAt(ctx, tail, size-n); err != nil {
		return err
	}
	switch string(tail[n-4:]) {
	case footer.Magic:
	case "PARE":
		return errs.New(errs.Unsupported, "encrypted Parquet is not supported")
	default:
		return errors.New("it does not end as Parquet does")
	}
	if n == size {
		f.whole = tail
	}
	length := int64(binary.LittleEndian.Uint32(tail[n-trailerBytes:]))
	if f.dataEnd = size - trailerBytes - length; f.dataEnd < int64(len(footer.Magic)) {
		return fmt.Errorf("a footer of %d bytes does not fit", length)
	}
	return f.decodeFooter(ctx, tail[:n-trailerBytes], length)
}

// decodeFooter decodes a footer that ends where tail does.
func (f *File) decodeFooter(ctx context.Context, tail []byte, length int64) error {
	if start := int64(len(tail)) - length; start >= 0 {
		if f.whole != nil {
			return f.decodeMeta(tail[start:])
		}
		f.footerBytes = int(length)
		return f.decodeMeta(bytes.Clone(tail[start:]))
	}
	// A damaged length can claim most of a large file, so memory grows only while the bytes parse.
	for n := min(length, 16<<20); ; n = min(length, 4*n) {
		data := make([]byte, n)
		f.footerBytes = len(data)
		if err := f.readAt(ctx, data, f.dataEnd); err != nil {
			return err
		}
		if err := f.decodeMeta(data); n == length || !errors.Is(err, footer.ErrShort) {
			return err
		}
	}
}

func (f *File) decodeMeta(data []byte) (err error) {
	if f.meta, err = footer.DecodeFile(data); err != nil {
		return err
	}
	// A tool that rewrites the file may keep our checksum, but names itself as the writer.
	if f.ours() && !footer.Intact(data) {
		return errors.New("its footer fails its checksum")
	}
	return nil
}

// ours reports whether Tarn wrote the file.
func (f *File) ours() bool { return strings.HasPrefix(f.meta.CreatedBy, creator) }
