// Package examples runs the programs under examples/ against the engines that they name. Run
// ../install iceberg before it.
package examples

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tarnlake/tarn/interop"
)

const checkout = "../.."

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDuckDBReadsTheMirror(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "mirror")
	if out, err := exec.Command("go", "build", "-C", checkout, "-o", program, "./examples/mirror").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	mirror := exec.Command(program)
	mirror.Dir, mirror.Stderr = dir, os.Stderr
	sql, err := mirror.Output()
	check(t, err)

	duckdb, err := interop.StartDuckDB(checkout)
	check(t, err)
	defer func() { check(t, duckdb.Close()) }()
	result, err := duckdb.RunSQL(t.Context(), string(sql))
	check(t, err)
	if got, want := fmt.Sprint(result.Columns, result.Rows), "[id name plan] [[1 Ada team] [3 Cy team] [4 Di free]]"; got != want {
		t.Errorf("DuckDB read %s, want %s, from:\n%s", got, want, sql)
	}
}
