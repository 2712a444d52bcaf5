//go:build unix

package cli

import (
	"bufio"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rivo/uniseg"
)

// onTerminal runs a command with its stdout and stderr on a terminal, and returns what that shows.
func onTerminal(t *testing.T, dir string, width uint16, env, line string) string {
	cmd := command(t, dir, strings.Fields(line)...)
	cmd.Stderr, cmd.Env = nil, append(cmd.Env, "NO_COLOR=", "TZ=Asia/Tokyo", env)
	terminal := must(pty.StartWithAttrs(cmd, &pty.Winsize{Rows: 24, Cols: width}, nil))
	shown, _ := io.ReadAll(terminal)    // a terminal ends with an error
	_, _ = cmd.Wait(), terminal.Close() // a failure shows
	// A slow machine draws progress, and erases it.
	return regexp.MustCompile(`\r\x1b\[K[^\r\n]*?((\r\x1b\[K)[^\r\n]*?)*\r\x1b\[K`).ReplaceAllString(strings.ReplaceAll(string(shown), "\r\n", "\n"), "")
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "rows.csv", []byte("id,note,long\n1,\x1b[2J,"+strings.Repeat("東京", 40)+"\n2,,x\n"))
	run(t, dir, "load", "t", "rows.csv", "--key", "id", "--option", "bucket=2", "--comment", "\x1b[2J")

	for line, want := range map[string]string{
		"scan t --columns id,note --where id=1":                 "id  note\n--  -----------\n 1  \"\\u001b[2J\"\n(1 row)\n",
		"scan t --columns id,note --where id=1 --format csv":    "id,note\n1,\\u001b[2J\n",
		"changes t --from 0 --columns id --format table --to 0": "id  _change_type\n--  ------------\n(0 rows)\n",
		"scan t --format parquet":                               "tarn: parquet is binary and stdout is a terminal; add -o FILE, or redirect it\n",
	} {
		if got := onTerminal(t, dir, 60, "NO_COLOR=1", line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}

	style := regexp.MustCompile(`\x1b\[[0-9;]+m`)
	for line, want := range map[string]string{
		"scan t":             "東…",
		"changes t --from 0": `(?s)^_change_type +id.*\ninsert +1 `,
		"get t id=1":         `(?m)^long +東京.*…$`,
		"show t":             `(?s)Comment +\\u001b.*Levels.*■.*Buckets.*■.*Recent commits`,
		"show t files":       `\d KiB`,
		"show t snapshots":   `\d-\d\d \d\d:\d\d:\d\d\.\d{3}`,
		"load --help":        `--add-columns`,
		"scan nothing":       `hint: `,
	} {
		isHelp, isError := strings.HasSuffix(line, "--help"), line == "scan nothing"
		for _, width := range []uint16{60, 80, 130} {
			shown := onTerminal(t, dir, width, "TERM=xterm", line)
			plain := style.ReplaceAllString(shown, "")
			if !regexp.MustCompile(want).MatchString(strings.ReplaceAll(plain, "京…", "東…")) || strings.Contains(plain, "\x1b") || !isHelp && plain == shown {
				t.Errorf("%s on %d columns: got %q, want colour and %s", line, width, shown, want)
			}
			for text := range strings.Lines(plain) {
				if isExample := strings.Contains(text, "tarn load "); uniseg.StringWidth(text) > int(width) && !isExample && !isError {
					t.Errorf("%s on %d columns: too wide: %s", line, width, text)
				}
			}
		}
	}
	for _, env := range []string{"NO_COLOR=1", "TERM=dumb"} {
		for _, line := range []string{"scan t", "show t", "scan nothing"} {
			if got := onTerminal(t, dir, 80, env, line); strings.Contains(got, "\x1b") {
				t.Errorf("%s with %s: got %q", line, env, got)
			}
		}
	}
	if piped := string(run(t, dir, "show", "t")); strings.ContainsAny(piped, "\x1b■") {
		t.Errorf("a pipe got %q", piped)
	}
}

func TestASlowLoadShowsProgress(t *testing.T) {
	t.Parallel()
	cmd := command(t, t.TempDir(), "load", "t", "-", "--input-format", "csv", "--schema", "id BIGINT, note STRING")
	in := must(cmd.StdinPipe())
	cmd.Stderr = nil
	terminal := must(pty.StartWithAttrs(cmd, &pty.Winsize{Rows: 24, Cols: 80}, nil))
	defer func() { _ = terminal.Close() }()
	must(in.Write(manyRows()))
	screen, status := bufio.NewReader(terminal), regexp.MustCompile(`Loading: [\d,]+ rows, [\d,]+ rows/s, \d+s`)
	for !status.MatchString(must(screen.ReadString('\r'))) { // the load waits for more, and its line goes on changing
		continue
	}
	if err := in.Close(); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(screen)
	if err := cmd.Wait(); err != nil || !strings.HasSuffix(string(rest), "\x1b[KLoaded 200,000 rows into the new table default.t (snapshot 1)\r\n") {
		t.Errorf("got %v and %q", err, rest)
	}
}
