package commit_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func appendOnly() *table {
	s := newSchema("bucket=-1")
	s.PrimaryKeys, s.PartitionKeys = nil, nil
	return tableOf(store.Memory(), s)
}

func TestSnapshotFields(t *testing.T) {
	tb := newTable()
	tb.upsert(file{name: "a", last: 9})
	s := tb.upsert(file{name: "b", last: 4}, file{name: "c", last: 1, partition: 1})
	wantEqual(t, "stored", string(must.Get(tb.latest().Encode())), string(must.Get(s.Encode())))
	wantEqual(t, "fields", fmt.Sprintln(s.Version, s.ID, s.CommitKind, s.TotalRecordCount, s.DeltaRecordCount, *s.NextRowID, s.Properties),
		"3 2 APPEND 17 7 0 map[]\n")
	wantEqual(t, "identifier", s.CommitIdentifier, math.MaxInt64)
	v := tb.view()
	wantEqual(t, "base size", s.BaseManifestListSize, must.Get(v.Stat(ctx, meta.ManifestPath(s.BaseManifestList))).Size)
	wantEqual(t, "delta size", s.DeltaManifestListSize, must.Get(v.Stat(ctx, meta.ManifestPath(s.DeltaManifestList))).Size)
	wantEqual(t, "hints", fmt.Sprintf("%s,%s", must.Get(v.Get(ctx, meta.EarliestHint)), must.Get(v.Get(ctx, meta.LatestHint))), "1,2")
	tb.wantTidy(t)
}

func TestInheritance(t *testing.T) {
	tb := newTable()
	tb.upsert(named("a"))
	tb.put("manifest/indexes", must.Get(manifest.EncodeIndex([]manifest.IndexEntry{{Type: "NOVEL", Name: "i"}}, "")))
	const future = 1 << 43
	tb.edit(func(s *meta.Snapshot) {
		s.IndexManifest, s.Statistics, s.Watermark, s.NextRowID = "indexes", "stat", new(int64(-5)), new(int64(77))
		s.ChangelogManifestList, s.ChangelogRecordCount, s.Operation = "changelog", new(int64(3)), "MERGE"
		s.Properties, s.TimeMillis = map[string]string{"theirs": "x"}, future
	})
	describe := func(s *meta.Snapshot) string {
		return fmt.Sprintf("%d %q %q %d %d %q %v %q %v", s.SchemaID, s.IndexManifest, s.Statistics, *s.Watermark, *s.NextRowID,
			s.ChangelogManifestList, s.ChangelogRecordCount, s.Operation, s.Properties)
	}
	wantEqual(t, "same schema", describe(tb.upsert(named("b"))), `0 "indexes" "stat" -5 77 "" <nil> "" map[]`)
	w := tb.writer()
	tb.alter("owner=someone")
	s := must.Get(w.apply(w.upsert(named("c"))))
	wantEqual(t, "new schema", describe(s), `1 "indexes" "" -5 77 "" <nil> "" map[]`)
	wantEqual(t, "time", s.TimeMillis, future)
}

func TestWrongHintsAreNotTrusted(t *testing.T) {
	tb := newTable()
	for i, hint := range []string{"", "1", "1", "900", "x"} {
		tb.put(meta.LatestHint, []byte(hint))
		wantEqual(t, "id after hint "+hint, tb.upsert(named("f", i)).ID, int64(i+1))
	}
}

func TestNewTableAppearsWithItsCommit(t *testing.T) {
	tb := &table{store: store.Memory(), schema: newSchema()}
	creator := func() *writer { return &writer{Permit: must.Get(gate.New(tb.store).PermitNew(ctx, "t", newSchema()))} }
	first, second := creator(), creator()
	a, b := first.upsert(named("a")), second.upsert(named("b"))
	_, err := gate.New(tb.store).View(ctx, "t")
	must.Fail(t, err, errs.NotFound, "")
	must.Get(first.apply(a))
	_, err = second.apply(b)
	must.Fail(t, err, errs.Exists, "")
	second.abandon(b)
	wantEqual(t, "live", tb.live(), "a")
	tb.wantTidy(t)
}

func TestNothingToCommit(t *testing.T) {
	tb := &table{store: store.Memory()}
	s := must.Get(commit.Apply(ctx, must.Get(gate.New(tb.store).PermitNew(ctx, "t", newSchema())), commit.Changes{}, commit.Options{}))
	wantEqual(t, "snapshot", s, nil)
	wantEqual(t, "files", strings.Join(tb.list("."), " "), "schema/schema-0")
}

func TestEveryTryPassesTheGate(t *testing.T) {
	tb := newTable()
	w := tb.writer()
	c := w.upsert(named("late"))
	w.stall(false, func() {
		tb.upsert(named("a"))
		tb.alter("changelog-producer=full-compaction")
	})
	_, err := w.apply(c)
	must.Fail(t, err, errs.Unsupported, "changelog-producer")
	w.abandon(c)
	tb.wantTidy(t)
}

func TestRetriesCanBeLimited(t *testing.T) {
	tb := newTable("commit.max-retries=2")
	w, rivals := tb.writer(), 0
	c := w.upsert(named("unlucky"))
	w.hook = func(op storetest.Op) error {
		if createsSnapshot(op) && !op.Done {
			rivals++
			tb.upsert(named("r", rivals))
		}
		return nil
	}
	_, err := w.apply(c)
	must.Fail(t, err, errs.Conflict, "commit.max-retries")
	wantEqual(t, "live", tb.live(), "r1 r2 r3")
	wantEqual(t, "left to the caller", tb.audit(t), "p=0/bucket-0/unlucky")
}

