package store

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"iter"
	"path"
	"sync"
	"time"
)

// Memory returns an empty store that lives in this process's memory. It copies what goes in and what
// comes out, and goroutines may share it.
func Memory() Store {
	return &memory{objects: map[string]object{}, dirs: map[string]map[child]bool{}}
}

type memory struct {
	mu      sync.RWMutex
	objects map[string]object
	dirs    map[string]map[child]bool // those with an object somewhere below
}

// child is an entry of a directory. An object and a directory may share a name.
type child struct {
	name  string
	isDir bool
}

// object is never changed once stored.
type object struct {
	data    []byte
	modTime time.Time
}

func (o object) info(name string) Info {
	return Info{Name: name, Size: int64(len(o.data)), ModTime: o.modTime}
}

func (m *memory) find(ctx context.Context, op, name string) (object, error) {
	if err := checkObject(ctx, op, name); err != nil {
		return object{}, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	o, ok := m.objects[name]
	if !ok {
		return object{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return o, nil
}

func (m *memory) Get(ctx context.Context, name string) ([]byte, error) {
	o, err := m.find(ctx, "get", name)
	return bytes.Clone(o.data), err
}

func (m *memory) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	o, err := m.find(ctx, "read", name)
	switch {
	case err != nil:
		return err
	case offset < 0:
		return &fs.PathError{Op: "read", Path: name, Err: fs.ErrInvalid}
	case copy(p, o.data[min(offset, int64(len(o.data))):]) < len(p):
		return &fs.PathError{Op: "read", Path: name, Err: io.ErrUnexpectedEOF}
	}
	return nil
}

func (m *memory) Stat(ctx context.Context, name string) (Info, error) {
	o, err := m.find(ctx, "stat", name)
	if err != nil {
		return Info{}, err
	}
	return o.info(path.Base(name)), nil
}

func (m *memory) List(ctx context.Context, dir string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		if err := checkDir(ctx, "list", dir); err != nil {
			yield(Info{}, err)
			return
		}
		for _, info := range m.children(dir) {
			if !yield(info, nil) {
				return
			}
		}
	}
}

func (m *memory) children(dir string) []Info {
	m.mu.RLock()
	defer m.mu.RUnlock()
	children := make([]Info, 0, len(m.dirs[dir]))
	for c := range m.dirs[dir] {
		if c.isDir {
			children = append(children, Info{Name: c.name, IsDir: true})
		} else {
			children = append(children, m.objects[path.Join(dir, c.name)].info(c.name))
		}
	}
	return children
}

// add stores an object and enters it in its directories. The caller holds the lock.
func (m *memory) add(name string, data []byte) {
	m.objects[name] = object{data, time.Now()}
	for isDir := false; name != "."; name, isDir = path.Dir(name), true {
		dir := path.Dir(name)
		if m.dirs[dir] == nil {
			m.dirs[dir] = map[child]bool{}
		}
		m.dirs[dir][child{path.Base(name), isDir}] = true
	}
}

// remove drops an object, and the directories that this empties. The caller holds the lock.
func (m *memory) remove(name string) {
	delete(m.objects, name)
	for isDir := false; name != "."; name, isDir = path.Dir(name), true {
		dir := path.Dir(name)
		if delete(m.dirs[dir], child{path.Base(name), isDir}); len(m.dirs[dir]) > 0 {
			return
		}
		delete(m.dirs, dir)
	}
}

func (m *memory) Put(ctx context.Context, name string, data []byte) error {
	if err := checkObject(ctx, "put", name); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.add(name, bytes.Clone(data))
	return nil
}

func (m *memory) Swap(ctx context.Context, name string, old, data []byte) error {
	if err := checkObject(ctx, "swap", name); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if o, found := m.objects[name]; found != (old != nil) || !bytes.Equal(o.data, old) {
		return &fs.PathError{Op: "swap", Path: name, Err: fs.ErrExist}
	}
	m.add(name, bytes.Clone(data))
	return nil
}

func (m *memory) URL() string { return "memory://warehouse" }

func (m *memory) Delete(ctx context.Context, names ...string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range names {
		if err := checkObject(ctx, "delete", name); err != nil {
			return err
		}
		m.remove(name)
	}
	return nil
}

func (m *memory) Create(ctx context.Context, name string) (Upload, error) {
	if err := checkObject(ctx, "create", name); err != nil {
		return nil, err
	}
	return &memoryUpload{ctx: ctx, store: m, name: name}, nil
}

type memoryUpload struct {
	ctx   context.Context
	store *memory // nil once the upload has ended
	name  string
	data  []byte
}

func (u *memoryUpload) check() error {
	if u.store == nil {
		return errUploadEnded
	}
	return u.ctx.Err()
}

func (u *memoryUpload) Write(p []byte) (int, error) {
	if err := u.check(); err != nil {
		return 0, err
	}
	u.data = append(u.data, p...)
	return len(p), nil
}

func (u *memoryUpload) Commit() error {
	defer u.Abort()
	if err := u.check(); err != nil {
		return err
	}
	m := u.store
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, taken := m.objects[u.name]; taken {
		return &fs.PathError{Op: "create", Path: u.name, Err: fs.ErrExist}
	}
	m.add(u.name, u.data)
	return nil
}

func (u *memoryUpload) Abort() { u.store, u.data = nil, nil }
