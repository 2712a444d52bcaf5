package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func TestNamespaces(t *testing.T) {
	s := store.Memory()
	c := open(s)
	must.Fail(t, c.CreateNamespace(ctx, "a.b", nil), errs.NotFound, "namespace a does not exist")
	must.Do(c.CreateNamespace(ctx, "a", map[string]string{"k": "1", "gone": "x"}))
	must.Fail(t, c.CreateNamespace(ctx, "a", nil), errs.Exists, "namespace a")
	must.Do(c.AlterNamespace(ctx, "a", map[string]string{"é": "\"\n"}, []string{"gone"}))
	must.Fail(t, c.AlterNamespace(ctx, "a", map[string]string{"k": "\xff"}, nil), errs.Invalid, "UTF-8")
	if got := must.Get(c.Create(ctx, "a.b.c.t", marked("1"))).Location; got != "a.b.c.db/t" {
		t.Errorf("the table is at %s", got)
	}
	if got := must.Get(open(s).Properties(ctx, "a")); !maps.Equal(got, map[string]string{"k": "1", "é": "\"\n"}) {
		t.Errorf("got properties %q", got)
	}
	wantCatalog(t, s, "a a.b a.b.c a.b.c.t=1:0")
	must.Fail(t, errorOf(c.Create(ctx, "a.b", marked(""))), errs.Exists, "as a namespace")
	must.Fail(t, errorOf(c.Create(ctx, "a.b.c.t.x.y", marked(""))), errs.Exists, "a.b.c.t already exists as a table")
	must.Fail(t, c.CreateNamespace(ctx, "a.b.c.t", nil), errs.Exists, "as a table")
	must.Fail(t, c.DropNamespace(ctx, "a.b"), errs.NotEmpty, "a.b.c")
	must.Fail(t, c.DropNamespace(ctx, "a.b.c"), errs.NotEmpty, "a.b.c.t")

	must.Get(c.Deregister(ctx, "a.b.c.t"))
	must.Do(c.DropNamespace(ctx, "a.b.c"))
	wantCatalog(t, s, "a a.b")
	must.Fail(t, c.DropNamespace(ctx, "a.b.c"), errs.NotFound, "a.b.c")
	byJava(s, "a.b.c.db/u", "java", 1)
	wantCatalog(t, s, "a a.b a.b.c a.b.c.u=java:0")
}

func TestADirectoryBelongsToOneName(t *testing.T) {
	s := store.Memory()
	c := open(s)
	byJava(s, "db.db/t", "java", 1)
	must.Fail(t, c.Register(ctx, "db.u", "db.db/t"), errs.Exists, "already the table db.t")
	must.Fail(t, c.Rename(ctx, "db.t", "bd.u"), errs.NotFound, "namespace bd")
	must.Do(c.Rename(ctx, "db.t", "db.u"))
	must.Fail(t, c.Register(ctx, "db.v", "db.db/t"), errs.Exists, "already the table db.u")
	must.Do(load(c, "db.t", "new"))
	wantCatalog(t, s, "db db.t=new:1 db.u=java:0")
	must.Fail(t, c.Rename(ctx, "db.t", "db.u"), errs.Exists, "db.u")

	must.Get(c.Drop(ctx, "db.t", false))
	if location := must.Get(c.Deregister(ctx, "db.u")); location != "db.db/t" || must.Get(c.Migrate(ctx)) != 0 {
		t.Errorf("deregistered %s, or migrated it", location)
	}
	wantCatalog(t, s, "db")
	byJava(s, "db.db/t/inner", "inner", 2)
	must.Fail(t, c.Register(ctx, "db.v", "db.db/t/inner"), errs.Exists, "overlaps the table at db.db/t")
	must.Fail(t, c.Register(ctx, "db.v", "db.db/none"), errs.NotFound, "db.db/none")
	must.Do(c.Register(ctx, "v", "db.db/t"))
	wantCatalog(t, s, "db default default.v=java:0")

	byJava(s, "db.db/t", "again", 3) // after dropping the first
	wantCatalog(t, s, "db db.t=again:0 default")
	must.Do(s.Delete(ctx, filesOf(s, "db.db")...))
	wantCatalog(t, s, "db default")
	if got := must.Get(c.Create(ctx, "db.t", marked(""))).Location; got != "db.db/t" {
		t.Errorf("the table is at %s", got)
	}
}

