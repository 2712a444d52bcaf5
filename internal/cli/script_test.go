package cli

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tarnlake/tarn/internal/shareddata"
)

// roomyHeap lets most of the hundreds of commands run here end before their first collection.
const roomyHeap = "400"

func TestMain(m *testing.M) {
	if err := os.Setenv("GOGC", roomyHeap); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"tarn": func() { os.Exit(Main()) }})
}

func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

func TestScriptsOnPublicData(t *testing.T) {
	runScripts(t, "testdata/public", "DATA="+shareddata.Path(t, ""))
}

func runScripts(t *testing.T, dir string, env ...string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(e *testscript.Env) error {
			e.Vars = append(append(e.Vars, "GOGC="+roomyHeap), env...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exit": exitCommand, "rows": rowsCommand, "tree": treeCommand},
	})
}

// exit N COMMAND... runs a command, which must exit with N.
func exitCommand(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// rows LINE... wants stdout to be a header and these lines, in any order.
func rowsCommand(ts *testscript.TestScript, _ bool, want []string) {
	got := strings.Split(strings.TrimSuffix(ts.ReadFile("stdout"), "\n"), "\n")[1:]
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		ts.Fatalf("got rows %q, want %q", got, want)
	}
}

// tree DIR prints the files below a directory.
func treeCommand(ts *testscript.TestScript, _ bool, args []string) {
	out := ts.Stdout() // replaces the last command's, even with no file to print
	for _, name := range filesIn(ts.MkAbs(args[0])) {
		_, err := io.WriteString(out, name+"\n")
		ts.Check(err)
	}
}

func filesIn(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() { // a running command may remove a directory
			names = append(names, name)
		}
		return nil
	})
	return names
}

// command returns the tarn command, with dir as its working and its temporary directory.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "tarn", args...)
	cmd.Dir, cmd.Stderr = dir, new(bytes.Buffer)
	cmd.Env = append(os.Environ(), "TARN_WAREHOUSE=", "TMPDIR="+dir, "TERM=xterm")
	return cmd
}

func run(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	cmd := command(t, dir, args...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("tarn %s: %v: %s", strings.Join(args, " "), err, cmd.Stderr)
	}
	return out
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t *testing.T, dir, name string, data []byte) {
	if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
		t.Fatal(err)
	}
}
