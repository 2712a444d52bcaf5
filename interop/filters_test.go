package interop

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// comparisons says, from the positions of two values on a ladder, whether each operator holds.
var comparisons = map[string]func(value, literal int) bool{
	"=":  func(v, l int) bool { return v == l },
	"<>": func(v, l int) bool { return v != l },
	"<":  func(v, l int) bool { return v < l },
	"<=": func(v, l int) bool { return v <= l },
	">":  func(v, l int) bool { return v > l },
	">=": func(v, l int) bool { return v >= l },
}

// Every file holds two neighbouring values, so each value is some file's minimum or maximum.
func TestFiltersOnEveryScalar(t *testing.T) {
	t.Parallel()
	eachType(t, scalarTypes, func(t *testing.T, sql string, typ types.Type) {
		values := ladder(typ)
		rows := numbered(mapped(values, func(s string) any { return s })...)
		nulls := []Row{{"-1", nil}}
		commits := []Commit{{Rows: nulls}}
		for pair := range slices.Chunk(rows, 2) {
			commits = append(commits, Commit{Rows: pair})
		}
		table := Table{Columns: "id INT, v " + sql}
		tables := twins{byTarn: create(t, ours, table, commits...), byJava: create(t, java, table, commits...)}
		if typ.Kind == types.Float || typ.Kind == types.Double {
			tables.filesWithNaN = 1
		}

		tables.filter(t, where("v", "IS NULL"), nulls, nulls)
		tables.filter(t, where("v", "IS NOT NULL"), rows, rows)
		ends := []Row{rows[0], rows[len(rows)-1]}
		tables.filter(t, where("v", "IN", values[0], values[len(values)-1]), ends, ends)
		for literal, v := range values {
			for op, holds := range comparisons {
				var forJava, forTarn []Row
				for i, row := range rows {
					if holds(i, literal) {
						forJava = append(forJava, row)
					}
					if holds(slices.Index(values, unsigned(typ, values[i])), slices.Index(values, unsigned(typ, v))) {
						forTarn = append(forTarn, row)
					}
				}
				tables.filter(t, where("v", op, v), forJava, forTarn)
			}
		}
	})
}

// unsigned turns -0.0 into 0.0. Tarn's filters take them as equal, as SQL does; Java's do not.
func unsigned(typ types.Type, value string) string {
	switch negativeZero := math.Copysign(0, -1); {
	case typ.Kind == types.Float && value == floatValue(float32(negativeZero)):
		return floatValue(0)
	case typ.Kind == types.Double && value == doubleValue(negativeZero):
		return doubleValue(0)
	}
	return value
}

// Java rounds a cut maximum up from U+D7FF to a lone surrogate, which it stores as "?": a bound
// below the value.
func TestMaximumCutBeforeSurrogates(t *testing.T) {
	t.Parallel()
	rows := numbered("fifteen letters\ud7ffx")
	table, q := Table{Columns: "id INT, v STRING"}, where("v", "=", rows[0][1])
	byTarn, byJava := create(t, ours, table, Commit{Rows: rows}), create(t, java, table, Commit{Rows: rows})
	expect(t, byTarn, q, rows, java, python, ours)
	expect(t, byJava, q, nil, java)
	expect(t, byJava, q, rows, ours)
}

// twins are two tables with the same history.
type twins struct {
	byTarn, byJava Table
	filesWithNaN   int // Tarn gives these no bounds, so Java cannot skip them
}

// filter checks that Java and Tarn get the right rows from each other's table, and that Tarn's
// statistics let Java skip as many files as its own do. It returns how many files Java reads.
func (w twins) filter(t *testing.T, q Query, forJava, forTarn []Row) int {
	t.Helper()
	expect(t, w.byTarn, q, forJava, java)
	expect(t, w.byTarn, q, forTarn, ours)
	expect(t, w.byJava, q, forTarn, ours)
	got, best := len(planned(t, w.byTarn, q)), len(planned(t, w.byJava, q))
	if got > best+w.filesWithNaN {
		t.Errorf("for %+v Java reads %d of Tarn's files, but only %d of its own", q.Where, got, best)
	}
	return got
}

func TestPruning(t *testing.T) {
	t.Parallel()
	const commits, perCommit = 4, 60
	// Both are longer than a statistic, and differ between commits just before it is cut.
	long := func(c, id int) string { return "a rather long n" + strconv.Itoa(c) + "me, number " + strconv.Itoa(id) }
	wide := func(c, id int) string {
		return "日本語の😀とても長い名前ですé" + string(rune('あ'+2*c)) + "語" + strconv.Itoa(id)
	}
	var history []Commit
	for c := range commits {
		var rows []Row
		for id := c * perCommit; id < (c+1)*perCommit; id++ {
			rows = append(rows, layoutRow(id, long(c, id), wide(c, id)))
		}
		history = append(history, Commit{Rows: rows})
	}
	row := history[2].Rows[10]
	var east []Row
	for _, c := range history {
		east = append(east, slices.DeleteFunc(slices.Clone(c.Rows), func(r Row) bool { return r[1] != "east" })...)
	}
	for name, test := range map[string]struct {
		layout  string
		options map[string]string
		query   Query
		want    []Row
		files   int
	}{
		"partition":      {"append", nil, where("part", "=", "east"), east, commits},
		"number":         {"append", nil, where("id", ">=", strconv.Itoa(3*perCommit)), history[3].Rows, 2},
		"long text":      {"append", nil, where("label", "=", row[2]), []Row{row}, 2},
		"non-ASCII text": {"append", nil, where("wide", "=", row[3]), []Row{row}, 2},
		"absent text":    {"append", nil, where("label", ">", "b"), nil, 0},
		"full statistics": {
			"append", map[string]string{"metadata.stats-mode": "full"}, where("label", "=", long(2, 999)), nil, 0,
		},
		"one column's statistics": {
			"append", map[string]string{"metadata.stats-mode": "none", "fields.wide.stats-mode": "truncate(16)"},
			where("wide", "=", row[3]), []Row{row}, 2,
		},
		"no statistics":   {"append", map[string]string{"metadata.stats-mode": "none"}, where("id", "=", row[0]), []Row{row}, 2 * commits},
		"bucket and key":  {"keyed", nil, where("id", "=", row[0]), []Row{row}, 2},
		"thin keys":       {"keyed", map[string]string{"data-file.thin-mode": "true"}, where("id", "=", row[0]), []Row{row}, 2},
		"value of no key": {"keyed", nil, where("label", ">", "b"), nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			table := layouts("label STRING, wide STRING")[test.layout]
			maps.Copy(table.Options, test.options)
			tables := twins{byTarn: create(t, ours, table, history...), byJava: create(t, java, table, history...)}
			if got := tables.filter(t, test.query, test.want, test.want); got > test.files {
				t.Errorf("Java reads %d files, want at most %d", got, test.files)
			}
			expect(t, tables.byTarn, test.query, test.want, python)
			got, best := plannedBy(t, python, tables.byTarn, test.query), plannedBy(t, python, tables.byJava, test.query)
			if len(got) > len(best) {
				t.Errorf("pypaimon reads %d of Tarn's files, but only %d of Java's", len(got), len(best))
			}
		})
	}
}