func TestDeclare(t *testing.T) {
	s := store.Memory()
	c := open(s)
	for _, name := range []string{"db.a", "db.b", "db.c", "db.d"} {
		must.Get(c.Declare(ctx, name))
	}
	must.Fail(t, errorOf(c.Declare(ctx, "db.a")), errs.Exists, "already declared")
	must.Fail(t, errorOf(c.Table(ctx, "db.a")), errs.NotFound, "is declared")
	must.Fail(t, c.DropNamespace(ctx, "db"), errs.NotEmpty, "db.a")
	must.Do(load(c, "db.a", "filled"))
	byJava(s, "db.db/b", "java", 1)
	must.Do(c.Rename(ctx, "db.c", "db.e"))
	if got := must.Get(c.Create(ctx, "db.c", marked("c"))).Location; !strings.HasPrefix(got, "db.db/c_") {
		t.Errorf("a new table is at %s, though that is reserved", got)
	}
	must.Get(c.Drop(ctx, "db.d", false))
	wantCatalog(t, s, "db db.a=filled:1 db.b=java:0 db.c=c:0 db.e?")
	must.Do(load(c, "db.e", "e"))
	must.Get(c.Drop(ctx, "db.b", false))
	wantCatalog(t, s, "db db.a=filled:1 db.c=c:0 db.e=e:1")
}

func TestAWarehouseOfJavaIsReadWithoutWriting(t *testing.T) {
	s := store.Memory()
	byJava(s, "a.db/t", "1", 1)
	byJava(s, "b.c.db/u", "2", 1)
	const all = "a a.t=1:0 b b.c b.c.u=2:0"
	wantCatalog(t, storetest.Watch(s, func(op storetest.Op) error {
		if writes(op) {
			t.Errorf("%+v", op)
		}
		return nil
	}), all)
	if first, second := must.Get(open(s).Migrate(ctx)), must.Get(open(s).Migrate(ctx)); first != 2 || second != 0 {
		t.Errorf("migrated %d tables, then %d", first, second)
	}
	wantCatalog(t, s, all)
}

func TestABadManifestNeverDegradesToListing(t *testing.T) {
	whole := store.Memory()
	byJava(whole, "db.db/t", "", 1)
	must.Get(open(whole).Migrate(ctx))
	refused := func(s store.Store, kind error, text string) {
		t.Helper()
		for _, err := range []error{errorOf(open(s).List(ctx, "db")), errorOf(open(s).Create(ctx, "u", marked("")))} {
			if must.Fail(t, err, kind, text); errors.Is(err, errs.NotFound) {
				t.Errorf("%v passes for a missing table", err)
			}
		}
	}
	for _, dir := range []string{"schema", "snapshot", "manifest"} {
		s := clone(whole)
		must.Do(s.Delete(ctx, filesOf(s, "__manifest/"+dir)...))
		refused(s, errs.Corrupt, "__manifest")
	}
	for _, name := range filesOf(whole, manifestDir) {
		if strings.Contains(name, "bucket-") || strings.HasSuffix(name, "schema-0") || strings.HasSuffix(name, "snapshot-2") {
			s := clone(whole)
			must.Do(s.Put(ctx, name, []byte("{")))
			refused(s, errs.Corrupt, "__manifest")
		}
	}

	astray := clone(whole)
	must.Do(open(astray).change(ctx, func(tx *txn) error {
		tx.put(row{key: key{"db.x", tableRow}, location: "../elsewhere"})
		return nil
	}))
	refused(astray, errs.Corrupt, "../elsewhere")

	lance := store.Memory()
	must.Do(lance.Put(ctx, "__manifest/_versions/18446744073709551614.manifest", nil))
	refused(lance, errs.Unsupported, "Lance")
}

