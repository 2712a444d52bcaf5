package iceberg

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/interop"
)

var fieldZeroFaults = faults{"iceberg-go": "missing field_id"}

// These number their fields from 0, and have no view until one is asked for.
func TestTablesOfOtherWriters(t *testing.T) {
	t.Parallel()
	spec := interop.Table{Columns: "id INT NOT NULL, p STRING NOT NULL, v STRING", PartitionBy: []string{"p"}}
	for _, c := range []struct {
		name    string
		writer  *interop.Peer
		options string
		keyed   bool
	}{
		{"append", javaPaimon, "", false},
		{"avro", javaPaimon, "file.format=avro", false},
		{"keyed", javaPaimon, "bucket=2", true},
		{"vectors", javaPaimon, "bucket=1 deletion-vectors.enabled=true", true},
		{"wide vectors", javaPaimon, "bucket=1 deletion-vectors.enabled=true deletion-vectors.bitmap64=true", true},
		{"append", pypaimon, "", false},
		{"keyed", pypaimon, "bucket=2", true},
	} {
		t.Run(c.writer.Name()+" "+c.name, func(t *testing.T) {
			t.Parallel()
			spec, all, some := spec, "1 eu a, 2 eu b, 3 us c, 2 eu d, 4 us e", "2 eu b, 2 eu d"
			if c.keyed {
				spec.Key, all, some = []string{"id", "p"}, "1 eu a, 3 us c, 2 eu d, 4 us e", "2 eu d"
			}
			x := createBy(t, c.writer, spec, c.options)
			x.commit(c.writer, interop.Commit{Rows: rowsIn("1 eu a, 2 eu b, 3 us c")})
			x.commit(c.writer, interop.Commit{Rows: rowsIn("2 eu d, 4 us e")})
			x.must(x.PublishIceberg(t.Context()))
			x.holdsDespite(fieldZeroFaults, nil, all)
			x.holdsDespite(fieldZeroFaults, where("id", "=", "2"), some)
		})
	}
}

func TestLagAfterJavaCommits(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, mode string) {
		x := create(t, mode, keyedPairs, "bucket=1")
		x.write("1 a, 2 b")
		x.commit(javaPaimon, interop.Commit{Rows: rowsIn("2 c, 1 a"), Kinds: []int8{int8(tarn.Insert), int8(tarn.Delete)}})
		behind := x.status()
		if behind.Lag != 1 || !behind.Stale || behind.FilesGone {
			t.Fatalf("after a commit the lag is %d, stale %t, files gone %t", behind.Lag, behind.Stale, behind.FilesGone)
		}
		expect(t, interop.View{Location: behind.MetadataLocation}, pairs("1 a, 2 b"), nil)
		x.must(x.PublishIceberg(t.Context()))
		x.holds(nil, "2 c")

		x.write("3 d")
		x.commit(javaPaimon, interop.Commit{Rows: rowsIn("3 e")})
		check(t, javaPaimon.Compact(t.Context(), x.spec, true))
		check(t, javaPaimon.Expire(t.Context(), x.spec, 1))
		behind = x.status()
		_, err := javaIceberg.ReadView(t.Context(), interop.View{Location: behind.MetadataLocation})
		if behind.Lag != 2 || behind.FilesGone != (err != nil) {
			t.Errorf("after an expiry the lag is %d, files gone %t, and reading gives %.200v", behind.Lag, behind.FilesGone, err)
		}
		x.write("4 f")
		x.holds(nil, "2 c, 3 e, 4 f")
	})
}

func TestJavaCleaningSparesTheView(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, mode string) {
		x := create(t, mode, interop.Table{Columns: "id INT, p STRING, v STRING", Key: []string{"id", "p"}, PartitionBy: []string{"p"}}, "bucket=1")
		x.write("1 eu a, 2 eu b")
		x.write("2 eu c")
		orphan := filepath.Join(x.spec.Warehouse, x.Location(), "p=eu", "bucket-0", "data-orphan.parquet")
		check(t, os.WriteFile(orphan, []byte("orphan"), 0o600))
		check(t, os.Chtimes(orphan, time.Time{}, time.Now().Add(-time.Hour)))
		check(t, javaPaimon.CleanOrphans(t.Context(), x.spec))
		if _, err := os.Stat(orphan); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("Java left the orphan: %v", err)
		}
		x.holds(nil, "1 eu a, 2 eu c")
	})
}
