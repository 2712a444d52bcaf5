package tarn_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

// A doubled row shows in an append table.
var appendOnly = define("id INT", "", "", "write-only=true")

func (f fixture) tryCheckpoint(n int64, rows ...string) (tarn.Snapshot, error) {
	return f.writer(nil, rows...).Commit(f.ctx, &tarn.CommitOptions{WriterID: "job", Checkpoint: n, Payload: fmt.Append(nil, "offset ", n)})
}

func (f fixture) checkpoint(n int64, rows ...string) int64 {
	return must(f.tryCheckpoint(n, rows...)).ID
}

func (f fixture) wantCheckpoint(want string) {
	f.t.Helper()
	c, err := f.LastCheckpoint(f.ctx, "job")
	wantEqual(f.t, "the last checkpoint", fmt.Sprintf("%d %q %d %v", c.Number, c.Payload, c.Snapshot, err), want+" <nil>")
}

// dyingAfter returns the table as seen by a process that dies once it has created such a file.
func (f fixture) dyingAfter(nameContains string) fixture {
	var dead atomic.Bool
	return f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Commit" && op.Done && strings.Contains(op.Name, f.Location()) && strings.Contains(op.Name, nameContains) {
			dead.Store(true)
		}
		if dead.Load() && op.Method != "Delete" {
			return errors.New("the process is dead")
		}
		return nil
	}))
}

// expireAsJava removes snapshots with no regard for Tarn's records.
func (f fixture) expireAsJava(before int64) {
	for id := range before {
		f.lose(meta.SnapshotPath(id))
	}
	f.save(meta.EarliestHint, fmt.Append(nil, before))
}

func TestARepeatedCheckpointIsANoOp(t *testing.T) {
	for name, meanwhile := range map[string]func(f fixture){
		"at once":       func(fixture) {},
		"expiry":        func(f fixture) { f.expire(1) },
		"Java's expiry": func(f fixture) { f.expireAsJava(3) },
		"rollback":      func(f fixture) { must(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 1})) },
		"a new schema":  func(f fixture) { check(f.Alter(f.ctx, tarn.SetOption("owner", "x"))) },
		"cleaning":      func(f fixture) { wantEqual(f.t, "orphans", len(f.clean().Files), 0) },
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, appendOnly)
			f.wantCheckpoint(`-1 "" 0`)
			wantEqual(t, "snapshots", fmt.Sprint(f.checkpoint(0, "1"), f.checkpoint(5, "2"), f.commit("3").ID), "1 2 3")
			meanwhile(f)
			before := len(f.stored())
			wantEqual(t, "repeats", fmt.Sprint(f.checkpoint(5, "2"), f.checkpoint(4, "9"), f.checkpoint(0)), "0 0 0")
			wantEqual(t, "files", len(f.stored()), before)
			f.wantCheckpoint(`5 "offset 5" 2`)
			f.checkpoint(6, "4")
			f.want(where("id > 3"), "4")
		})
	}
}

func TestACheckpointAdvancesWithoutRows(t *testing.T) {
	f := create(t, appendOnly)
	for n := range int64(5) {
		wantEqual(t, "snapshot", f.checkpoint(n), 0)
	}
	must(f.CommitPrepared(f.ctx, nil, &tarn.CommitOptions{WriterID: "Job", Checkpoint: 1}))
	f.wantCheckpoint(`4 "offset 4" 0`)
	wantEqual(t, "a repeat", f.checkpoint(4, "1"), 0)
	f.wantMetadata("writers", "id checkpoint snapshot checkpoint_in_doubt", "Job 1 NULL NULL", "job 4 NULL NULL")
	wantEqual(t, "a schema and three records", len(f.stored()), 4)
}

func TestACheckpointWhoseProcessDied(t *testing.T) {
	for _, c := range []struct {
		diesAfter, expiry string
		known             bool
	}{
		{"snapshot-2", "", true}, {"snapshot-2", "Tarn", true}, {"snapshot-2", "Java", false},
		{"record-4", "", true}, {"record-4", "Tarn", true}, {"record-4", "Java", true}, // its intent is tentative
		{"record-5", "", true}, {"record-5", "Tarn", true}, {"record-5", "Java", false},
	} {
		f := create(t, appendOnly)
		f.checkpoint(1, "1")
		if _, err := f.dyingAfter(c.diesAfter).tryCheckpoint(2, "2"); err == nil {
			t.Fatal("a dead process committed")
		}
		f.commit("7")
		latest := f.commit("8").ID
		switch c.expiry {
		case "Tarn":
			must(f.Expire(f.ctx, keepOne))
		case "Java":
			f.expireAsJava(latest)
		}
		_, err := f.tryCheckpoint(2, "2")
		if c.known {
			check(err)
			f.want(nil, "1", "2", "7", "8")
			continue
		}
		wantError(t, err, tarn.ErrOutcomeUnknown, `checkpoint 2 of writer "job"`)
		wantError(t, errorOf(f.LastCheckpoint(f.ctx, "job")), tarn.ErrOutcomeUnknown, "snapshot 2")
		f.wantMetadata("writers", "checkpoint checkpoint_in_doubt", "1 2")
		wantEqual(t, "an earlier one", f.checkpoint(1, "1"), 0)
		f.wantCheckpoint(fmt.Sprintf(`3 "offset 3" %d`, f.checkpoint(3, "3")))
	}
}

