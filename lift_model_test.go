package tarn_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// liftedRow has the columns a and b. A negative one is NULL.
type liftedRow [2]int

// liftEngines say what a key's row becomes when another is written.
var liftEngines = map[string]struct {
	options string
	deletes bool
	merge   func(old, next liftedRow) liftedRow
}{
	"deduplicate": {"", true, func(_, next liftedRow) liftedRow { return next }},
	"first-row":   {"merge-engine=first-row", false, func(old, _ liftedRow) liftedRow { return old }},
	"sequence field": {"sequence.field=a", false, func(old, next liftedRow) liftedRow {
		return slices.MaxFunc([]liftedRow{next, old}, func(x, y liftedRow) int { return x[0] - y[0] })
	}},
	"partial update": {"merge-engine=partial-update", false, func(old, next liftedRow) liftedRow {
		for c := range next {
			if next[c] < 0 {
				next[c] = old[c]
			}
		}
		return next
	}},
	"sum": {"merge-engine=aggregation fields.default-aggregate-function=sum", false, func(old, next liftedRow) liftedRow {
		for c := range next {
			next[c] = max(old[c]+next[c], old[c], next[c])
		}
		return next
	}},
}

var liftModes = map[string]string{
	"vectors":       "deletion-vectors.enabled=true",
	"wide vectors":  "deletion-vectors.enabled=true deletion-vectors.bitmap64=true changelog-producer=lookup",
	"merge on read": "deletion-vectors.enabled=true deletion-vectors.merge-on-read=true changelog-producer=input",
	"changelog":     "changelog-producer=lookup changelog-producer.row-deduplicate=true",
	"forced":        "force-lookup=true",
}

func (r liftedRow) text(id int, null, separator string) string {
	cells := []string{strconv.Itoa(id), null, null}
	for c, n := range r {
		if n >= 0 {
			cells[c+1] = strconv.Itoa(n)
		}
	}
	return strings.Join(cells, separator)
}

func liftedRows(state map[int]liftedRow, keep func(liftedRow) bool) (rows []string) {
	for id, r := range state {
		if keep == nil || keep(r) {
			rows = append(rows, r.text(id, "NULL", " "))
		}
	}
	return rows
}

// unlifted returns the table as seen by a process that dies once its rows are committed.
func (f fixture) unlifted() fixture {
	committed := false
	return f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if committed {
			return errStoreDown
		}
		if op.Done && op.Method == "Put" && strings.HasSuffix(op.Name, "/LATEST") {
			committed = true
		}
		return nil
	}))
}

func TestLiftsAgainstAModel(t *testing.T) {
	seed := uint64(0)
	for _, engine := range slices.Sorted(maps.Keys(liftEngines)) {
		for _, mode := range slices.Sorted(maps.Keys(liftModes)) {
			if seed++; engine == "first-row" && strings.Contains(liftModes[mode], "vectors") {
				continue
			}
			rng := rand.New(rand.NewPCG(seed, 6))
			t.Run(engine+"/"+mode, func(t *testing.T) {
				t.Parallel()
				runLiftModel(t, rng, engine, liftModes[mode])
			})
		}
	}
}

func runLiftModel(t *testing.T, rng *rand.Rand, engineName, mode string) {
	engine := liftEngines[engineName]
	options := strings.Join([]string{
		engine.options, mode, oneOf(rng, "bucket=1", "bucket=1", "bucket=2"), oneOf(rng, "", "target-file-size=400b", "num-levels=3"),
		oneOf(rng, "", "compaction.size-ratio=-90 compaction.max-size-amplification-percent=9999"),
	}, " ")
	f := createIn(t, store.Memory(), &tarn.Options{Memory: oneOf[int64](rng, 0, 64<<10), TempDir: t.TempDir()}, define("id INT, a INT, b INT", "id", "", options))
	state, history, streamed := map[int]liftedRow{}, map[int64]map[int]liftedRow{}, f.stream()
	draw := func() (rows []string) {
		for from, n := rng.IntN(40), 1+rng.IntN(20); n > 0; n-- {
			id, next := from+rng.IntN(20), liftedRow{rng.IntN(6) - 1, rng.IntN(6) - 1}
			if engine.deletes && rng.IntN(4) == 0 {
				rows = append(rows, fmt.Sprint("-D ", id))
				delete(state, id)
				continue
			}
			rows = append(rows, next.text(id, "null", ","))
			if old, ok := state[id]; ok {
				next = engine.merge(old, next)
			}
			state[id] = next
		}
		return rows
	}
	for step := range 8 {
		var at tarn.Snapshot
		logged := true
		switch action := rng.IntN(14); {
		case action < 2:
			_, _ = f.unlifted().writer(nil, draw()...).Commit(f.ctx, nil) // whether that fails depends on the mode
			if action == 0 {
				must(f.Compact(f.ctx, &tarn.CompactOptions{Full: rng.IntN(2) == 0, Buckets: rng.IntN(3)}))
			} else {
				at = f.commit(draw()...)
			}
		case action == 2:
			first, second := draw(), draw()
			must(f.pausing("Create", "/snapshot-"+strconv.FormatInt(f.latest()+2, 10), func() { f.commit(second...) }).writer(nil, first...).Commit(f.ctx, nil))
		case action == 3:
			must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
		case action == 4 && len(history) > 0:
			id := oneOf(rng, slices.Sorted(maps.Keys(history))...)
			if _, err := f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: id}); err == nil {
				state, logged = maps.Clone(history[id]), false
			} else {
				wantError(t, err, tarn.ErrUnsupported, "bucket")
			}
		case action == 5:
			clear(state)
			at, logged = must(f.writer(overwrite, draw()...).Commit(f.ctx, nil)), false
		case action == 6 && (engine.deletes || !strings.Contains(mode, "changelog")):
			at = must(f.Delete(f.ctx, tarn.Where("b = 1"))).Snapshot
			maps.DeleteFunc(state, func(_ int, r liftedRow) bool { return r[1] == 1 })
		default:
			at = f.commit(draw()...)
		}
		f.want(nil, liftedRows(state, nil)...)
		f.want(where("b = 2"), liftedRows(state, func(r liftedRow) bool { return r[1] == 2 })...)
		if at.ID != 0 {
			history[at.ID] = maps.Clone(state)
			f.want(&tarn.ScanOptions{Snapshot: at.ID}, liftedRows(state, nil)...)
		}
		if strings.Contains(mode, "=lookup") {
			streamed.follow(liftedRows(state, nil), logged)
		}
		if t.Failed() {
			t.Fatalf("step %d under %s", step, options)
		}
	}
	must(f.Expire(f.ctx, &tarn.ExpireOptions{Keep: 2}))
	must(f.Verify(f.ctx, thorough))
}
