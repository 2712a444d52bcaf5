package tarn_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// The partition p of a row is its id's parity, so the id alone finds it in the model.
const (
	modelColumns = "id INT, p INT, a INT, b INT"
	modelNull    = math.MinInt
)

// valuePair is the columns a and b.
type valuePair [2]int

func (r valuePair) text(id int, null, separator string) string {
	cells := []string{strconv.Itoa(id), strconv.Itoa(id % 2), null, null}
	for c, n := range r {
		if n != modelNull {
			cells[c+2] = strconv.Itoa(n)
		}
	}
	return strings.Join(cells, separator)
}

// modelEngine says what a key's row becomes when another is written.
type modelEngine struct {
	name, options string
	retraction    string                              // the kind that it takes, if any
	merge         func(old, next valuePair) valuePair // nil for an append table
}

var modelEngines = []modelEngine{
	{"append", "", "", nil},
	{"deduplicate", "", "-D", takeNext},
	{"snapshot ordering", "sequence.snapshot-ordering=true write-only=true", "-D", takeNext},
	{"first-row", "merge-engine=first-row", "", func(old, _ valuePair) valuePair { return old }},
	{"sequence field", "sequence.field=a", "", takeGreater},
	{"partial update", partial + "partial-update.remove-record-on-delete=true", "-D", byColumn(func(_, next int) int { return next })},
	{"sequence group", partial + "fields.a.sequence-group=b", "", takeGreater},
	{"sum", aggregated + "fields.default-aggregate-function=sum", "-U", byColumn(func(old, next int) int { return old + next })},
	{"max", aggregated + "fields.default-aggregate-function=max aggregation.remove-record-on-delete=true", "-D",
		byColumn(func(old, next int) int { return max(old, next) })},
}

func takeNext(_, next valuePair) valuePair { return next }

func takeGreater(old, next valuePair) valuePair {
	if next[0] < old[0] {
		return old
	}
	return next
}

// byColumn passes over NULL.
func byColumn(combine func(old, next int) int) func(old, next valuePair) valuePair {
	return func(old, next valuePair) valuePair {
		for c := range next {
			if next[c] == modelNull {
				next[c] = old[c]
			} else if old[c] != modelNull {
				next[c] = combine(old[c], next[c])
			}
		}
		return next
	}
}

// draw returns the options of a table, or false if there is no such table.
func (e modelEngine) draw(rng *rand.Rand, fixed, vectors bool) (string, bool) {
	buckets, mode := oneOf(rng, "bucket=1", "bucket=2"), oneOf(rng, "", "", "changelog-producer=input", "force-lookup=true",
		"changelog-producer=lookup", "changelog-producer=lookup changelog-producer.row-deduplicate=true")
	if !fixed {
		buckets = "bucket=-1 dynamic-bucket.target-row-num=12"
	}
	if vectors {
		mode = withVectors + oneOf(rng, "", "", "deletion-vectors.bitmap64=true changelog-producer=lookup", "deletion-vectors.merge-on-read=true changelog-producer=input")
	}
	switch {
	case vectors && (e.name == "first-row" || e.merge == nil && fixed):
		return "", false
	case e.name == "first-row":
		mode = oneOf(rng, "", "changelog-producer=lookup")
	case e.merge == nil && fixed:
		buckets, mode = "bucket=2 bucket-key=id", ""
	case e.merge == nil:
		buckets, mode = "", fmt.Sprint("deletion-vectors.enabled=", vectors)
	}
	return strings.Join([]string{
		e.options, buckets, mode, oneOf(rng, "", "target-file-size=400b", "num-levels=3"),
		oneOf(rng, "", "num-sorted-run.compaction-trigger=3 compaction.min.file-num=3", "compaction.size-ratio=-90 compaction.max-size-amplification-percent=9999"),
		oneOf(rng, "", "snapshot.num-retained.min=8 snapshot.num-retained.max=10"),
		oneOf(rng, "", "", "write.sequence-number-init-mode=snapshot"),
	}, " "), true
}