func TestACheckpointThatStalledPastExpiryAndThenDiedIsNotInDoubt(t *testing.T) {
	for _, record := range []string{"record-1", "record-2"} {
		for _, before := range [][]string{nil, {"6"}} {
			f := create(t, appendOnly)
			f.commit(before...)
			stalled := f.pausing("Create", record, func() {
				f.commit("7")
				f.commit("8")
				must(f.Expire(f.ctx, keepOne))
			})
			if _, err := stalled.dyingAfter(record).tryCheckpoint(1, "1"); err == nil {
				t.Fatal("a dead process committed")
			}
			f.checkpoint(1, "1")
			f.want(where("id <> 6"), "1", "7", "8")
		}
	}
}

func TestTwinWritersCommitEachCheckpointOnce(t *testing.T) {
	f := create(t, appendOnly)
	var twins sync.WaitGroup
	var commits atomic.Int64
	for range 4 {
		twins.Go(func() {
			own := f.through(f.store)
			for n := range int64(10) {
				commits.Add(min(own.checkpoint(n+1, fmt.Sprint(n+1)), 1))
			}
		})
	}
	twins.Wait()
	wantEqual(t, "commits", commits.Load(), 10)
	f.want(nil, numbered(10, "%d")...)
}

func TestAStalledTwinCommitsNothing(t *testing.T) {
	for _, stall := range []string{"record-", "snapshot-"} {
		for _, rows := range [][]string{{"1"}, nil} {
			f := create(t, appendOnly)
			stalled := f.pausing("Commit", stall, func() {
				for n := range int64(4) { // which frees the number of the record that the stalled one is after
					f.checkpoint(n+1, rows...)
				}
			})
			wantEqual(t, "its snapshot", stalled.checkpoint(1, "9"), 0)
			f.want(where("id = 9"))
			wantEqual(t, "the last", must(f.LastCheckpoint(f.ctx, "job")).Number, 4)
		}
	}
}

func TestCheckpointsEndWithTheirTable(t *testing.T) {
	f := create(t, appendOnly)
	f.checkpoint(1, "1")
	var next fixture
	_, err := f.pausing("Create", "record-", func() {
		must(f.catalog.Drop(f.ctx, "db.t", nil))
		next = createIn(t, f.store, nil, appendOnly)
	}).tryCheckpoint(2, "2")
	wantError(t, err, tarn.ErrConflict, "")
	next.wantMetadata("writers", "id")
	wantEqual(t, "the new table's first", next.checkpoint(1, "5"), 1)
}

func TestPreparedPartsCommitOnce(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=1"))
	parts := []tarn.Prepared{must(f.writer(nil, "1").Prepare(f.ctx)), must(f.writer(nil, "1", "2").Prepare(f.ctx))}
	once := &tarn.CommitOptions{WriterID: "job", Checkpoint: 1}
	wantEqual(t, "snapshots", fmt.Sprint(must(f.CommitPrepared(f.ctx, parts, once)).ID, must(f.CommitPrepared(f.ctx, parts, once)).ID), "1 0")
	f.want(nil, "1", "2")
	must(f.Verify(f.ctx, thorough))
}

func TestBadCheckpoints(t *testing.T) {
	f := create(t, appendOnly)
	w := f.writer(nil, "1")
	for mentions, o := range map[string]tarn.CommitOptions{
		"needs a writer": {Checkpoint: 1}, "negative": {WriterID: "a", Checkpoint: -1}, "control": {WriterID: "a\n"},
		"200 bytes": {WriterID: strings.Repeat("a", 201)}, "payload": {WriterID: "a", Payload: make([]byte, 64<<10+1)},
	} {
		wantError(t, errorOf(w.Commit(f.ctx, &o)), tarn.ErrInvalid, mentions)
	}
	must(w.Commit(f.ctx, &tarn.CommitOptions{WriterID: "../a b/é", Payload: make([]byte, 64<<10)}))
	f.wantMetadata("snapshots", "commit_user commit_identifier", "../a b/é 0")
	for name := range f.stored() {
		if strings.HasSuffix(name, "record-3") {
			f.save(name, []byte("{"))
		}
	}
	wantError(t, errorOf(f.LastCheckpoint(f.ctx, "../a b/é")), tarn.ErrCorrupt, "record-3")
}
