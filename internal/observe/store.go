package observe

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/tarnlake/tarn/store"
)

// Store returns s with each of its calls reported as RequestSeconds.
func (o Observer) Store(s store.Store) store.Store {
	if o.Metrics == nil {
		return s
	}
	return timedStore{s, o}
}

// request counts a missing object and a taken name as answers, since commits ask for both.
func (o Observer) request(operation string, took time.Duration, err error) {
	failed := err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist)
	o.Measure(Metric{Name: RequestSeconds, Operation: operation, Value: took.Seconds(), Failed: failed})
}

func (o Observer) timed(operation string, call func() error) error {
	started := time.Now()
	err := call()
	o.request(operation, time.Since(started), err)
	return err
}

type timedStore struct {
	store.Store
	observer Observer
}

func (s timedStore) Get(ctx context.Context, name string) ([]byte, error) {
	started := time.Now()
	data, err := s.Store.Get(ctx, name)
	s.observer.request("get", time.Since(started), err)
	return data, err
}

func (s timedStore) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	return s.observer.timed("get", func() error { return s.Store.ReadAt(ctx, name, p, offset) })
}

func (s timedStore) Stat(ctx context.Context, name string) (store.Info, error) {
	started := time.Now()
	info, err := s.Store.Stat(ctx, name)
	s.observer.request("stat", time.Since(started), err)
	return info, err
}

// List leaves out the time that the caller spends between entries.
func (s timedStore) List(ctx context.Context, dir string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		var took time.Duration
		var failure error
		resumed := time.Now()
		for info, err := range s.Store.List(ctx, dir) {
			took, failure = took+time.Since(resumed), err
			more := yield(info, err)
			if resumed = time.Now(); !more {
				break
			}
		}
		s.observer.request("list", took+time.Since(resumed), failure)
	}
}

func (s timedStore) Put(ctx context.Context, name string, data []byte) error {
	return s.observer.timed("put", func() error { return s.Store.Put(ctx, name, data) })
}

func (s timedStore) Swap(ctx context.Context, name string, old, data []byte) error {
	return s.observer.timed("put", func() error { return s.Store.Swap(ctx, name, old, data) })
}

func (s timedStore) Delete(ctx context.Context, names ...string) error {
	return s.observer.timed("delete", func() error { return s.Store.Delete(ctx, names...) })
}

func (s timedStore) Create(ctx context.Context, name string) (store.Upload, error) {
	started := time.Now()
	inner, err := s.Store.Create(ctx, name)
	if err != nil {
		s.observer.request("create", time.Since(started), err)
		return nil, err
	}
	return &timedUpload{Upload: inner, observer: s.observer, took: time.Since(started)}, nil
}

// timedUpload is one request, which ends with its Commit or its first failure.
type timedUpload struct {
	store.Upload
	observer Observer
	took     time.Duration // inside the store
	reported bool
}

func (u *timedUpload) Write(p []byte) (int, error) {
	started := time.Now()
	n, err := u.Upload.Write(p)
	if u.took += time.Since(started); err != nil {
		u.report(err)
	}
	return n, err
}

func (u *timedUpload) Commit() error {
	started := time.Now()
	err := u.Upload.Commit()
	u.took += time.Since(started)
	u.report(err)
	return err
}

func (u *timedUpload) report(err error) {
	if !u.reported {
		u.reported = true
		u.observer.request("create", u.took, err)
	}
}
