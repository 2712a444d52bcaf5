//go:build unix

package doctest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tarnlake/tarn/internal/must"
)

func TestCommands(t *testing.T) {
	for _, p := range readPages(t) {
		t.Run(path.Base(p.name), func(t *testing.T) {
			t.Parallel()
			if err := newShell(t).follow(p); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestWrongCommandsAreFound(t *testing.T) {
	const parsed = "<!-- parsed only: a test -->\n"
	fenced := func(language, text string) string { return "```" + language + "\n" + text + "\n```" }
	for text, want := range map[string]string{
		fenced("sh", "tarn scan absent\ntarn ls"):                  "exit 3",
		fenced("sh", "tarn scan absent | cat"):                     "exit 3",
		fenced("sh", "curl localhost"):                             "exit 127",
		fenced("sh", "echo s3://bucket"):                           "names S3",
		fenced("bash", "tarn ls"):                                  "language",
		fenced("", "tarn ls"):                                      "language",
		fenced("console", "$ echo a\nb"):                           "the page shows",
		fenced("console", "$ echo a  # exit 3\na"):                 "exit 0",
		fenced("sh", "go run ./examples/absent"):                   "no package",
		fenced("sh", "go run -C bench . --absent"):                 "no flag",
		fenced("sh", "go test ./store -run Absent"):                "no test",
		fenced("sh", ".ci/run absent"):                             "stage_absent",
		parsed + fenced("sh", "tarn serve --absent"):               "unknown flag",
		parsed + fenced("sh", "tarn tag absent t"):                 "absent",
		"<!-- run by: interop/spark -->\n" + fenced("sh", "spark"): "does not read",
	} {
		if err := newShell(t).follow(parsePage("unread.md", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

// shell runs one page in a folder of its own, which starts with the sample files. Its PATH has only
// the stand-ins and a few utilities, so a page can start nothing else.
type shell struct {
	t                  *testing.T
	dir, bin, failures string
}

var utilities = []string{"cat", "cp", "cut", "grep", "head", "ls", "mkdir", "sort", "tail", "wc"}

func newShell(t *testing.T) shell {
	s := shell{t: t, dir: t.TempDir(), bin: t.TempDir(), failures: filepath.Join(t.TempDir(), "failures")}
	samples := os.DirFS(checkout + "/examples/data")
	must.Do(os.CopyFS(s.dir, samples))
	must.Do(os.CopyFS(filepath.Join(s.dir, "examples", "data"), samples))
	for _, name := range utilities {
		must.Do(os.Symlink(must.Get(exec.LookPath(name)), filepath.Join(s.bin, name)))
	}
	self := must.Get(os.Executable())
	must.Do(os.Symlink(self, filepath.Join(s.bin, "tarn")))
	must.Do(os.Symlink(self, filepath.Join(s.bin, "go")))
	for _, script := range append(must.Get(fs.Glob(os.DirFS(checkout), ".ci/*")), "interop/install") {
		must.Do(os.MkdirAll(filepath.Join(s.dir, path.Dir(script)), 0o700))
		must.Do(os.Symlink(self, filepath.Join(s.dir, script)))
	}
	return s
}

// follow stops at the first block that fails, since the later ones build on it.
func (s shell) follow(p page) error {
	for _, b := range p.blocks {
		if err := s.account(p, b); err != nil {
			return fmt.Errorf("%s:%d: %w", p.name, b.line, err)
		}
	}
	return nil
}

var notCommands = []string{"csv", "go", "json", "properties", "python", "sql", "text", "yaml"}

func (s shell) account(p page, b block) error {
	if b.runBy != "" && !strings.Contains(sourceIn(os.DirFS(checkout), b.runBy), p.name) {
		return fmt.Errorf("%s does not read this page", b.runBy)
	}
	var steps []step
	for _, script := range b.given {
		steps = append(steps, step{script: script})
	}
	switch {
	case b.language == "sh":
		steps = append(steps, step{script: b.text})
	case b.language == "console":
		steps = append(steps, transcript(b.text)...)
	case !slices.Contains(notCommands, b.language):
		return fmt.Errorf("the block's language is %q; want sh, console or one of %q", b.language, notCommands)
	}
	act := s.run
	if b.parsedOnly || b.runBy != "" {
		act = s.parse
	}
	for _, step := range steps {
		if err := act(step); err != nil {
			return fmt.Errorf("%s\n%w", strings.TrimSpace(step.script), err)
		}
	}
	return nil
}

type step struct {
	script string
	shown  bool // the page shows its output
	output string
}

// transcript divides a console block at its prompts.
func transcript(text string) (steps []step) {
	for _, part := range regexp.MustCompile(`(?m)^\$ `).Split(text, -1) {
		if part != "" {
			script := regexp.MustCompile(`^(.*\\\n)*.*\n`).FindString(part)
			steps = append(steps, step{script, true, part[len(script):]})
		}
	}
	return steps
}

var (
	wantedExit = regexp.MustCompile(`# exit (\d+)\n$`)
	bucketURL  = regexp.MustCompile(`s3a?://`)
)

func (s shell) run(st step) error {
	if bucketURL.MatchString(st.script) {
		return errors.New("a block that names S3 must be marked as parsed only")
	}
	want := 0
	if m := wantedExit.FindStringSubmatch(st.script); m != nil && st.shown {
		want = must.Get(strconv.Atoi(m[1]))
	}
	output, code, failures := s.execute("set -e\n" + st.script)
	pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(st.output), `\.\.\.`, ".*") + "$"
	switch {
	case want == 0 && failures != "": // sh sees only the last command of a pipe
		return errors.New(failures + output)
	case code != want:
		return fmt.Errorf("exit %d, want %d\n%s", code, want, output)
	case st.shown && !regexp.MustCompile(pattern).MatchString(output):
		return fmt.Errorf("it printed\n%sbut the page shows\n%s", output, st.output)
	}
	return nil
}

// parse has the stand-ins check their arguments. Other programs are not found, and so are passed over.
func (s shell) parse(st step) error {
	const syntaxError = 2
	if output, code, failures := s.execute(st.script, parseVariable+"=1"); failures != "" || code == syntaxError {
		return errors.New(failures + output)
	}
	return nil
}

func (s shell) execute(script string, env ...string) (output string, code int, failures string) {
	must.Do(os.WriteFile(s.failures, nil, 0o600))
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute) // for a server that was not marked
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir, cmd.WaitDelay = s.dir, time.Second
	cmd.Env = slices.Concat(env, []string{
		"PATH=" + s.bin, "HOME=" + s.dir, "TMPDIR=" + os.TempDir(), "TZ=UTC", "GOGC=400", "GORACE=atexit_sleep_ms=0",
		"GOCOVERDIR=" + s.bin, checkoutVariable + "=" + must.Get(filepath.Abs(checkout)), failuresVariable + "=" + s.failures,
	})
	printed, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return string(printed), cmd.ProcessState.ExitCode(), string(must.Get(os.ReadFile(s.failures)))
}
