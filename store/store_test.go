package store_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func TestContract(t *testing.T) {
	for name, open := range map[string]func(*testing.T) store.Store{
		"disk":   func(t *testing.T) store.Store { return store.Disk(filepath.Join(t.TempDir(), "new", "root")) },
		"memory": func(*testing.T) store.Store { return store.Memory() },
		"watched": func(*testing.T) store.Store {
			return storetest.Watch(store.Memory(), func(storetest.Op) error { return nil })
		},
	} {
		t.Run(name, func(t *testing.T) { storetest.Run(t, open) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDiskLeavesNoTemporaries(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s := store.Disk(dir)
	check(t, storetest.Create(ctx, s, "a", nil))
	check(t, s.Put(ctx, "a", nil))
	if err := storetest.Create(ctx, s, "a", nil); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("second create: %v", err)
	}
	upload, err := s.Create(ctx, "b")
	check(t, err)
	upload.Abort()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("directory holds %v, %v; want only a", entries, err)
	}
}

func TestDiskReadsMakeNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "root")
	for info, err := range store.Disk(dir).List(t.Context(), ".") {
		t.Errorf("listed %v, %v", info, err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("listing made the directory: %v", err)
	}
}

func TestDiskCreatesWhileDirectoriesArePruned(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			s, name := store.Disk(dir), fmt.Sprint("a/b/c/", writer)
			for range 50 {
				err := storetest.Create(ctx, s, name, []byte("x"))
				_, statErr := s.Stat(ctx, name)
				for _, listErr := range s.List(ctx, "a/b") {
					err = errors.Join(err, listErr)
				}
				if err := errors.Join(err, statErr, s.Delete(ctx, name, "a/b/c", "a/b", "a")); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
}

const (
	racerDir   = "TARN_TEST_RACER_DIR"
	racedNames = 40
)

func racerData(pid int) string { return strings.Repeat(fmt.Sprintln(pid), 1000) }

// race is a child process. Once its input closes it tries every name, and prints those it won.
func race(t *testing.T, s store.Store) {
	fmt.Println("ready")
	_, err := io.Copy(io.Discard, os.Stdin)
	check(t, err)
	for i := range racedNames {
		name := fmt.Sprintf("d%d/snapshot-%d", i/4, i)
		if err := storetest.Create(t.Context(), s, name, []byte(racerData(os.Getpid()))); !errors.Is(err, fs.ErrExist) {
			check(t, err)
			fmt.Println("won", name)
		}
	}
}

func TestDiskHasOneWinnerAmongProcesses(t *testing.T) {
	if dir := os.Getenv(racerDir); dir != "" {
		race(t, store.Disk(dir))
		return
	}
	dir := t.TempDir()
	gate, open, err := os.Pipe()
	check(t, err)
	racers := map[*exec.Cmd]*bufio.Scanner{}
	for range 4 {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env, cmd.Stdin = append(os.Environ(), racerDir+"="+dir), gate
		out, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		racers[cmd] = bufio.NewScanner(out)
		racers[cmd].Scan() // ready
	}
	check(t, errors.Join(open.Close(), gate.Close()))

	wins := 0
	for cmd, lines := range racers {
		for lines.Scan() {
			if name, won := strings.CutPrefix(lines.Text(), "won "); won {
				wins++
				if got, err := store.Disk(dir).Get(t.Context(), name); string(got) != racerData(cmd.Process.Pid) {
					t.Errorf("%s does not hold its winner's bytes (%v)", name, err)
				}
			}
		}
		check(t, cmd.Wait())
	}
	if wins != racedNames {
		t.Errorf("%d wins for %d names", wins, racedNames)
	}
}
