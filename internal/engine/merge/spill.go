package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/tarnlake/tarn/internal/column"
)

// Spill keeps runs in temporary files, made when first needed. Several goroutines may use it. Each
// that writes at one time has a file of its own, since writes to one file wait for each other.
type Spill struct {
	Dir string // empty for the system's

	mu          sync.Mutex
	files, idle []*spillFile
	types       []arrow.DataType // of the latest run, for the next to share
}

type spillFile struct {
	*os.File
	linked bool // it still has a name
	size   int64
}

// block is one batch in a file, as column.AppendFlat makes it.
type block struct {
	file       *spillFile
	offset     int64
	size, rows int
	checksum   uint64
}

var blockBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Write drains a run to a file, and returns a run that reads it back, once, before Close.
func (s *Spill) Write(ctx context.Context, run Run) (Run, error) {
	buffer := blockBuffers.Get().(*[]byte)
	defer blockBuffers.Put(buffer)
	spilled := &spilledRun{}
	err := Each(ctx, run, func(batch column.Batch) error {
		if spilled.blocks == nil {
			spilled.types = s.typesOf(batch)
		}
		*buffer = batch.AppendFlat(withRoom(*buffer, int(batch.Bytes())+32*len(batch.Columns)))
		b, err := s.append(*buffer, batch.Rows)
		if err != nil {
			return fmt.Errorf("spill rows: %w", err)
		}
		spilled.blocks, spilled.largestBlock = append(spilled.blocks, b), max(spilled.largestBlock, b.size)
		return nil
	})
	return spilled, err
}

// withRoom returns an empty buffer for so many bytes. A new one fits a slightly larger block too.
func withRoom(buffer []byte, size int) []byte {
	if cap(buffer) < size {
		return make([]byte, 0, size+size/8)
	}
	return buffer[:0]
}

func (s *Spill) typesOf(batch column.Batch) []arrow.DataType {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.EqualFunc(s.types, batch.Columns, func(t arrow.DataType, c arrow.Array) bool {
		return arrow.TypeEqual(t, c.DataType(), arrow.CheckMetadata())
	}) {
		s.types = make([]arrow.DataType, len(batch.Columns))
		for i, c := range batch.Columns {
			s.types[i] = c.DataType()
		}
	}
	return s.types
}

func (s *Spill) append(data []byte, rows int) (block, error) {
	file, err := s.acquire()
	if err != nil {
		return block{}, err
	}
	defer s.release(file)
	b := block{file: file, offset: file.size, size: len(data), rows: rows, checksum: xxh3.Hash(data)}
	file.size += int64(len(data))
	_, err = file.WriteAt(data, b.offset)
	return b, err
}

func (s *Spill) acquire() (*spillFile, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		file := s.idle[last]
		s.idle = s.idle[:last]
		return file, nil
	}
	created, err := os.CreateTemp(s.Dir, "tarn-spill-")
	if err != nil {
		return nil, err
	}
	// Without a name the file cannot outlive a killed process. Windows refuses this.
	file := &spillFile{File: created, linked: os.Remove(created.Name()) != nil}
	s.files = append(s.files, file)
	return file, nil
}

func (s *Spill) release(file *spillFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, file)
}

// Close frees the files, side by side since a large one takes a while. The Spill can then be used afresh.
func (s *Spill) Close() error {
	s.mu.Lock()
	files := s.files
	s.files, s.idle = nil, nil
	s.mu.Unlock()
	failures := make([]error, len(files))
	column.Parallel(len(files), len(files), func(i int) {
		if failures[i] = files[i].Close(); files[i].linked {
			failures[i] = errors.Join(failures[i], os.Remove(files[i].Name()))
		}
	})
	return errors.Join(failures...)
}

type spilledRun struct {
	types        []arrow.DataType
	blocks       []block
	largestBlock int
	lent         bool // each batch takes the memory of the last
	buffer       *[]byte
}

func (r *spilledRun) String() string { return "spilled rows" }

func (r *spilledRun) measure() (all, batch int64) {
	for _, b := range r.blocks {
		all += int64(b.size)
	}
	return all, int64(r.largestBlock + len(r.types)*column.BytesPerArray/2)
}

func (r *spilledRun) Next() (column.Batch, error) {
	if len(r.blocks) == 0 {
		if r.buffer != nil {
			blockBuffers.Put(r.buffer)
			r.buffer = nil
		}
		return column.Batch{}, io.EOF
	}
	b := r.blocks[0]
	data := r.room(b.size)
	if _, err := b.file.ReadAt(data, b.offset); err != nil {
		return column.Batch{}, fmt.Errorf("read spilled rows: %w", err)
	}
	if xxh3.Hash(data) != b.checksum {
		return column.Batch{}, fmt.Errorf("read spilled rows: %s changed on disk", b.file.Name())
	}
	r.blocks = r.blocks[1:]
	return column.FromFlat(data, r.types, b.rows), nil
}

func (r *spilledRun) room(size int) []byte {
	if !r.lent {
		return make([]byte, size)
	}
	if r.buffer == nil {
		r.buffer = blockBuffers.Get().(*[]byte)
		if cap(*r.buffer) < r.largestBlock || cap(*r.buffer) > 2*r.largestBlock {
			*r.buffer = withRoom(nil, r.largestBlock)
		}
	}
	return (*r.buffer)[:size]
}
