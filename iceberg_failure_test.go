package tarn_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

var viewedTable = define("id INT, v INT", "id", "", withView+"bucket=1 write-only=true tarn.iceberg.history=2")

var errViewFault = errors.New("the store is out of order")

// withoutView returns the table as seen by a process that cannot publish, and that process's log.
func (f fixture) withoutView() (fixture, *bytes.Buffer) {
	log := new(bytes.Buffer)
	f.catalog = must(tarn.Open(f.ctx, storetest.Watch(f.store, func(op storetest.Op) error {
		if strings.Contains(op.Name, "/iceberg") {
			return errViewFault
		}
		return nil
	}), &tarn.Options{Logger: slog.New(slog.NewTextHandler(log, nil))}))
	f.Table = must(f.catalog.Table(f.ctx, f.Name()))
	return f, log
}

func TestAFailedPublicationFailsNoCommit(t *testing.T) {
	for _, heal := range []string{"commit", "publish"} {
		f := create(t, viewedTable)
		f.commit("1, 1", "2, 1")
		cut, log := f.withoutView()
		wantEqual(t, "snapshot", cut.commit("2, 2").ID, 2)
		wantEqual(t, "the warning says so", strings.Contains(log.String(), "the data was committed"), true)
		status := must(f.IcebergStatus(f.ctx))
		wantEqual(t, "status", fmt.Sprint(status.Snapshot, status.Lag, status.Stale, status.FilesGone), "1 1 true false")
		if heal == "commit" {
			f.commit("3, 3")
		} else {
			must(f.PublishIceberg(f.ctx))
		}
		f.wantExactView()
		f.wantExactHistory()
	}
}

// A process that dies at any call of a publication leaves a view of the old rows or the new.
func TestIcebergFaultAtEveryCall(t *testing.T) {
	for n, finished := int32(0), false; !finished; n++ {
		f := create(t, viewedTable)
		f.commit("1, 1", "2, 1", "3, 1")
		f.commit("2, 2")
		cut, _ := f.withoutView()
		cut.commit("3, 3")
		var calls atomic.Int32
		dying := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
			if strings.Contains(op.Name, f.Location()+"/") && !strings.Contains(op.Name, "schema") && calls.Add(1) > n {
				return errViewFault
			}
			return nil
		}))
		_, err := dying.PublishIceberg(f.ctx)
		finished = calls.Load() <= n
		rows := fmt.Sprint(must(f.icebergView().Rows(f.ctx, 0)))
		if rows != "[1 1 2 2 3 3]" && (err == nil || rows != "[1 1 2 2 3 1]") {
			t.Fatalf("after call %d, with the error %v, the view has %s", n, err, rows)
		}
		must(f.PublishIceberg(f.ctx))
		f.wantExactView()
		f.clean()
		if f.wantExactHistory(); t.Failed() {
			t.Fatalf("after call %d", n)
		}
	}
}

func TestRacingPublishersNeverMoveTheViewBack(t *testing.T) {
	f := create(t, viewedTable)
	var mu sync.Mutex
	var highest int
	watched := storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Swap" && op.Done {
			mu.Lock()
			defer mu.Unlock()
			hint := must(strconv.Atoi(string(f.load("iceberg/metadata/version-hint.text"))))
			if hint < highest {
				t.Errorf("the hint went from %d to %d", highest, hint)
			}
			highest = hint
		}
		return nil
	})
	var racers sync.WaitGroup
	for racer := range 4 {
		racers.Go(func() {
			own := f.through(watched)
			for i := range 6 {
				committed := own.commit(fmt.Sprint(i, ", ", racer), fmt.Sprint(10+racer, ", ", i))
				if shown := must(f.IcebergStatus(f.ctx)).Snapshot; shown < committed.ID {
					t.Errorf("the view shows snapshot %d after commit %d returned", shown, committed.ID)
				}
			}
		})
	}
	racers.Wait()
	f.wantExactView()
	f.clean()
	f.wantExactHistory()
}

func TestAStalledPublisherChangesNothing(t *testing.T) {
	for _, stall := range [][2]string{{"Create", "snap-"}, {"Commit", "metadata.json"}, {"Swap", "version-hint"}} {
		f := create(t, viewedTable)
		f.commit("1, 1", "2, 1")
		must(f.CreateTag(f.ctx, "kept", nil))
		f.pausing(stall[0], stall[1], func() {
			for i := range 8 { // which frees the number that the stalled one is after
				f.commit(fmt.Sprint("1, ", i))
			}
			must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
			f.expire(1)
		}).commit("2, 2")
		f.wantExactView()
		f.clean()
		f.wantExactHistory()
	}
}

