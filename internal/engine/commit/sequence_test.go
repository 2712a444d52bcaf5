package commit_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

// numbered commits a file with a sequence number of the test's choice.
func (t *table) numbered(f file, sequence int64) *meta.Snapshot {
	w := t.writer()
	c := w.upsert(f)
	c.Added[0].File.MinSequence, c.Added[0].File.MaxSequence = sequence, sequence
	return must.Get(w.apply(c))
}

func TestWhereSequenceNumbersStart(t *testing.T) {
	for options, want := range map[string]string{"owner=x": "8 0 41", snapshotMode: "41 41 41", snapshotMode + " " + writeOnly: "41 41 41"} {
		tb := newTable(strings.Fields(options)...)
		tb.numbered(named("a"), 7)
		tb.numbered(file{name: "b", partition: 1}, 40)
		w, files := tb.writer(), []file{{}, {bucket: 1}, {partition: 1}}
		start := must.Get(w.begin(false, files...))
		of := func(i int) int64 { return start.Sequence[w.BucketOf(files[i])] }
		wantEqual(t, options, fmt.Sprint(of(0), of(1), of(2)), want)
		wantEqual(t, "base", start.Base, 2)
	}
}

// The winner must be plain from the sequence numbers, or compaction could change it.
func TestLaterCommitWins(t *testing.T) {
	for name, meanwhile := range map[string]func(tb *table){
		"one rival":  func(tb *table) { tb.upsert(named("x")) },
		"high rival": func(tb *table) { tb.numbered(named("x"), 1<<40) },
		"compacted":  func(tb *table) { tb.upsert(named("x")); tb.compact(named("y"), 5, "first", "x") },
		"expired":    func(tb *table) { tb.upsert(named("x")); tb.expire(tb.upsert(file{name: "y", bucket: 1}).ID) },
		"overwrite":  func(tb *table) { tb.overwrite(named("x")); tb.numbered(named("y"), 50) },
		"base rolled back and its id used again": func(tb *table) {
			tb.rollBack(1)
			tb.numbered(named("x"), 50)
		},
		"rival in the other mode": func(tb *table) {
			tb.numbered(named("x"), 50)
			tb.edit(func(s *meta.Snapshot) { s.Properties = nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, options ...string) {
				for _, duringCommit := range []bool{false, true} {
					tb := newTable(options...)
					tb.upsert(named("first"))
					tb.upsert(file{name: "second", bucket: 1})
					w := tb.writer()
					c := w.upsert(named("late"))
					if duringCommit {
						w.hook = func(op storetest.Op) error {
							if op.Method == "Commit" {
								w.hook = nil
								meanwhile(tb)
							}
							return nil
						}
					} else {
						meanwhile(tb)
					}
					must.Get(w.apply(c))
					wantEqual(t, "winner", tb.winner(0), "late")
					tb.upsert(named("last"))
					wantEqual(t, "next winner", tb.winner(0), "last")
				}
			})
		})
	}
}

func TestRollbackRevivesHigherNumbers(t *testing.T) {
	tb := newTable("manifest.full-compaction-threshold-size=1b")
	tb.numbered(named("old"), 50)
	tb.overwrite(named("new"))
	tb.upsert(file{name: "merges old away", bucket: 1})
	w := tb.writer()
	c := w.upsert(named("late"))
	wantEqual(t, "start", c.Added[0].File.MinSequence, 1)
	tb.rollBack(1)
	must.Get(w.apply(c))
	wantEqual(t, "winner", tb.winner(0), "late")
}

func TestOnlyFilesWithRivalsAreRenumbered(t *testing.T) {
	inBothModes(t, func(t *testing.T, options ...string) {
		tb := newTable(options...)
		w := tb.writer()
		c := w.upsert(file{name: "touches", last: 10}, file{name: "beside", first: 21, last: 30},
			file{name: "bucket", last: 99, bucket: 1}, file{name: "partition", last: 99, partition: 1}, file{name: "above", bucket: 2})
		c.Added[4].File.MinSequence, c.Added[4].File.MaxSequence = 1, 1
		tb.upsert(file{name: "rival", first: 10, last: 20}, file{name: "below", bucket: 2})
		must.Get(w.apply(c))
		wantEqual(t, "renumbered", fmt.Sprint(w.renumbered), "[touches]")
		tb.wantTidy(t)
	})
}

func TestRenumberingKeepsTheOrderWithinACommit(t *testing.T) {
	tb := newTable()
	w := tb.writer()
	c := w.upsert(file{name: "third", first: 20, last: 30}, file{name: "second", first: 10, last: 20}, file{name: "first", last: 10})
	for i := range c.Added {
		c.Added[i].File.MinSequence, c.Added[i].File.MaxSequence = int64(2-i), int64(2-i)
	}
	tb.upsert(named("rival"))
	must.Get(w.apply(c))
	wantEqual(t, "winners", fmt.Sprintln(tb.winner(0), tb.winner(10), tb.winner(20)), "first second third\n")
}

