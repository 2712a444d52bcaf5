package tarn_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

// watchManifests returns the table with a cold cache, and a function that lists the data manifests
// that have been opened through it.
func (f fixture) watchManifests() (fixture, func() []string) {
	var mu sync.Mutex
	opened := map[string]bool{}
	watched := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		name, ours := strings.CutPrefix(op.Name, f.Location()+"/manifest/")
		if (op.Method == "Get" || op.Method == "ReadAt") && ours && !strings.HasPrefix(name, "manifest-list-") {
			mu.Lock()
			defer mu.Unlock()
			opened[name] = true
		}
		return nil
	}))
	return watched, func() []string { return slices.Sorted(maps.Keys(opened)) }
}

func (f fixture) wantOpened(what string, want int, work func(fixture)) {
	f.t.Helper()
	watched, opened := f.watchManifests()
	work(watched)
	wantEqual(f.t, "manifests opened by "+what, len(opened()), want)
}

func second(n int) time.Time { return time.Unix(1_700_000_000+int64(n), 0).UTC() }

func (f fixture) setTime(id int64, at time.Time) {
	f.editJSON(meta.SnapshotPath(id), meta.SnapshotPath(id), func(s map[string]any) { s["timeMillis"] = at.UnixMilli() })
}

func (f fixture) expireBefore(id int64) {
	for older := range id {
		check(f.store.Delete(f.ctx, f.Location()+"/"+meta.SnapshotPath(older)))
	}
}

// move raises a live file without rewriting it, as a compaction does, to a level of its own.
func (f fixture) move(name string) {
	permit := must(gate.New(f.store).Permit(f.ctx, f.Location()))
	latest := must(meta.LatestSnapshot(f.ctx, permit))
	changes := commit.Changes{Base: latest.ID, Compact: true}
	for e, err := range plan.Entries(f.ctx, permit.View, plan.Request{Snapshot: latest, KeepStats: true}) {
		if check(err); e.File.Name == name {
			changes.Deleted = append(changes.Deleted, e.Clone())
			e.File.Level = int32(latest.ID)
			changes.Added = append(changes.Added, e.Clone())
		}
	}
	must(commit.Apply(f.ctx, permit, changes, commit.Options{}))
}

type liveFile struct {
	Name      string `tarn:"name"`
	Partition string `tarn:"partition"`
	Level     int32  `tarn:"level"`
	Rows      int64  `tarn:"row_count"`
	Size      int64  `tarn:"file_size"`
}

// chronicle answers by brute force: it holds every file of every snapshot, and knows nothing of
// manifests.
type chronicle struct {
	files  []map[string]liveFile // by snapshot id
	times  []time.Time           // likewise
	names  []string              // as they appeared; sorting random names would defeat the seed
	oldest int
}

func (c *chronicle) latest() int { return len(c.files) - 1 }

func (c *chronicle) record(f fixture, at time.Time) {
	files := map[string]liveFile{}
	for file, err := range tarn.Rows[liveFile](f.ctx, must(f.Metadata(f.ctx, "files", nil))) {
		files[file.Name] = must(file, err)
		if !slices.Contains(c.names, file.Name) {
			c.names = append(c.names, file.Name)
		}
	}
	c.files, c.times = append(c.files, files), append(c.times, at)
	f.setTime(int64(c.latest()), at)
}

func (c *chronicle) inRange(id int, r tarn.TimeRange) bool {
	return id >= c.oldest && (r.After.IsZero() || c.times[id].Compare(r.After) >= 0) && (r.Before.IsZero() || c.times[id].Compare(r.Before) <= 0)
}

