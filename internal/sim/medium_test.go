package sim

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tarnlake/tarn/internal/fsync"
	"github.com/tarnlake/tarn/store"
)

// diskEvery is how many seeds there are to one on the disk store, which is the slower.
const diskEvery = 10

// medium holds the warehouse, and knows what a power failure may take from it. In memory that is
// all that the store's contract does not promise. On disk it is all that the store has not synced.
type medium struct {
	ctx      context.Context
	root     string      // unused in memory
	memory   store.Store // nil on disk
	unsynced map[string][]undo
	syncing  sync.Mutex // the model's own calls take no turns, so they may sync side by side
}

// undo takes back one change to a directory.
type undo struct {
	name string
	old  []byte // nil if the name was free
}

func newMedium(t *testing.T, onDisk bool) *medium {
	m := &medium{ctx: t.Context(), root: "memory://warehouse", unsynced: map[string][]undo{}}
	if !onDisk {
		m.memory = store.Memory()
		return m
	}
	m.root = t.TempDir()
	system := fsync.File
	t.Cleanup(func() { fsync.File = system })
	fsync.File = m.sync
	return m
}

// open returns the store of a process that has just started.
func (m *medium) open() store.Store {
	if m.memory != nil {
		return m.memory
	}
	return store.Disk(m.root)
}

// sync dates a file by the simulated clock, which is decades behind. So a file with a real date has
// bytes that were never synced.
func (m *medium) sync(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return os.Chtimes(f.Name(), time.Now(), time.Now())
	}
	dir, err := filepath.Rel(m.root, f.Name())
	m.syncing.Lock()
	defer m.syncing.Unlock()
	delete(m.unsynced, filepath.ToSlash(dir))
	return err
}

// change makes a change to one name, and notes how to take it back.
func (m *medium) change(name string, promised bool, do func() error) error {
	dir := path.Dir(name)
	old, _ := m.open().Get(m.ctx, name) // nil if there is none
	if m.memory == nil {
		for made := dir; !m.exists(made); made = path.Dir(made) {
			m.unsynced[path.Dir(made)] = append(m.unsynced[path.Dir(made)], undo{name: made})
		}
	}
	before := len(m.unsynced[dir])
	if old != nil || m.memory != nil || !m.exists(name) { // an empty directory is no loss
		m.unsynced[dir] = append(m.unsynced[dir], undo{name, old})
	}
	err := do()
	if log := m.unsynced[dir]; err != nil {
		m.unsynced[dir] = log[:min(before, len(log))]
	} else if promised && m.memory != nil {
		m.unsynced[dir] = slices.DeleteFunc(log, func(u undo) bool { return u.name == name })
	}
	return err
}

func (m *medium) exists(name string) bool {
	_, err := os.Stat(filepath.Join(m.root, name))
	return err == nil
}

// losePower takes back the last few unsynced changes of each directory, and empties unsynced files.
func (m *medium) losePower(w *world) error {
	unsynced := m.unsynced
	m.unsynced = map[string][]undo{}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(unsynced))) {
		log := unsynced[dir]
		for _, u := range slices.Backward(log[w.rng.IntN(len(log)+1):]) {
			var err error
			switch {
			case u.old != nil:
				w.note("power", "brings back", u.name, nil)
				err = m.open().Put(m.ctx, u.name, u.old)
			case m.memory != nil:
				err = m.memory.Delete(m.ctx, u.name)
			default:
				err = os.RemoveAll(filepath.Join(m.root, u.name))
			}
			if err != nil {
				return err
			}
		}
	}
	if m.memory != nil {
		return nil
	}
	return filepath.WalkDir(m.root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.ModTime().After(time.Now()) {
			err = errors.Join(os.Truncate(file, 0), os.Chtimes(file, time.Now(), time.Now()))
		}
		return err
	})
}