func TestABuildThatKnowsABitStampsItAndOthersRefuse(t *testing.T) {
	for _, tt := range []struct {
		build   gate.Build
		allowed string // what the ordinary build can still do
	}{
		{build: gate.Build{Catalog: gate.Masks{Reader: 4}}},
		{build: gate.Build{Catalog: gate.Masks{Writer: 4}}, allowed: "list read"},
		{build: gate.Build{Table: gate.Masks{Reader: 4}}, allowed: "list create"},
		{build: gate.Build{Table: gate.Masks{Writer: 4}}, allowed: "list create read"},
	} {
		s := store.Memory()
		later, ordinary := New(gate.NewFor(tt.build, s)), open(s)
		must.Get(ordinary.List(ctx, ""))
		must.Do(load(later, "db.t", "x"))
		for latestOf(s).CommitKind != meta.CommitCompact {
			must.Do(later.AlterNamespace(ctx, "db", map[string]string{"n": fmt.Sprint(latestOf(s).ID)}, nil))
		}
		if set, known, err := later.Flags(ctx); set != tt.build.Catalog || known != set || describe(later, "db") != "db.t=x:1" {
			t.Errorf("%+v: got flags %v, %v, %v", tt.build, set, known, err)
		}

		// Java's commits carry no properties on.
		foreign := *latestOf(s)
		foreign.ID, foreign.Properties = foreign.ID+1, nil
		overwritten := clone(s)
		must.Do(overwritten.Put(ctx, manifestDir+"/"+meta.SnapshotPath(foreign.ID), must.Get(foreign.Encode())))

		for _, c := range []*Catalog{ordinary, open(overwritten)} {
			table, readErr := c.Table(ctx, "db.t")
			if readErr == nil {
				_, readErr = table.View(ctx)
			}
			for call, err := range map[string]error{
				"list": errorOf(c.List(ctx, "db")), "read": readErr,
				"create": errorOf(c.Create(ctx, "db.u", marked(""))), "drop": errorOf(c.Drop(ctx, "db.t", false)),
			} {
				if !strings.Contains(tt.allowed, call) {
					must.Fail(t, err, errs.Incompatible, "found 4, known 0")
				} else if err != nil {
					t.Errorf("%+v: %s: %v", tt.build, call, err)
				}
			}
		}
	}
}

// folding is a store that ignores case, and lists names in lower case.
type folding struct{ store.Store }

func (f folding) Get(ctx context.Context, name string) ([]byte, error) {
	return f.Store.Get(ctx, fold(name))
}

func (f folding) Stat(ctx context.Context, name string) (store.Info, error) {
	return f.Store.Stat(ctx, fold(name))
}

func (f folding) List(ctx context.Context, dir string) iter.Seq2[store.Info, error] {
	return f.Store.List(ctx, fold(dir))
}

func (f folding) Create(ctx context.Context, name string) (store.Upload, error) {
	return f.Store.Create(ctx, fold(name))
}

func (f folding) Delete(ctx context.Context, names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, f.Store.Delete(ctx, fold(name)))
	}
	return err
}

func fold(name string) string {
	if strings.HasSuffix(name, "EST") { // the hints, which Put stores
		return name
	}
	return strings.ToLower(name)
}

func TestNamesThatDifferInCase(t *testing.T) {
	for _, s := range []store.Store{store.Memory(), folding{store.Memory()}} {
		_, folds := s.(folding)
		c := open(s)
		byJava(s, "db.db/t", "java", 1)
		must.Fail(t, errorOf(c.Drop(ctx, "db.T", false)), errs.NotFound, "db.T")
		if err := c.Register(ctx, "db.x", "db.db/T"); err == nil {
			t.Error("registered another spelling of a table's directory")
		}
		if got := must.Get(c.Create(ctx, "db.T", marked("upper"))).Location; (got == "db.db/T") == folds {
			t.Errorf("the table is at %s", got)
		}
		must.Get(c.Declare(ctx, "db.d"))
		must.Get(c.Create(ctx, "db.D", marked("D")))
		must.Get(c.Create(ctx, "DB.u", marked("u")))
		wantCatalog(t, s, "DB DB.u=u:0 db db.D=D:0 db.T=upper:0 db.d? db.t=java:0")
		must.Get(c.Drop(ctx, "db.T", false))
		wantCatalog(t, s, "DB DB.u=u:0 db db.D=D:0 db.d? db.t=java:0")
	}
}

func TestTheManifestCompactsAndExpiresItself(t *testing.T) {
	t.Parallel()
	s := store.Memory()
	var files [2]int
	for round := range files {
		c := open(s)
		for range 28 {
			must.Get(c.Create(ctx, "t", marked("")))
			must.Get(c.Drop(ctx, "t", false))
		}
		files[round] = len(filesOf(s, "."))
	}
	snapshots := must.Get(meta.SnapshotIDs(ctx, gate.New(s).Sub(manifestDir)))
	if len(snapshots) > keptSnapshots+compactEvery || files[1] > files[0]*5/4 {
		t.Errorf("%d snapshots are left, and the files went from %d to %d", len(snapshots), files[0], files[1])
	}
}
