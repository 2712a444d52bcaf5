package plan_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// table builds the metadata of a table with INT columns p, k and v, partitioned by p.
type table struct {
	store       store.Store
	schema      *meta.Schema
	base, delta []manifest.Meta
	snapshot    *meta.Snapshot

	mu     sync.Mutex
	opened []string // manifests, since the last view was made
}

// row holds p, k and v, with null for NULL.
type row [3]int64

const null = -1

func valueOf(n int64) types.Value {
	if n == null {
		return types.Value{}
	}
	return types.IntValue(n)
}

func newTable(keyed bool) *table {
	fields, highest := types.Number(must.Get(types.ParseFields("p INT, k INT, v INT")), 1)
	s := &meta.Schema{
		Version: meta.Version, Fields: fields, HighestFieldID: highest, PartitionKeys: []string{"p"},
		Options: map[string]string{"bucket": "4", "bucket-key": "k"},
	}
	if keyed {
		s.PrimaryKeys = []string{"p", "k"}
	}
	t := &table{store: store.Memory()}
	t.setSchema(s)
	return t
}

func (t *table) put(name string, data []byte) {
	must.Do(t.store.Put(context.Background(), "t/"+name, data))
}

func (t *table) setSchema(s *meta.Schema) {
	t.schema = s
	t.put(meta.SchemaPath(s.ID), must.Get(s.Encode()))
}

func (t *table) alter(change func(s *meta.Schema)) {
	next := *t.schema
	next.ID, next.Fields = next.ID+1, slices.Clone(next.Fields)
	change(&next)
	t.setSchema(&next)
}

func (t *table) partition(p int64) []byte {
	return binrow.Encode(t.schema.PartitionFields(), []types.Value{valueOf(p)})
}

func (t *table) bucketOf(k int64, total int32) int32 {
	return must.Get(binrow.NewBucketer(t.schema.BucketFields(), "")).Bucket([]types.Value{valueOf(k)}, total)
}

// file describes rows of one partition, with exact statistics, as one of 4 buckets.
func (t *table) file(name string, bucket, level int32, rows ...row) *manifest.Entry {
	stats := make([]types.Stats, len(row{}))
	for _, r := range rows {
		for i, n := range r {
			s, v := &stats[i], valueOf(n)
			if n == null {
				s.Nulls++
				continue
			}
			if s.Min.IsNull() || n < s.Min.Int() {
				s.Min = v
			}
			if s.Max.IsNull() || n > s.Max.Int() {
				s.Max = v
			}
		}
	}
	e := &manifest.Entry{Partition: t.partition(rows[0][0]), Bucket: bucket, TotalBuckets: 4, File: manifest.File{
		Name: name, Size: 1000, Rows: int64(len(rows)), Level: level, SchemaID: t.schema.ID,
		ValueStats: manifest.EncodeStats(t.schema.Fields, stats),
	}}
	if t.schema.Keyed() {
		e.File.KeyStats = manifest.EncodeStats(t.schema.KeyFields(), stats[1:2])
		e.File.MinKey, e.File.MaxKey = e.File.KeyStats.Min, e.File.KeyStats.Max
	}
	return e
}

// deletion is bare of value statistics, as Java may leave it.
func deletion(add *manifest.Entry) *manifest.Entry {
	e := add.Clone()
	e.Kind, e.File.ValueStats = manifest.Delete, manifest.Stats{}
	return &e
}

// commit adds a snapshot N with one new manifest, mN.
func (t *table) commit(entries ...*manifest.Entry) {
	w := must.Get(manifest.NewWriter(t.schema.PartitionFields(), ""))
	for _, e := range entries {
		must.Do(w.Append(e))
	}
	t.base = append(t.base, t.delta...)
	data, m, err := w.Finish(fmt.Sprint("m", len(t.base)+1))
	must.Do(err)
	t.put(meta.ManifestPath(m.Name), data)
	t.delta = []manifest.Meta{m}
	t.publish()
}

// publish writes the latest snapshot and its lists.
func (t *table) publish() {
	id := int64(len(t.base) + 1)
	list := func(name string, rows []manifest.Meta) (string, int64) {
		data := must.Get(manifest.EncodeList(rows, ""))
		name = fmt.Sprint(name, id)
		t.put(meta.ManifestPath(name), data)
		return name, int64(len(data))
	}
	s := &meta.Snapshot{Version: meta.Version, ID: id, SchemaID: t.schema.ID, CommitKind: meta.CommitAppend, CommitUser: "test", TimeMillis: 1000 * id}
	s.BaseManifestList, s.BaseManifestListSize = list("base", t.base)
	s.DeltaManifestList, s.DeltaManifestListSize = list("delta", t.delta)
	t.put(meta.SnapshotPath(id), must.Get(s.Encode()))
	t.snapshot = s
}

// view starts with an empty cache.
func (t *table) view() *gate.View {
	t.opened = nil
	watched := storetest.Watch(t.store, func(op storetest.Op) error {
		if n, ok := strings.CutPrefix(op.Name, "t/manifest/m"); ok && op.Done {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.opened = append(t.opened, "m"+n)
		}
		return nil
	})
	return must.Get(gate.New(watched).View(context.Background(), "t"))
}

func (t *table) openedNames() string {
	return strings.Join(slices.Sorted(slices.Values(t.opened)), " ")
}

func where(s *meta.Schema, sql string) *expr.Predicate {
	return must.Get(expr.Bind(must.Get(expr.Parse(sql)), s.Fields))
}

func (t *table) request(sql string) plan.Request {
	return plan.Request{Snapshot: t.snapshot, Schema: t.schema, Filter: where(t.schema, sql), Report: new(plan.Report)}
}

func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// entries returns the names of the planned files.
func (t *table) entries(req plan.Request) string {
	var names []string
	for _, e := range must.Get(collect(plan.Entries(context.Background(), t.view(), req))) {
		names = append(names, e.File.Name)
	}
	return strings.Join(names, " ")
}

// splits returns the names of the planned files, with | between splits.
func (t *table) splits(req plan.Request) string {
	var splits []string
	for _, s := range must.Get(collect(plan.Splits(context.Background(), t.view(), req))) {
		var names []string
		for _, f := range s.Files {
			names = append(names, f.Name)
		}
		splits = append(splits, strings.Join(names, " "))
	}
	return strings.Join(splits, "|")
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
