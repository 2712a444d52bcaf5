package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/unfinished"
)

// Disk returns a store in a local directory, which is made on the first write. The file system
// must support hard links. Any number of goroutines may share the store, and of processes the directory.
//
// A directory outlives its objects. Deleting its name removes it if it is empty, and does nothing
// otherwise.
//
// Swap is atomic between processes only where a directory can be locked: not on Windows or NFS.
//
// Reads follow symbolic links. Nothing is written or deleted behind a link inside the directory.
func Disk(dir string) Store {
	// A later change of working directory must not move the store.
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &disk{root: filepath.Clean(dir)}
}

type disk struct {
	root    string
	durable sync.Map // paths of directories whose entry in their parent has been synced
}

func (d *disk) URL() string {
	// A Windows path starts with its drive, not with a slash.
	return strings.TrimSuffix("file:///"+strings.TrimPrefix(filepath.ToSlash(d.root), "/"), "/")
}

// locate returns the path of an object.
func (d *disk) locate(ctx context.Context, op, name string) (string, error) {
	if err := checkObject(ctx, op, name); err != nil {
		return "", err
	}
	return d.join(op, name)
}

func (d *disk) join(op, name string) (string, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return "", &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	return filepath.Join(d.root, local), nil
}

// CheckOwn refuses a directory of the store that is a symbolic link, or lies behind one.
func (d *disk) CheckOwn(dir string) error {
	path, err := d.join("check", dir)
	if err != nil {
		return err
	}
	return d.checkOwn(path)
}

func (d *disk) checkOwn(dir string) error {
	for ; len(dir) > len(d.root); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err != nil && !absent(err) {
			return err
		} else if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return errs.New(errs.Invalid, "%s is a symbolic link, and Tarn neither writes nor deletes behind one", dir)
		}
	}
	return nil
}

// absent reports whether err means that nothing is at a path, counting a path that runs through
// a file.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// readError turns a failure to read something that is not an object into fs.ErrNotExist.
func readError(op, path string, err error) error {
	if info, statErr := os.Stat(path); absent(err) || statErr == nil && info.IsDir() {
		return &fs.PathError{Op: op, Path: path, Err: fs.ErrNotExist}
	}
	return err
}

func (d *disk) Get(ctx context.Context, name string) ([]byte, error) {
	path, err := d.locate(ctx, "get", name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, readError("get", path, err)
	}
	return data, nil
}

func (d *disk) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	path, err := d.locate(ctx, "read", name)
	if err != nil {
		return err
	}
	f, err := os.Open(path)
	if err != nil {
		return readError("read", path, err)
	}
	defer func() { _ = f.Close() }()
	switch _, err = f.ReadAt(p, offset); err {
	case nil:
		return nil
	case io.EOF:
		return &fs.PathError{Op: "read", Path: path, Err: io.ErrUnexpectedEOF}
	default:
		return readError("read", path, err)
	}
}

func (d *disk) Stat(ctx context.Context, name string) (Info, error) {
	path, err := d.locate(ctx, "stat", name)
	if err != nil {
		return Info{}, err
	}
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return Info{}, readError("stat", path, cmp.Or(err, fs.ErrNotExist))
	}
	return describe(info), nil
}

func describe(info fs.FileInfo) Info {
	if info.IsDir() {
		return Info{Name: info.Name(), ModTime: info.ModTime(), IsDir: true}
	}
	return Info{Name: info.Name(), Size: info.Size(), ModTime: info.ModTime()}
}

func (d *disk) List(ctx context.Context, dir string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		// Absence also covers a directory that is pruned while it is being read.
		if err := d.list(ctx, dir, yield); err != nil && !absent(err) {
			yield(Info{}, err)
		}
	}
}

func (d *disk) list(ctx context.Context, dir string, yield func(Info, error) bool) error {
	if err := checkDir(ctx, "list", dir); err != nil {
		return err
	}
	path, err := d.join("list", dir)
	if err != nil {
		return err
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	for ctx.Err() == nil {
		names, err := f.Readdirnames(1024)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if unfinished.Is(name) && !unfinished.Shown(ctx) {
				continue
			}
			info, err := os.Stat(filepath.Join(path, name))
			if absent(err) {
				continue
			} else if err != nil {
				return err
			}
			if !yield(describe(info), nil) {
				return nil
			}
		}
	}
	return ctx.Err()
}

func (d *disk) Delete(ctx context.Context, names ...string) error {
	var checked string
	changed := map[string]bool{}
	for _, name := range names {
		path, err := d.locate(ctx, "delete", name)
		if err != nil {
			return err
		}
		if dir := filepath.Dir(path); dir != checked {
			if err := d.checkOwn(dir); err != nil {
				return err
			}
			checked = dir
		}
		// A directory that is not empty fails with an error that matches fs.ErrExist.
		// Whoever removed a file that is absent may have died before syncing.
		if err := os.Remove(path); err == nil || absent(err) {
			changed[checked] = true
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	for dir := range changed {
		if err := syncDir(dir); err != nil {
			return err
		}
	}
	return nil
}
