// Package store is the object interface under a warehouse, with a disk and a memory
// implementation.
//
// Names are slash-separated paths below the store's root, valid as by io/fs.ValidPath.
// Directories are implied by the objects in them. A missing object is an error that matches
// io/fs.ErrNotExist.
//
// # Goroutines and memory
//
// The methods of a [Store] may be called from several goroutines at once. They borrow the slices that
// they are given, and keep none after they return. What they return is the caller's own.
//
// # Writing a store
//
// Any type with these methods can hold a warehouse, provided that it keeps their promises: commits
// rest on [Upload.Commit] and [Store.Swap]. The interfaces will never gain a method. What a later
// release can make use of, it will look for by an optional interface.
package store

import (
	"context"
	"io"
	"iter"
	"time"
)

// Reader is the read-only half of a [Store]. Goroutines may share it.
type Reader interface {
	// Get returns a whole object, in memory that the caller owns.
	Get(ctx context.Context, name string) ([]byte, error)

	// ReadAt fills p from the given offset. An object that ends too soon is an error that
	// matches io.ErrUnexpectedEOF.
	ReadAt(ctx context.Context, name string, p []byte, offset int64) error

	// Stat describes one object.
	Stat(ctx context.Context, name string) (Info, error)

	// List yields the objects and directories directly inside dir, in no fixed order. The root
	// is ".". A directory that does not exist is empty.
	List(ctx context.Context, dir string) iter.Seq2[Info, error]
}

// Store holds the objects of one warehouse. Goroutines may share it, it borrows the slices that it is
// given, and it needs no closing.
type Store interface {
	Reader

	// Create starts a new object, which stays invisible until the upload is committed. The
	// context governs the whole upload.
	Create(ctx context.Context, name string) (Upload, error)

	// Put sets a small object, replacing any earlier one. Readers see the old bytes or the new,
	// never a mixture; a crash may bring back the old.
	Put(ctx context.Context, name string, data []byte) error

	// Swap is Put provided that the object holds old, or is absent if old is nil. Otherwise the
	// error matches io/fs.ErrExist. It is atomic among the callers of Swap, and durable.
	Swap(ctx context.Context, name string, old, data []byte) error

	// URL says where other programs find the store's root, such as "file:///srv/lake" or
	// "s3://bucket/lake". Nothing in it is escaped, and it has no final slash.
	URL() string

	// Delete removes objects. Those that do not exist are ignored. Once it has succeeded no crash
	// brings one back, so the files that they named can go next.
	Delete(ctx context.Context, names ...string) error
}

// Upload is an object being written by one goroutine. It ends with Commit or Abort, and the
// caller must call one of them. Write copies or sends its bytes before it returns.
type Upload interface {
	io.Writer

	// Commit makes the whole object visible and durable, provided that its name is free. Of any
	// processes that race for a name exactly one succeeds, and the others get an error that
	// matches io/fs.ErrExist. After any other error the object may or may not exist.
	Commit() error

	// Abort discards what was written. It does nothing after Commit, so it can be deferred.
	Abort()
}

// Info describes an object, or a directory in a listing. It is a plain value.
type Info struct {
	Name    string    // the last element of the path
	Size    int64     // in bytes
	ModTime time.Time // of the last write; may be zero for a directory
	IsDir   bool      // and not an object
}
