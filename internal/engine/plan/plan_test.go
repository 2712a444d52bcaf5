package plan_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

func TestEntriesKeepTheirFields(t *testing.T) {
	tab := newTable(true)
	plain := tab.file("plain", 3, 2, row{1, 2, 3}, row{1, 4, 5})
	f := &plain.File
	f.MinSequence, f.MaxSequence, f.Source = 7, 1<<62, manifest.Some[int32](manifest.SourceCompact)
	f.CreationTime, f.DeleteRows, f.FirstRowID = manifest.Some[int64](-5), manifest.Some[int64](0), manifest.Some[int64](99)
	extra, embedded, external, partial := plain.Clone(), plain.Clone(), plain.Clone(), plain.Clone()
	extra.File.ExtraFiles, embedded.File.EmbeddedIndex = []string{"index"}, []byte{1}
	external.File.ExternalPath, partial.File.WriteColumns = manifest.Some("elsewhere"), manifest.Some([]string{"k"})
	written := []*manifest.Entry{plain, &extra, tab.file("bare", 0, 0, row{2, 2, 2}), &embedded, &external, &partial}
	tab.commit(written...)

	for _, keep := range []bool{true, false} {
		got := must.Get(collect(plan.Entries(t.Context(), tab.view(), plan.Request{Snapshot: tab.snapshot, KeepStats: keep})))
		wantEqual(t, "entries", len(got), len(written))
		for i, want := range written {
			if !keep {
				want.File.KeyStats, want.File.ValueStats = manifest.EncodeStats(nil, nil), manifest.EncodeStats(nil, nil)
				want.File.StatsColumns = manifest.Some([]string{})
			}
			wantEqual(t, fmt.Sprint("KeepStats ", keep), fmt.Sprint(*got[i]), fmt.Sprint(*want))
		}
	}
}

func TestDeltaKeepsBothKinds(t *testing.T) {
	tab := newTable(true)
	a := tab.file("a", 0, 0, row{1, 1, 1})
	tab.commit(a)
	tab.commit(deletion(a), tab.file("a", 0, 5, row{1, 1, 1}), tab.file("b", 0, 0, row{2, 1, 1}))
	var got []string
	for _, e := range must.Get(collect(plan.Delta(t.Context(), tab.view(), tab.snapshot, tab.request("p = 1 AND k = 7")))) {
		got = append(got, fmt.Sprint(e.File.Name, e.File.Level, e.Kind == manifest.Add))
	}
	wantEqual(t, "delta", strings.Join(got, ", ")+"; "+tab.openedNames(), "a0 false, a5 true; m2")
}

func TestAppendSplitsStreamInCommitOrder(t *testing.T) {
	tab := newTable(false)
	tab.alter(func(s *meta.Schema) { s.Options = nil })
	large := tab.file("large", 0, 0, row{2, 1, 1})
	large.File.Size = 1 << 30
	tab.commit(tab.file("a", 0, 0, row{2, 1, 1}))
	tab.commit(large, tab.file("b", 0, 0, row{2, 1, 1}), tab.file("c", 0, 0, row{1, 1, 1}), tab.file("d", 1, 0, row{1, 1, 1}))
	wantEqual(t, "splits", tab.splits(tab.request("TRUE")), "a large|b|c|d")

	for i := range 60 {
		tab.commit(tab.file("more", 0, 0, row{int64(i), 1, 1}))
	}
	for range plan.Splits(t.Context(), tab.view(), tab.request("TRUE")) {
		break
	}
	if len(tab.opened) > 15 {
		t.Errorf("the first split took %d manifests", len(tab.opened))
	}
}

func TestSecondPlanReadsNothing(t *testing.T) {
	tab, calls := newTable(true), 0
	tab.commit(tab.file("a", 0, 0, row{1, 1, 1}))
	warm := false
	v := must.Get(gate.New(storetest.Watch(tab.store, func(storetest.Op) error {
		if warm {
			calls++
		}
		return nil
	})).View(t.Context(), "t"))
	splits := plan.Splits(t.Context(), v, tab.request("k > 0"))
	first := must.Get(collect(splits))
	warm = true
	if second := must.Get(collect(splits)); calls > 0 || len(second) != 1 || !reflect.DeepEqual(first, second) {
		t.Errorf("after %d calls to the store, got %v and then %v", calls, first, second)
	}
}