// TestEnginesAgainstAModel does all that changes a table, at random, under each merge engine and bucket mode, with
// and without deletion vectors. A larger -seeds tries more tables of each kind, for longer.
func TestEnginesAgainstAModel(t *testing.T) {
	for round := range max(*seeds/16, 1) {
		for i := range 4 * len(modelEngines) {
			engine, rng := modelEngines[i/4], rand.New(rand.NewPCG(round, uint64(i)))
			options, ok := engine.draw(rng, i&1 == 0, i&2 == 0)
			if !ok {
				continue
			}
			t.Run(fmt.Sprint(engine.name, "/", round, "-", i%4), func(t *testing.T) {
				t.Parallel()
				newEngineModel(t, rng, engine, options).run(min(int(*seeds/2)-1, 24))
			})
		}
	}
}

type engineModel struct {
	fixture
	*rand.Rand
	engine      modelEngine
	options     string
	partitioned bool
	streamed    *streamer // nil unless it can follow the table

	rows    map[int]valuePair
	history map[int64]map[int]valuePair
	// The a of deleted rows. No later one is less, as a lift may or may not keep a delete to outrank it.
	floors   map[int]int
	appended int
	unlogged bool // the step wrote no changelog
	hidden   bool // rows may be waiting for their lift
	steps    []string
}

func newEngineModel(t *testing.T, rng *rand.Rand, engine modelEngine, options string) *engineModel {
	key, partitionBy := "id p", oneOf(rng, "", "", "p")
	if engine.merge == nil {
		key = ""
	}
	budget := &tarn.Options{Memory: oneOf[int64](rng, 0, 16<<10, 256<<10), TempDir: t.TempDir()}
	m := &engineModel{
		fixture: createIn(t, store.Memory(), budget, define(modelColumns, key, partitionBy, options)),
		Rand:    rng, engine: engine, options: options, partitioned: partitionBy != "",
		rows: map[int]valuePair{}, history: map[int64]map[int]valuePair{}, floors: map[int]int{},
	}
	if m.has("producer=lookup") && !m.has("write-only") && !m.partitioned {
		m.streamed = m.stream()
	}
	return m
}

func (m *engineModel) has(option string) bool { return strings.Contains(m.options, option) }

func (m *engineModel) run(steps int) {
	defer func() {
		if r := recover(); r != nil || m.t.Failed() {
			m.t.Errorf("after %q under %s (partitioned: %t): %v", m.steps, m.options, m.partitioned, r)
		}
	}()
	for range steps {
		m.do(oneOf(m.Rand, "write", "write", "write", "writes", "crash", "race", "late", "late", "overwrite", "sync", "update", "delete",
			"compact", "rescale", "rollback", "rollback", "expire"))
		if m.compare(); m.t.Failed() {
			return
		}
	}
	must(m.Verify(m.ctx, thorough))
}

func (m *engineModel) do(step string) {
	m.steps = append(m.steps, step)
	switch step {
	case "write":
		m.write(m.fixture, nil, 1)
	case "writes": // with upkeep in the background
		m.write(m.fixture, nil, 3)
	case "crash":
		_, _ = m.unlifted().writer(nil, m.apply(m.draw(true))...).Commit(m.ctx, nil) // whether that fails depends on the mode
		m.hidden = true
		m.do(oneOf(m.Rand, "write", "compact", "rescale", "update", "delete", "sync"))
		m.hidden = false
		m.write(m.fixture, nil, 1)
	case "race":
		m.race()
	case "late":
		m.commitLate()
	case "overwrite":
		m.write(m.fixture, overwrite, 1)
	case "sync":
		m.syncRows()
	case "update", "delete":
		m.change(step == "update")
	case "compact":
		must(m.Compact(m.ctx, &tarn.CompactOptions{Full: m.IntN(2) == 0}))
	case "rescale":
		if m.has("bucket=1") || m.has("bucket=2") {
			must(m.Compact(m.ctx, &tarn.CompactOptions{Buckets: 1 + m.IntN(3)}))
		}
	case "rollback":
		m.rollBack()
	case "expire":
		must(m.Expire(m.ctx, &tarn.ExpireOptions{Keep: 1 + m.IntN(3)}))
	}
}

