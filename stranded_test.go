package tarn_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
)

// A writer that stalls can create a snapshot in a number that expiry has freed, and die before it
// withdraws it. Both hints can be older still, after a power failure or another stall.
func TestStrandedSnapshotIsNoPartOfTheTable(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	f.commit("1")
	f.commit("2")
	stranded := f.load("snapshot/snapshot-2")
	f.commit("3")
	f.commit("4")
	f.editSnapshot(4, map[string]any{"timeMillis": time.Now().Add(time.Hour).UnixMilli()})
	f.expire(1)
	f.save("snapshot/snapshot-2", stranded)

	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 2})), tarn.ErrNotFound, "expired")
	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 3})), tarn.ErrNotFound, "expired")
	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{At: time.Now()})), tarn.ErrNotFound, "expired")
	wantError(t, errorOf(f.CreateTag(f.ctx, "t", &tarn.CreateTagOptions{Snapshot: 2})), tarn.ErrNotFound, "expired")
	wantError(t, errorOf(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 2})), tarn.ErrNotFound, "expired")

	f.editJSON("snapshot/snapshot-2", "snapshot/snapshot-3", func(s map[string]any) { s["id"] = 3 })
	f.lose("snapshot/snapshot-2")
	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 3})), tarn.ErrNotFound, "expired")
	f.lose("snapshot/snapshot-3")
	f.save("snapshot/snapshot-2", stranded)

	for _, hint := range []string{"1", "2"} {
		f.save("snapshot/EARLIEST", []byte("1"))
		f.save("snapshot/LATEST", []byte(hint))
		f.want(nil, "1", "2", "3", "4")
		wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 2})), tarn.ErrNotFound, "expired")
	}
	wantEqual(t, "the next snapshot", f.commit("5").ID, 5)
}

// Java's expiry starts at the hint. It leaves the snapshots below it, and takes files that they list.
func TestSnapshotsBelowTheEarliestMayLackFiles(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	for _, row := range []string{"1", "2", "3", "4"} {
		f.commit(row)
	}
	left := f.load("snapshot/snapshot-1")
	f.expire(2)
	f.save("snapshot/snapshot-1", left)

	wantEqual(t, "snapshots verified", must(f.Verify(f.ctx, nil)).Snapshots, 2)
	must(f.Clean(f.ctx, nil))
	f.want(nil, "1", "2", "3", "4")

	f.save("snapshot/EARLIEST", []byte("1"))
	f.editJSON("snapshot/snapshot-1", "snapshot/snapshot-2", func(s map[string]any) { s["id"] = 2 })
	wantError(t, errorOf(f.Verify(f.ctx, nil)), tarn.ErrCorrupt, "manifest-list")
}

func TestSnapshotStrandedDuringAnExpiryIsNotRead(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	f.commit("1")
	rival := f.clone()
	rival.commit("9")
	f.commit("2")
	f.commit("3")

	refused := func() {
		wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 2})), tarn.ErrNotFound, "expired")
		wantError(t, errorOf(f.Changes(f.ctx, &tarn.ChangeOptions{From: 2})), tarn.ErrNotFound, "expired")
	}
	must(f.pausing("Swap", "EARLIEST", func() {
		f.save("snapshot/snapshot-2", rival.load("snapshot/snapshot-2"))
		refused()
		must(f.Clean(f.ctx, &tarn.CleanOptions{OlderThan: 1}))
		refused()
	}).Expire(f.ctx, keepOne))
	refused()
	f.wantMetadata("snapshots", "id", "3")
}

// Java's expiry starts at the hint. Were a snapshot left below it, Java would free the number after
// that one, and a writer that had stalled on it would commit there.
func TestExpirySetsTheEarliestHintAfterItRemovesSnapshots(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	for _, row := range []string{"1", "2", "3"} {
		f.commit(row)
	}
	must(f.pausing("Delete", "snapshot-2", func() {
		wantEqual(t, "EARLIEST", string(f.load("snapshot/EARLIEST")), "1")
	}).Expire(f.ctx, keepOne))
}

func TestStalledExpiryDoesNotMoveTheEarliestHintBack(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	for _, row := range []string{"1", "2", "3", "4"} {
		f.commit(row)
	}
	must(f.pausing("Swap", "EARLIEST", func() {
		must(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: 1}))
	}).Expire(f.ctx, &tarn.ExpireOptions{Keep: 3}))
	wantEqual(t, "EARLIEST", string(f.load("snapshot/EARLIEST")), "4")

	for _, damaged := range []string{"", "x", "999"} {
		f.save("snapshot/EARLIEST", []byte(damaged))
		latest := f.commit("5").ID
		must(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: 1}))
		wantEqual(t, "EARLIEST", string(f.load("snapshot/EARLIEST")), fmt.Sprint(latest))
	}
}

