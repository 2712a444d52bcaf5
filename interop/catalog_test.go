package interop

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

func expectListed(t *testing.T, in Table, e Engine, want ...string) {
	t.Helper()
	got, err := e.List(t.Context(), in)
	check(t, err)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%s lists %q, want %q", e.Name(), got, want)
	}
}

func TestJavaAndTarnShareACatalog(t *testing.T) {
	ctx, rows := t.Context(), []Row{{"1", "a"}}
	byTarn := create(t, ours, Table{Columns: "id INT NOT NULL, v STRING", Key: []string{"id"}, Options: map[string]string{"bucket": "1"}}, Commit{Rows: rows})
	named := func(name string) Table {
		table := byTarn
		table.Name = name
		return table
	}
	byJava := named("db.by_java")
	check(t, java.Create(ctx, byJava))
	check(t, java.Write(ctx, byJava, Commit{Rows: rows}))
	for _, e := range []Engine{java, ours} {
		expectListed(t, byTarn, e, "by_java", "by_tarn")
		expect(t, byTarn, Query{}, rows, e)
		expect(t, byJava, Query{}, rows, e)
	}

	// Java knows a renamed table by its directory, and both engines write the same files.
	catalog, err := tarn.Open(ctx, store.Disk(byTarn.Warehouse), nil)
	check(t, err)
	check(t, catalog.Rename(ctx, byJava.Name, "db.renamed"))
	expectListed(t, byTarn, ours, "by_tarn", "renamed")
	expectListed(t, byTarn, java, "by_java", "by_tarn")
	check(t, java.Write(ctx, byJava, Commit{Rows: []Row{{"1", "b"}}}))
	expect(t, named("db.renamed"), Query{}, []Row{{"1", "b"}}, ours)

	_, err = catalog.Drop(ctx, "db.renamed", nil)
	check(t, err)
	expectListed(t, byTarn, java, "by_tarn")
	check(t, java.Create(ctx, byJava))
	expectListed(t, byTarn, ours, "by_java", "by_tarn")

	// Java reads __manifest too, if it is put where Java looks for tables.
	check(t, os.CopyFS(filepath.Join(byTarn.Warehouse, "copy.db", "manifest"), os.DirFS(filepath.Join(byTarn.Warehouse, "__manifest"))))
	expect(t, named("copy.manifest"), Query{Columns: []string{"id", "type", "location"}},
		[]Row{{"db", "namespace", "db.db"}, {"db.by_tarn", "table", "db.db/by_tarn"}}, java)
}
