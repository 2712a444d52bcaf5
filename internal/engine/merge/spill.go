package merge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tarnlake/tarn/internal/column"
)

// Spill keeps runs in one temporary file, made when first needed. Several goroutines may use it.
type Spill struct {
	Dir string // empty for the system's

	mu     sync.Mutex
	file   *os.File
	linked bool // the file still has a name
	size   int64
}

// block is one batch in the file, as an Arrow IPC stream.
type block struct {
	offset   int64
	size     int
	checksum uint32
}

var blockBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Write drains a run to the file, and returns a run that reads it back, once, before Close.
func (s *Spill) Write(ctx context.Context, run Run) (Run, error) {
	buffer := blockBuffers.Get().(*bytes.Buffer)
	defer blockBuffers.Put(buffer)
	spilled := &spilledRun{spill: s}
	err := Each(ctx, run, func(batch column.Batch) error {
		buffer.Reset()
		if err := encodeBlock(buffer, batch); err != nil {
			return fmt.Errorf("spill rows: %w", err)
		}
		b, err := s.append(buffer.Bytes())
		if err != nil {
			return fmt.Errorf("spill rows: %w", err)
		}
		spilled.blocks = append(spilled.blocks, b)
		return nil
	})
	return spilled, err
}

func (s *Spill) append(data []byte) (block, error) {
	file, offset, err := s.reserve(len(data))
	if err == nil {
		_, err = file.WriteAt(data, offset)
	}
	return block{offset: offset, size: len(data), checksum: crc32.ChecksumIEEE(data)}, err
}

func (s *Spill) reserve(size int) (*os.File, int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := os.CreateTemp(s.Dir, "tarn-spill-")
		if err != nil {
			return nil, 0, err
		}
		// Without a name the file cannot outlive a killed process. Windows refuses this.
		s.file, s.linked = file, os.Remove(file.Name()) != nil
	}
	s.size += int64(size)
	return s.file, s.size - int64(size), nil
}

// Close frees the file. The Spill can then be used afresh.
func (s *Spill) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if s.linked {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	s.file, s.size = nil, 0
	return err
}

func encodeBlock(w io.Writer, batch column.Batch) error {
	fields := make([]arrow.Field, len(batch.Columns))
	for i, c := range batch.Columns {
		fields[i] = arrow.Field{Type: c.DataType(), Nullable: true}
	}
	schema := arrow.NewSchema(fields, nil)
	writer := ipc.NewWriter(w, ipc.WithSchema(schema))
	if err := writer.Write(array.NewRecordBatch(schema, batch.Columns, int64(batch.Rows))); err != nil {
		return err
	}
	return writer.Close()
}

type spilledRun struct {
	spill  *Spill
	blocks []block
}

func (r *spilledRun) String() string { return "spilled rows" }

func (r *spilledRun) Next() (column.Batch, error) {
	if len(r.blocks) == 0 {
		return column.Batch{}, io.EOF
	}
	batch, err := r.spill.read(r.blocks[0])
	if err != nil {
		return column.Batch{}, fmt.Errorf("read spilled rows: %w", err)
	}
	r.blocks = r.blocks[1:]
	return batch, nil
}

func (s *Spill) read(b block) (column.Batch, error) {
	buffer := blockBuffers.Get().(*bytes.Buffer)
	defer blockBuffers.Put(buffer)
	buffer.Reset()
	buffer.Grow(b.size)
	data := buffer.AvailableBuffer()[:b.size]
	if _, err := s.file.ReadAt(data, b.offset); err != nil {
		return column.Batch{}, err
	}
	if crc32.ChecksumIEEE(data) != b.checksum {
		return column.Batch{}, fmt.Errorf("%s changed on disk", s.file.Name())
	}
	reader, err := ipc.NewReader(bytes.NewReader(data))
	if err != nil {
		return column.Batch{}, err
	}
	record, err := reader.Read()
	if err != nil {
		return column.Batch{}, err
	}
	return column.Batch{Columns: record.Columns(), Rows: int(record.NumRows())}, nil
}
