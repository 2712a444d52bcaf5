// Package hashindex keeps the index of a table with dynamic buckets: for each bucket, one file with
// the hashes of all keys that it ever took, as big-endian 32-bit numbers in no order.
//
// An index is never loaded as a map. The hashes of some rows are, and the files stream past them,
// so memory does not grow with the table.
package hashindex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// Type is what an index manifest calls these files.
const Type = "HASH"

const (
	hashBytes  = 4
	chunkBytes = 4 << 20
)

// Applies reports whether a table's keys are placed by a hash index.
func Applies(v *gate.View) bool {
	s := v.Schema
	withinPartition := len(s.KeyFields())+len(s.PartitionKeys) == len(s.PrimaryKeys)
	return s.Keyed() && v.Options.Bucket == options.NoFixedBuckets && withinPartition
}

// Index is the files of one partition, by bucket.
type Index map[int32]manifest.IndexEntry

// Live returns the indexes of a snapshot, by partition.
func Live(ctx context.Context, v *gate.View, s *meta.Snapshot) (map[string]Index, error) {
	rows, err := plan.Indexes(ctx, v, s)
	if err != nil {
		return nil, err
	}
	live := map[string]Index{}
	for _, e := range rows {
		if e.Type != Type {
			continue
		}
		index := live[string(e.Partition)]
		if index == nil {
			index = Index{}
			live[string(e.Partition)] = index
		}
		if _, twice := index[e.Bucket]; twice {
			return nil, errs.New(errs.Corrupt, "read %s: bucket %d has two hash indexes", s.IndexManifest, e.Bucket)
		}
		if e.Bucket < 0 || e.Bucket >= bucketLimit || e.Size%hashBytes != 0 || e.Size/hashBytes != e.Rows {
			return nil, errs.New(errs.Corrupt, "read %s: %s cannot be an index of bucket %d with %d hashes in %d bytes", s.IndexManifest, e.Name, e.Bucket, e.Rows, e.Size)
		}
		index[e.Bucket] = e
	}
	return live, nil
}

// Files reads index files, and holds as many as fit its memory. It serves one goroutine.
type Files struct {
	view  *gate.View
	free  int64
	held  map[string]*heldFile
	chunk []byte
}

type heldFile struct {
	data []byte
	used bool // since the last sweep
}

// NewFiles returns Files that hold nothing yet.
func NewFiles(v *gate.View, memory int64) *Files {
	return &Files{view: v, free: memory, held: map[string]*heldFile{}}
}

// each calls do with one piece of a file after another.
func (f *Files) each(ctx context.Context, e manifest.IndexEntry, do func(hashes []byte) error) error {
	if h := f.held[e.Name]; h != nil {
		h.used = true
		return do(h.data)
	}
	if e.Size == 0 {
		return nil
	}
	if e.Size <= f.free {
		data := make([]byte, e.Size)
		if err := f.readAt(ctx, e, data, 0); err != nil {
			return err
		}
		f.hold(e.Name, data)
		return do(data)
	}
	if size := min(e.Size, chunkBytes); int64(len(f.chunk)) < size {
		f.chunk = make([]byte, size)
	}
	for at := int64(0); at < e.Size; at += chunkBytes {
		piece := f.chunk[:min(chunkBytes, e.Size-at)]
		if err := f.readAt(ctx, e, piece, at); err != nil {
			return err
		}
		if err := do(piece); err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) readAt(ctx context.Context, e manifest.IndexEntry, dst []byte, at int64) error {
	path, err := plan.IndexPath(f.view, &e)
	if err != nil {
		return err
	}
	if err := f.view.ReadAt(ctx, path, dst, at); errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errs.New(errs.Corrupt, "read %s: %w", path, err)
	} else if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func (f *Files) hold(name string, data []byte) {
	if size := int64(len(data)); size <= f.free {
		f.held[name], f.free = &heldFile{data: data, used: true}, f.free-size
	}
}

// release returns the file's bytes, or nil if it was not held.
func (f *Files) release(name string) []byte {
	h := f.held[name]
	if h == nil {
		return nil
	}
	delete(f.held, name)
	f.free += int64(len(h.data))
	return h.data
}

// sweep lets go of the files that were not read since the last sweep.
func (f *Files) sweep() {
	for name, h := range f.held {
		if !h.used {
			f.release(name)
		}
		h.used = false
	}
}
