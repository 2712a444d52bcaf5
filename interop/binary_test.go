package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestBinary(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "tarn")
	if out, err := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/tarn").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	table := Table{Warehouse: t.TempDir(), Name: "default.cities"}
	run := func(input string, args ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), binary, append(args, "--warehouse", table.Warehouse)...)
		command.Stdin, command.Stderr = strings.NewReader(input), t.Output()
		out, err := command.Output()
		check(t, err)
		return string(out)
	}

	// The schema and options are the ones that the binary chooses by itself.
	const header = "id,code,name,share,founded\n"
	run(header+"1,007,Zürich,0.5,1970-01-02\n9007199254740993,NA,\"\",,1969-12-31\n", "load", "cities", "-", "--input-format", "csv", "--key", "id")
	want := []Row{{"1", "007", "Zürich", doubleValue(0.5), "1"}, {"9007199254740993", "NA", "", nil, "-1"}}
	expect(t, table, Query{}, want, java, python)

	want[0] = Row{"1", "008", "東京", doubleValue(0.25), "19723"}
	check(t, java.Write(t.Context(), table, Commit{Rows: want[:1]}))
	if got, want := run("", "scan", "cities", "--where", "id = 1"), header+"1,008,東京,0.25,2024-01-01\n"; got != want {
		t.Errorf("scan printed %q, want %q", got, want)
	}

	update := filepath.Join(t.TempDir(), "update.jsonl")
	check(t, os.WriteFile(update, []byte(`{"id": 1, "name": "Oslo"}`+"\n"), 0o600))
	run("", "load", "cities", update)
	want[0] = Row{"1", nil, "Oslo", nil, nil}
	expect(t, table, Query{}, want, java, python)
}
