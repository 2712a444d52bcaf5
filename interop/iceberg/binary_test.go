package iceberg

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn/interop"
)

var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "tarn")
	if out, err := exec.Command("go", "build", "-C", checkout, "-o", path, "./cmd/tarn").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// command is the binary, in the table's warehouse.
func (x *table) command(args ...string) *exec.Cmd {
	path, err := binary()
	check(x.t, err)
	command := exec.Command(path, append(args, "-w", x.spec.Warehouse)...)
	command.Stderr = os.Stderr
	return command
}

func TestPrintedSQLRunsInDuckDB(t *testing.T) {
	t.Parallel()
	warehouses := t.TempDir()
	for directory, known := range map[string]faults{
		`it's a "lake"`: nil,
		`one "quote`:    {"duckdb": "Unterminated quote"}, // as it stands; the printed SQL avoids that
		"é %2F #1?":     nil,
		"50%":           {"iceberg-go": "invalid URL escape"},
	} {
		t.Run(directory, func(t *testing.T) {
			t.Parallel()
			spec := keyedPairs
			spec.Warehouse = filepath.Join(warehouses, directory)
			x := create(t, positionDeletes, spec, "")
			x.write("1 a, 2 b")
			x.write("2 c")
			printed, err := x.command("iceberg", "status", x.spec.Name, "--format", "table").Output()
			check(t, err)
			at := strings.Index(string(printed), "SELECT")
			if at < 0 {
				t.Fatalf("no SQL in %s", printed)
			}
			sql, _, _ := strings.Cut(string(printed[at:]), "\n")
			got, err := duckdb.RunSQL(t.Context(), sql)
			check(t, err)
			check(t, difference(got, pairs("1 a, 2 c")))
			x.holdsDespite(known, nil, "1 a, 2 c")
		})
	}
}

// serve starts the REST catalog on loopback for the rest of the test, and returns its URL.
func (x *table) serve(token string) string {
	server := x.command("serve", "--listen", "127.0.0.1:0", "--format", "jsonl")
	if token != "" {
		server.Env = append(os.Environ(), "TARN_SERVE_TOKEN="+token)
	}
	output, err := server.StdoutPipe()
	check(x.t, err)
	check(x.t, server.Start())
	x.t.Cleanup(func() {
		check(x.t, server.Process.Signal(os.Interrupt))
		check(x.t, server.Wait())
	})
	var listening struct{ URL string }
	check(x.t, json.NewDecoder(output).Decode(&listening))
	return listening.URL
}

func TestThroughTheRESTCatalog(t *testing.T) {
	t.Parallel()
	// The table has no view until a reader loads it.
	x := createBy(t, ours, keyedPairs, "bucket=1")
	v := interop.View{Catalog: x.serve(""), Name: "db.t"}
	expect(t, v, pairs(""), nil)
	x.write("1 a, 2 b")
	expect(t, v, pairs("1 a, 2 b"), nil)
	x.commit(javaPaimon, interop.Commit{Rows: rowsIn("2 c, 3 d")})
	expect(t, v, pairs("1 a, 2 c, 3 d"), nil)
	expect(t, interop.View{Catalog: v.Catalog, Name: v.Name, Snapshot: 1, Where: where("id", "=", "2")}, pairs("2 b"), nil)

	check(t, x.catalog.CreateNamespace(t.Context(), "db.inner", nil))
	check(t, x.catalog.Rename(t.Context(), "db.t", "db.inner.moved"))
	expect(t, v, pairs(""), faults{"pyiceberg": "NoSuchTable", "duckdb": "does not exist", "iceberg-go": "NoSuchTable", "java-iceberg": "NoSuchTable"})
	v.Name = "db.inner.moved"
	expect(t, v, pairs("1 a, 2 c, 3 d"), nil)
}

func TestRESTCatalogWithAToken(t *testing.T) {
	t.Parallel()
	x := create(t, deletionVectors, keyedPairs, "bucket=1")
	x.write("1 a, 2 b")
	x.write("2 c")
	const token = "a-token-for-this-test"
	url := x.serve(token)
	expect(t, interop.View{Catalog: url, Name: "db.t", Token: token}, pairs("1 a, 2 c"), nil)
	expect(t, interop.View{Catalog: url, Name: "db.t", Token: "wrong"}, pairs(""),
		faults{"pyiceberg": "Unauthorized", "duckdb": "401", "iceberg-go": "NotAuthorized", "java-iceberg": "NotAuthorized"})
	for _, reader := range readers {
		if names, err := reader.ListViews(t.Context(), interop.View{Catalog: url, Name: "db", Token: token}); err != nil || !slices.Equal(names, []string{"t"}) {
			t.Errorf("%s lists %q, %v", reader.Name(), names, err)
		}
	}
}
