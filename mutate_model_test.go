package tarn_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

type versionedRow struct {
	cells            [2]string // a and b, as JSON
	rowID            string    // empty until it is first seen
	created, updated int64
}

// mutationModel is what a table of the columns id, p, a and b should hold. p is id mod 3.
type mutationModel struct {
	fixture
	*rand.Rand
	lineage bool
	rows    map[int]*versionedRow
	rowIDs  map[string]bool // all that were ever seen
	nextID  int
	latest  int64
}

func TestChangesToRowsAgainstAModel(t *testing.T) {
	t.Parallel()
	kinds := []string{"lineage", "keyed", "lineage, 64 bits", "vectors", "lineage", "append", "vectors and buckets", "append and buckets"}
	for seed := range *seeds / 2 {
		kind, partitionBy := kinds[seed%8], []string{"", "p"}[(seed+seed/8)%2]
		t.Run(fmt.Sprint(seed, " ", kind), func(t *testing.T) {
			t.Parallel()
			def := define("id INT, p INT, a INT, b INT", "", partitionBy, "")
			def.Lineage, def.Options = mutableKinds[kind].Lineage, mutableKinds[kind].Options
			if kind == "keyed" {
				def.Key = []string{"id", "p"}
			}
			m := &mutationModel{
				fixture: createIn(t, store.Memory(), &tarn.Options{Memory: 1 << 20, TempDir: t.TempDir()}, def),
				Rand:    rand.New(rand.NewPCG(seed, 5)), lineage: def.Lineage, rows: map[int]*versionedRow{}, rowIDs: map[string]bool{},
			}
			for step := range 25 {
				if m.step(); t.Failed() {
					t.Fatalf("in step %d", step)
				}
			}
			must(m.Verify(m.ctx, thorough))
		})
	}
}

func (m *mutationModel) value() string { return []string{"null", "0", "1", "2", "3"}[m.IntN(5)] }

func (m *mutationModel) add() (id int, row *versionedRow) {
	m.nextID++
	m.rows[m.nextID] = &versionedRow{cells: [2]string{"null", "null"}, created: m.latest + 1, updated: m.latest + 1}
	return m.nextID, m.rows[m.nextID]
}

// choose returns a filter and the rows that pass it.
func (m *mutationModel) choose() (sql string, ids []int) {
	low, column, value := m.IntN(m.nextID+1), m.IntN(2), fmt.Sprint(m.IntN(4))
	high, byValue := low+m.IntN(25), m.IntN(2) == 0
	if sql = fmt.Sprintf("id BETWEEN %d AND %d", low, high); byValue {
		sql += fmt.Sprintf(" AND NOT %c = %s", "ab"[column], value)
	}
	for id, row := range m.rows {
		if cell := row.cells[column]; id >= low && id <= high && (!byValue || cell != "null" && cell != value) {
			ids = append(ids, id)
		}
	}
	return sql, ids
}

func (m *mutationModel) step() {
	var got, want tarn.Mutation
	column := m.IntN(2)
	switch choice := m.IntN(10); {
	case choice < 2 || len(m.rows) == 0:
		var rows []string
		for range 1 + m.IntN(20) {
			id, row := m.add()
			row.cells = [2]string{m.value(), m.value()}
			rows = append(rows, fmt.Sprintf("%d, %d, %s, %s", id, id%3, row.cells[0], row.cells[1]))
		}
		m.latest = m.commit(rows...).ID
	case choice == 2:
		m.latest = max(m.latest, must(m.Compact(m.ctx, fully)).Snapshot.ID)
		must(m.Expire(m.ctx, keepOne))
	case choice < 5:
		sql, ids := m.choose()
		for _, id := range ids {
			delete(m.rows, id)
		}
		got, want.Deleted = must(m.deleteWhere(sql)), int64(len(ids))
	case choice < 7 || !m.lineage:
		sql, ids := m.choose()
		cell := m.value()
		for _, id := range ids {
			m.rows[id].cells[column], m.rows[id].updated = cell, m.latest+1
		}
		var value any
		if cell != "null" {
			value = cell
		}
		got, want.Updated = must(m.setWhere("ab"[column:column+1], value, sql)), int64(len(ids))
	default:
		got, want = m.merge(column)
	}
	if want.Updated+want.Deleted+want.Inserted > 0 {
		m.latest++
		want.Snapshot = tarn.Snapshot{ID: m.latest, Time: got.Snapshot.Time}
	}
	wantEqual(m.t, "the report", fmt.Sprint(got), fmt.Sprint(want))
	m.compare()
	m.latest = must(m.Scan(m.ctx, nil)).Snapshot().ID // a compaction may have followed
}

func (m *mutationModel) merge(column int) (got, want tarn.Mutation) {
	byRowID, share := m.IntN(2) == 0, 1+m.IntN(4)
	var input []string
	for _, id := range slices.Sorted(maps.Keys(m.rows)) {
		if row, key := m.rows[id], fmt.Sprint(id); m.IntN(share) == 0 {
			if row.cells[column], row.updated = m.value(), m.latest+1; byRowID {
				key = row.rowID
			}
			input, want.Updated = append(input, fmt.Sprintf("%s, %s, %d", key, row.cells[column], id%3)), want.Updated+1
		}
	}
	key := "_row_id BIGINT"
	if !byRowID {
		key, want.Inserted = "id INT", m.Int64N(3)
	}
	for range want.Inserted {
		id, row := m.add()
		row.cells[column] = m.value()
		input = append(input, fmt.Sprintf("%d, %s, %d", id, row.cells[column], id%3))
	}
	m.Shuffle(len(input), func(i, j int) { input[i], input[j] = input[j], input[i] })
	return must(m.mergeRows(true, fmt.Sprintf("%s, %c INT, p INT", key, "ab"[column]), input...)), want
}

func (m *mutationModel) compare() {
	var opts *tarn.ScanOptions
	if m.lineage {
		opts = lineageOf("id p a b")
		for _, line := range must(rowsOf(m.ctx, must(m.Scan(m.ctx, lineageOf("id"))))) {
			var id int
			var rowID string
			must(fmt.Sscan(line, &id, &rowID))
			if row := m.rows[id]; row != nil && row.rowID == "" {
				wantEqual(m.t, "row id "+rowID+" was used before", m.rowIDs[rowID], false)
				row.rowID, m.rowIDs[rowID] = rowID, true
			}
		}
	}
	var want []string
	for id, row := range m.rows {
		line := strings.ToUpper(fmt.Sprintf("%d %d %s %s", id, id%3, row.cells[0], row.cells[1]))
		if m.lineage {
			line += fmt.Sprintf(" %s %d %d", row.rowID, row.created, row.updated)
		}
		want = append(want, line)
	}
	m.want(opts, want...)
}