type modelChange struct {
	id         int
	row        valuePair
	retraction bool
}

func (m *engineModel) draw(retractions bool) (changes []modelChange) {
	for from, n := m.IntN(40), 1+m.IntN(20); n > 0; n-- {
		c := modelChange{id: from + m.IntN(20), row: valuePair{oneOf(m.Rand, modelNull, 0, 1, 2, 3), oneOf(m.Rand, modelNull, 0, 1, 2, 3)}}
		if m.engine.merge == nil {
			c.id, m.appended = m.appended, m.appended+1
		} else if strings.HasPrefix(m.engine.name, "sequence") {
			c.row[0] = max(c.row[0], m.floors[c.id])
		}
		if m.has("remove-record") && slices.ContainsFunc(changes, func(d modelChange) bool { return d.id == c.id && d.retraction }) {
			continue // as in Java, a row in the same commit would cancel the delete
		}
		_, exists := m.rows[c.id]
		if retractions && m.IntN(4) == 0 && (m.engine.retraction == "-D" || m.engine.retraction == "-U" && exists) {
			if c.retraction = true; m.engine.retraction == "-D" {
				c.row = valuePair{modelNull, modelNull}
			}
		}
		changes = append(changes, c)
	}
	return changes
}

func (m *engineModel) spell(changes []modelChange) (rows []string) {
	for _, c := range changes {
		row := c.row.text(c.id, "null", ",")
		if c.retraction {
			row = m.engine.retraction + " " + row
		}
		rows = append(rows, row)
	}
	return rows
}

// apply makes the changes to the model, and returns them as rows to write.
func (m *engineModel) apply(changes []modelChange) []string {
	for _, c := range changes {
		if c.retraction && m.engine.retraction == "-D" {
			delete(m.rows, c.id)
			continue
		}
		for i, n := range c.row {
			if c.retraction && n != modelNull {
				c.row[i] = -n
			}
		}
		if old, ok := m.rows[c.id]; ok {
			c.row = m.engine.merge(old, c.row)
		}
		m.rows[c.id] = c.row
	}
	return m.spell(changes)
}

func (m *engineModel) remember(s tarn.Snapshot) {
	if s.ID != 0 && !m.hidden {
		m.history[s.ID] = maps.Clone(m.rows)
		m.want(&tarn.ScanOptions{Snapshot: s.ID}, m.listRows(nil)...)
	}
}

func (m *engineModel) write(f fixture, opts *tarn.WriteOptions, commits int) {
	w := must(f.NewWriter(m.ctx, opts))
	var last tarn.Snapshot
	for range commits {
		changes := m.draw(opts == nil)
		if opts == overwrite {
			m.unlogged = true
			maps.DeleteFunc(m.rows, func(id int, _ valuePair) bool {
				return !m.partitioned || slices.ContainsFunc(changes, func(c modelChange) bool { return c.id%2 == id%2 })
			})
		}
		for rows := range slices.Chunk(m.apply(changes), oneOf(m.Rand, 1, 7, 100)) {
			check(w.Write(m.ctx, batchOf(w.Schema(), rows...)))
		}
		last = must(w.Commit(m.ctx, nil))
	}
	check(w.Close())
	m.remember(last)
}

// race has another process write just before the lift or compaction that follows a commit, if one does.
func (m *engineModel) race() {
	next, raced := fmt.Sprint("/snapshot-", m.latest()+2), false
	f := m.through(storetest.Watch(m.store, func(op storetest.Op) error {
		if op.Method == "Create" && strings.Contains(op.Name, m.Location()) && strings.HasSuffix(op.Name, next) && !raced {
			raced = true
			m.write(m.fixture, nil, 1)
		}
		return nil
	}))
	must(f.writer(nil, m.apply(m.draw(true))...).Commit(m.ctx, nil))
}