func TestExpiryLeavesAStrandedSnapshotToItsWriter(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	f.commit("1")
	f.commit("2")
	stalled := f.pausing("Commit", "snapshot-3", func() {
		f.commit("3")
		f.commit("4")
		must(f.Expire(f.ctx, keepOne))
	}).pausing("List", "snapshot", func() {
		f.commit("5")
		must(f.Expire(f.ctx, keepOne))
	})
	wantEqual(t, "snapshot", stalled.commit("9").ID, 6)
	f.want(nil, "1", "2", "3", "4", "5", "9")
}

func TestAStrandedSnapshotDoesNotPassForARollback(t *testing.T) {
	for _, hinted := range []bool{true, false} {
		for _, number := range []string{"snapshot/snapshot-1", "snapshot/snapshot-2"} {
			f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
			rival := f.clone()
			rival.commit("8")
			rival.commit("9")
			f.commit("1")
			f.commit("2")
			slow := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
				if op.Method == "Commit" && op.Done && op.Name == f.Location()+"/snapshot/snapshot-3" {
					f.expireAndMaybeHint(hinted)
					f.save(number, rival.load(number))
				}
				return nil
			}))
			wantEqual(t, "snapshot", slow.commit("3").ID, 3)
			f.want(nil, "1", "2", "3")
		}
	}
}

func TestAParentThatWasMadeAgainProvesNothing(t *testing.T) {
	for _, hinted := range []bool{true, false} {
		f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
		f.commit("1")
		parent := f.load("snapshot/snapshot-1")
		stalled := f.pausing("Commit", "snapshot-2", func() {
			f.commit("2")
			f.commit("3")
			f.expireAndMaybeHint(hinted)
			f.save("snapshot/snapshot-1", parent)
		})
		wantEqual(t, "snapshot", stalled.commit("9").ID, 4)
		f.want(nil, "1", "2", "3", "9")
	}
}

func TestASnapshotThatWasMadeAgainStaysExpired(t *testing.T) {
	for _, hinted := range []bool{true, false} {
		f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
		f.commit("1")
		first := f.load("snapshot/snapshot-1")
		f.commit("2")
		must(f.Compact(f.ctx, fully))
		begun := must(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 1}))
		tagging := f.pausing("Commit", "tag-late", func() {
			f.expireAndMaybeHint(hinted)
			f.save("snapshot/snapshot-1", first)
		})
		wantError(t, errorOf(tagging.CreateTag(f.ctx, "late", &tarn.CreateTagOptions{Snapshot: 1})), tarn.ErrNotFound, "expired")
		wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 1})), tarn.ErrNotFound, "expired")
		var err error
		for _, err = range begun.Batches(f.ctx) {
			continue
		}
		wantError(t, err, tarn.ErrNotFound, "expired")
		f.wantMetadata("tags", "name")
		f.wantMetadata("snapshots", "id", "3")
		must(must(f.Summary(f.ctx, tarn.TimeRange{}, nil)).Count(f.ctx))
		must(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: 5}))
		must(f.Clean(f.ctx, nil))
		wantEqual(t, "snapshots verified", must(f.Verify(f.ctx, nil)).Snapshots, 1)
		f.want(nil, "1", "2")
	}
}

func TestAGapThatAnUnfinishedExpiryLeftIsNoDamage(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	rival := f.clone()
	rival.commit("9")
	for _, row := range []string{"1", "2", "3", "4"} {
		f.commit(row)
	}
	wantError(t, errorOf(f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Delete" && op.Name == f.Location()+"/snapshot/snapshot-3" {
			return errInjected
		}
		return nil
	})).Expire(f.ctx, keepOne)), errInjected, "")
	f.save("snapshot/snapshot-1", rival.load("snapshot/snapshot-1")) // where the hint still points

	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 2})), tarn.ErrNotFound, "snapshot 2 has expired")
	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 3})), tarn.ErrNotFound, "the earliest is 4")
	f.wantMetadata("snapshots", "id", "4")
	must(f.Clean(f.ctx, nil))
	wantEqual(t, "snapshots verified", must(f.Verify(f.ctx, nil)).Snapshots, 2)
	f.want(nil, "1", "2", "3", "4")
}

// expireAndMaybeHint keeps one snapshot. Unless hinted, the expiry fails when it comes to EARLIEST.
func (f fixture) expireAndMaybeHint(hinted bool) {
	_, err := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if !hinted && op.Method == "Swap" {
			return errInjected
		}
		return nil
	})).Expire(f.ctx, keepOne)
	wantEqual(f.t, "the expiry ended", err == nil, hinted)
}

