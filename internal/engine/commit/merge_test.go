package commit_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

func (t *table) lists() (base, delta []manifest.Meta) {
	base, delta, err := plan.Manifests(ctx, t.view(), t.latest())
	must.Do(err)
	return base, delta
}

func (t *table) bounds(m manifest.Meta) string {
	p := must.Get(m.PartitionStats.Column(0, t.schema.Fields[0].Type))
	return fmt.Sprintf("+%d -%d partitions %d-%d buckets %v-%v levels %v-%v",
		m.Added, m.Deleted, p.Min.Int(), p.Max.Int(), m.MinBucket, m.MaxBucket, m.MinLevel, m.MaxLevel)
}

func TestListRowsHaveBoundsOrGainThem(t *testing.T) {
	const want = "+1 -2 partitions 3-7 buckets {1 true}-{2 true} levels {0 true}-{4 true}"
	tb := newTable(snapshotMode, writeOnly)
	tb.upsert(file{name: "a", partition: 3, bucket: 1}, file{name: "b", partition: 7, bucket: 2})
	tb.compact(file{name: "c", partition: 3, bucket: 1}, 4, "a", "b")
	_, delta := tb.lists()
	wantEqual(t, "written", tb.bounds(delta[0]), want)

	delta[0] = manifest.Meta{Name: delta[0].Name, Size: delta[0].Size, Added: 1, Deleted: 2, PartitionStats: delta[0].PartitionStats}
	older := must.Get(manifest.EncodeList(delta, ""))
	tb.edit(func(s *meta.Snapshot) {
		s.DeltaManifestListSize = 0
		tb.put(meta.ManifestPath(s.DeltaManifestList), older)
	})
	for _, opens := range []int{1, 0} {
		w := tb.writer()
		must.Get(w.apply(w.upsert(named("new", opens))))
		wantEqual(t, "manifests opened", len(w.opened), opens)
		base, _ := tb.lists()
		wantEqual(t, "filled in", tb.bounds(base[1]), want)
	}
}

func TestMergesChangeNoState(t *testing.T) {
	for seed, options := range [][]string{
		{"manifest.merge-min-count=2"},
		{"manifest.merge-min-count=6"},
		{"manifest.merge-min-count=4", "manifest.target-file-size=3kb", "manifest.compression=null"},
		{"manifest.full-compaction-threshold-size=20kb"},
	} {
		tb, r := newTable(options...), rand.New(rand.NewPCG(uint64(seed), 1))
		var model []manifest.Entry // in commit order
		merges, listed := 0, 0
		for n := range 50 {
			f := file{name: fmt.Sprint("f", n), first: int64(n), last: int64(n), partition: r.Int64N(4), bucket: r.Int32N(2)}
			w := tb.writer()
			var c commit.Changes
			switch action := r.IntN(8); {
			case action == 0:
				c = w.changes(true, f)
				model = slices.DeleteFunc(model, func(e manifest.Entry) bool { return bytes.Equal(e.Partition, c.Added[0].Partition) })
			case action < 3 && len(model) > 0:
				i := r.IntN(len(model))
				old := tb.entry(model[i].File.Name)
				c = commit.Changes{Compact: true, Deleted: []manifest.Entry{old}, Added: []manifest.Entry{old}}
				c.Added[0].File.Level++
				model = slices.Delete(model, i, i+1)
			default:
				c = w.upsert(f)
			}
			must.Get(w.apply(c))
			model = append(model, c.Added...)
			wantEqual(t, fmt.Sprint(options, " after commit ", n), byBucket(tb.entries()), byBucket(model))
			base, delta := tb.lists()
			if len(base) != listed {
				merges++
			}
			listed = len(base) + len(delta)
		}
		if merges < 3 {
			t.Errorf("%v: only %d merges", options, merges)
		}
		tb.wantTidy(t)
	}
}

