package interop

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const lineageOptions = "row-tracking.enabled=true data-evolution.enabled=true deletion-vectors.enabled=true"

func optionsIn(list string) map[string]string {
	options := map[string]string{}
	for _, option := range strings.Fields(list) {
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	return options
}

// rowsIn reads text such as "1 a, 2 NULL".
func rowsIn(text string) (rows []Row) {
	for line := range strings.SplitSeq(text, ",") {
		var row Row
		for _, cell := range strings.Fields(line) {
			if row = append(row, cell); cell == "NULL" {
				row[len(row)-1] = nil
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// mutator changes a table's rows through Tarn.
type mutator struct {
	t *testing.T
	*tarn.Table
}

func (m mutator) update(column string, value any, where string) {
	m.t.Helper()
	_, err := m.Update(m.t.Context(), map[string]any{column: value}, tarn.Where(where))
	check(m.t, err)
}

func (m mutator) delete(where string) {
	m.t.Helper()
	_, err := m.Delete(m.t.Context(), tarn.Where(where))
	check(m.t, err)
}

// merge matches by id, and inserts.
func (m mutator) merge(columns, rows string) {
	m.t.Helper()
	fields, err := types.ParseFields(columns)
	check(m.t, err)
	_, err = m.Merge(m.t.Context(), func(yield func(arrow.RecordBatch, error) bool) {
		yield(toRecord(types.ArrowSchema(fields), rowsIn(rows)), nil)
	}, &tarn.MergeOptions{On: []string{"id"}, Insert: true})
	check(m.t, err)
}

func (m mutator) expectFeed(opts tarn.ChangeOptions, want string) {
	m.t.Helper()
	scan, err := m.Changes(m.t.Context(), &opts)
	check(m.t, err)
	var got []Row
	for record, err := range scan.Batches(m.t.Context()) {
		check(m.t, err)
		got = AppendRows(got, record)
	}
	if spell(got) != spell(rowsIn(want)) {
		m.t.Errorf("the feed %+v is %v, want %s", opts, got, want)
	}
}

func TestPeersReadWhatWasMergedAndDeleted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		creator     Engine
		partitionBy []string
		options     string
		readers     []Engine
	}{
		{ours, []string{"p"}, "", []Engine{java, python, ours}},
		{java, nil, " deletion-vectors.bitmap64=true", []Engine{java, ours}}, // pypaimon has only 32-bit vectors
	} {
		table := create(t, c.creator, Table{Columns: "id INT, p INT, v STRING", PartitionBy: c.partitionBy, Options: optionsIn(lineageOptions + c.options)},
			Commit{Rows: rowsIn("0 1 a, 1 1 b, 2 1 c")}, Commit{Rows: rowsIn("3 2 d, 4 2 e")}, Commit{Rows: rowsIn("5 2 f")})
		m := mutator{t, opened(t, table)}
		m.merge("id INT, p INT, score BIGINT", "4 2 40, 6 3 60, 0 1 10, 3 2 30")
		expect(t, table, Query{}, rowsIn("0 1 a 10, 1 1 b NULL, 2 1 c NULL, 3 2 d 30, 4 2 e 40, 5 2 f NULL, 6 3 NULL 60"), java, python, ours)

		m.delete("id IN (1, 5)")
		m.merge("id INT, v STRING", "2 z, 3 NULL")
		m.update("score", 99, "id = 0")
		expect(t, table, Query{}, rowsIn("0 1 a 99, 2 1 z NULL, 3 2 NULL 30, 4 2 e 40, 6 3 NULL 60"), c.readers...)
		// The statistics of the older files would rule out the first two, and keep the third.
		expect(t, table, where("v", "=", "z"), rowsIn("2 1 z NULL"), c.readers...)
		expect(t, table, where("score", ">", "70"), rowsIn("0 1 a 99"), c.readers...)
		expect(t, table, where("v", "=", "c"), nil, c.readers...)

		tracked := table
		tracked.Name += "$row_tracking"
		// Each row ends in its id, and the version that Java gives its whole range.
		expect(t, tracked, Query{}, rowsIn("0 1 a 99 0 7, 2 1 z NULL 2 7, 3 2 NULL 30 3 6, 4 2 e 40 4 6, 6 3 NULL 60 6 4"), java)
	}
}

func TestPeersReadUpdatesAndDeletesOfOtherTables(t *testing.T) {
	t.Parallel()
	const sum = "merge-engine=aggregation fields.n.aggregate-function=sum"
	for name, c := range map[string]struct {
		key, options string
		later        string // the rows of ids 1 and 2, once Java has written 1 for n in each
		pypaimon     bool   // whether it has these merge rules
	}{
		"append":         {"", "", "1 NULL 5, 1 1 5, 2 1 5", true},
		"vectors":        {"", "deletion-vectors.enabled=true", "1 NULL 5, 1 1 5, 2 1 5", true},
		"keyed":          {"id", "bucket=2", "1 1 5, 2 1 5", true},
		"sequence field": {"id", "bucket=1 sequence.field=s", "1 1 5, 2 1 5", false},
		"partial update": {"id", "bucket=1 merge-engine=partial-update", "1 1 5, 2 1 5", true},
		"sum":            {"id", "bucket=1 " + sum, "1 1 5, 2 1 5", false},
		"snapshot order": {"id", "bucket=1 sequence.snapshot-ordering=true write-only=true " + sum, "1 1 5, 2 1 5", false},
	} {
		t.Run(name, func(t *testing.T) {
			table := create(t, java, Table{Columns: "id INT NOT NULL, n INT, s INT", Key: strings.Fields(c.key), Options: optionsIn(c.options)},
				Commit{Rows: rowsIn("1 10 5, 3 30 5")}, Commit{Rows: rowsIn("2 20 5, 4 40 5")})
			m := mutator{t, opened(t, table)}
			m.update("n", nil, "id = 1")
			m.delete("n = 20")
			m.update("n", 7, "id = 3")
			m.update("s", 0, "id = 4")
			readers := []Engine{java, ours}
			if c.pypaimon {
				readers = append(readers, python)
			}
			expect(t, table, Query{}, rowsIn("1 NULL 5, 3 7 5, 4 40 0"), readers...)
			check(t, java.Write(t.Context(), table, Commit{Rows: rowsIn("1 1 5, 2 1 5")}))
			expect(t, table, Query{}, rowsIn(c.later+", 3 7 5, 4 40 0"), readers...)
		})
	}
}

func TestTheFeedMissesNothingThatJavaUpdates(t *testing.T) {
	t.Parallel()
	table := create(t, ours, Table{Columns: "id INT, v STRING", Options: optionsIn(lineageOptions)},
		Commit{Rows: rowsIn("0 a, 1 b, 2 c")}, Commit{Rows: rowsIn("3 d, 4 e")})
	m := mutator{t, opened(t, table)}
	m.merge("id INT, v STRING, n INT", "0 A 1")
	m.delete("id = 1")
	update := func(firstRowID int, column, values string) {
		args := map[string]any{"firstRowId": firstRowID, "columns": []string{column}, "rows": rowsIn(values)}
		check(t, java.call(t.Context(), "update-columns", table, args, nil))
	}

	update(0, "v", "A, b, C")
	expect(t, table, Query{}, rowsIn("0 A 1, 2 C NULL, 3 d NULL, 4 e NULL"), java, python, ours)
	m.expectFeed(tarn.ChangeOptions{From: 4}, "0 A 1 update_before, 0 A 1 update_after, 2 c NULL update_before, 2 C NULL update_after")
	m.expectFeed(tarn.ChangeOptions{From: 4, Changed: []string{"v"}}, "2 c NULL update_before, 2 C NULL update_after")

	// Tarn's file over Java's is exact again, and hides none of Java's change.
	m.update("v", "Z", "id = 0")
	m.expectFeed(tarn.ChangeOptions{From: 5}, "0 A 1 update_before, 0 Z 1 update_after")
	update(3, "n", "NULL, 4")
	const all = "0 A 1 update_before, 0 Z 1 update_after, 2 c NULL update_before, 2 C NULL update_after, 4 e NULL update_before, 4 e 4 update_after"
	since := tarn.ChangeOptions{From: 4, Changed: []string{"v", "n"}}
	m.expectFeed(since, all)
	check(t, java.call(t.Context(), "compact-stacks", table, nil, nil))
	m.expectFeed(since, all)
}
