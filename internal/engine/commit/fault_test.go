package commit_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
)

var errInjected = errors.New("injected fault")

// scenarios each set up a commit. Its changes may not land in part.
var scenarios = map[string]struct {
	prepare       func(tb *table, w *writer) commit.Changes
	before, after string
}{
	"first": {func(_ *table, w *writer) commit.Changes { return w.upsert(named("new")) }, "", "new"},
	"renumbered and merging": {func(tb *table, w *writer) commit.Changes {
		tb.upsert(named("a"))
		c := w.upsert(named("new"))
		tb.upsert(named("b"))
		return c
	}, "a b", "a b new"},
	"overwrite": {func(tb *table, w *writer) commit.Changes {
		tb.upsert(named("a"))
		return w.changes(true, named("new"))
	}, "a", "new"},
	"compaction": {func(tb *table, w *writer) commit.Changes {
		tb.upsert(named("a"))
		return tb.compaction(w, named("new"), 5, "a")
	}, "a", "new"},
}

// A fault strikes one call, before or after it takes effect, or that call and all later ones.
func TestEveryCallFailsInTurn(t *testing.T) {
	for name, scenario := range scenarios {
		for _, fault := range []string{"once", "outage", "cancel"} {
			t.Run(name+"/"+fault, func(t *testing.T) {
				t.Parallel()
				outcomes := map[string]bool{}
				for at, calls := 0, 1; at <= calls; at++ { // until a run ends before its fault
					tb := newTable("manifest.merge-min-count=2")
					w := tb.writer()
					c := scenario.prepare(tb, w)
					ctx, cancel := context.WithCancel(ctx)
					var struck storetest.Op
					calls, w.hook = 0, func(op storetest.Op) error {
						n := calls
						if calls++; n == at {
							struck = op
						}
						if n == at && fault == "cancel" {
							cancel()
						} else if n == at || n > at && fault == "outage" {
							return errInjected
						}
						return nil
					}
					s, err := commit.Apply(ctx, w.Permit, c, commit.Options{Renumber: w.renumber})
					cancel()
					w.hook = nil
					w.abandon(c)

					what, live, orphans := fmt.Sprintf("%+v gave %v", struck, err), tb.live(), tb.audit(t)
					switch {
					case err == nil:
						outcomes["landed"] = true
						wantEqual(t, what, live, scenario.after)
						wantEqual(t, what, tb.latest().Same(s), true)
					case errors.Is(err, errs.OutcomeUnknown) && fault == "outage":
						outcomes["unknown"] = true
						wantEqual(t, what, live == scenario.before || live == scenario.after, true)
					default:
						outcomes["failed"] = true
						wantEqual(t, what, errors.Is(err, errInjected) || errors.Is(err, context.Canceled), true)
						wantEqual(t, what, live, scenario.before)
					}
					// Only a store that refuses to delete, or to say that it may, leaves anything behind.
					if fault == "cancel" || fault == "once" && err != nil {
						wantEqual(t, what+": orphans", orphans, "")
					}
				}
				wantEqual(t, "outcomes", fmt.Sprint(outcomes["landed"], outcomes["failed"], outcomes["unknown"]), fmt.Sprint(true, true, fault == "outage"))
			})
		}
	}
}

func TestSnapshotSavedButReportedLost(t *testing.T) {
	for _, reported := range []error{errInjected, fs.ErrExist} {
		tb := appendOnly()
		w := tb.writer()
		c := w.upsert(named("a"))
		w.hook = func(op storetest.Op) error {
			if createsSnapshot(op) && op.Done {
				tb.upsert(named("b"))
				return reported
			}
			return nil
		}
		wantEqual(t, "id", must.Get(w.apply(c)).ID, 1)
		wantEqual(t, "live", tb.live(), "a b")
		tb.wantTidy(t)
	}
}

// The request may still be on its way, so the absence of the snapshot settles nothing.
func TestNothingIsDeletedWhileInDoubt(t *testing.T) {
	tb := newTable()
	w := tb.writer()
	c := w.upsert(named("a"))
	tb.upsert(named("rival"))
	w.hook = func(op storetest.Op) error {
		if op.Method == "Delete" && !strings.HasSuffix(op.Name, "snapshot") {
			t.Errorf("deleted %s", op.Name)
		}
		if createsSnapshot(op) {
			return errInjected
		}
		return nil
	}
	_, err := w.apply(c)
	must.Fail(t, err, errs.OutcomeUnknown, "snapshot 2 may or may not")
	w.abandon(c)
}