func (c *chronicle) summary(id int, r tarn.TimeRange, leastPartition string) (rows []string) {
	type total struct {
		files, rows, size int64
		last              int
		lastTime          time.Time
	}
	totals := map[string]total{}
	for name, file := range c.files[id] {
		added := id
		for c.files[added-1][name] == file {
			added--
		}
		if file.Partition < leastPartition || r != (tarn.TimeRange{}) && !c.inRange(added, r) {
			continue
		}
		t := totals[file.Partition]
		t.files, t.rows, t.size = t.files+1, t.rows+file.Rows, t.size+file.Size
		if added >= c.oldest {
			t.last, t.lastTime = max(t.last, added), slices.MaxFunc([]time.Time{t.lastTime, c.times[added]}, time.Time.Compare)
		}
		totals[file.Partition] = t
	}
	for partition, t := range totals {
		last := "NULL NULL"
		if t.last > 0 {
			last = fmt.Sprint(t.lastTime.Format(time.RFC3339), " ", t.last)
		}
		rows = append(rows, fmt.Sprintf("%s %d %d %d %s", partition, t.files, t.rows, t.size, last))
	}
	return rows
}

func (c *chronicle) history(id int, r tarn.TimeRange, name string) (rows []string) {
	for ; id > 0; id-- {
		before, was := c.files[id-1][name]
		after, is := c.files[id][name]
		switch {
		case before == after || !c.inRange(id, r):
		case !was:
			rows = append(rows, fmt.Sprintf("%d added %s %d NULL", id, after.Partition, after.Level))
		case !is:
			rows = append(rows, fmt.Sprintf("%d removed %s %d NULL", id, before.Partition, before.Level))
		default:
			rows = append(rows, fmt.Sprintf("%d moved %s %d %d", id, after.Partition, after.Level, before.Level))
		}
	}
	return rows
}

func (c *chronicle) anyFile(random *rand.Rand, id int) string {
	names := slices.DeleteFunc(slices.Clone(c.names), func(name string) bool { return c.files[id][name].Name == "" })
	return names[random.IntN(len(names))]
}

// step makes a random commit, at a time that may repeat or precede the last one's.
func (c *chronicle) step(f fixture, random *rand.Rand) {
	var rows []string
	for range 1 + random.IntN(4) {
		rows = append(rows, fmt.Sprintf("%d, %d", random.IntN(5), random.IntN(100)))
	}
	switch n := random.IntN(10); {
	case c.latest() == 0:
		f.commit("8, 0", "9, 0") // partitions that get no more rows
	case n < 2:
		must(f.writer(overwrite, rows[0]).Commit(f.ctx, nil))
	case n < 5:
		f.move(c.anyFile(random, c.latest()))
	default:
		f.commit(rows...)
	}
	c.record(f, second(2*len(c.files)+random.IntN(4)))
}

// compare asks one random question of the table and of the chronicle. It returns what kinds of
// answer it saw.
func (c *chronicle) compare(f fixture, random *rand.Rand) string {
	var r tarn.TimeRange
	from := random.IntN(2*len(c.files) + 4)
	if random.IntN(4) > 0 {
		r.After = second(from)
	}
	if random.IntN(2) > 0 {
		r.Before = second(from + random.IntN(12))
	}
	id := max(c.oldest, c.latest()-random.IntN(3))
	partition, name := random.IntN(3), c.anyFile(random, 1+random.IntN(id))
	summary, summaryErr := f.Summary(f.ctx, r, &tarn.ScanOptions{Snapshot: int64(id), Filter: tarn.Where("p >= ?", partition)})
	history, historyErr := f.FileHistory(f.ctx, []string{name}, r, &tarn.ScanOptions{Snapshot: int64(id), Columns: strings.Fields("snapshot change partition level previous_level")})
	if c.oldest > 1 && r != (tarn.TimeRange{}) && r.After.Before(c.times[c.oldest]) {
		wantError(f.t, summaryErr, tarn.ErrNotFound, "expired history")
		wantError(f.t, historyErr, tarn.ErrNotFound, "expired history")
		return "expired"
	}
	totals, events := c.summary(id, r, fmt.Sprint("p=", partition)), c.history(id, r, name)
	wantRows(f.t, must(summary, summaryErr), totals...)
	wantRows(f.t, must(history, historyErr), events...)
	return strings.Join(slices.Concat(totals, events), "\n")
}

