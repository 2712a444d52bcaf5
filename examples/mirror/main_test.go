package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/store"
)

// DuckDB runs the SQL in interop/examples.
func TestASecondRunAppliesNothing(t *testing.T) {
	dir := t.TempDir()
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	stdout := os.Stdout
	os.Stdout = out
	defer func() { os.Stdout, _ = stdout, out.Close() }()
	for range 2 {
		if err := run(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
	}

	const want = `-- Position 100 is snapshot 1.
-- Position 140 is snapshot 2.
-- Position 175 is snapshot 3.
-- The Iceberg view shows snapshot 3, and lags by 0.
SELECT * FROM iceberg_scan('WAREHOUSE/crm.db/customers/iceberg') ORDER BY id;
-- The Iceberg view shows snapshot 3, and lags by 0.
SELECT * FROM iceberg_scan('WAREHOUSE/crm.db/customers/iceberg') ORDER BY id;
`
	printed, err := os.ReadFile(out.Name())
	if got := strings.ReplaceAll(string(printed), store.Disk(dir).URL(), "WAREHOUSE"); err != nil || got != want {
		t.Errorf("error %v, and printed:\n%s\nwant:\n%s", err, got, want)
	}
}
