// Package storetest holds the contract that every store must meet, and a wrapper for watching and
// failing a store's calls.
package storetest

import (
	"context"
	"iter"

	"github.com/tarnlake/tarn/store"
)

// Op is one call to a store, about to start or just done.
type Op struct {
	Method string // Get, ReadAt, Stat, List, Create, Commit, Put, Swap or Delete
	Name   string
	Done   bool
}

// Watch returns s with a hook that runs before and after each call, on the caller's goroutine. An
// error from the hook becomes the call's: before, the call is not made; after, it has taken effect.
// A Delete counts as one call for each name.
func Watch(s store.Store, hook func(op Op) error) store.Store { return &watched{s, hook} }

type watched struct {
	inner store.Store
	hook  func(Op) error
}

func (w *watched) around(method, name string, call func() error) error {
	if err := w.hook(Op{Method: method, Name: name}); err != nil {
		return err
	}
	err := call()
	if hookErr := w.hook(Op{Method: method, Name: name, Done: true}); hookErr != nil {
		return hookErr
	}
	return err
}

// fetch is around for a call with a result, which is withheld on failure.
func fetch[T any](ctx context.Context, w *watched, method, name string, call func(context.Context, string) (T, error)) (T, error) {
	var result, zero T
	err := w.around(method, name, func() (err error) {
		result, err = call(ctx, name)
		return err
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}

func (w *watched) Get(ctx context.Context, name string) ([]byte, error) {
	return fetch(ctx, w, "Get", name, w.inner.Get)
}

func (w *watched) Stat(ctx context.Context, name string) (store.Info, error) {
	return fetch(ctx, w, "Stat", name, w.inner.Stat)
}

func (w *watched) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	return w.around("ReadAt", name, func() error { return w.inner.ReadAt(ctx, name, p, offset) })
}

func (w *watched) List(ctx context.Context, dir string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		stopped := false
		err := w.around("List", dir, func() error {
			for info, err := range w.inner.List(ctx, dir) {
				if err != nil {
					return err
				}
				if stopped = !yield(info, nil); stopped {
					break
				}
			}
			return nil
		})
		if err != nil && !stopped {
			yield(store.Info{}, err)
		}
	}
}

func (w *watched) Put(ctx context.Context, name string, data []byte) error {
	return w.around("Put", name, func() error { return w.inner.Put(ctx, name, data) })
}

func (w *watched) Swap(ctx context.Context, name string, old, data []byte) error {
	return w.around("Swap", name, func() error { return w.inner.Swap(ctx, name, old, data) })
}

func (w *watched) URL() string { return w.inner.URL() }

func (w *watched) Delete(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := w.around("Delete", name, func() error { return w.inner.Delete(ctx, name) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *watched) Create(ctx context.Context, name string) (store.Upload, error) {
	var upload store.Upload
	err := w.around("Create", name, func() (err error) {
		upload, err = w.inner.Create(ctx, name)
		return err
	})
	if err != nil {
		if upload != nil {
			upload.Abort()
		}
		return nil, err
	}
	return &watchedUpload{upload, w, name}, nil
}

type watchedUpload struct {
	store.Upload
	watched *watched
	name    string
}

func (u *watchedUpload) Commit() error {
	defer u.Abort() // Commit ends the upload even when the hook prevents it
	return u.watched.around("Commit", u.name, u.Upload.Commit)
}
