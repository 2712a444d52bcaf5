package tarn_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
)

type reading struct {
	Site  int32
	ID    int64
	Unit  *string
	Trace string
}

// readings is a table of one bucket whose first file is read in several parts, and its rows by id.
type readings struct {
	fixture
	rows map[int64]reading
	rng  *rand.Rand
}

const readingCount = 150_000

func loadReadings(t *testing.T, key, options string) readings {
	f := create(t, define("site INT NOT NULL, id BIGINT NOT NULL, unit STRING, trace STRING NOT NULL", key, "site", options))
	r := readings{f, map[int64]reading{}, rand.New(rand.NewPCG(1, 1))}
	r.upsert(0, 1)
	return r
}

func (r readings) upsert(from, stride int64) {
	var rows []reading
	for id := from; id < readingCount; id += stride {
		row := reading{Site: 7, ID: id, Trace: fmt.Sprintf("%x%x%x", r.rng.Uint64(), r.rng.Uint64(), r.rng.Uint64())}
		if n := r.rng.IntN(4); n > 0 {
			row.Unit = new(strings.Repeat("µm", 5*n))
		}
		rows, r.rows[id] = append(rows, row), row
	}
	w := must(r.NewWriter(r.ctx, nil))
	check(tarn.WriteRows(r.ctx, w, rows))
	must(w.Commit(r.ctx, nil))
	check(w.Close())
}

// scan reads with a budget that makes for small parts, and calls hook before each read of a data file.
func (r readings) scan(opts *tarn.ScanOptions, hook func() error) *tarn.Scan {
	watched := storetest.Watch(r.store, func(op storetest.Op) error {
		if op.Done || !strings.HasPrefix(op.Name, "db.db/") || !strings.HasSuffix(op.Name, ".parquet") {
			return nil
		}
		return hook()
	})
	cat := must(tarn.Open(r.ctx, watched, &tarn.Options{Memory: 128 << 20}))
	return must(must(cat.Table(r.ctx, r.Name())).Scan(r.ctx, opts))
}

func (r readings) wantIDs(from, to int64) {
	r.t.Helper()
	var opts *tarn.ScanOptions
	if to-from < readingCount {
		opts = where("id >= ? AND id < ?", from, to)
	}
	got := must(collect[reading](r.ctx, r.scan(opts, func() error { return nil })))
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(r.rows)), func(id int64) bool { return id < from || id >= to })
	if !slices.EqualFunc(got, ids, func(a reading, id int64) bool {
		b := r.rows[id]
		return a.Site == b.Site && a.ID == id && a.Trace == b.Trace && (a.Unit == nil) == (b.Unit == nil) && (a.Unit == nil || *a.Unit == *b.Unit)
	}) {
		r.t.Errorf("ids %d to %d: the %d rows are not the %d written", from, to, len(got), len(ids))
	}
}

func TestALargeFileIsReadInPartsAndInOrder(t *testing.T) {
	hidden := loadReadings(t, "", "deletion-vectors.enabled=true")
	must(hidden.Delete(hidden.ctx, tarn.Where("trace LIKE 'a%'")))
	maps.DeleteFunc(hidden.rows, func(_ int64, row reading) bool { return row.Trace[0] == 'a' })
	merged := loadReadings(t, "site id", "bucket=1 write-only=true")
	merged.upsert(100_000, 3)
	merged.upsert(90_000, 1000)
	for _, r := range []readings{hidden, merged} {
		r.wantIDs(0, readingCount)
		r.wantIDs(777, 140_001)
		r.wantIDs(100_000, 100_002)
	}
}

func TestAReadAheadThatFailsOrIsAbandonedLeavesNothing(t *testing.T) {
	r, failure := loadReadings(t, "site id", "bucket=1 write-only=true"), errors.New("the line is down")
	r.upsert(0, 7)
	before := runtime.NumGoroutine()
	for _, opts := range []*tarn.ScanOptions{{Snapshot: 1}, nil} {
		for failAt, err := int64(1), failure; err != nil; failAt++ {
			var calls, rows atomic.Int64
			scan := r.scan(opts, func() error {
				if calls.Add(1) == failAt {
					return failure
				}
				return nil
			})
			for b, last := range scan.Batches(r.ctx) {
				if err = last; err == nil {
					rows.Add(b.NumRows())
				}
			}
			if failed := calls.Load() >= failAt; errors.Is(err, failure) != failed || !failed && (err != nil || rows.Load() != readingCount) {
				t.Fatalf("read %d of %d failed: got %d rows and %v", failAt, calls.Load(), rows.Load(), err)
			}
		}
		for range r.scan(opts, func() error { return nil }).Batches(r.ctx) {
			break
		}
	}
	wantNoNewGoroutines(t, before)
}

func TestAScanOverlapsItsRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock moves only while all goroutines wait
		const latency = time.Second
		wantOverlap := func(what string, r readings, rounds int64) {
			var calls atomic.Int64
			scan := r.scan(nil, func() error {
				calls.Add(1)
				time.Sleep(latency)
				return nil
			})
			start := time.Now()
			for _, err := range scan.Batches(r.ctx) {
				check(err)
			}
			if waits := int64(time.Since(start) / latency); waits > rounds || calls.Load() <= rounds {
				t.Errorf("%s: %d waits for %d requests", what, waits, calls.Load())
			}
		}
		r := loadReadings(t, "site id", "bucket=1 write-only=true")
		wantOverlap("one file", r, 4) // footer, offset indexes, dictionaries, pages
		for i := range int64(4) {
			r.upsert(i, 10)
		}
		wantOverlap("five runs", r, 5)
		small := create(t, define("id INT, site INT", "", "site", ""))
		small.commit(numbered(40, "1, %d")...)
		wantOverlap("small files", readings{fixture: small}, 2)
	})
}
