package tarn_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// keptTable is a table of (id, part, v), and the rows that each of its versions should have.
type keptTable struct {
	fixture
	rng      *rand.Rand
	keyed    bool
	buckets  bool
	rows     map[string]string // by key, or by the whole row
	versions map[int64][]string
	tags     map[string][]string
	latest   int64
}

func TestUpkeepAgainstAModel(t *testing.T) {
	for seed := range *seeds / 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 7))
			k := &keptTable{rng: rng, keyed: seed%4 != 3, rows: map[string]string{}, versions: map[int64][]string{}, tags: map[string][]string{}}
			key, options := "part id", oneOf(rng, "bucket=1", "bucket=2", "bucket=1 data-file.thin-mode=true", "bucket=1 write.sequence-number-init-mode=snapshot")
			if !k.keyed {
				key, options = "", oneOf(rng, "", "bucket=2 bucket-key=id")
			}
			k.buckets = options != ""
			options += oneOf(rng, "", " target-file-size=1kb", " target-file-size=2kb") + oneOf(rng, "", " manifest.merge-min-count=2") +
				oneOf(rng, "", " num-sorted-run.compaction-trigger=2 num-levels=4 compaction.min.file-num=2", " num-sorted-run.compaction-trigger=3")
			def := define("id BIGINT, part INT, v STRING", key, oneOf(rng, "", "part"), options)
			k.fixture = createIn(t, store.Memory(), &tarn.Options{Memory: oneOf[int64](rng, 0, 256<<10), TempDir: t.TempDir()}, def)
			for step := range 30 {
				if k.step(step); t.Failed() {
					t.Fatalf("after step %d in the table %+v", step, def)
				}
			}
			k.wantVersions()
		})
	}
}

func (k *keptTable) step(step int) {
	switch n := k.rng.IntN(20); {
	case n < 10 || k.latest == 0:
		k.write(step)
	case n < 13:
		k.record(must(k.Compact(k.ctx, nil)).Snapshot)
	case n < 15:
		k.record(must(k.Compact(k.ctx, fully)).Snapshot)
		if k.keyed {
			wantEqual(k.t, "a second full compaction", must(k.Compact(k.ctx, fully)), tarn.Compaction{})
		}
	case n < 16 && k.buckets:
		k.record(must(k.Compact(k.ctx, &tarn.CompactOptions{Buckets: 1 + k.rng.IntN(3)})).Snapshot)
	case n < 17:
		k.keepAsTag(fmt.Sprint(step), k.latest)
		k.tags[fmt.Sprint(step)] = k.versions[k.latest]
	default:
		keep := 1 + k.rng.Int64N(4)
		k.expire(int(keep))
		maps.DeleteFunc(k.versions, func(id int64, _ []string) bool { return id <= k.latest-keep })
		k.wantVersions()
	}
}

func (k *keptTable) write(step int) {
	var rows []string
	from, span, deletes := k.rng.IntN(400), oneOf(k.rng, 10, 100, 400), k.keyed && k.rng.IntN(2) == 0
	for i := range 1 + k.rng.IntN(60) {
		id, part, v := from+k.rng.IntN(span), k.rng.IntN(2), fmt.Sprintf("%d-%d-%x", step, i, k.rng.Uint64())
		key, row := fmt.Sprint(id, part), fmt.Sprintf("%d, %d, %q", id, part, v)
		if !k.keyed {
			key = row
		}
		if k.rows[key] = fmt.Sprint(id, part, " ", v); deletes && k.rng.IntN(2) == 0 {
			delete(k.rows, key)
			row = "-D " + row
		}
		rows = append(rows, row)
	}
	k.record(k.commit(rows...))
	if after := must(k.Scan(k.ctx, nil)).Snapshot(); after.ID > k.latest { // a compaction followed
		k.record(after)
	}
}

func (k *keptTable) record(s tarn.Snapshot) {
	if s.ID != 0 {
		k.latest, k.versions[s.ID] = s.ID, slices.Collect(maps.Values(k.rows))
		k.want(nil, k.versions[s.ID]...)
	}
}

func (k *keptTable) wantVersions() {
	fresh := k.through(k.store) // with nothing in its cache
	wantEqual(k.t, "snapshots", len(fresh.listed("snapshots", "id", tarn.ScanOptions{})), len(k.versions))
	for id, rows := range k.versions {
		fresh.want(&tarn.ScanOptions{Snapshot: id}, rows...)
	}
	for tag, rows := range k.tags {
		fresh.want(&tarn.ScanOptions{Tag: tag}, rows...)
	}
	k.wantTidy()
	wantEqual(k.t, "orphans", len(k.clean().Files), 0)
}

var errStoreDown = errors.New("the store is down")

// eachFault runs an operation on copies of f while each store call fails in turn, before and after it
// takes effect: once, and then for good, as when the process dies. It gives verify the copy on a
// sound store.
func eachFault(f fixture, operation func(fixture) error, verify func(after fixture, err error, crashed bool)) {
	for _, crash := range []bool{false, true} {
		for point, reached := int64(1), true; reached; point++ {
			var calls atomic.Int64
			calls.Store(-1 << 40)
			after := f.clone()
			faulty := after.through(storetest.Watch(after.store, func(storetest.Op) error {
				if n := calls.Add(1); n == point || crash && n > point {
					return errStoreDown
				}
				return nil
			}))
			calls.Store(0)
			err := operation(faulty)
			if reached = calls.Load() >= point; errors.Is(err, tarn.ErrCorrupt) || err != nil && !reached {
				f.t.Fatalf("fault %d: %v", point, err)
			}
			if verify(after, err, crash); f.t.Failed() {
				f.t.Fatalf("fault %d (crash %t): %v", point, crash, err)
			}
		}
	}
}