func TestSummaryAndHistoryAgainstBruteForce(t *testing.T) {
	var seen strings.Builder
	for seed, options := range []string{
		"manifest.merge-min-count=100",
		"manifest.merge-min-count=2",
		"manifest.merge-min-count=5",
		"manifest.merge-min-count=4 manifest.target-file-size=1b",
		"manifest.full-compaction-threshold-size=12kb",
	} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		f := create(t, define("p INT, id INT", "p id", "p", "bucket=2 num-levels=40 write-only=true "+options))
		c := &chronicle{files: []map[string]liveFile{{}}, times: []time.Time{{}}, oldest: 1}
		const commits = 30
		for c.latest() < commits {
			if c.step(f, random); c.latest() == 20 {
				c.oldest = 9
				f.expireBefore(9)
			}
			for range 6 {
				if seen.WriteString(c.compare(f, random)); t.Failed() {
					t.Fatalf("%s, at snapshot %d", options, c.latest())
				}
			}
		}
		if left := must(must(f.Metadata(f.ctx, "manifests", where("added_snapshot IS NULL"))).Count(f.ctx)); seed == 0 && left != 8 || seed == 1 && left != 0 {
			t.Errorf("%s: %d manifests of expired snapshots are left unmerged", options, left)
		}
	}
	for _, kind := range []string{"added", "moved", "removed", "expired", "NULL NULL"} {
		if !strings.Contains(seen.String(), kind) {
			t.Errorf("no answer had %q", kind)
		}
	}
}

func TestTimeRangesLeaveManifestsClosed(t *testing.T) {
	f := create(t, define("p INT, id INT", "", "p", ""))
	for n := 1; n <= 10; n++ {
		f.setTime(f.commit(fmt.Sprintf("%d, 0", n)).ID, second(n))
	}
	fifth := must(rowsOf(f.ctx, must(f.Metadata(f.ctx, "files", &tarn.ScanOptions{Columns: []string{"path"}, Filter: tarn.Eq("partition", "p=5")}))))
	summary := func(r tarn.TimeRange, filter tarn.Filter, want ...string) func(fixture) {
		return func(f fixture) {
			wantRows(t, must(f.Summary(f.ctx, r, &tarn.ScanOptions{Columns: []string{"partition", "last_snapshot"}, Filter: filter})), want...)
		}
	}
	middle, all := tarn.TimeRange{After: second(4), Before: second(6)}, tarn.Filter{}
	history := func(f fixture) {
		wantRows(t, must(f.FileHistory(f.ctx, fifth, middle, &tarn.ScanOptions{Columns: []string{"snapshot", "change"}})), "5 added")
	}
	f.wantOpened("a range", 3, summary(middle, all, "p=4 4", "p=5 5", "p=6 6"))
	f.wantOpened("a range and a partition", 1, summary(middle, tarn.Eq("p", 5), "p=5 5"))
	f.wantOpened("a partition", 1, summary(tarn.TimeRange{}, tarn.Eq("p", 5), "p=5 5"))
	f.wantOpened("a range without commits", 0, summary(tarn.TimeRange{After: second(11)}, all))
	f.wantOpened("a history", 3, history)

	check(f.Alter(f.ctx, tarn.SetOption("manifest.merge-min-count", "2")))
	f.setTime(f.commit("11, 0").ID, second(11))
	wantRows(t, must(f.Metadata(f.ctx, "manifests", &tarn.ScanOptions{Columns: strings.Fields("list added_snapshot added_files")})), "base 11 10", "delta 11 1")
	f.wantOpened("a range before a merge", 3+1, summary(middle, all, "p=4 4", "p=5 5", "p=6 6"))
	f.wantOpened("a range from a merge on", 1, summary(tarn.TimeRange{After: second(11)}, all, "p=11 11"))
	f.wantOpened("a history before a merge", 3, history)
}

