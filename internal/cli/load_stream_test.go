//go:build unix

package cli

import (
	"bufio"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tarnlake/tarn"
)

// streaming is a load that follows a pipe.
type streaming struct {
	*exec.Cmd
	t       *testing.T
	in, out io.Closer
	send    func(string)
	reports *bufio.Reader
}

func startStream(t *testing.T, every string, flags ...string) *streaming {
	args := []string{"load", "t", "-", "--input-format", "csv", "--schema", "id INT, note STRING", "--key", "id", "--commit-every", every}
	cmd := command(t, t.TempDir(), append(args, flags...)...)
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	start(t, cmd)
	return &streaming{cmd, t, in, out, func(text string) { must(io.WriteString(in, text)) }, bufio.NewReader(out)}
}

func (s *streaming) wantReport(want string) {
	s.t.Helper()
	if got, _ := s.reports.ReadString('\n'); strings.TrimSuffix(got, "\n") != want {
		s.t.Fatalf("got the report %q, want %q", got, want)
	}
}

func (s *streaming) wantRows(want ...string) {
	s.t.Helper()
	got := strings.Fields(string(run(s.t, s.Dir, "scan", "t")))[1:]
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("got rows %q, want %q", got, want)
	}
}

// overfill is more blank lines than a pipe holds, so once it is sent, the load is reading.
var overfill = strings.Repeat(strings.Repeat(" ", 1023)+"\n", 256)

func TestAQuietStreamCommitsWhatHasCome(t *testing.T) {
	t.Parallel()
	s := startStream(t, "5ms")
	s.send("id,note\n1,a\n2,ha")
	s.wantReport("Loaded 1 row into the new table default.t (snapshot 1)")
	s.wantRows("1,a")
	s.send("lf\n")
	s.wantReport("Loaded 1 row into default.t (snapshot 2)")
	s.send("x,c\n")
	s.wantReport("")
	wantExit(t, s.Cmd, 2, `tarn: stdin, line 4, column "id": cannot read "x" as INT: not a number; `+
		"committed 2 rows, through stdin, line 3 (snapshot 2), and nothing after that\n")
	s.wantRows("1,a", "2,half")
}

func TestSignalsToAStream(t *testing.T) {
	t.Parallel()
	t.Run("SIGTERM commits the whole rows", func(t *testing.T) {
		t.Parallel()
		s := startStream(t, "1h")
		s.send("id,note\n1,a\n" + overfill + "2,b\n3,ha")
		signalTo(t, s.Cmd, syscall.SIGTERM)
		s.wantReport("Loaded 2 rows into the new table default.t (snapshot 1)")
		wantExit(t, s.Cmd, 0, "tarn: warning: stdin, line 260: the row was unfinished at the stop, and its 4 bytes are left out\n")
		s.wantRows("1,a", "2,b")
	})
	t.Run("Ctrl-C drops the rows that wait", func(t *testing.T) {
		t.Parallel()
		s := startStream(t, "1h")
		s.send("id,note\n1,a\n" + overfill)
		signalTo(t, s.Cmd, syscall.SIGINT)
		wantExit(t, s.Cmd, 130, "tarn: interrupted; nothing was committed\n")
		s.wantRows()
	})
	t.Run("Ctrl-C names the earlier commits", func(t *testing.T) {
		t.Parallel()
		s := startStream(t, "5ms")
		s.send("id,note\n1,a\n")
		s.wantReport("Loaded 1 row into the new table default.t (snapshot 1)")
		signalTo(t, s.Cmd, syscall.SIGINT)
		wantExit(t, s.Cmd, 130, "tarn: interrupted; committed 1 row, through stdin, line 2 (snapshot 1), and nothing after that\n")
	})
}

func TestAStreamReportsRejectsWithoutACommit(t *testing.T) {
	t.Parallel()
	s := startStream(t, "5ms", "--rejects", "bad.jsonl", "--format", "jsonl")
	s.send("id,note\nx,a\n")
	s.wantReport(`{"table":"default.t","snapshot":null,"rows":0,"created":true,"rejected":1,"last_line":2}`)
	s.send("1,b\n")
	s.wantReport(`{"table":"default.t","snapshot":1,"rows":1,"created":false,"rejected":0,"last_line":3}`)
	_ = s.in.Close()
	s.wantReport("")
	wantExit(t, s.Cmd, 0, "")
}

func TestAStreamOutlivesTheReaderOfItsReports(t *testing.T) {
	t.Parallel()
	s := startStream(t, "5ms")
	_ = s.out.Close()
	s.send("id,note\n1,a\n")
	_ = s.in.Close()
	wantExit(t, s.Cmd, 0, "tarn: warning: the load goes on, but its reports are lost: write /dev/stdout: broken pipe\n")
	s.wantRows("1,a")
}

func TestAStreamNamesTheRowsInDoubt(t *testing.T) {
	s := &stream{signalled: t.Context(), snapshot: 3, settled: span{9, "stdin, line 10", 10}, waiting: span{2, "stdin, line 12", 12}}
	err := s.explain(tarn.ErrOutcomeUnknown)
	const want = "committed 9 rows, through stdin, line 10 (snapshot 3); the next 2 rows, through stdin, line 12, may or may not be in the table"
	if !errors.Is(err, tarn.ErrOutcomeUnknown) || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want it to end in %q", err, want)
	}
}
