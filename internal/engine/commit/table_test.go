package commit_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

var ctx = context.Background()

const (
	snapshotMode = "write.sequence-number-init-mode=snapshot"
	writeOnly    = "write-only=true"
	markProperty = "sequence.generation.max-sequence-number"
)

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// inBothModes runs a test with the options of each way to find sequence numbers.
func inBothModes(t *testing.T, test func(t *testing.T, options ...string)) {
	t.Run("scan", func(t *testing.T) { test(t) })
	t.Run("snapshot", func(t *testing.T) { test(t, snapshotMode, writeOnly) })
}

// table has INT columns p and k, both in the key, is partitioned by p, and has four buckets.
type table struct {
	store  store.Store
	schema *meta.Schema
}

func newSchema(options ...string) *meta.Schema {
	fields, highest := types.Number(must.Get(types.ParseFields("p INT NOT NULL, k INT NOT NULL")), 1)
	s := &meta.Schema{
		Version: meta.Version, Fields: fields, HighestFieldID: highest, PartitionKeys: []string{"p"}, PrimaryKeys: []string{"p", "k"},
		Options: map[string]string{"bucket": "4"},
	}
	setOptions(s, options)
	return s
}

func setOptions(s *meta.Schema, options []string) {
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		s.Options[key] = value
	}
}

func newTable(options ...string) *table { return tableOf(store.Memory(), newSchema(options...)) }

func tableOf(s store.Store, schema *meta.Schema) *table {
	t := &table{store: s, schema: schema}
	t.put(meta.SchemaPath(schema.ID), must.Get(schema.Encode()))
	return t
}

func (t *table) put(name string, data []byte) { must.Do(t.store.Put(ctx, "t/"+name, data)) }
func (t *table) remove(name string)           { must.Do(t.store.Delete(ctx, "t/"+name)) }

func (t *table) alter(options ...string) {
	next := *t.schema
	next.ID, next.Options = next.ID+1, maps.Clone(next.Options)
	setOptions(&next, options)
	*t = *tableOf(t.store, &next)
}

// view starts with an empty cache.
func (t *table) view() *gate.View       { return must.Get(gate.New(t.store).View(ctx, "t")) }
func (t *table) latest() *meta.Snapshot { return must.Get(meta.LatestSnapshot(ctx, t.view())) }

// edit rewrites the latest snapshot, as though another program had made it.
func (t *table) edit(change func(s *meta.Snapshot)) {
	s := t.latest()
	change(s)
	t.put(meta.SnapshotPath(s.ID), must.Get(s.Encode()))
}

// expire removes the snapshots before keep, and the manifests and lists that only they use.
func (t *table) expire(keep int64) {
	used := t.referenced(keep)
	for name := range t.referenced(1) {
		if !used[name] {
			t.remove(name)
		}
	}
	for id := range keep {
		t.remove(meta.SnapshotPath(id))
	}
	t.put(meta.EarliestHint, fmt.Append(nil, keep))
}

func (t *table) rollBack(to int64) {
	for id := t.latest().ID; id > to; id-- {
		t.remove(meta.SnapshotPath(id))
	}
	t.put(meta.LatestHint, fmt.Append(nil, to))
}

// referenced returns the metadata files of the snapshots from the given one on.
func (t *table) referenced(from int64) map[string]bool {
	v, used := t.view(), map[string]bool{}
	for _, id := range must.Get(meta.SnapshotIDs(ctx, v)) {
		if id < from {
			continue
		}
		s := must.Get(meta.ReadSnapshot(ctx, v, id))
		used[meta.ManifestPath(s.BaseManifestList)], used[meta.ManifestPath(s.DeltaManifestList)] = true, true
		for _, m := range must.Get(plan.Choose(ctx, v, plan.Request{Snapshot: s})) {
			used[meta.ManifestPath(m.Name)] = true
		}
	}
	return used
}

