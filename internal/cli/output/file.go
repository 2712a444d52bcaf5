package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/tarnlake/tarn/internal/errs"
)

// WriteFile gives write a file that appears at path, replacing any other, only if write succeeds.
// A name that ends in .gz or .zst is compressed.
func WriteFile(path string, write func(io.Writer) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	old, _ := os.Stat(path) // where this fails, creating the file says why
	name, flags := filepath.Join(filepath.Dir(target), ".tarn-"+rand.Text()+".tmp"), os.O_CREATE|os.O_EXCL
	inPlace := old != nil && !old.Mode().IsRegular() // a device or a pipe must not be renamed over
	if inPlace {
		name, flags = path, 0
	}
	f, err := os.OpenFile(name, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return errs.New(errs.Invalid, "cannot write %s: %w", path, errors.Unwrap(err))
	}
	if inPlace {
		return errors.Join(compressed(f, path, write), f.Close())
	}
	defer func() { _, _ = f.Close(), os.Remove(name) }() // both fail harmlessly after the rename
	if old != nil {
		if err := f.Chmod(old.Mode() & fs.ModePerm); err != nil {
			return fmt.Errorf("write %s: %w", path, err)
		}
	}
	if err := compressed(renamed{f, path}, path, write); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return os.Rename(name, target)
}

// renamed is a temporary file whose errors give the name that the user chose.
type renamed struct {
	file io.Writer
	path string
}

func (r renamed) Write(p []byte) (int, error) {
	n, err := r.file.Write(p)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = &fs.PathError{Op: failure.Op, Path: r.path, Err: failure.Err}
	}
	return n, err
}

func compressed(w io.Writer, path string, write func(io.Writer) error) (err error) {
	var z io.WriteCloser
	switch extension(path) {
	case ".gz":
		z = gzip.NewWriter(w)
	case ".zst":
		if z, err = zstd.NewWriter(w); err != nil {
			return err
		}
	default:
		return write(w)
	}
	if err := write(z); err != nil {
		return err
	}
	return z.Close()
}
