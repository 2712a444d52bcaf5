package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarnlake/tarn/store"
)

// Run checks the contract of store.Store. Each call of open returns a new, empty store.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	for name, test := range map[string]func(suite){
		"read":       suite.read,
		"missing":    suite.missing,
		"ownership":  suite.ownership,
		"list":       suite.list,
		"upload":     suite.upload,
		"create":     suite.createOnce,
		"put":        suite.put,
		"swap":       suite.swap,
		"delete":     suite.delete,
		"odd names":  suite.oddNames,
		"bad names":  suite.badNames,
		"cancelling": suite.cancelling,
	} {
		t.Run(name, func(t *testing.T) { test(suite{t, t.Context(), open(t)}) })
	}
}

// Create commits one new object.
func Create(ctx context.Context, s store.Store, name string, data []byte) error {
	upload, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if _, err := upload.Write(data); err != nil {
		return err
	}
	return upload.Commit()
}

type suite struct {
	*testing.T
	ctx   context.Context
	store store.Store
}

func (s suite) wantError(what string, got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Fatalf("%s: got error %v, want %v", what, got, want)
	}
}

func (s suite) create(name, data string) {
	s.Helper()
	s.wantError("create "+name, Create(s.ctx, s.store, name, []byte(data)), nil)
}

func (s suite) start(ctx context.Context, name, data string) store.Upload {
	s.Helper()
	upload, err := s.store.Create(ctx, name)
	s.wantError("create "+name, err, nil)
	_, err = io.WriteString(upload, data)
	s.wantError("write "+name, err, nil)
	return upload
}

func (s suite) wantObject(name, want string) {
	s.Helper()
	if got, err := s.store.Get(s.ctx, name); err != nil || string(got) != want {
		s.Fatalf("get %s: got %q, %v; want %q", name, got, err, want)
	}
}

// wantList takes each object as "name:size" and each directory as "name/", sorted.
func (s suite) wantList(dir string, want ...string) {
	s.Helper()
	var got []string
	for info, err := range s.store.List(s.ctx, dir) {
		s.wantError("list "+dir, err, nil)
		if info.IsDir {
			got = append(got, info.Name+"/")
		} else {
			got = append(got, fmt.Sprintf("%s:%d", info.Name, info.Size))
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.Fatalf("list %s: got %q, want %q", dir, got, want)
	}
}

func (s suite) wantReadsFail(ctx context.Context, name string, want error) {
	s.Helper()
	_, err := s.store.Get(ctx, name)
	s.wantError("get "+name, err, want)
	_, err = s.store.Stat(ctx, name)
	s.wantError("stat "+name, err, want)
	s.wantError("read "+name, s.store.ReadAt(ctx, name, make([]byte, 1), 0), want)
}

func (s suite) wantCallsFail(ctx context.Context, name string, want error) {
	s.Helper()
	s.wantReadsFail(ctx, name, want)
	s.wantError("create "+name, Create(ctx, s.store, name, nil), want)
	s.wantError("put "+name, s.store.Put(ctx, name, nil), want)
	s.wantError("delete "+name, s.store.Delete(ctx, name), want)
	if name != "." {
		var last error
		for _, last = range s.store.List(ctx, name) {
		}
		s.wantError("list "+name, last, want)
	}
}

func (s suite) read() {
	s.create("a/b", "0123456789")
	s.create("empty", "")
	s.wantObject("a/b", "0123456789")
	s.wantObject("empty", "")
	info, err := s.store.Stat(s.ctx, "a/b")
	if err != nil || info.Name != "b" || info.Size != 10 || info.IsDir || time.Since(info.ModTime).Abs() > time.Hour {
		s.Errorf("stat: got %+v, %v", info, err)
	}
	p := make([]byte, 4)
	for offset, want := range map[int64]string{0: "0123", 3: "3456", 6: "6789"} {
		if err := s.store.ReadAt(s.ctx, "a/b", p, offset); err != nil || string(p) != want {
			s.Errorf("read at %d: got %q, %v; want %q", offset, p, err, want)
		}
	}
	for _, offset := range []int64{7, 10, 1 << 40} {
		s.wantError("read past the end", s.store.ReadAt(s.ctx, "a/b", p, offset), io.ErrUnexpectedEOF)
	}
	if s.store.ReadAt(s.ctx, "a/b", p, -1) == nil {
		s.Error("read at a negative offset succeeded")
	}
}

func (s suite) missing() {
	s.wantList(".")
	s.create("dir/file", "x")
	for _, name := range []string{"other", "other/file", "dir", "dir/fil", "dir/file/below"} {
		s.wantReadsFail(s.ctx, name, fs.ErrNotExist)
	}
}

func (s suite) ownership() {
	data := []byte("abc")
	s.wantError("put", s.store.Put(s.ctx, "put", data), nil)
	s.wantError("create", Create(s.ctx, s.store, "created", data), nil)
	clear(data)
	for _, name := range []string{"put", "created"} {
		got, err := s.store.Get(s.ctx, name)
		s.wantError("get", err, nil)
		clear(got)
		s.wantObject(name, "abc")
	}
}

func (s suite) list() {
	for _, name := range []string{"top", "a/1", "a/.hidden", "a/b/2", "a/b/c/3", "ab/4"} {
		s.create(name, "xy")
	}
	s.wantList(".", "a/", "ab/", "top:2")
	s.wantList("a", ".hidden:2", "1:2", "b/")
	s.wantList("a/b/c", "3:2")
	s.wantList("absent")
	s.wantList("top")
	for range s.store.List(s.ctx, "a") {
		break // an iterator that goes on after this panics
	}
}

func (s suite) upload() {
	kept, dropped := s.start(s.ctx, "d/kept", "ab"), s.start(s.ctx, "d/dropped", "x")
	s.wantReadsFail(s.ctx, "d/kept", fs.ErrNotExist)
	s.wantList("d")
	_, err := io.WriteString(kept, "cd")
	s.wantError("write", err, nil)
	s.wantError("commit", kept.Commit(), nil)
	kept.Abort()
	dropped.Abort()
	for _, ended := range []store.Upload{kept, dropped} {
		if _, err := io.WriteString(ended, "z"); err == nil || ended.Commit() == nil {
			s.Error("an upload can be used after it has ended")
		}
	}
	s.wantObject("d/kept", "abcd")
	s.wantList("d", "kept:4")
}

func (s suite) createOnce() {
	results := make([]error, 8)
	var racers sync.WaitGroup
	for i := range results {
		upload := s.start(s.ctx, "new/dir/name", fmt.Sprint(i))
		racers.Go(func() { results[i] = upload.Commit() })
	}
	racers.Wait()
	winner := slices.Index(results, nil)
	s.wantObject("new/dir/name", fmt.Sprint(winner))
	for _, err := range slices.Delete(results, winner, winner+1) {
		s.wantError("a loser's commit", err, fs.ErrExist)
	}
	s.wantList("new/dir", "name:1")
}

func (s suite) put() {
	versions := [][]byte{bytes.Repeat([]byte("a"), 1<<16), bytes.Repeat([]byte("b"), 1<<15)}
	s.wantError("put", s.store.Put(s.ctx, "d/hint", versions[0]), nil)
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := range 20 {
			if err := s.store.Put(s.ctx, "d/hint", versions[i%2]); err != nil {
				s.Error(err)
			}
		}
	})
	for range 200 {
		got, err := s.store.Get(s.ctx, "d/hint")
		if err != nil || !bytes.Equal(got, versions[0]) && !bytes.Equal(got, versions[1]) {
			s.Errorf("get during put: %d bytes of neither version, %v", len(got), err)
			break
		}
	}
	writer.Wait()
	s.wantList("d", "hint:32768")
}

