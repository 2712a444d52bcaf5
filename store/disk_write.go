package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tarnlake/tarn/internal/fsync"
	"github.com/tarnlake/tarn/internal/unfinished"
)

// createAttempts bounds the race with processes that prune a directory while it is empty.
const createAttempts = 1000

// writeBackBytes is how much of an upload gathers before the disk is set to work on it, which leaves
// little for the sync in Commit to wait for.
const writeBackBytes = 2 << 20

// diskUpload is a hidden file beside its target. While it exists its directory cannot be pruned.
type diskUpload struct {
	ctx    context.Context
	disk   *disk
	file   *os.File // nil once the upload has ended
	target string
	err    error // the first failure; a file with a hole in it must not be committed

	size, writtenBack int64
}

func (d *disk) Create(ctx context.Context, name string) (Upload, error) {
	u, err := d.start(ctx, "create", name)
	if err != nil {
		return nil, err
	}
	return u, nil
}

func (d *disk) Put(ctx context.Context, name string, data []byte) error {
	return d.replace(ctx, "put", name, data, os.Rename)
}

func (d *disk) Swap(ctx context.Context, name string, old, data []byte) error {
	if err := d.swap(ctx, name, old, data); err != nil {
		return err
	}
	return d.syncPath(filepath.Dir(filepath.Join(d.root, filepath.FromSlash(name))))
}

func (d *disk) swap(ctx context.Context, name string, old, data []byte) error {
	return d.replace(ctx, "swap", name, data, func(temporary, target string) error {
		if old == nil {
			return linkNew(temporary, target)
		}
		unlock, err := lockDir(filepath.Dir(target))
		if err != nil {
			return err
		}
		defer unlock()
		if stored, err := os.ReadFile(target); err != nil && !absent(err) {
			return err
		} else if err != nil || !bytes.Equal(stored, old) {
			return &fs.PathError{Op: "swap", Path: target, Err: fs.ErrExist}
		}
		return os.Rename(temporary, target)
	})
}

func (d *disk) replace(ctx context.Context, op, name string, data []byte, place func(temporary, target string) error) error {
	u, err := d.start(ctx, op, name)
	if err != nil {
		return err
	}
	defer u.Abort()
	if _, err := u.Write(data); err != nil {
		return err
	}
	return u.finish(place)
}

func (d *disk) start(ctx context.Context, op, name string) (*diskUpload, error) {
	target, err := d.locate(ctx, op, name)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(target)
	if err := d.checkOwn(dir); err != nil {
		return nil, err
	}
	temporary := filepath.Join(dir, unfinished.Name())
	for attempt := 1; ; attempt++ {
		file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			return &diskUpload{ctx: ctx, disk: d, file: file, target: target}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) || attempt == createAttempts {
			return nil, err
		}
		if err := d.makeDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// makeDir makes a directory and its parents. Those inside the store are synced by the commit that
// first needs them; the root and those above it are synced here.
func (d *disk) makeDir(dir string) error {
	d.durable.Delete(dir)
	parent := filepath.Dir(dir)
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := d.makeDir(parent); err != nil {
			return err
		}
		err = os.Mkdir(dir, 0o777)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if len(dir) <= len(d.root) {
		return syncDir(parent)
	}
	return nil
}

// syncPath makes the entries of dir durable, and the path from the root to it. A directory that
// was already there is synced too, once: whoever made it may not have committed yet.
func (d *disk) syncPath(dir string) error {
	if err := syncDir(dir); err != nil {
		return err
	}
	for ; len(dir) > len(d.root); dir = filepath.Dir(dir) {
		if _, done := d.durable.Load(dir); done {
			continue
		}
		if err := syncDir(filepath.Dir(dir)); err != nil {
			return err
		}
		d.durable.Store(dir, nil)
	}
	return nil
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot sync a directory that is open for reading
	}
	f, err := os.Open(dir)
	if absent(err) {
		return nil // emptied and pruned since
	} else if err != nil {
		return err
	}
	return errors.Join(fsync.File(f), f.Close())
}

func (u *diskUpload) check() error {
	if u.err == nil {
		u.err = u.ctx.Err()
	}
	return u.err
}

func (u *diskUpload) Write(p []byte) (n int, err error) {
	if u.check() == nil {
		n, u.err = u.file.Write(p)
	}
	u.size += int64(n)
	if end := u.size - u.size%writeBackBytes; u.err == nil && end > u.writtenBack {
		startWriteBack(u.file, u.writtenBack, end-u.writtenBack)
		u.writtenBack = end
	}
	return n, u.err
}

func (u *diskUpload) Commit() error {
	err := u.finish(linkNew)
	u.Abort()
	if err != nil {
		return err
	}
	return u.disk.syncPath(filepath.Dir(u.target))
}

// finish makes the temporary file durable, then gives it the target's name.
func (u *diskUpload) finish(place func(temporary, target string) error) error {
	if err := u.check(); err != nil {
		return err
	}
	if err := errors.Join(fsync.File(u.file), u.file.Close()); err != nil {
		return err
	}
	return place(u.file.Name(), u.target)
}

// linkNew names a file only if the name is free, which a rename cannot promise.
func linkNew(temporary, target string) error {
	err := os.Link(temporary, target)
	if errors.Is(err, fs.ErrExist) {
		// NFS repeats a request whose answer was lost, and then finds the link that it made itself.
		ours, ourErr := os.Stat(temporary)
		theirs, theirErr := os.Stat(target)
		if ourErr == nil && theirErr == nil && os.SameFile(ours, theirs) {
			return nil
		}
	}
	return err
}

func (u *diskUpload) Abort() {
	if u.file == nil {
		return
	}
	// A temporary that cannot be removed only wastes space, until orphan cleaning finds it.
	_ = u.file.Close()
	_ = os.Remove(u.file.Name())
	u.file, u.err = nil, errUploadEnded
}
