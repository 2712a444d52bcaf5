package cli

import (
	"context"
	"sync/atomic"

	"github.com/tarnlake/tarn/store"
)

// traffic counts the bytes that a store reads in ranges, as it does data files, and that it uploads.
type traffic struct{ read, written atomic.Int64 }

type countedStore struct {
	store.Store
	*traffic
}

func (s countedStore) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	defer s.read.Add(int64(len(p)))
	return s.Store.ReadAt(ctx, name, p, offset)
}

func (s countedStore) Create(ctx context.Context, name string) (store.Upload, error) {
	upload, err := s.Store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return countedUpload{upload, s.traffic}, nil
}

// CheckOwn passes on a disk's refusal of symbolic links, which the library looks for by this name.
func (s countedStore) CheckOwn(dir string) error {
	if disk, ok := s.Store.(interface{ CheckOwn(dir string) error }); ok {
		return disk.CheckOwn(dir)
	}
	return nil
}

type countedUpload struct {
	store.Upload
	*traffic
}

func (u countedUpload) Write(p []byte) (int, error) {
	n, err := u.Upload.Write(p)
	u.written.Add(int64(n))
	return n, err
}