func TestHeadroomSparesFurtherCopies(t *testing.T) {
	tb := newTable("commit.max-retry-wait=1ms")
	w, rivals := tb.writer(), 0
	c := w.upsert(named("late"))
	w.hook = func(op storetest.Op) error {
		if createsSnapshot(op) && !op.Done && rivals < 10 {
			rivals++
			tb.upsert(named("r", rivals))
		}
		return nil
	}
	must.Get(w.apply(c))
	wantEqual(t, "winner and copies", fmt.Sprint(tb.winner(0), w.renumbered), "late[late]")
	tb.wantTidy(t)
}

func TestRivalsThatCannotBeBeaten(t *testing.T) {
	tb := newTable()
	w := tb.writer()
	c := w.upsert(named("late"))
	tb.numbered(named("top"), math.MaxInt64)
	_, err := commit.Apply(ctx, w.Permit, c, commit.Options{})
	must.Fail(t, err, errs.Conflict, "cannot be renumbered")
	_, err = w.apply(c)
	must.Fail(t, err, errs.Unsupported, "leaves none")
	_, err = w.begin(false, named("later"))
	must.Fail(t, err, errs.Unsupported, "leaves none")
}

func TestHighWaterMark(t *testing.T) {
	tb := newTable()
	mark := func(s *meta.Snapshot) string { return s.Properties[markProperty] }
	wantEqual(t, "scan mode", mark(tb.numbered(file{name: "a", partition: 1}, 40)), "")
	tb.alter(snapshotMode)
	wantEqual(t, "bootstrap over all partitions", mark(tb.upsert(named("b"))), "40")
	wantEqual(t, "raised", mark(tb.upsert(named("c"))), "41")
	wantEqual(t, "compaction", mark(tb.compact(named("d"), 5, "b")), "41")

	w := tb.writer()
	c := w.upsert(named("e"))
	w.stall(false, func() { tb.numbered(file{name: "f", partition: 2}, 90) })
	wantEqual(t, "recomputed on a retry", mark(must.Get(w.apply(c))), "90")

	tb.alter("dynamic-partition-overwrite=false")
	wantEqual(t, "never lowered", mark(tb.overwrite()), "90")
	tb.alter("write.sequence-number-init-mode=scan")
	wantEqual(t, "dropped, not copied", mark(tb.upsert(named("g"))), "")
}

func TestWriteOnlyUpsertOpensNoManifest(t *testing.T) {
	tb := newTable(writeOnly)
	tb.upsert(named("a"))
	tb.upsert(file{name: "b", partition: 1})
	opens := func(name string) int {
		w := tb.writer()
		must.Get(w.apply(w.upsert(named(name))))
		wantEqual(t, "winner", tb.winner(0), name)
		return len(w.opened)
	}
	wantEqual(t, "scan mode opens its partition", opens("c"), 1)
	tb.alter(snapshotMode)
	wantEqual(t, "bootstrap opens each once", opens("d"), 3)
	wantEqual(t, "with the mark", opens("e"), 0)
	tb.edit(func(s *meta.Snapshot) { s.Properties = nil })
	wantEqual(t, "after a peer dropped it", opens("f"), 5)
	wantEqual(t, "with the mark again", opens("g"), 0)

	tb.alter("bucket=8")
	w := tb.writer()
	must.Get(w.apply(w.upsert(file{name: "h", partition: 2})))
	wantEqual(t, "a new partition after a rescale", len(w.opened), 0)
}

func TestDamagedMark(t *testing.T) {
	tb := newTable(snapshotMode, writeOnly)
	w := tb.writer()
	c := w.upsert(file{name: "late", bucket: 1})
	tb.upsert(named("a"))
	tb.edit(func(s *meta.Snapshot) { s.Properties[markProperty] = "1e3" })
	_, err := w.begin(false, named("b"))
	must.Fail(t, err, errs.Corrupt, "snapshot/snapshot-1")
	_, err = w.apply(c)
	must.Fail(t, err, errs.Corrupt, "snapshot/snapshot-1")
}

// Snapshot mode would lose the stamping of tracked rows.
func TestSnapshotModeWhereItIsUnsound(t *testing.T) {
	tracked := appendOnly()
	tracked.alter(snapshotMode, "row-tracking.enabled=true")
	_, err := gate.New(tracked.store).Permit(ctx, "t")
	must.Fail(t, err, errs.Unsupported, "row-tracking")
}