func TestSummaryAndHistoryRefuse(t *testing.T) {
	f := create(t, define("p INT, id INT", "", "p", ""))
	var always tarn.TimeRange
	wantRows(t, must(f.Summary(f.ctx, always, nil)))
	wantRows(t, must(f.FileHistory(f.ctx, []string{"x"}, always, nil)))
	wantError(t, errorOf(f.Summary(f.ctx, tarn.TimeRange{After: second(2), Before: second(1)}, nil)), tarn.ErrInvalid, "after its end")
	wantError(t, errorOf(f.Summary(f.ctx, always, where("id = 1"))), tarn.ErrInvalid, "only partition columns")
	wantError(t, errorOf(f.FileHistory(f.ctx, nil, always, nil)), tarn.ErrInvalid, "name of a data file")

	for range 3 {
		f.commit("1, 1")
	}
	check(f.store.Delete(f.ctx, f.Location()+"/snapshot/snapshot-2"))
	wantError(t, errorOf(f.Summary(f.ctx, always, nil)), tarn.ErrCorrupt, "snapshot-2 is missing")
}

func TestSnapshotThatExpiresWhileItIsRead(t *testing.T) {
	f := create(t, define("p INT", "", "p", ""))
	f.commit("1")
	f.commit("2")
	f, since := f.through(f.store), tarn.TimeRange{After: second(0)}
	whole := must(f.Summary(f.ctx, tarn.TimeRange{}, &tarn.ScanOptions{Columns: []string{"partition", "last_snapshot"}}))
	ranged := []*tarn.Scan{must(f.Summary(f.ctx, since, nil)), must(f.FileHistory(f.ctx, []string{"x"}, since, nil))}
	first := must(meta.ReadSnapshot(f.ctx, gate.New(f.store).Sub(f.Location()), 1))
	check(f.store.Delete(f.ctx, f.Location()+"/"+meta.ManifestPath(first.DeltaManifestList)))
	wantError(t, errorOf(whole.Count(f.ctx)), tarn.ErrCorrupt, first.DeltaManifestList)

	f.expireBefore(2)
	wantRows(t, whole, "p=1 NULL", "p=2 2")
	for _, scan := range ranged {
		wantError(t, errorOf(scan.Count(f.ctx)), tarn.ErrNotFound, "snapshot 1 expired")
	}
}

func TestExplainCountsWhatIsOpened(t *testing.T) {
	f := create(t, define("p INT, id INT", "p id", "p", "bucket=2 bucket-function.type=mod"))
	for _, row := range []string{"1, 0", "1, 1", "2, 2", "2, 4"} {
		f.commit(row)
	}
	for _, tt := range []struct {
		scan    *tarn.ScanOptions
		explain *tarn.ExplainOptions
		want    string
	}{
		{nil, nil, "4 of 4, 4 files, map[]"},
		{where("p = 1"), nil, "2 of 4, 2 files, map[manifest_partition:2]"},
		{where("id = 4"), nil, "4 of 4, 1 files, map[file_bucket:1 file_stats:2]"},
		{&tarn.ScanOptions{Bucket: new(1)}, nil, "1 of 4, 1 files, map[manifest_bucket:3]"},
		{&tarn.ScanOptions{Snapshot: 2}, &tarn.ExplainOptions{Level: new(0), RealBuckets: true}, "2 of 2, 2 files, map[]"},
		{nil, &tarn.ExplainOptions{Level: new(1)}, "0 of 4, 0 files, map[manifest_level:4]"},
	} {
		watched, opened := f.watchManifests()
		e := must(must(watched.Scan(f.ctx, tt.scan)).Explain(f.ctx, tt.explain))
		wantEqual(t, "plan", fmt.Sprintf("%d of %d, %d files, %v", e.ManifestsRead, e.ManifestsTotal, e.FilesSelected, e.Skipped), tt.want)
		wantEqual(t, "manifests opened", int64(len(opened())), e.ManifestsRead)
	}
	wantError(t, errorOf(must(f.Metadata(f.ctx, "files", nil)).Explain(f.ctx, nil)), tarn.ErrInvalid, "no plan")
	wantError(t, errorOf(must(f.Scan(f.ctx, nil)).Explain(f.ctx, &tarn.ExplainOptions{Level: new(-1)})), tarn.ErrInvalid, "no level -1")
}
