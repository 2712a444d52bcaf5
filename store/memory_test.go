package store_test

import (
	"slices"
	"testing"

	"github.com/tarnlake/tarn/store"
)

func TestMemoryListsADirectoryWhileItHoldsAnObject(t *testing.T) {
	s := store.Memory()
	for _, name := range []string{"a", "a/b/1", "a/b/c/2", "d/e/3"} {
		if err := s.Put(t.Context(), name, nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Delete(t.Context(), "a/b/c/2", "d/e/3", "a/b/absent/4", "a/b"); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string][]string{".": {"a", "a/"}, "a": {"b/"}, "a/b": {"1"}, "d": nil} {
		var got []string
		for info, err := range s.List(t.Context(), dir) {
			if err != nil {
				t.Fatal(err)
			}
			if info.IsDir {
				info.Name += "/"
			}
			got = append(got, info.Name)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("list %s: got %q, want %q", dir, got, want)
		}
	}
}
