package tarn_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

const ruledColumns = "id INT, a INT, b INT, s INT, op STRING"

var mergeRules = []string{
	"merge-engine=partial-update",
	"merge-engine=partial-update sequence.field=s",
	"merge-engine=partial-update partial-update.remove-record-on-delete=true",
	"merge-engine=partial-update fields.s.sequence-group=a fields.a.aggregate-function=sum",
	"merge-engine=aggregation fields.a.aggregate-function=sum fields.b.aggregate-function=first_value",
	"merge-engine=aggregation fields.a.aggregate-function=max sequence.snapshot-ordering=true write-only=true",
	"sequence.field=s",
	"sequence.field=s,b sequence.field.sort-order=descending",
	"sequence.snapshot-ordering=true write-only=true",
	"rowkind.field=op",
	"rowkind.field=op sequence.field=op",
	"ignore-delete=true",
}

// What an update or a delete should leave follows from the scan before it, whatever the rules. So
// does each feed from two scans.
func TestUpdatesDeletesAndFeedsAreExactUnderAllMergeRules(t *testing.T) {
	t.Parallel()
	for i, rules := range mergeRules {
		t.Run(rules, func(t *testing.T) {
			t.Parallel()
			for seed := range max(*seeds/16, 1) {
				f := create(t, define(ruledColumns, "id", "", fmt.Sprint("bucket=", 1+i%2, " ", rules)))
				m := &feedTable{fixture: f, rng: rand.New(rand.NewPCG(seed, uint64(i))), keyed: true}
				states := map[int64][]string{0: nil}
				for step := range 16 {
					m.stepUnderRules(step)
					scan := must(f.Scan(f.ctx, nil))
					now := must(rowsOf(f.ctx, scan))
					for from := max(scan.Snapshot().ID-3, 0); from <= scan.Snapshot().ID; from++ {
						if before, seen := states[from]; seen {
							wantEqual(t, fmt.Sprint("the feed from ", from), fmt.Sprint(m.feed(since(from))), fmt.Sprint(m.difference(before, now, false)))
						}
					}
					if states[scan.Snapshot().ID] = now; t.Failed() {
						t.Fatalf("in step %d of seed %d", step, seed)
					}
				}
				must(f.Verify(f.ctx, thorough))
			}
		})
	}
}

func (m *feedTable) stepUnderRules(step int) {
	value := func() string { return []string{"NULL", "0", "1", "2"}[m.rng.IntN(4)] }
	if step < 2 || step%3 == 0 {
		var rows []string
		for low := m.rng.IntN(6); len(rows) < 8; {
			rows = append(rows, strings.ToLower(fmt.Sprintf(`%d, %s, %s, %s, "+I"`, low+m.rng.IntN(5), value(), value(), value())))
		}
		m.commit(rows...)
		return
	}
	low, tested, column := m.rng.IntN(8), 1+m.rng.IntN(3), m.rng.IntN(4) // column 0 stands for a delete
	sql, cell := fmt.Sprintf("id BETWEEN %d AND %d AND %c <> 1", low, low+3, " abs"[tested]), value()
	var want []string
	var count int64
	for _, row := range must(rowsOf(m.ctx, must(m.Scan(m.ctx, nil)))) {
		cells, id := strings.Fields(row), 0
		if must(fmt.Sscan(row, &id)); id >= low && id <= low+3 && !slices.Contains([]string{"NULL", "1"}, cells[tested]) {
			if count, cells[column] = count+1, cell; column == 0 {
				continue
			}
		}
		want = append(want, strings.Join(cells, " "))
	}
	switch name := " abs"[column : column+1]; {
	case column == 0:
		wantEqual(m.t, "deleted", must(m.deleteWhere(sql)).Deleted, count)
	case cell == "NULL":
		wantEqual(m.t, "updated", must(m.setWhere(name, nil, sql)).Updated, count)
	default:
		wantEqual(m.t, "updated", must(m.setWhere(name, cell, sql)).Updated, count)
	}
	if m.want(nil, want...); step%5 == 0 {
		must(m.Compact(m.ctx, fully))
		m.want(nil, want...)
	}
}

func sums(t *testing.T) fixture {
	f := create(t, define("id INT, n INT", "id", "", "bucket=1 merge-engine=aggregation fields.n.aggregate-function=sum"))
	f.commit("1, 10", "2, 20", "3, 30")
	f.commit("3, 3", "4, 4")
	f.commit("8, 80", "9, 90")
	return f
}

func TestASumGoesOnFromWhatAnUpdateOrADeleteLeft(t *testing.T) {
	f := sums(t)
	before := f.liveFiles()
	earlier := f.writer(nil, "3, 100", "4, 100")
	prepared := must(earlier.Prepare(f.ctx))
	f.wantMutation(must(f.setWhere("n", 7, "n = 33")), "snapshot 4: 1 updated, 0 deleted, 0 inserted")
	f.wantMutation(must(f.deleteWhere("id = 4")), "snapshot 5: 0 updated, 1 deleted, 0 inserted")
	f.want(nil, "1 10", "2 20", "3 7", "8 80", "9 90")
	spared := slices.DeleteFunc(f.liveFiles(), func(name string) bool { return !slices.Contains(before, name) })
	wantEqual(t, "files of other keys, left as they were", len(spared), 1)

	must(f.CommitPrepared(f.ctx, []tarn.Prepared{prepared}, nil))
	f.want(where("id IN (3, 4)"), "3 107", "4 100")
	f.wantMutation(must(f.Delete(f.ctx, tarn.Where("TRUE"))), "snapshot 7: 0 updated, 6 deleted, 0 inserted")
	f.commit("1, 1")
	f.want(nil, "1 1")
	f.wantTidy()
}

func TestAnUpdateOfASumIsRedoneAfterARivalAddsToIt(t *testing.T) {
	f := sums(t)
	slow, writes := f.racing(func() { f.commit("1, 1", "2, 1") })
	wantEqual(t, "updated", must(slow.setWhere("n", 0, "n IN (10, 21)")).Updated, 1)
	wantEqual(t, "files written", *writes, 2)
	f.want(where("id < 3"), "1 11", "2 0")

	slow, writes = f.racing(func() { f.commit("9, 1") })
	must(slow.setWhere("n", 5, "id = 1"))
	wantEqual(t, "files written beside other keys", *writes, 1)

	slow, _ = f.racing(func() { f.commit("8, 1") })
	wantEqual(t, "deleted", must(slow.deleteWhere("n IN (80, 91)")).Deleted, 1)
	f.want(nil, "1 5", "2 0", "3 33", "4 4", "8 81")
	f.wantTidy()
}

func TestADeleteHoldsAgainstAnEarlierSequenceField(t *testing.T) {
	f := create(t, define("id INT, s INT", "id", "", "bucket=1 sequence.field=s"))
	f.commit("1, 5", "2, 5")
	must(f.deleteWhere("true"))
	f.commit("1, 4", "2, 5")
	f.want(nil, "2 5")
}

func TestTheColumnOfRowKindsCannotBeUpdated(t *testing.T) {
	f := create(t, define(ruledColumns, "id", "", "bucket=1 rowkind.field=op"))
	f.commit(`1, 1, 1, 1, "+I"`)
	f.wantRefusal(tarn.ErrUnsupported, "rowkind.field", func() (tarn.Mutation, error) { return f.setWhere("op", "-D", "id = 1") })
}
