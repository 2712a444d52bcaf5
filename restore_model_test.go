package tarn_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarnlake/tarn"
)

// trackedRow is a row of (id, part, v, w), with what lineage should say of it.
type trackedRow struct{ part, v, w, created, updated int64 }

// restoredTable is a table of any kind, and the rows that each of its versions should have.
type restoredTable struct {
	fixture
	rng            *rand.Rand
	lineage, keyed bool
	rows           map[int64]trackedRow // by id
	versions       map[int64]map[int64]trackedRow
	tags           map[string]map[int64]trackedRow
	latest         int64
	nextID         int64 // never reused, and so also the next row id
}

func TestRollbackAndCompactionAgainstAModel(t *testing.T) {
	for seed := range *seeds / 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 11))
			m := &restoredTable{
				rng: rng, lineage: seed%2 == 0, keyed: seed%4 == 1, rows: map[int64]trackedRow{},
				versions: map[int64]map[int64]trackedRow{}, tags: map[string]map[int64]trackedRow{},
			}
			key, options := "", oneOf(rng, "write-only=true", "write-only=true deletion-vectors.bitmap64=true")
			if m.keyed {
				key, options = "part id", oneOf(rng, "bucket=1 write-only=true", "bucket=2 write.sequence-number-init-mode=snapshot write-only=true")
			} else if !m.lineage {
				options += oneOf(rng, "", " deletion-vectors.enabled=true", " deletion-vectors.enabled=true bucket=2 bucket-key=id")
			}
			options += oneOf(rng, "", " target-file-size=3kb") + oneOf(rng, "", " manifest.merge-min-count=2") +
				oneOf(rng, "", " compaction.min.file-num=2 num-sorted-run.compaction-trigger=2")
			def := define("id BIGINT, part INT, v BIGINT, w BIGINT", key, oneOf(rng, "", "part"), options)
			def.Lineage = m.lineage
			m.fixture = create(t, def)
			for step := range int64(30) {
				m.step(step)
				m.wantState(tarn.ScanOptions{}, m.rows)
				if m.wantNoOrphans(); t.Failed() {
					t.Fatalf("after step %d in the table %+v", step, def)
				}
			}
			for id, rows := range m.versions {
				m.wantState(tarn.ScanOptions{Snapshot: id}, rows)
			}
			for tag, rows := range m.tags {
				m.wantState(tarn.ScanOptions{Tag: tag}, rows)
			}
		})
	}
}

func (m *restoredTable) step(step int64) {
	from := m.rng.Int64N(m.nextID + 1)
	to := from + oneOf[int64](m.rng, 0, 2, 12)
	between := fmt.Sprintf("id BETWEEN %d AND %d", from, to)
	change := func(edit func(id int64, r *trackedRow)) {
		for id, r := range m.rows {
			if id >= from && id <= to {
				edit(id, &r)
				r.updated = m.latest + 1
				m.rows[id] = r
			}
		}
	}
	tags := slices.Sorted(maps.Keys(m.tags))
	switch n := m.rng.IntN(20); {
	case n < 5 || m.latest == 0:
		m.insert()
	case n < 7:
		change(func(_ int64, r *trackedRow) { r.v = step })
		m.record(m.setColumn("v", step, between))
	case n < 9 && m.lineage:
		var rows []string
		if change(func(id int64, r *trackedRow) { r.w, rows = id+step, append(rows, fmt.Sprint(id, ", ", id+step)) }); rows != nil {
			m.record(must(m.backfill("w", rows...)).Snapshot.ID)
		}
	case n < 11:
		maps.DeleteFunc(m.rows, func(id int64, _ trackedRow) bool { return id >= from && id <= to })
		m.record(m.dropRows(between))
	case n < 14:
		m.record(must(m.Compact(m.ctx, oneOf(m.rng, nil, fully))).Snapshot.ID)
	case n < 16:
		id := oneOf(m.rng, slices.Sorted(maps.Keys(m.versions))...)
		m.rows = maps.Clone(m.versions[id])
		m.record(m.restore(id))
	case n < 17:
		must(m.CreateTag(m.ctx, fmt.Sprint("t", step), nil))
		m.tags[fmt.Sprint("t", step)] = m.versions[m.latest]
	case n < 18 && len(tags) > 0:
		tag := oneOf(m.rng, tags...)
		m.rows = maps.Clone(m.tags[tag])
		m.record(must(m.Rollback(m.ctx, &tarn.RollbackOptions{Tag: tag})).ID)
		m.untag(tag)
		delete(m.tags, tag)
	default:
		keep := 1 + m.rng.Int64N(4)
		m.expire(int(keep))
		maps.DeleteFunc(m.versions, func(id int64, _ map[int64]trackedRow) bool { return id <= m.latest-keep })
	}
}

// insert writes to one partition, so that the rows get their ids in order.
func (m *restoredTable) insert() {
	var rows []string
	part := m.rng.Int64N(2)
	for range 1 + m.rng.IntN(8) {
		m.rows[m.nextID] = trackedRow{part: part, created: m.latest + 1, updated: m.latest + 1}
		rows = append(rows, fmt.Sprintf("%d, %d, 0, 0", m.nextID, part))
		m.nextID++
	}
	m.record(m.commit(rows...).ID)
}

func (m *restoredTable) record(id int64) {
	if id != 0 {
		m.latest, m.versions[id] = id, maps.Clone(m.rows)
	}
}

func (m *restoredTable) wantState(at tarn.ScanOptions, rows map[int64]trackedRow) {
	m.t.Helper()
	var want []string
	for id, r := range rows {
		if want = append(want, fmt.Sprint(id, r.part, r.v, r.w)); m.lineage {
			want[len(want)-1] += " " + fmt.Sprint(id, r.created, r.updated)
		}
	}
	if m.lineage {
		at.Columns = lineageOf("id part v w").Columns
	}
	m.want(&at, want...)
}
