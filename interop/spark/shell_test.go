package spark_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// page holds the fenced blocks of the manual's section on Spark, by language, in order.
type page map[string][]string

func readPage() page {
	p := page{}
	_, text, _ := strings.Cut(string(must(os.ReadFile("../../docs/scaling-out.md"))), "\n## Spark\n")
	for _, block := range regexp.MustCompile("(?s)```(sh|sql|properties)\n(.*?)```").FindAllStringSubmatch(text, -1) {
		p[block[1]] = append(p[block[1]], block[2])
	}
	return p
}

// take removes and returns the block that begins with prefix.
func (p page) take(t *testing.T, language, prefix string) string {
	t.Helper()
	i := slices.IndexFunc(p[language], func(block string) bool { return strings.HasPrefix(block, prefix) })
	if i < 0 {
		t.Fatalf("the page has no %s block that begins with %q", language, prefix)
	}
	block := p[language][i]
	if p[language] = slices.Delete(p[language], i, i+1); len(p[language]) == 0 {
		delete(p, language)
	}
	return block
}

func statementsOf(block string) []string {
	return strings.Split(strings.TrimSuffix(block, ";\n"), ";\n")
}

// shell runs commands in a directory that holds the tarn binary, its input files and its warehouse.
type shell struct{ dir string }

func newShell(t *testing.T) shell {
	s := shell{t.TempDir()}
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", s.path("tarn"), "./cmd/tarn").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return s
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) write(name string, lines []string) {
	check(os.WriteFile(s.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (s shell) command(script string) *exec.Cmd {
	command := exec.Command("sh", "-ec", script)
	command.Dir = s.dir
	command.Env = append(os.Environ(), "TARN_WAREHOUSE="+s.path("warehouse"), "PATH="+s.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return command
}

// run returns the lines that a script prints. A warning fails it, since a failed publication is no more than that.
func (s shell) run(t *testing.T, script string) []string {
	t.Helper()
	command := s.command(script)
	var messages strings.Builder
	command.Stderr = &messages
	out, err := command.Output()
	if err != nil || strings.Contains(strings.ToLower(messages.String()), "warning") {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &messages)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

// serve starts the page's command on a free port, and returns its URL.
func (s shell) serve(t *testing.T, command string) string {
	server := s.command("exec env " + strings.Replace(strings.TrimSpace(command), ":8181", ":0", 1) + " --format jsonl")
	server.Stderr = t.Output()
	output := must(server.StdoutPipe())
	check(server.Start())
	t.Cleanup(func() {
		if err := errors.Join(server.Process.Signal(os.Interrupt), server.Wait()); err != nil {
			t.Errorf("tarn serve: %v", err)
		}
	})
	var listening struct{ URL string }
	if err := json.NewDecoder(output).Decode(&listening); err != nil {
		t.Fatalf("tarn serve: %v", err)
	}
	return listening.URL
}

type viewStatus struct {
	Lag       int
	FilesGone bool `json:"files_gone"`
}

func (s shell) wantView(t *testing.T, table string, want viewStatus) {
	t.Helper()
	var got viewStatus
	check(json.Unmarshal([]byte(s.run(t, "tarn iceberg status --format jsonl "+table)[0]), &got))
	if got != want {
		t.Errorf("the view of %s is %+v, want %+v", table, got, want)
	}
}

func wantRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if len(want) == 0 {
		t.Errorf("%s: no row is expected, so nothing is checked", what)
	}
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Errorf("%s: got %d rows and want %d; the first to differ:\n%q\n%q",
				what, len(got), len(want), got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
			return
		}
	}
}
