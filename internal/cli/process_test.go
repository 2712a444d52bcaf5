//go:build unix

package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

// manyRows returns a CSV file of several megabytes, far more than a pipe holds.
func manyRows() []byte {
	data := []byte("id,note\n")
	for id := range 200_000 {
		data = fmt.Appendf(data, "%d,the note of row %d\n", id, id)
	}
	return data
}

func start(t *testing.T, cmd *exec.Cmd) {
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
}

func wantExit(t *testing.T, cmd *exec.Cmd, code int, stderr string) {
	t.Helper()
	err := cmd.Wait()
	if got := fmt.Sprint(cmd.Stderr); cmd.ProcessState.ExitCode() != code || got != stderr {
		t.Errorf("%s: got %v and %q, want exit status %d and %q", cmd, err, got, code, stderr)
	}
}

func signalTo(t *testing.T, cmd *exec.Cmd, s os.Signal) {
	if err := cmd.Process.Signal(s); err != nil {
		t.Fatal(err)
	}
}

func TestAScanEndsWithItsReader(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "rows.csv", manyRows())
	run(t, dir, "load", "t", "rows.csv")
	begin := func(format string) (*exec.Cmd, io.Closer) {
		cmd := command(t, dir, "scan", "t", "--format", format)
		out := must(cmd.StdoutPipe())
		start(t, cmd)
		must(bufio.NewReader(out).ReadByte())
		return cmd, out
	}
	for _, format := range formatNames() {
		cmd, out := begin(format)
		if err := out.Close(); err != nil {
			t.Fatal(err)
		}
		wantExit(t, cmd, 0, "")
	}
	cmd, _ := begin("csv") // blocks on the full pipe
	signalTo(t, cmd, os.Interrupt)
	wantExit(t, cmd, 130, "tarn: interrupted; nothing was committed\n")
}

func TestAnInterruptedLoadLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		signal syscall.Signal
		flags  []string
	}{
		"keyed":    {syscall.SIGINT, []string{"keyed"}},
		"appended": {syscall.SIGTERM, []string{"appended"}},
		"new":      {syscall.SIGINT, []string{"new", "--schema", "id BIGINT, note STRING"}},
		"inferred": {syscall.SIGINT, []string{"new"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			run(t, dir, "create", "keyed", "--schema", "id BIGINT, note STRING", "--key", "id")
			run(t, dir, "create", "appended", "--schema", "id BIGINT, note STRING", "--option", "target-file-size=64kb")
			before := filesIn(dir)

			cmd := command(t, dir, slices.Concat([]string{"load"}, tt.flags, []string{"-", "--input-format", "csv", "--memory", "1MiB"})...)
			in := must(cmd.StdinPipe())
			start(t, cmd)
			must(in.Write(manyRows())) // it has read nearly all of this, and waits for more
			signalTo(t, cmd, tt.signal)
			wantExit(t, cmd, 128+int(tt.signal), "tarn: interrupted; nothing was committed\n")
			if after := filesIn(dir); !slices.Equal(after, before) {
				t.Errorf("got files %q, want %q", after, before)
			}
		})
	}
}

func TestRacingFirstLoadsAllLand(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var loads []*exec.Cmd
	for i := range 6 {
		name := fmt.Sprintf("%d.csv", i)
		writeFile(t, dir, name, fmt.Appendf(nil, "id\n%d\n99\n", i))
		loads = append(loads, command(t, dir, "load", "t", name, "--schema", "id INT", "--key", "id"))
	}
	for _, cmd := range loads {
		start(t, cmd)
	}
	for _, cmd := range loads {
		wantExit(t, cmd, 0, "")
	}
	if got := string(run(t, dir, "scan", "t", "--count")); got != "7\n" {
		t.Errorf("got %s rows, want 7", got)
	}
}

func TestALostReportDoesNotFailACommit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "rows.csv", []byte("id\n1\n"))
	readOnly := must(os.Open(filepath.Join(dir, "rows.csv")))
	defer func() { _ = readOnly.Close() }()
	cmd := command(t, dir, "load", "t", "rows.csv", "--schema", "id INT")
	cmd.Stdout = readOnly
	start(t, cmd)
	wantExit(t, cmd, 0, "tarn: warning: the change was committed, but its report is lost: write /dev/stdout: bad file descriptor\n")

	cmd = command(t, dir, "scan", "t")
	cmd.Stdout = readOnly
	start(t, cmd)
	wantExit(t, cmd, 1, "tarn: write /dev/stdout: bad file descriptor\n")
}