// The garbage of a version that took a freed number is not the view's.
func TestAStalledPublisherRemovesNothing(t *testing.T) {
	f := create(t, viewedTable)
	f.commit("1, 1", "2, 1")
	f.commit("2, 2")
	const parent = "iceberg/metadata/v3.metadata.json"
	kept := f.load(parent)
	f.pausing("Commit", "v4.metadata.json", func() {
		must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1}))
		for i := range 8 {
			f.commit(fmt.Sprint("1, ", i))
		}
		f.save(parent, kept) // as a process that died before it could remove this would leave it
	}).commit("2, 3")
	f.clean()
	f.wantExactHistory()
}

func TestExpiryKeepsWhatALaggingViewShows(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", "bucket=1"))
	f.commit("1, 1", "2, 1")
	f.commit("2, 2")
	must(f.PublishIceberg(f.ctx))
	must(f.writer(overwrite, "3, 3").Commit(f.ctx, nil))
	f.expire(1)
	wantEqual(t, "orphans", len(f.clean().Files), 0)
	wantEqual(t, "rows", fmt.Sprint(must(f.icebergView().Rows(f.ctx, 0))), "[1 1 2 2]")
	status := must(f.IcebergStatus(f.ctx))
	wantEqual(t, "status", fmt.Sprint(status.Lag, status.FilesGone), "1 false")
	wantEqual(t, "bytes held for it", must(f.Space(f.ctx)).Iceberg > 0, true)

	must(f.PublishIceberg(f.ctx))
	f.wantExactView()
	check(f.Alter(f.ctx, tarn.SetOption("tarn.iceberg.mode", "off")))
	f.wantTidy()
}

func TestIcebergViewHealsAfterAnotherEngine(t *testing.T) {
	for name, meddle := range map[string]func(f, foreign fixture){
		"expiry": func(f, foreign fixture) {
			old := f.liveFiles()
			must(foreign.writer(overwrite, "3, 3").Commit(f.ctx, nil))
			for _, name := range append(old, meta.SnapshotPath(1), meta.SnapshotPath(2)) {
				f.lose(name)
			}
			wantEqual(t, "files gone", must(f.IcebergStatus(f.ctx)).FilesGone, true)
		},
		"rollback": func(f, _ fixture) {
			f.lose(meta.SnapshotPath(2))
			f.save(meta.LatestHint, []byte("1"))
		},
		"rollback and commit": func(f, foreign fixture) {
			f.lose(meta.SnapshotPath(2))
			f.save(meta.LatestHint, []byte("1"))
			foreign.commit("1, 7")
		},
		"tag": func(f, _ fixture) { f.keepAsTag("theirs", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, viewedTable)
			f.commit("1, 1", "2, 1")
			f.commit("2, 2")
			foreign, _ := f.withoutView()
			meddle(f, foreign)
			wantEqual(t, "stale", must(f.IcebergStatus(f.ctx)).Stale, true)
			must(f.PublishIceberg(f.ctx))
			f.wantExactView()
			f.wantExactHistory()
		})
	}
}

func TestDamageToTheIcebergView(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		for _, part := range []string{"version-hint", "snap-", "manifest-", "/data/"} {
			f := create(t, define("id INT, v INT", "id", "", "bucket=1 tarn.iceberg.history=1 tarn.iceberg.mode="+mode))
			f.commit("1, 1", "2, 1", "3, 1")
			f.commit("2, 2")
			for name, size := range f.stored() {
				if strings.HasPrefix(name, "iceberg/") && strings.Contains(name, part) {
					f.save(name, f.load(name)[:size/2])
				}
			}
			f.commit("3, 3")
			f.wantExactView()
		}
	})
	f := create(t, viewedTable)
	f.commit("1, 1")
	f.save("iceberg/metadata/v2.metadata.json", []byte("{"))
	wantError(t, errorOf(f.PublishIceberg(f.ctx)), tarn.ErrCorrupt, "v2.metadata.json")
	wantError(t, errorOf(f.Clean(f.ctx, anyAge)), tarn.ErrCorrupt, "tarn.iceberg.mode=off")
	for _, mode := range []string{"off", "position-deletes"} {
		check(f.Alter(f.ctx, tarn.SetOption("tarn.iceberg.mode", mode)))
	}
	f.wantExactView()
}
