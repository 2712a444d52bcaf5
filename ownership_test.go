package tarn_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

// scribble zeroes all that can be reached from the values through exported fields.
func scribble(values ...any) {
	for _, value := range values {
		scribbleOn(reflect.ValueOf(value))
	}
}

func scribbleOn(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		scribbleOn(v.Elem())
	case reflect.Map:
		v.Clear()
	case reflect.Slice:
		for i := range v.Len() {
			scribbleOn(v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				scribbleOn(value)
			}
		}
	}
	if v.CanSet() {
		v.SetZero()
	}
}

func TestArgumentsAreOnlyBorrowed(t *testing.T) {
	ctx := t.Context()
	cat := must(tarn.Open(ctx, store.Memory(), nil))
	def := define("p INT, id INT, b BYTES", "p id", "p", "bucket=2")
	w := must(cat.CreateOnCommit(ctx, "db.t", def, nil))
	scribble(def)
	type key struct{ P, ID int32 }
	type row struct {
		key
		B []byte
	}
	rows := []row{{key{1, 1}, []byte("a")}, {key{1, 2}, []byte("b")}}
	check(tarn.WriteRows(ctx, w, rows))
	scribble(rows)
	once := &tarn.CommitOptions{WriterID: "job", Checkpoint: 1, Payload: []byte("offset")}
	must(w.Commit(ctx, once))
	scribble(once)
	check(w.Close())
	f := fixture{Table: must(cat.Table(ctx, "db.t")), t: t, ctx: ctx, catalog: cat}
	f.wantCheckpoint(`1 "offset" 1`)

	value, list := []byte("b"), []int{2}
	filter := tarn.And(tarn.Eq("b", value), tarn.Where("id IN (?)", list), tarn.In("id", list))
	scribble(value, list)
	opts := &tarn.ScanOptions{Columns: []string{"id"}, Filter: filter}
	scan := must(f.Scan(ctx, opts))
	scribble(opts)
	wantRows(t, scan, "2")

	for split, err := range scan.Splits(ctx) {
		part := must(f.ScanSplit(ctx, must(split, err)))
		scribble(split)
		wantRows(t, part, "2")
	}

	keys := keysOf("p INT, id INT", "1, 2")
	found, count := scan.Get(ctx, keys), int64(0)
	scribble(keys.Column(1).Data().Buffers()[1].Bytes())
	for batch, err := range found {
		count += must(batch, err).NumRows()
	}
	wantEqual(t, "rows of the key", count, 1)

	feedOpts := &tarn.ChangeOptions{Columns: []string{"id"}, Changed: []string{"b"}}
	feed := must(f.Changes(ctx, feedOpts))
	scribble(feedOpts)
	wantRows(t, feed, "1 insert", "2 insert")

	properties := map[string]string{"owner": "ada"}
	check(cat.CreateNamespace(ctx, "other", properties))
	scribble(properties)
	wantEqual(t, "the owner", must(cat.NamespaceProperties(ctx, "other"))["owner"], "ada")
}

func TestResultsAreTheCallersOwn(t *testing.T) {
	def := define("p INT, id INT, b BYTES", "p id", "p", "bucket=1")
	def.Iceberg = true
	f := create(t, def)
	check(f.catalog.AlterNamespace(f.ctx, "db", map[string]string{"owner": "ada"}, nil))
	w := f.writer(nil, `1, 1, "YQ=="`, `2, 1, "Yg=="`)
	must(w.Commit(f.ctx, &tarn.CommitOptions{WriterID: "job", Payload: []byte("offset")}))
	scan := must(f.Scan(f.ctx, where("p = 1")))
	type key struct{ P, ID int32 }
	for name, call := range map[string]func() any{
		"Catalog.List":                func() any { return must(f.catalog.List(f.ctx, "db")) },
		"Catalog.NamespaceProperties": func() any { return must(f.catalog.NamespaceProperties(f.ctx, "db")) },
		"Table.Definition":            func() any { return must(f.Definition(f.ctx)) },
		"Table.LastCheckpoint":        func() any { return must(f.LastCheckpoint(f.ctx, "job")) },
		"Table.IcebergStatus":         func() any { return must(f.IcebergStatus(f.ctx)) },
		"Table.PublishIceberg":        func() any { return must(f.PublishIceberg(f.ctx)) },
		"Writer.Definition":           func() any { return w.Definition() },
		"Scan.Columns":                func() any { return scan.Columns() },
		"Scan.Explain":                func() any { return must(scan.Explain(f.ctx, nil)) },
		"GetRows":                     func() any { return must(tarn.GetRows[struct{ B []byte }](f.ctx, scan, []key{{1, 1}})) },
	} {
		first := call()
		want := fmt.Sprint(first)
		if scribble(first); fmt.Sprint(first) == want {
			t.Errorf("%s returned nothing to change", name)
		}
		wantEqual(t, name, fmt.Sprint(call()), want)
	}
}
