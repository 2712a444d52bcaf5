package catalog

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func writes(op storetest.Op) bool {
	return op.Method == "Commit" || op.Method == "Put" || op.Method == "Delete"
}

// changes is writes, less the deletes of directories, which a store in memory does not have.
func changes(op storetest.Op) bool {
	return writes(op) && (op.Method != "Delete" || !slices.Contains([]string{"t", "schema", "snapshot", "manifest", "bucket-0"}, path.Base(op.Name)))
}

const stocked = "db db.t=old:1 empty"

func stock() store.Store {
	s := store.Memory()
	must.Do(load(open(s), "db.t", "old"))
	must.Do(open(s).CreateNamespace(ctx, "empty", nil))
	byJava(s, "loose", "loose", 1)
	return s
}

// at returns s with a hook for the nth of the calls that count, and a way to learn if it was reached.
func at(s store.Store, n int64, counts func(storetest.Op) bool, hook func() error, after error) (store.Store, func() bool) {
	var calls atomic.Int64
	return storetest.Watch(s, func(op storetest.Op) error {
		if calls.Load() >= n {
			return after
		}
		if counts(op) && calls.Add(1) == n {
			return hook()
		}
		return nil
	}), func() bool { return calls.Load() >= n }
}

func TestEveryStoreCallFailsInTurn(t *testing.T) {
	errFault, full := errors.New("fault"), stock()
	for name, tt := range map[string]struct {
		first  bool // in an empty warehouse
		change func(*Catalog) error
		after  string
	}{
		"first create":     {true, func(c *Catalog) error { return errorOf(c.Create(ctx, "db.u", marked("new"))) }, "db db.u=new:0"},
		"load":             {false, func(c *Catalog) error { return load(c, "db.u", "new") }, "db db.t=old:1 db.u=new:1 empty"},
		"drop":             {false, func(c *Catalog) error { return errorOf(c.Drop(ctx, "db.t", false)) }, "db empty"},
		"rename":           {false, func(c *Catalog) error { return c.Rename(ctx, "db.t", "empty.u") }, "db empty empty.u=old:1"},
		"declare":          {false, func(c *Catalog) error { return errorOf(c.Declare(ctx, "db.u")) }, "db db.t=old:1 db.u? empty"},
		"register":         {false, func(c *Catalog) error { return c.Register(ctx, "empty.u", "loose") }, stocked + " empty.u=loose:0"},
		"deregister":       {false, func(c *Catalog) error { return errorOf(c.Deregister(ctx, "db.t")) }, "db empty"},
		"create namespace": {false, func(c *Catalog) error { return c.CreateNamespace(ctx, "empty.a", nil) }, stocked + " empty.a"},
		"drop namespace":   {false, func(c *Catalog) error { return c.DropNamespace(ctx, "empty") }, "db db.t=old:1"},
		"alter namespace":  {false, func(c *Catalog) error { return c.AlterNamespace(ctx, "db", map[string]string{"k": "v"}, nil) }, stocked},
	} {
		start, before := full, stocked
		if tt.first {
			start, before = store.Memory(), ""
		}
		// In a crash no later call is made, so only those that write differ.
		for _, crash := range []error{nil, errFault} {
			counts := func(op storetest.Op) bool { return op.Done && changes(op) || !op.Done && crash == nil }
			t.Run(fmt.Sprint(name, " crash=", crash != nil), func(t *testing.T) {
				t.Parallel()
				described := map[string]string{} // by shape: most faults leave what the one before did
				for n := int64(1); ; n++ {
					s := clone(start)
					faulty, reached := at(s, n, counts, func() error { return errFault }, crash)
					err, allowed := tt.change(open(faulty)), []string{before}
					if err == nil {
						allowed = []string{tt.after}
					} else if errors.Is(err, errs.OutcomeUnknown) {
						allowed = append(allowed, tt.after)
					}
					c, shape := open(s), shapeOf(s)
					got, known := described[shape]
					if !known {
						got = describe(c, "")
					}
					if !slices.Contains(allowed, got) {
						t.Fatalf("call %d: after %v the catalog is %q, want one of %q", n, err, got, allowed)
					}
					if !known {
						described[shape] = got
						checkRecovery(t, s, c, got)
					}
					if !reached() || t.Failed() {
						return
					}
				}
			})
		}
	}
}

var randomName = regexp.MustCompile(`[0-9a-f-]{36}`)