func (t *table) list(dir string) []string {
	var names []string
	for info, err := range t.view().List(ctx, dir) {
		must.Do(err)
		if name := strings.TrimPrefix(dir+"/"+info.Name, "./"); info.IsDir {
			names = append(names, t.list(name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

func (t *table) entries() []manifest.Entry {
	var all []manifest.Entry
	for e, err := range plan.Entries(ctx, t.view(), plan.Request{Snapshot: t.latest(), KeepStats: true}) {
		must.Do(err)
		all = append(all, *e)
	}
	return all
}

// label is the name that a test gave to a file, whether or not it was renumbered since.
func label(e *manifest.Entry) string {
	name, _, _ := strings.Cut(e.File.Name, "~")
	return name
}

func (t *table) live() string {
	var labels []string
	for _, e := range t.entries() {
		labels = append(labels, label(&e))
	}
	slices.Sort(labels)
	return strings.Join(labels, " ")
}

func (t *table) entry(name string) manifest.Entry {
	all := t.entries()
	return all[slices.IndexFunc(all, func(e manifest.Entry) bool { return label(&e) == name })]
}

// winner returns the file whose row for key k a reader takes, by sequence numbers alone.
func (t *table) winner(k int64) string {
	winner, highest := "", int64(-1)
	key := t.schema.KeyFields()[0].Type
	for _, e := range t.entries() {
		switch f := e.File; {
		case k < must.Get(binrow.Field(f.MinKey, 0, key)).Int() || k > must.Get(binrow.Field(f.MaxKey, 0, key)).Int():
		case f.MaxSequence == highest:
			winner = "a tie"
		case f.MaxSequence > highest:
			winner, highest = label(&e), f.MaxSequence
		}
	}
	return winner
}

// audit checks what must hold after any commit, and returns the files that no snapshot uses.
func (t *table) audit(test *testing.T) (orphans string) {
	test.Helper()
	v, used := t.view(), t.referenced(1)
	for _, id := range must.Get(meta.SnapshotIDs(ctx, v)) {
		s, rows := must.Get(meta.ReadSnapshot(ctx, v, id)), int64(0)
		for e, err := range plan.Entries(ctx, v, plan.Request{Snapshot: s}) {
			must.Do(err)
			rows += e.File.Rows
			used[must.Get(meta.DataPath(v.Schema, v.Options, e.Partition, e.Bucket, e.File.Name))] = true
		}
		wantEqual(test, fmt.Sprint("records of snapshot ", id), s.TotalRecordCount, rows)
	}
	var unused []string
	for _, name := range t.list(".") {
		if !used[name] && !strings.HasPrefix(name, "schema/") && !strings.HasPrefix(name, "snapshot/") {
			unused = append(unused, name)
		}
		delete(used, name)
	}
	if len(used) > 0 {
		test.Errorf("missing files: %v", slices.Sorted(maps.Keys(used)))
	}
	return strings.Join(unused, " ")
}

func (t *table) wantTidy(test *testing.T) {
	test.Helper()
	wantEqual(test, "orphans", t.audit(test), "")
}

// file describes a data file with a row for each key from first to last.
type file struct {
	name        string
	first, last int64
	partition   int64
	bucket      int32
}

// writer stands for a process of its own.
type writer struct {
	*gate.Permit
	renumbered []string

	mu     sync.Mutex
	hook   func(storetest.Op) error // is given names from the table's root
	opened []string                 // data manifests
}

func (t *table) writer() *writer {
	w := new(writer)
	w.Permit = must.Get(gate.New(storetest.Watch(t.store, w.watch)).Permit(ctx, "t"))
	return w
}

func (w *writer) watch(op storetest.Op) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	op.Name = strings.TrimPrefix(op.Name, "t/")
	if op.Method == "Get" && !op.Done && isManifest(op.Name) {
		w.opened = append(w.opened, op.Name)
	}
	if w.hook != nil {
		return w.hook(op)
	}
	return nil
}

func isManifest(name string) bool {
	return strings.HasPrefix(name, "manifest/manifest-") && !strings.Contains(name, "-list-")
}

func createsSnapshot(op storetest.Op) bool {
	return op.Method == "Commit" && strings.HasPrefix(op.Name, "snapshot/")
}

// stall lets others act just before the writer's next snapshot would appear, or just after.
func (w *writer) stall(after bool, others func()) {
	w.hook = func(op storetest.Op) error {
		if createsSnapshot(op) && op.Done == after {
			w.hook = nil
			others()
		}
		return nil
	}
}

func (w *writer) BucketOf(f file) commit.Bucket {
	fields := w.Schema.PartitionFields()
	values := []types.Value{types.IntValue(f.partition)}[:len(fields)]
	return commit.Bucket{Partition: string(binrow.Encode(fields, values)), Number: f.bucket}
}

func (w *writer) describe(f file, sequence int64) manifest.Entry {
	e := manifest.Entry{Partition: []byte(w.BucketOf(f).Partition), Bucket: f.bucket, TotalBuckets: w.Options.Bucket, File: manifest.File{
		Name: f.name, Size: 1, Rows: f.last - f.first + 1, MinSequence: sequence, MaxSequence: sequence, SchemaID: w.Schema.ID,
	}}
	if w.Schema.Keyed() {
		e.File.KeyStats = manifest.EncodeStats(w.Schema.KeyFields(), []types.Stats{{Min: types.IntValue(f.first), Max: types.IntValue(f.last)}})
		e.File.MinKey, e.File.MaxKey = e.File.KeyStats.Min, e.File.KeyStats.Max
	}
	return e
}

func (w *writer) path(e manifest.Entry) string {
	return must.Get(meta.DataPath(w.Schema, w.Options, e.Partition, e.Bucket, e.File.Name))
}

func (w *writer) write(f file, sequence int64) manifest.Entry {
	e := w.describe(f, sequence)
	must.Do(w.CreateBytes(ctx, w.path(e), []byte{0}))
	return e
}

func (w *writer) begin(overwrite bool, files ...file) (commit.Start, error) {
	var buckets []commit.Bucket
	for _, f := range files {
		buckets = append(buckets, w.BucketOf(f))
	}
	return commit.Begin(ctx, w.Permit, buckets, overwrite)
}

func (w *writer) changes(overwrite bool, files ...file) commit.Changes {
	start := must.Get(w.begin(overwrite, files...))
	c := commit.Changes{Base: start.Base, Origin: start.Origin, Overwrite: overwrite}
	for _, f := range files {
		c.Added = append(c.Added, w.write(f, start.Sequence[w.BucketOf(f)]))
	}
	return c
}

func (w *writer) upsert(files ...file) commit.Changes { return w.changes(false, files...) }

var copies atomic.Int64

func (w *writer) renumber(ctx context.Context, e manifest.Entry, sequence int64) (manifest.Entry, error) {
	data, err := w.Get(ctx, w.path(e))
	if err != nil {
		return e, err
	}
	w.renumbered = append(w.renumbered, label(&e))
	e.File.Name, e.File.MinSequence, e.File.MaxSequence = fmt.Sprint(label(&e), "~", copies.Add(1)), sequence, sequence
	if err = w.CreateBytes(ctx, w.path(e), data); err != nil {
		_ = w.Discard(ctx, w.path(e))
	}
	return e, err
}

func (w *writer) apply(c commit.Changes) (*meta.Snapshot, error) {
	return commit.Apply(ctx, w.Permit, c, commit.Options{Renumber: w.renumber})
}

// abandon is what a caller does after any error.
func (w *writer) abandon(c commit.Changes) {
	for _, e := range c.Added {
		must.Do(w.Discard(ctx, w.path(e)))
	}
}

func (t *table) upsert(files ...file) *meta.Snapshot {
	w := t.writer()
	return must.Get(w.apply(w.upsert(files...)))
}

func (t *table) overwrite(files ...file) *meta.Snapshot {
	w := t.writer()
	return must.Get(w.apply(w.changes(true, files...)))
}

// compaction replaces the named files with one on the given level.
func (t *table) compaction(w *writer, output file, level int32, inputs ...string) commit.Changes {
	c, sequence := commit.Changes{Compact: true}, int64(0)
	for _, name := range inputs {
		e := t.entry(name)
		c.Deleted, sequence = append(c.Deleted, e), max(sequence, e.File.MaxSequence)
	}
	c.Added = []manifest.Entry{w.write(output, sequence)}
	c.Added[0].File.Level = level
	return c
}

func (t *table) compact(output file, level int32, inputs ...string) *meta.Snapshot {
	w := t.writer()
	return must.Get(w.apply(t.compaction(w, output, level, inputs...)))
}

// named returns a file with key 0 in the first bucket of partition 0.
func named(parts ...any) file { return file{name: fmt.Sprint(parts...)} }
