package iceberg

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/interop"
)

func TestReadmeTakesACSVFileToDuckDB(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(checkout, "README.md"))
	check(t, err)
	_, block, _ := strings.Cut(string(readme), "<!-- run by: interop/iceberg -->\n```sh\n")
	block, _, _ = strings.Cut(block, "```")
	script, installs := strings.CutPrefix(block, "go install ./cmd/tarn\n") // binary stands for that
	if !installs || strings.Count(block, "\n") > 5 {
		t.Fatalf("want at most five commands, of which the first installs Tarn; got\n%s", block)
	}
	tarn, err := binary()
	check(t, err)

	dir := t.TempDir()
	check(t, os.CopyFS(filepath.Join(dir, "examples", "data"), os.DirFS(filepath.Join(checkout, "examples", "data"))))
	// The peer is DuckDB's library, so it is given what the shell would have read.
	shell := exec.CommandContext(t.Context(), "sh", "-ec", "duckdb() { cat >piped.sql; }\n"+script)
	shell.Dir, shell.Env = dir, []string{"PATH=" + filepath.Dir(tarn) + string(os.PathListSeparator) + os.Getenv("PATH")}
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	sql, err := os.ReadFile(filepath.Join(dir, "piped.sql"))
	check(t, err)
	query := strings.TrimSuffix(strings.TrimSpace(string(sql)), ";")
	got, err := duckdb.RunSQL(t.Context(), "SELECT COLUMNS(*)::VARCHAR FROM ("+query+")")
	check(t, err)
	check(t, difference(got, interop.Result{
		Columns: []string{"id", "customer", "status", "total"},
		Rows:    rowsIn("1 bakery open 19.99, 2 garage paid 5.25, 3 florist shipped 120.5, 4 bakery paid 42.75, 5 library open 310.25"),
	}))
}