// shapeOf lists the files of a store, without what is random in their names, and what its hints say.
func shapeOf(s store.Store) string {
	names := filesOf(s, ".")
	for i, name := range names {
		if names[i] = randomName.ReplaceAllString(name, ""); strings.HasSuffix(name, "EST") {
			names[i] += string(must.Get(s.Get(ctx, name)))
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// checkRecovery shows that what a fault left can be used at once, and can be finished.
func checkRecovery(t *testing.T, s store.Store, c *Catalog, found string) {
	t.Helper()
	switch {
	case strings.Contains(found, "db.u=new:0"):
		must.Do(insert(must.Get(must.Get(c.Table(ctx, "db.u")).Permit(ctx))))
		must.Get(s.Get(ctx, "db.db/u/schema/schema-0"))
		wantCatalog(t, s, strings.Replace(found, "new:0", "new:1", 1))
	case strings.Contains(found, "db.u=new:1"):
		must.Do(insert(must.Get(must.Get(c.Table(ctx, "db.u")).Permit(ctx))))
		must.Get(s.Get(ctx, "db.db/u/snapshot/snapshot-1"))
		wantCatalog(t, s, strings.Replace(found, "new:1", "new:2", 1))
	case found == "db empty" && strings.Contains(t.Name(), "drop"):
		must.Do(load(c, "db.t", "new"))
		must.Get(c.Migrate(ctx))
		wantCatalog(t, s, "db db.t=new:1 empty")
		must.Get(c.Drop(ctx, "db.t", false))
		if left := filesOf(s, "db.db"); len(left) > 0 {
			t.Errorf("dropped tables left %q", left)
		}
	}
}

// A process may stall before any call while others do what they like to the same name.
func TestAStalledChangeHarmsNoOther(t *testing.T) {
	full := stock()
	counts := func(op storetest.Op) bool {
		return !op.Done && (changes(op) || op.Method == "List" && strings.HasPrefix(op.Name, "db.db"))
	}
	for name, tt := range map[string]struct {
		table  string
		change func(*Catalog) error
	}{
		"create": {"db.u", func(c *Catalog) error { return errorOf(c.Create(ctx, "db.u", marked("stalled"))) }},
		"load":   {"db.u", func(c *Catalog) error { return load(c, "db.u", "stalled") }},
		"drop":   {"db.t", func(c *Catalog) error { return errorOf(c.Drop(ctx, "db.t", false)) }},
	} {
		for _, keep := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " keep=", keep), func(t *testing.T) {
				t.Parallel()
				for n := int64(1); ; n++ {
					s, found := clone(full), false
					stalling, reached := at(s, n, counts, func() error {
						other := open(s)
						if table, err := other.Table(ctx, tt.table); err == nil {
							found = true
							must.Do(insert(must.Get(table.Permit(ctx))))
						}
						_, _ = other.Drop(ctx, tt.table, false) // the table may be gone, or not yet there
						must.Do(load(other, tt.table, "other"))
						if !keep {
							must.Get(other.Drop(ctx, tt.table, false))
						}
						return nil
					}, nil)
					err := tt.change(open(stalling))
					if !reached() {
						return
					}
					var want string
					switch {
					case name == "drop" && found && keep: // it had not committed, and so drops the other's table
						must.Do(err)
					case keep:
						want = tt.table + "=other:1"
					case name == "create" && !found:
						want = "db.u=stalled:0"
					case name == "load" && !found && err == nil:
						want = "db.u=stalled:1"
					}
					if tt.table == "db.u" {
						want = strings.TrimSpace("db.t=old:1 " + want)
					}
					if got := describe(open(s), "db"); got != want {
						t.Fatalf("call %d: after %v the tables are %q, want %q", n, err, got, want)
					}
				}
			})
		}
	}
}

func TestJavaCanMakeATableWhereADropHasStalled(t *testing.T) {
	schemaGone := func(op storetest.Op) bool {
		return op.Done && op.Method == "Delete" && op.Name == "db.db/t/schema/schema-0"
	}
	for _, migrate := range []bool{false, true} {
		s := stock()
		stalling, _ := at(s, 1, schemaGone, func() error {
			must.Do(s.Delete(ctx, filesOf(s, "db.db/t")...))
			byJava(s, "db.db/t", "java", 1)
			if migrate {
				must.Get(open(s).Migrate(ctx))
			}
			return nil
		}, nil)
		must.Get(open(stalling).Drop(ctx, "db.t", false))
		wantCatalog(t, s, "db db.t=java:0 empty")
	}
}

func TestAFlagSetDuringAChangeStopsIt(t *testing.T) {
	full := stock()
	for n := int64(1); ; n++ {
		s := clone(full)
		flagged, reached := at(s, n, func(op storetest.Op) bool { return !op.Done && op.Method == "Commit" }, func() error {
			return New(gate.NewFor(gate.Build{Catalog: gate.Masks{Writer: 1}}, s)).CreateNamespace(ctx, "later", nil)
		}, nil)
		err := open(flagged).Rename(ctx, "db.t", "db.u")
		if !reached() {
			return
		}
		must.Fail(t, err, errs.Incompatible, "found 1")
		wantCatalog(t, s, stocked+" later")
	}
}