func byBucket(entries []manifest.Entry) string {
	buckets := map[string][]string{}
	for _, e := range entries {
		key := fmt.Sprintf("%x/%d", e.Partition, e.Bucket)
		buckets[key] = append(buckets[key], e.File.Name)
	}
	return fmt.Sprint(buckets)
}

func TestFullMergeForgetsDeletedFiles(t *testing.T) {
	tb := newTable("manifest.full-compaction-threshold-size=1b")
	tb.upsert(named("a"), file{name: "b", partition: 1})
	tb.overwrite(named("c"))
	tb.upsert(named("d"))
	base, _ := tb.lists()
	wantEqual(t, "base", fmt.Sprint(len(base), base[0].Added, base[0].Deleted), "1 2 0")
}

func TestMergeOutlivesALostRace(t *testing.T) {
	tb := newTable()
	for i := range 3 {
		tb.upsert(named(i))
	}
	tb.alter("manifest.merge-min-count=3")
	w, written := tb.writer(), 0
	c := w.upsert(named("merges"))
	w.hook = func(op storetest.Op) error {
		if op.Method == "Commit" && op.Done && isManifest(op.Name) {
			written++
		}
		if createsSnapshot(op) && tb.latest().ID == 3 {
			tb.alter("manifest.merge-min-count=30")
			tb.upsert(file{name: "rival", bucket: 1})
		}
		return nil
	}
	must.Get(w.apply(c))
	base, _ := tb.lists()
	wantEqual(t, "manifests written and carried", fmt.Sprint(written, len(base)), "2 2")
	wantEqual(t, "live", tb.live(), "0 1 2 merges rival")
	tb.wantTidy(t)
}

// Every commit writes to every partition, with statistics so large that a merge needs several passes.
func TestMergesClusterByPartition(t *testing.T) {
	const commits, partitions = 9, 2000
	tb := newTable("manifest.merge-min-count=8")
	w, index := tb.writer(), make([]byte, 4096)
	for n := range commits {
		var files []file
		for p := range int64(partitions) {
			files = append(files, file{name: fmt.Sprint(n, "-", p), partition: p * 7 % partitions})
		}
		c := w.upsert(files...)
		for i := range c.Added {
			c.Added[i].File.EmbeddedIndex = index
		}
		must.Get(w.apply(c))
	}
	base, _ := tb.lists()
	var got []string
	for _, m := range base {
		p := must.Get(m.PartitionStats.Column(0, tb.schema.Fields[0].Type))
		got = append(got, fmt.Sprint(p.Min.Int(), "-", p.Max.Int(), ":", m.Added))
	}
	wantEqual(t, "manifests", fmt.Sprint(got), "[0-511:4096 512-1023:4096 1024-1535:4096 1536-1999:3712]")
	reader := tb.writer()
	wantEqual(t, "sequence", must.Get(reader.begin(false, named())).Sequence[w.BucketOf(named())], commits)
	wantEqual(t, "opened for one partition", len(reader.opened), 2)
}

// The entries that merges rewrite stand in for time: they are all that grows with a table's age.
func TestLateCommitsRewriteLittleMoreThanEarlyOnes(t *testing.T) {
	const commits = 700
	tb := newTable()
	w, seen := tb.writer(), map[string]bool{}
	var rewritten int64
	for n := range commits {
		s := must.Get(w.apply(w.upsert(named(n))))
		rows := must.Get(plan.Choose(ctx, w.View, plan.Request{Snapshot: s}))
		if len(rows) > 30 {
			t.Fatalf("commit %d lists %d manifests", n, len(rows))
		}
		for _, m := range rows {
			if !seen[m.Name] {
				seen[m.Name], rewritten = true, rewritten+m.Added
			}
		}
	}
	if rewritten > 5*commits {
		t.Errorf("%d commits wrote %d entries", commits, rewritten)
	}
	wantEqual(t, "manifests opened, each once", len(w.opened) <= len(seen), true)
}
