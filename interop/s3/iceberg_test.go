package s3

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/tarnlake/tarn/interop"
)

func TestIcebergView(t *testing.T) {
	w := newWarehouse(t)
	w.run("", "create", "t", "--schema", "id INT, p STRING, v STRING", "--key", "id,p", "--partition-by", "p", "--option", "bucket=1", "--iceberg")
	w.run("id,p,v\n1,a/b c,x\n2,a/b c,y\n", load("t")...)
	w.run("id,p,v\n2,a/b c,z\n", load("t")...)
	var status struct{ Location string }
	check(t, json.Unmarshal([]byte(w.run("", "iceberg", "status", "t", "--format", "jsonl")), &status))
	view := interop.View{Location: status.Location, S3: &interop.S3{Endpoint: w.endpoint, AccessKey: w.keys.AccessKeyID, SecretKey: w.keys.SecretAccessKey}}
	for _, start := range []func(string) (*interop.Peer, error){interop.StartPyIceberg, interop.StartDuckDB} {
		reader, err := start("../..")
		check(t, err)
		result, err := reader.ReadView(t.Context(), view)
		var rows []string
		for _, row := range result.Rows {
			rows = append(rows, fmt.Sprint(row))
		}
		if slices.Sort(rows); err != nil || !slices.Equal(rows, []string{"[1 a/b c x]", "[2 a/b c z]"}) {
			t.Errorf("%s finds %q, %v", reader.Name(), rows, err)
		}
		check(t, reader.Close())
	}
}
