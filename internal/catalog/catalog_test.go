package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

func errorOf[T any](_ T, err error) error { return err }

func newSpec(columns, key, partitionBy string, options ...string) Spec {
	spec := Spec{Fields: must.Get(types.ParseFields(columns)), Key: strings.Fields(key), PartitionBy: strings.Fields(partitionBy), Options: map[string]string{}}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		spec.Options[name] = value
	}
	return spec
}

func TestFindsTablesAsJavaDoes(t *testing.T) {
	ctx, s := t.Context(), store.Memory()
	c := New(gate.New(s))
	for _, name := range []string{"shop.users", "shop.orders", "plain", "büro.a b"} {
		must.Get(c.Create(ctx, name, newSpec("a INT", "", "")))
	}
	must.Get(c.Stage(ctx, "shop.unpublished", newSpec("a INT", "", "")))
	for _, stray := range []string{"file.db", "notes/x", "shop.db/file", "shop.db/half/bucket-0/f"} {
		if err := s.Put(ctx, stray, nil); err != nil {
			t.Fatal(err)
		}
	}
	for namespace, want := range map[string][]Entry{
		"":     {{"büro", false, "büro.db", false}, {"default", false, "default.db", false}, {"shop", false, "shop.db", false}},
		"shop": {{"shop.orders", true, "shop.db/orders", false}, {"shop.users", true, "shop.db/users", false}},
	} {
		if got := must.Get(c.List(ctx, namespace)); !slices.Equal(got, want) {
			t.Errorf("in %q: got %v, want %v", namespace, got, want)
		}
	}
	if got := must.Get(c.Table(ctx, "plain")); got.Name != "default.plain" || got.Location != "default.db/plain" {
		t.Errorf("got %+v", got)
	}
	for name, want := range map[string]string{
		"shop.order": `table shop.order does not exist; did you mean "shop.orders"?`,
		"plian":      `did you mean "plain"?`,
		"orders":     "there is a table shop.orders",
		"shop.half":  "table shop.half does not exist",
	} {
		_, err := c.Table(ctx, name)
		must.Fail(t, err, errs.NotFound, want)
	}
	_, err := c.List(ctx, "shpo")
	must.Fail(t, err, errs.NotFound, `did you mean "shop"?`)
	_, err = c.Stage(ctx, "default.plain", newSpec("a INT", "", ""))
	must.Fail(t, err, errs.Exists, "table default.plain already exists")
}

func TestNamesStayInsideTheWarehouse(t *testing.T) {
	ctx, c := t.Context(), New(gate.New(store.Memory()))
	for _, name := range []string{
		".", "..", "../t", "a/b", "/t", `a\b`, "c:t", "a..b", ".t", "t.", "t$files", " t", "a\x00", "a\nb", "\xff", "__manifest", "sys.t",
		strings.Repeat("x", 253),
	} {
		_, locateErr := c.Table(ctx, name)
		_, stageErr := c.Stage(ctx, name, newSpec("a INT", "", ""))
		_, listErr := c.List(ctx, name)
		for _, err := range []error{
			locateErr, stageErr, listErr, errorOf(c.Declare(ctx, name)), errorOf(c.Drop(ctx, name, false)), errorOf(c.Deregister(ctx, name)),
			c.Rename(ctx, name, "t"), c.Rename(ctx, "t", name), c.Register(ctx, name, "dir"), c.CreateNamespace(ctx, name, nil),
			c.DropNamespace(ctx, name), c.AlterNamespace(ctx, name, nil, nil), errorOf(c.Properties(ctx, name)),
		} {
			must.Fail(t, err, errs.Invalid, " name ")
		}
	}
	for _, location := range []string{"", ".", "..", "../t", "a/../../t", "/t", "s3://b/t", `a\t`, "a//t", "a\n", "__manifest", "__MANIFEST/x", "shop.db"} {
		must.Fail(t, c.Register(ctx, "t", location), errs.Invalid, "location ")
	}
}

func TestNewSchema(t *testing.T) {
	c := New(gate.New(store.Memory()))
	for size, buckets := range map[int64]string{0: "4", 4 << 30: "4", 4<<30 + 1: "8", 100 << 30: "128"} {
		spec := newSpec("k INT, r ROW<x INT>, v STRING", "k", "")
		spec.ExpectedBytes = size
		s := must.Get(c.Stage(t.Context(), "t", spec)).Permit.Schema
		if s.Options["bucket"] != buckets {
			t.Errorf("%d bytes get %s buckets, want %s", size, s.Options["bucket"], buckets)
		}
		if s.Fields[0].ID != 1 || s.HighestFieldID != 4 || !s.Fields[0].Type.NotNull || s.Fields[2].Type.NotNull {
			t.Errorf("got %+v", s)
		}
		if len(spec.Options) != 0 || spec.Fields[0].Type.NotNull {
			t.Errorf("the caller's definition became %+v", spec)
		}
	}
	s := must.Get(c.Stage(t.Context(), "t", newSpec("a INT, b INT", "", "", "bucket=2", "bucket-key=b, a"))).Permit.Schema
	if got := s.Options["bucket-key"]; got != "b,a" {
		t.Errorf("bucket-key is stored as %q", got)
	}
}

func TestBadDefinitions(t *testing.T) {
	const columns = "id INT, day DATE, tags ARRAY<INT>"
	c := New(gate.New(store.Memory()))
	for want, spec := range map[string]Spec{
		"needs a table without a key":        newSpec(columns, "id", "", "clustering.incremental=true"),
		"needs a table with partitions":      newSpec(columns, "", "", "manifest-sort.enabled=true"),
		"belongs to one job":                 newSpec(columns, "", "", "stream-scan-mode=file-monitor"),
		"INT, BIGINT or TIMESTAMP":           newSpec(columns, "id", "", "record-level.time-field=day"),
		"of type VECTOR":                     newSpec(columns, "", "", "vector-field=tags"),
		"at least one column":                {},
		`"_VALUE_KIND" is reserved`:          newSpec("_VALUE_KIND INT", "", ""),
		`"_KEY_a" is reserved`:               newSpec("_KEY_a INT", "", ""),
		`"a" appears twice`:                  {Fields: []types.Field{{Name: "a", Type: types.String}, {Name: "a", Type: types.String}}},
		`did you mean "id"?`:                 newSpec(columns, "ID", ""),
		`key column "id" appears twice`:      newSpec(columns, "id id", ""),
		`"tags" cannot be of type ARRAY`:     newSpec(columns, "", "tags"),
		"besides the partition columns":      newSpec(columns, "day", "day"),
		"bucket needs a key":                 newSpec(columns, "", "", "bucket=2"),
		"bucket-key needs the option bucket": newSpec(columns, "", "", "bucket-key=id"),
		"is not part of the key":             newSpec(columns, "id", "", "bucket-key=day"),
		"is a partition column":              newSpec(columns, "id day", "day", "bucket-key=day"),
		"merge-engine needs a table with a":  newSpec(columns, "", "", "merge-engine=aggregation"),
		`did you mean "bucket"?`:             newSpec(columns, "id", "", "buckets=2"),
		"in the table's definition instead":  newSpec(columns, "", "", "primary-key=id"),
		`option owner="\xff": want UTF-8`:    newSpec(columns, "", "", "owner=\xff"),
	} {
		_, err := c.Stage(t.Context(), "t", spec)
		must.Fail(t, err, errs.Invalid, want)
	}
}
