package gate

import (
	"context"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/store"
)

// subtree is a store.Reader of one directory, which no name can leave.
type subtree struct {
	reader store.Reader
	dir    string
}

func validName(name string) bool { return fs.ValidPath(name) && !strings.Contains(name, `\`) }

// resolve returns a name from the warehouse's root. Names come from metadata, so a bad one is damage.
func resolve(dir, name string) (string, error) {
	if !validName(dir) || !validName(name) {
		return "", errs.New(errs.Corrupt, "%q is not a path inside %s", name, dir)
	}
	return path.Join(dir, name), nil
}

func (s subtree) Get(ctx context.Context, name string) ([]byte, error) {
	full, err := resolve(s.dir, name)
	if err != nil {
		return nil, err
	}
	return s.reader.Get(ctx, full)
}

func (s subtree) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	full, err := resolve(s.dir, name)
	if err != nil {
		return err
	}
	return s.reader.ReadAt(ctx, full, p, offset)
}

func (s subtree) Stat(ctx context.Context, name string) (store.Info, error) {
	full, err := resolve(s.dir, name)
	if err != nil {
		return store.Info{}, err
	}
	return s.reader.Stat(ctx, full)
}

func (s subtree) List(ctx context.Context, dir string) iter.Seq2[store.Info, error] {
	full, err := resolve(s.dir, dir)
	if err != nil {
		return func(yield func(store.Info, error) bool) { yield(store.Info{}, err) }
	}
	return s.reader.List(ctx, full)
}