func (s suite) swap() {
	s.wantError("swap a missing object", s.store.Swap(s.ctx, "d/count", []byte("x"), []byte("y")), fs.ErrExist)
	s.wantError("swap in a new object", s.store.Swap(s.ctx, "d/count", nil, []byte("x")), nil)
	s.wantError("swap in a second", s.store.Swap(s.ctx, "d/count", nil, []byte("y")), fs.ErrExist)
	s.wantError("swap other bytes", s.store.Swap(s.ctx, "d/count", []byte("y"), []byte("z")), fs.ErrExist)
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			for won := 0; won < 5; {
				old, err := s.store.Get(s.ctx, "d/count")
				if err == nil {
					err = s.store.Swap(s.ctx, "d/count", old, append(bytes.Clone(old), 'x'))
				}
				if err == nil {
					won++
				} else if !errors.Is(err, fs.ErrExist) {
					s.Error(err)
					return
				}
			}
		})
	}
	racers.Wait()
	s.wantList("d", "count:21")
}

func (s suite) delete() {
	for _, name := range []string{"d/1", "d/2", "d/3", "e/1"} {
		s.create(name, "x")
	}
	s.wantError("delete", s.store.Delete(s.ctx, "d/1", "absent", "d/3/below", "d/2", "d", "e/1", "e"), nil)
	s.wantList("d", "3:1")
	s.wantList(".", "d/")
	s.create("e/1", "again")
	s.wantObject("e/1", "again")
}

func (s suite) oddNames() {
	for _, name := range []string{"k=a b", "k=%2F", "k=é日本", "k=a+b&c#d", "-rf", strings.Repeat("n", 255)} {
		s.create(name+"/"+name, name)
		s.wantObject(name+"/"+name, name)
		s.wantList(name, fmt.Sprintf("%s:%d", name, len(name)))
	}
}

func (s suite) badNames() {
	for _, name := range []string{"", ".", "..", "../x", "/x", "x/", "x//y", "x/./y", "x/../y", "\xff"} {
		s.wantCallsFail(s.ctx, name, fs.ErrInvalid)
	}
	s.wantList(".")
}

func (s suite) cancelling() {
	s.create("old", "x")
	ctx, cancel := context.WithCancel(s.ctx)
	upload := s.start(ctx, "new", "x")
	cancel()
	s.wantError("commit", upload.Commit(), context.Canceled)
	s.wantCallsFail(ctx, "old", context.Canceled)
	s.wantList(".", "old:1")
}