func TestExpiryResumesAfterAFaultAtAnyCall(t *testing.T) {
	t.Parallel()
	f := create(t, keyedText)
	f.commit(`1, "a"`)
	f.keepAsTag("first", 1)
	f.commit(`1, "b"`, `2, "b"`)
	must(f.Compact(f.ctx, fully))
	f.commit(`-D 2`)
	versions := map[string][]string{"1": {"1 a"}, "2": {"1 b", "2 b"}, "3": {"1 b", "2 b"}, "4": {"1 b"}}
	eachFault(f, func(f fixture) error { return errorOf(f.Expire(f.ctx, keepOne)) }, func(f fixture, _ error, _ bool) {
		ids := f.listed("snapshots", "id", tarn.ScanOptions{})
		wantEqual(t, "the snapshots left are the newest", strings.HasSuffix("1234", strings.Join(ids, "")), true)
		for _, id := range ids {
			f.want(&tarn.ScanOptions{Snapshot: int64(id[0] - '0')}, versions[id]...)
		}
		must(f.Expire(f.ctx, keepOne))
		f.want(&tarn.ScanOptions{Tag: "first"}, "1 a")
		f.wantMetadata("snapshots", "id", "4")
		wantEqual(t, "EARLIEST", string(f.load("snapshot/EARLIEST")), "4")
		f.wantTidy()
	})
}

func TestCompactionSurvivesAFaultAtAnyCall(t *testing.T) {
	for name, opts := range map[string]*tarn.CompactOptions{"full": fully, "rescale": {Buckets: 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := create(t, keyedText)
			f.commit(`1, "a"`, `2, "a"`, `3, "a"`, `4, "a"`)
			f.commit(`1, "b"`, `-D 2`)
			eachFault(f, func(f fixture) error { return errorOf(f.Compact(f.ctx, opts)) }, func(f fixture, _ error, crashed bool) {
				f.want(nil, "1 b", "3 a", "4 a")
				upsert := func() error { return errorOf(f.writer(nil, `1, "c"`, `3, "c"`, `4, "c"`).Commit(f.ctx, nil)) }
				if err := upsert(); crashed && opts.Buckets > 0 && errors.Is(err, tarn.ErrConflict) {
					must(f.Compact(f.ctx, opts))
					check(upsert())
				} else if err != nil {
					t.Error(err)
				}
				f.want(nil, "1 c", "3 c", "4 c")
				must(f.Clean(f.ctx, anyAge))
				f.wantTidy()
			})
		})
	}
}

func TestCleaningSurvivesAFaultAtAnyCall(t *testing.T) {
	t.Parallel()
	f := create(t, keyedText)
	f.commit(`1, "a"`)
	f.keepAsTag("first", 1)
	f.commit(`1, "b"`)
	must(f.Compact(f.ctx, fully))
	f.expire(1)
	f.save("bucket-0/orphan", []byte("x"))
	eachFault(f, func(f fixture) error { return errorOf(f.Clean(f.ctx, anyAge)) }, func(f fixture, err error, _ bool) {
		if err != nil {
			f.lose("bucket-0/orphan")
		}
		f.wantTidy()
	})
}

func TestUpkeepBesideWritersAndItself(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=2 manifest.merge-min-count=3"))
	f.commit(`0, "seed"`)
	var writers, keepers sync.WaitGroup
	var done atomic.Bool
	keep := func(work func(fixture) error, allowed ...error) {
		keepers.Go(func() {
			for f := f.through(f.store); !done.Load(); {
				err := work(f)
				if err != nil && !slices.ContainsFunc(allowed, func(kind error) bool { return errors.Is(err, kind) }) {
					t.Error(err)
				}
			}
		})
	}
	for range 2 {
		keep(func(f fixture) error { return errorOf(f.Expire(f.ctx, keepOne)) })
		keep(func(f fixture) error { return errorOf(f.Compact(f.ctx, fully)) }, tarn.ErrConflict, tarn.ErrOutcomeUnknown)
	}
	keep(func(f fixture) error { return errorOf(f.Verify(f.ctx, nil)) }, tarn.ErrConflict)
	keep(func(f fixture) error { return errorOf(rowsOf(f.ctx, must(f.Scan(f.ctx, nil)))) }, tarn.ErrNotFound)
	want := []string{"0 seed"}
	for id := 1; id <= 3; id++ {
		const rounds = 15
		want = append(want, fmt.Sprint(id, " ", rounds), fmt.Sprint(100*id+rounds, " x"))
		writers.Go(func() {
			for round := 1; round <= rounds; {
				rows := []string{fmt.Sprintf(`%d, "%d"`, id, round), fmt.Sprintf(`%d, "x"`, 100*id+round), fmt.Sprint("-D ", 100*id+round-1)}
				if _, err := f.writer(nil, rows...).Commit(f.ctx, nil); err == nil {
					round++
				} else if !errors.Is(err, tarn.ErrOutcomeUnknown) {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
	done.Store(true)
	keepers.Wait()
	f.through(f.store).want(nil, want...)
	must(f.Expire(f.ctx, keepOne))
	must(f.Clean(f.ctx, anyAge))
	f.wantTidy()
}
