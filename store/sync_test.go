package store_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tarnlake/tarn/internal/fsync"
	"github.com/tarnlake/tarn/store"
)

func TestDeleteSyncsEachDirectoryOnce(t *testing.T) {
	s := store.Disk(t.TempDir())
	for _, name := range []string{"a/1", "a/2", "b/1", "c/1", "d/e/1"} {
		if err := s.Put(t.Context(), name, nil); err != nil {
			t.Fatal(err)
		}
	}
	var synced []string
	sync := fsync.File
	defer func() { fsync.File = sync }()
	fsync.File = func(f *os.File) error {
		synced = append(synced, filepath.Base(f.Name()))
		return sync(f)
	}
	if err := s.Delete(t.Context(), "a/1", "b/1", "a/2", "c/gone", "d/e"); err != nil {
		t.Fatal(err)
	}
	if slices.Sort(synced); !slices.Equal(synced, []string{"a", "b", "c"}) {
		t.Errorf("synced %q", synced)
	}
}

func TestSwapSyncsItsDirectory(t *testing.T) {
	dir := t.TempDir()
	var last string
	sync := fsync.File
	defer func() { fsync.File = sync }()
	fsync.File = func(f *os.File) error {
		last = f.Name()
		return sync(f)
	}
	if err := store.Disk(dir).Swap(t.Context(), "hint", nil, []byte("1")); err != nil || last != dir {
		t.Errorf("error %v, and the last sync was of %s", err, last)
	}
}
