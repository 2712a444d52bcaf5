// Package lance_test holds Tarn's Lance export and its row lineage against pylance.
package lance_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

var lineageColumns = []string{"_row_id", "_row_created_at_version", "_row_last_updated_at_version"}

type args map[string]any

// The tests take turns with one driver.
var (
	requests *json.Encoder
	answers  *json.Decoder
)

func TestMain(m *testing.M) {
	driver := exec.CommandContext(context.Background(), "../../.tools/pylance/bin/python", "../python/lance_driver.py")
	driver.Stderr = os.Stderr
	input := must(driver.StdinPipe())
	requests, answers = json.NewEncoder(input), json.NewDecoder(must(driver.StdoutPipe()))
	if err := driver.Start(); err != nil {
		log.Fatalf("pylance (has interop/install run?): %v", err)
	}
	m.Run()
	check(errors.Join(input.Close(), driver.Wait()))
}

// pylance calls a function of the driver on the dataset or catalog at path.
func pylance[T any](t *testing.T, op, path string, a args) T {
	t.Helper()
	a["op"], a["path"] = op, path
	var answer struct {
		Result T
		Error  string
	}
	check(requests.Encode(a))
	if check(answers.Decode(&answer)); answer.Error != "" {
		t.Fatalf("pylance: %s: %s", op, answer.Error)
	}
	return answer.Result
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func create(t *testing.T, columns string, def tarn.Definition) *tarn.Table {
	def.Columns = must(tarn.ParseColumns(columns))
	catalog := must(tarn.Open(t.Context(), store.Disk(t.TempDir()), nil))
	return must(catalog.Create(t.Context(), "t", def))
}

func load(t *testing.T, table *tarn.Table, batch arrow.RecordBatch) tarn.Snapshot {
	w := must(table.NewWriter(t.Context(), nil))
	defer func() { check(w.Close()) }()
	check(w.Write(t.Context(), batch))
	return must(w.Commit(t.Context(), nil))
}

func export(t *testing.T, table *tarn.Table, opts *tarn.ScanOptions) (path string) {
	dir := t.TempDir()
	must(must(table.Scan(t.Context(), opts)).ExportLance(t.Context(), store.Disk(dir), "t"))
	return filepath.Join(dir, "t.lance")
}

// withLineage returns a scan that has the ids and versions too.
func withLineage(t *testing.T, table *tarn.Table, snapshot int64) *tarn.Scan {
	var names []string
	for _, c := range must(table.Scan(t.Context(), &tarn.ScanOptions{Snapshot: snapshot})).Columns() {
		names = append(names, c.Name)
	}
	return must(table.Scan(t.Context(), &tarn.ScanOptions{Snapshot: snapshot, Columns: slices.Concat(names, lineageColumns)}))
}

type description struct {
	Version   int64
	Format    string
	Stable    bool
	Fragments int
}

// wantDataset has pylance validate a dataset, and find the rows by scanning, filtering and taking.
func wantDataset(t *testing.T, path string, want description, schema *arrow.Schema, rows iter.Seq2[arrow.RecordBatch, error]) {
	t.Helper()
	file := must(os.Create(filepath.Join(t.TempDir(), "rows.arrow")))
	w := must(ipc.NewFileWriter(file, ipc.WithSchema(schema)))
	for batch, err := range rows {
		check(w.Write(must(batch, err)))
	}
	check(w.Close())
	check(file.Close())
	want.Format = "2.0"
	if got := pylance[description](t, "check", path, args{"rows": file.Name(), "lineage": want.Stable}); got != want {
		t.Errorf("the dataset is %+v, want %+v", got, want)
	}
}

func only(batches ...arrow.RecordBatch) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, b := range batches {
			if !yield(b, nil) {
				return
			}
		}
	}
}
