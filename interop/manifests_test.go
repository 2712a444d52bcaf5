package interop

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Java can read one bucket without the manifest of another only by the bounds in Tarn's list.
func TestJavaSkipsManifestsByBucket(t *testing.T) {
	t.Parallel()
	table := create(t, ours, Table{
		Columns: "id BIGINT NOT NULL", Key: []string{"id"}, Options: map[string]string{"bucket": "2", "bucket-function.type": "mod"},
	}, Commit{Rows: []Row{{"0"}}})
	first, err := filepath.Glob(filepath.Join(table.Warehouse, "db.db", "*", "manifest", "manifest-[^l]*"))
	check(t, err)
	if len(first) != 1 {
		t.Fatalf("manifests of the first commit: %v", first)
	}
	check(t, ours.Write(t.Context(), table, Commit{Rows: []Row{{"1"}}}))
	check(t, os.Remove(first[0]))

	for bucket, readable := range []bool{false, true} {
		check(t, java.Alter(t.Context(), table, Change{Op: "set", Name: "scan.bucket", To: strconv.Itoa(bucket)}))
		if err := compare(t.Context(), java, table, Query{}, []Row{{strconv.Itoa(bucket)}}); (err == nil) != readable {
			t.Errorf("bucket %d: %v", bucket, err)
		}
	}
}