func TestPropertiesHook(t *testing.T) {
	tb := newTable()
	tb.upsert(named("a"))
	w, veto := tb.writer(), errors.New("veto")
	var seen []int64
	o := commit.Options{Properties: func(latest *meta.Snapshot) (map[string]string, error) {
		if seen = append(seen, latest.ID); latest.Properties["after"] != "" {
			return nil, veto
		}
		return map[string]string{"after": fmt.Sprint(latest.ID), markProperty: "0"}, nil
	}}
	c := w.upsert(file{name: "b", bucket: 1})
	w.stall(false, func() { tb.upsert(named("c")) })
	wantEqual(t, "properties", fmt.Sprint(must.Get(commit.Apply(ctx, w.Permit, c, o)).Properties), "map[after:2]")

	c = w.upsert(named("d"))
	w.hook = func(op storetest.Op) error {
		if op.Method == "Create" {
			t.Errorf("%s was written before the veto", op.Name)
		}
		return nil
	}
	_, err := commit.Apply(ctx, w.Permit, c, o)
	wantEqual(t, "error", err, veto)
	wantEqual(t, "snapshots seen", fmt.Sprint(seen), "[1 2 3]")
}

func TestFilesAreCommittedOnce(t *testing.T) {
	for name, since := range map[string]func(tb *table){
		"at once":     func(*table) {},
		"compacted":   func(tb *table) { tb.compact(named("merged"), 5, "a") },
		"overwritten": func(tb *table) { tb.overwrite(named("b")) },
		"expired":     func(tb *table) { tb.expire(tb.upsert(named("b")).ID) },
		"compacted in the earliest snapshot": func(tb *table) {
			tb.expire(tb.compact(named("merged"), 5, "a").ID)
		},
		"compacted and expired": func(tb *table) {
			tb.compact(named("merged"), 5, "a")
			tb.expire(tb.upsert(named("b")).ID)
			tb.remove("p=0/bucket-0/a")
		},
	} {
		for _, overwrite := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", overwrite), func(t *testing.T) {
				tb := newTable("overwrite-upgrade=false")
				w := tb.writer()
				c := w.changes(overwrite, named("a"))
				w.Keep(w.path(c.Added[0]))
				must.Get(tb.writer().apply(c))
				since(tb)
				before := len(tb.list("."))
				_, err := w.apply(c)
				must.Fail(t, err, errs.Conflict, "committed before")
				wantEqual(t, "files", len(tb.list(".")), before)
			})
		}
	}
}

func TestFilesCommittedByAnotherCannotBeDiscarded(t *testing.T) {
	tb := newTable()
	w := tb.writer()
	c := w.upsert(named("a"))
	must.Get(tb.writer().apply(c))
	_, err := w.apply(c)
	must.Fail(t, err, errs.Conflict, "committed before")
	w.abandon(c)
	tb.wantTidy(t)
}

func TestRenumberedFilesAreCommittedOnce(t *testing.T) {
	tb := newTable()
	w := tb.writer()
	c := w.upsert(named("a"))
	tb.upsert(named("rival"))
	w.hook = func(op storetest.Op) error {
		if op.Method == "Delete" {
			return errors.New("the original stays")
		}
		return nil
	}
	must.Get(w.apply(c))
	_, err := tb.writer().apply(c)
	must.Fail(t, err, errs.Conflict, "a was committed before")
}

func TestAppendsAreNeverRenumbered(t *testing.T) {
	tb := appendOnly()
	w := tb.writer()
	c := w.upsert(named("a"))
	c.Added[0].Partition = nil
	tb.upsert(named("b"))
	must.Get(w.apply(c))
	wantEqual(t, "renumbered", len(w.renumbered), 0)
	_, err := w.apply(c)
	must.Fail(t, err, errs.Conflict, "committed before")
	c = w.upsert(named("c"))
	c.Added = append(c.Added, c.Added[0])
	_, err = w.apply(c)
	must.Fail(t, err, errs.Invalid, "adds c twice")
	wantEqual(t, "live", tb.live(), "a b")
}

func TestSupersededFilesGoOnceTheCommitLands(t *testing.T) {
	tb := newTable()
	w := tb.writer()
	c := w.upsert(named("a"))
	tb.put("p=0/bucket-0/old", nil)
	c.Superseded = []string{"p=0/bucket-0/old", "p=0/bucket-0/a"}
	must.Get(w.apply(c))
	w.abandon(c)
	tb.wantTidy(t)
}

func TestDamageIsNeverReadAsEmpty(t *testing.T) {
	for _, pick := range []func(tb *table) string{
		func(tb *table) string { return tb.latest().BaseManifestList },
		func(tb *table) string { return tb.latest().DeltaManifestList },
		func(tb *table) string {
			return must.Get(plan.Choose(ctx, tb.view(), plan.Request{Snapshot: tb.latest()}))[0].Name
		},
	} {
		for _, missing := range []bool{false, true} {
			tb := newTable()
			w := tb.writer()
			c := w.upsert(named("late"))
			tb.upsert(named("a"))
			name := meta.ManifestPath(pick(tb))
			if tb.put(name, []byte("Obj")); missing {
				tb.remove(name)
			}
			_, err := tb.writer().begin(false, named("b"))
			must.Fail(t, err, errs.Corrupt, name)
			_, err = w.apply(c)
			must.Fail(t, err, errs.Corrupt, name)
		}
	}
}
