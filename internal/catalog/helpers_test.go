package catalog

import (
	"context"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/store"
)

var ctx = context.Background()

func open(s store.Store) *Catalog { return New(gate.New(s)) }

// marked is a table that its comment tells from others.
func marked(mark string) Spec {
	spec := newSpec("a INT", "", "")
	spec.Comment = mark
	return spec
}

// byJava makes a table as an engine that knows nothing of __manifest does.
func byJava(s store.Store, location, mark string, millis int64) {
	schema := must.Get(marked(mark).schema(time.UnixMilli(millis)))
	must.Do(s.Put(ctx, location+"/"+meta.SchemaPath(0), must.Get(schema.Encode())))
}

// addRow returns what commits a row whose file is written already.
func addRow(p *gate.Permit) (func() error, error) {
	w := must.Get(write.New(p, write.Options{}))
	err := w.Write(ctx, column.Batch{Columns: []arrow.Array{column.FromValues(arrow.PrimitiveTypes.Int32, []int32{7})}, Rows: 1}, nil)
	if err != nil {
		return nil, err
	}
	changes, err := w.Prepare(ctx)
	return func() error {
		_, err := commit.Apply(ctx, p, changes, commit.Options{})
		if err != nil {
			_ = write.Discard(ctx, p, changes)
		}
		return err
	}, err
}

func insert(p *gate.Permit) error {
	finish, err := addRow(p)
	if err != nil {
		return err
	}
	return finish()
}

func load(c *Catalog, name, mark string) error {
	s, err := c.Stage(ctx, name, marked(mark))
	if err != nil {
		return err
	}
	return insert(s.Permit)
}

// describe lists a whole catalog, and reads every table: "ns ns.table=mark:rows ns.declared?".
func describe(c *Catalog, namespace string) string {
	var words []string
	for _, e := range must.Get(c.List(ctx, namespace)) {
		switch {
		case e.Declared:
			words = append(words, e.Name+"?")
		case e.IsTable:
			v := must.Get(must.Get(c.Table(ctx, e.Name)).View(ctx))
			splits := plan.Splits(ctx, v, plan.Request{Snapshot: must.Get(meta.LatestSnapshot(ctx, v))})
			rows := 0
			for b, err := range read.Batches(ctx, v, splits, read.Request{Schema: v.Schema, Columns: v.Schema.Fields, Limit: -1}) {
				rows += must.Get(b, err).Rows
			}
			words = append(words, fmt.Sprintf("%s=%s:%d", e.Name, v.Schema.Comment, rows))
		default:
			words = append(words, strings.TrimSpace(e.Name+" "+describe(c, e.Name)))
		}
	}
	return strings.Join(words, " ")
}

func wantCatalog(t *testing.T, s store.Store, want string) {
	t.Helper()
	if got := describe(open(s), ""); got != want {
		t.Errorf("the catalog is %q, want %q", got, want)
	}
}

func filesOf(s store.Reader, dir string) (names []string) {
	for info, err := range s.List(ctx, dir) {
		if name := path.Join(dir, must.Get(info, err).Name); info.IsDir {
			names = append(names, filesOf(s, name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

func clone(s store.Store) store.Store {
	copied := store.Memory()
	for _, name := range filesOf(s, ".") {
		must.Do(copied.Put(ctx, name, must.Get(s.Get(ctx, name))))
	}
	return copied
}

func latestOf(s store.Store) *meta.Snapshot {
	return must.Get(meta.LatestSnapshot(ctx, gate.New(s).Sub(manifestDir)))
}
