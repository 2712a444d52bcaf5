package intake

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// errTemporary marks a failure of the disk rather than of the input.
var errTemporary = errors.New("cannot use a temporary file")

func createTemporary() (*os.File, error) {
	file, err := os.CreateTemp("", "tarn-input-*")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errTemporary, err)
	}
	// Where an open file can be removed, not even a killed process leaves it behind.
	_ = os.Remove(file.Name())
	return file, nil
}

func removeTemporary(file *os.File) error {
	if file == nil {
		return nil
	}
	err := file.Close()
	if removeErr := os.Remove(file.Name()); !errors.Is(removeErr, fs.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}

// records returns the next batch of a series, or io.EOF.
type records func() (arrow.RecordBatch, error)

// stage keeps series of batches in a temporary file, as Arrow streams.
type stage struct {
	file *os.File
	size int64
}

func (s *stage) reset()       { s.size = 0 }
func (s *stage) close() error { return removeTemporary(s.file) }

// Write implements io.Writer.
func (s *stage) Write(p []byte) (n int, err error) {
	if s.file == nil {
		if s.file, err = createTemporary(); err != nil {
			return 0, err
		}
	}
	n, err = s.file.WriteAt(p, s.size)
	if s.size += int64(n); err != nil {
		return n, fmt.Errorf("%w: %w", errTemporary, err)
	}
	return n, nil
}

// hold reads all of a series, and returns the same series from the file. It lasts until reset.
func (s *stage) hold(ctx context.Context, next records) (records, error) {
	start, buffer := s.size, bufio.NewWriterSize(s, readBufferBytes)
	w := ipc.NewWriter(buffer)
	for {
		rec, err := next()
		if errors.Is(err, io.EOF) {
			break
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if err := w.Write(rec); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(w.Close(), buffer.Flush()); err != nil {
		return nil, err
	}
	stream, err := openArrowStream(&content{Reader: bufio.NewReader(io.NewSectionReader(s.file, start, s.size-start))}, 0)
	if err != nil {
		return nil, err
	}
	return stream.next, nil
}

// zipper puts series of equally many rows side by side.
type zipper []struct {
	read records
	rec  arrow.RecordBatch
	used int64 // rows of rec
}

func (z zipper) next() (columns []arrow.Array, rows int64, err error) {
	rows = math.MaxInt64
	for i := range z {
		side := &z[i]
		if side.rec == nil || side.used == side.rec.NumRows() {
			if side.rec, err = side.read(); err != nil {
				return nil, 0, err
			}
			side.used = 0
		}
		rows = min(rows, side.rec.NumRows()-side.used)
	}
	for i := range z {
		side := &z[i]
		for _, column := range side.rec.Columns() {
			columns = append(columns, array.NewSlice(column, side.used, side.used+rows))
		}
		side.used += rows
	}
	return columns, rows, nil
}