func TestAStrandedRivalDoesNotDisproveAnUnclearCommit(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	f.commit("1")
	rival := f.clone()
	rival.commit("8")
	unclear := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method != "Commit" || !op.Done || op.Name != f.Location()+"/snapshot/snapshot-2" {
			return nil
		}
		f.commit("3")
		must(f.Expire(f.ctx, keepOne))
		f.save("snapshot/snapshot-2", rival.load("snapshot/snapshot-2"))
		return errInjected
	}))
	s := must(unclear.writer(nil, "2").Commit(f.ctx, &tarn.CommitOptions{WriterID: "job", Checkpoint: 1}))
	wantEqual(t, "snapshot", s.ID, 2)
	f.want(nil, "1", "2", "3")
}

// Each of these leaves the journal of an expiry up to snapshot last, in a table whose only snapshot has the row 1.
var voidJournals = map[string]func(t *testing.T, def tarn.Definition, last int) fixture{
	"Java rolled back after the expiry died": func(t *testing.T, def tarn.Definition, last int) fixture {
		f := create(t, def)
		for _, row := range numbered(last, "%d") {
			f.commit(row)
		}
		wantError(t, errorOf(f.through(storetest.Watch(f.store, func(op storetest.Op) error {
			if op.Method == "Delete" {
				return errInjected
			}
			return nil
		})).Expire(f.ctx, keepOne)), errInjected, "")
		for _, name := range numbered(last, "snapshot/snapshot-%d")[1:] {
			f.lose(name)
		}
		f.save("snapshot/LATEST", []byte("1"))
		return f
	},
	"the table was made again while the expiry stalled": func(t *testing.T, def tarn.Definition, last int) fixture {
		f := create(t, def)
		for _, row := range numbered(last, "%d") {
			f.commit(row)
		}
		wantError(t, errorOf(f.pausing("Create", "tarn-expiry", func() {
			must(f.catalog.Drop(f.ctx, f.Name(), nil))
			f.Table = must(f.catalog.Create(f.ctx, f.Name(), def))
			f.commit("1")
		}).Expire(f.ctx, keepOne)), tarn.ErrConflict, "dropped")
		return f
	},
}

func TestAVoidJournalHidesNoSnapshot(t *testing.T) {
	for name, leave := range voidJournals {
		t.Run(name, func(t *testing.T) {
			f := leave(t, define("id INT", "id", "", "bucket=1 write-only=true"), 9)
			f.want(&tarn.ScanOptions{Snapshot: 1}, "1")
			f.commit("2")
			must(f.Expire(f.ctx, keepOne))
			check(f.SetConsumer(f.ctx, "feed", 2))
			for rows := 3; rows <= 10; rows++ { // up to the journal's last snapshot, and past it
				f.commit(fmt.Sprint(rows))
				f.want(&tarn.ScanOptions{Snapshot: 2}, "1", "2")
				wantRows(t, must(f.Changes(f.ctx, &tarn.ChangeOptions{Consumer: "feed"})), numbered(rows, "%d insert")[2:]...)
			}
		})
	}
}

func TestAVoidJournalDoesNotMakeACommitLandTwice(t *testing.T) {
	for name, leave := range voidJournals {
		t.Run(name, func(t *testing.T) {
			leave(t, define("id INT", "", "", "write-only=true manifest.merge-min-count=2"), 3).wantSlowCommitToLandOnce()
		})
	}
}

func TestAHintThatIsTooHighDoesNotMakeACommitLandTwice(t *testing.T) {
	for _, mergeAt := range []string{"2", "3"} { // the successor has merged the commit's manifest, or lists it
		f := create(t, define("id INT", "", "", "write-only=true manifest.merge-min-count="+mergeAt))
		f.commit("1")
		f.save("snapshot/EARLIEST", []byte("3"))
		f.wantSlowCommitToLandOnce()
	}
}

// wantSlowCommitToLandOnce lets snapshot 2 be compacted away and expire before its writer confirms it.
// Were expiry to leave it and remove its successor, the writer would take it for stranded.
func (f fixture) wantSlowCommitToLandOnce() {
	slow := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Commit" && op.Done && op.Name == f.Location()+"/snapshot/snapshot-2" {
			must(f.Compact(f.ctx, fully))
			f.commit("3")
			f.commit("4")
			must(f.Expire(f.ctx, keepOne))
		}
		return nil
	}))
	_, err := slow.writer(nil, "2").Commit(f.ctx, nil)
	f.want(nil, "1", "2", "3", "4")
	wantError(f.t, err, tarn.ErrOutcomeUnknown, "expired before it could be confirmed")
}

func TestAJournalStandsWhenItsLastSnapshotIsStrandedToo(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1 write-only=true"))
	rival := f.clone()
	rival.commit("8")
	rival.commit("9")
	f.commit("1")
	for _, row := range []string{"2", "3"} {
		f.commit(row)
		f.expireAndMaybeHint(false)
	}
	for _, name := range []string{"snapshot/snapshot-1", "snapshot/snapshot-2"} {
		f.save(name, rival.load(name))
	}
	for _, id := range []int64{1, 2} {
		wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: id})), tarn.ErrNotFound, "expired")
	}
}