func TestDamageNamesTheFile(t *testing.T) {
	get := func(tab *table, name string) []byte { return must.Get(tab.store.Get(t.Context(), "t/manifest/"+name)) }
	relist := func(change func(m *manifest.Meta)) func(*table, string) {
		return func(tab *table, _ string) {
			change(&tab.base[0])
			tab.publish()
		}
	}
	remove := func(tab *table, name string) { must.Do(tab.store.Delete(t.Context(), "t/manifest/"+name)) }
	garble := func(tab *table, name string) {
		tab.put("manifest/"+name, bytes.Repeat([]byte{7}, len(get(tab, name))))
	}
	// An Avro file's header ends with the same marker as its last block.
	keepHeader := func(tab *table, name string) {
		data := get(tab, name)
		tab.put("manifest/"+name, data[:bytes.Index(data, data[len(data)-16:])+16])
	}
	for i, c := range []struct {
		name   string
		damage func(tab *table, name string)
	}{
		{"m1", remove}, {"m1", garble}, {"m1", keepHeader},
		{"base2", remove}, {"base2", garble}, {"base2", keepHeader}, {"delta2", keepHeader},
		{"m1", relist(func(m *manifest.Meta) { m.Added++ })},
		{"m1", relist(func(m *manifest.Meta) { m.Added = 0 })},
		{"m1", relist(func(m *manifest.Meta) { m.PartitionStats.Min = m.PartitionStats.Min[:9] })},
		{"../schema/schema-0", relist(func(m *manifest.Meta) { m.Name = "../schema/schema-0" })},
	} {
		tab := newTable(true)
		tab.commit(tab.file("a", 0, 0, row{1, 1, 1}))
		tab.commit(tab.file("b", 0, 0, row{1, 1, 1}))
		c.damage(tab, c.name)
		_, err := collect(plan.Splits(t.Context(), tab.view(), tab.request("p = 1")))
		if !errors.Is(err, errs.Corrupt) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("case %d: got %v, want damage that names %s", i, err, c.name)
		}
	}
}

func TestFailuresAreNotDamage(t *testing.T) {
	tab, offline := newTable(true), errors.New("offline")
	tab.commit(tab.file("a", 0, 0, row{1, 1, 1}))
	v := must.Get(gate.New(storetest.Watch(tab.store, func(op storetest.Op) error {
		return map[string]error{"t/manifest/m1": offline}[op.Name]
	})).View(t.Context(), "t"))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, ctx := range map[error]context.Context{offline: t.Context(), context.Canceled: cancelled} {
		if _, err := collect(plan.Entries(ctx, v, tab.request("TRUE"))); !errors.Is(err, want) || errors.Is(err, errs.Corrupt) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestDeletionVectorsThatOutliveTheirOptionAreRefused(t *testing.T) {
	tab := newTable(true)
	tab.commit(tab.file("a", 0, 0, row{1, 1, 1}))
	index := func(indexType string) {
		vectors := manifest.Some([]manifest.DeletionVector{{DataFile: "a"}})
		tab.snapshot.IndexManifest = "index"
		tab.put("manifest/index", must.Get(manifest.EncodeIndex([]manifest.IndexEntry{{Partition: tab.partition(1), Type: indexType, Name: "i", Vectors: vectors}}, "")))
	}
	index("HASH")
	wantEqual(t, "with a hash index", tab.splits(tab.request("TRUE")), "a")
	index("DELETION_VECTORS")
	_, err := collect(plan.Splits(t.Context(), tab.view(), tab.request("TRUE")))
	if !errors.Is(err, errs.Unsupported) || !strings.Contains(err.Error(), "deletion vectors") {
		t.Errorf("got %v", err)
	}
}

func TestResolve(t *testing.T) {
	tab := newTable(true)
	v := tab.view()
	s, schema, err := plan.Resolve(t.Context(), v, plan.At{})
	if s != nil || err != nil || tab.splits(plan.Request{Schema: schema}) != "" {
		t.Errorf("an empty table gives %v, %v", s, err)
	}
	tab.commit(tab.file("a", 0, 0, row{1, 1, 1}))
	tab.put("tag/tag-first", must.Get(tab.snapshot.Encode()))
	tab.commit(tab.file("b", 0, 0, row{1, 1, 1}))
	tab.alter(func(s *meta.Schema) { s.Comment = "newer than the view" })
	for at, want := range map[plan.At][2]int64{{}: {2, 1}, {Snapshot: 2}: {2, 0}, {Tag: "first"}: {1, 0}, {Time: time.UnixMilli(1999)}: {1, 0}} {
		s, schema, err := plan.Resolve(t.Context(), v, at)
		must.Do(err)
		wantEqual(t, fmt.Sprint(at), [2]int64{s.ID, schema.ID}, want)
	}
	for at, want := range map[plan.At]error{
		{Snapshot: 3}: errs.NotFound, {Tag: "none"}: errs.NotFound, {Time: time.UnixMilli(1)}: errs.NotFound,
		{Snapshot: -1}: errs.Invalid, {Snapshot: 1, Tag: "first"}: errs.Invalid,
	} {
		if _, _, err := plan.Resolve(t.Context(), v, at); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", at, err, want)
		}
	}
}