// commitLate commits rows that were prepared before the table changed.
func (m *engineModel) commitLate() {
	changes := m.draw(false)
	part := must(m.writer(nil, m.spell(changes)...).Prepare(m.ctx))
	m.do(oneOf(m.Rand, "write", "overwrite", "sync", "update", "compact", "rollback"))
	s := must(m.CommitPrepared(m.ctx, []tarn.Prepared{part}, nil))
	m.apply(changes)
	m.remember(s)
}

func (m *engineModel) syncRows() {
	if m.engine.name != "deduplicate" && m.engine.name != "snapshot ordering" {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(m.rows)) {
		if m.IntN(5) == 0 {
			delete(m.rows, id)
		}
	}
	m.apply(m.draw(false))
	var input []string
	for id, r := range m.rows {
		input = append(input, r.text(id, "null", ","))
	}
	m.remember(must(m.Sync(m.ctx, inputOf(modelColumns, oneOf(m.Rand, 3, 100), input...))).Snapshot)
	wantEqual(m.t, "a second sync", must(m.Sync(m.ctx, inputOf(modelColumns, 100, input...))).Snapshot.ID, 0)
}

func (m *engineModel) change(update bool) {
	column, value, old := m.IntN(2), m.IntN(4), m.IntN(4)
	filter := tarn.Eq("b", old)
	var done tarn.Mutation
	var err error
	if update {
		done, err = m.Update(m.ctx, map[string]any{"ab"[column : column+1]: value}, filter)
	} else {
		done, err = m.Delete(m.ctx, filter)
	}
	if errors.Is(err, tarn.ErrUnsupported) && m.has("changelog-producer") && m.engine.name != "deduplicate" {
		wantError(m.t, err, tarn.ErrUnsupported, "would rewrite files")
		return
	}
	check(err)
	var count int64
	for id, r := range m.rows {
		if r[1] != old {
			continue
		}
		if count++; update {
			r[column] = value
			m.rows[id] = r
		} else {
			m.floors[id] = max(m.floors[id], r[0])
			delete(m.rows, id)
		}
	}
	wantEqual(m.t, "rows changed", done.Updated+done.Deleted, count)
	m.remember(done.Snapshot)
}

func (m *engineModel) rollBack() {
	kept := m.listed("snapshots", "id", tarn.ScanOptions{})
	maps.DeleteFunc(m.history, func(id int64, _ map[int]valuePair) bool { return !slices.Contains(kept, fmt.Sprint(id)) })
	if len(m.history) == 0 {
		return
	}
	id := oneOf(m.Rand, slices.Sorted(maps.Keys(m.history))...)
	s, err := m.Rollback(m.ctx, toSnapshot(id))
	if err != nil && slices.Contains(m.steps, "rescale") {
		wantError(m.t, err, tarn.ErrUnsupported, "compact --buckets")
		return
	}
	m.rows, m.unlogged = maps.Clone(m.history[id]), true
	m.remember(must(s, err))
}

func (m *engineModel) listRows(keep func(id int, r valuePair) bool) (rows []string) {
	for id, r := range m.rows {
		if keep == nil || keep(id, r) {
			rows = append(rows, r.text(id, "NULL", " "))
		}
	}
	return rows
}

func (m *engineModel) compare() {
	m.want(nil, m.listRows(nil)...)
	from, b := m.IntN(50), m.IntN(4)
	m.want(where("id >= ? AND b = ?", from/2, b), m.listRows(func(id int, r valuePair) bool { return id >= from/2 && r[1] == b })...)
	if m.engine.merge != nil {
		var keys []string
		for id := from; id < from+8; id++ {
			keys = append(keys, fmt.Sprint(id, ",", id%2))
		}
		m.wantFound(nil, keysOf("id INT, p INT", keys...), m.listRows(func(id int, _ valuePair) bool { return id >= from && id < from+8 })...)
	}
	if m.streamed != nil {
		m.streamed.follow(m.listRows(nil), !m.unlogged)
	}
	m.unlogged = false
}