func TestUnclearFailureSettledByARival(t *testing.T) {
	tb := newTable()
	w := tb.writer()
	c := w.upsert(named("a"))
	w.hook = func(op storetest.Op) error {
		if !createsSnapshot(op) {
			return nil
		}
		w.hook = nil
		tb.upsert(named("rival"))
		return errInjected
	}
	wantEqual(t, "id", must.Get(w.apply(c)).ID, 2)
	tb.wantTidy(t)
}

func TestStalledWriterAndExpiry(t *testing.T) {
	for _, after := range []bool{false, true} {
		for earlier := range 2 {
			for others := 2; others < 5; others++ {
				for retained := int64(1); retained <= 3; retained++ {
					t.Run(fmt.Sprint(after, earlier, others, retained), func(t *testing.T) {
						tb := newTable("manifest.merge-min-count=2")
						for i := range earlier {
							tb.upsert(named("earlier", i))
						}
						w := tb.writer()
						c := w.upsert(named("stalled"))
						w.stall(after, func() {
							for i := range others {
								tb.upsert(named("other", i))
							}
							tb.expire(max(1, tb.latest().ID-retained+1))
						})
						want := int64(earlier + others + 1)
						if after {
							want = int64(earlier + 1)
						}
						wantEqual(t, "id", must.Get(w.apply(c)).ID, want)
						wantEqual(t, "live files", len(tb.entries()), earlier+others+1)
						ids := must.Get(meta.SnapshotIDs(ctx, tb.view()))
						wantEqual(t, fmt.Sprint("span of ", ids), slices.Max(ids)-slices.Min(ids)+1, int64(len(ids)))
						tb.wantTidy(t)
					})
				}
			}
		}
	}
}

func TestLandedAndExpiredWhileTheAnswerWasLost(t *testing.T) {
	tb := appendOnly()
	w := tb.writer()
	c := w.upsert(named("a"))
	w.hook = func(op storetest.Op) error {
		if !createsSnapshot(op) || !op.Done {
			return nil
		}
		w.hook = nil
		tb.upsert(named("b"))
		tb.expire(tb.upsert(named("c")).ID)
		return errInjected
	}
	must.Get(w.apply(c))
	wantEqual(t, "table", fmt.Sprint(tb.live(), must.Get(meta.SnapshotIDs(ctx, tb.view()))), "a b c[3]")
}

func TestLandedWithoutATrace(t *testing.T) {
	tb := appendOnly()
	w := tb.writer()
	c := w.upsert(named("a"))
	w.stall(true, func() {
		tb.alter("manifest.full-compaction-threshold-size=1b")
		tb.overwrite(named("b"))
		tb.expire(tb.upsert(named("c")).ID)
	})
	_, err := w.apply(c)
	must.Fail(t, err, errs.OutcomeUnknown, "expired")
}

func TestEmptyFirstCommitIsBuiltOnAtOnce(t *testing.T) {
	tb := appendOnly()
	w := tb.writer()
	w.stall(true, func() { tb.upsert(named("a")) })
	wantEqual(t, "id", must.Get(w.apply(w.changes(true))).ID, 1)
}

func TestExpiryTakesTheListsBeingRead(t *testing.T) {
	tb := newTable()
	tb.upsert(named("a"))
	w, others := tb.writer(), 0
	arm := func() {
		w.hook = func(op storetest.Op) error {
			if op.Method == "Get" && strings.Contains(op.Name, "-list-") {
				w.hook, others = nil, others+1
				tb.expire(tb.upsert(named("other", others)).ID)
			}
			return nil
		}
	}
	arm()
	c := w.upsert(named("late"))
	tb.upsert(named("b"))
	arm()
	must.Get(w.apply(c))
	wantEqual(t, "table", tb.live()+": "+tb.winner(0), "a b late other1 other2: late")
}

func TestRollbackUnderAStalledWriter(t *testing.T) {
	tb := newTable()
	tb.upsert(named("a"))
	tb.upsert(named("b"))
	w := tb.writer()
	c := w.upsert(named("stalled"))
	w.stall(false, func() { tb.rollBack(1) })
	_, err := w.apply(c)
	must.Fail(t, err, errs.OutcomeUnknown, "rolled back")
	wantEqual(t, "table", fmt.Sprint(tb.live(), must.Get(meta.SnapshotIDs(ctx, tb.view()))), "a[1]")
}

func TestTableDroppedUnderAStalledWriter(t *testing.T) {
	tb := newTable()
	tb.upsert(named("a"))
	w := tb.writer()
	c := w.upsert(named("stalled"))
	w.stall(false, func() {
		for _, name := range tb.list(".") {
			tb.remove(name)
		}
		tb.schema.TimeMillis++
		tableOf(tb.store, tb.schema)
	})
	_, err := w.apply(c)
	must.Fail(t, err, errs.Conflict, "dropped")
	wantEqual(t, "files", strings.Join(tb.list("."), " "), "schema/schema-0")
}
