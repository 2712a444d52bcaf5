package interop

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

var typeFaults = map[string]pythonFaults{
	"MULTISET<STRING>":         {read: "Unsupported data type", write: "Unsupported data type"},
	"VECTOR<FLOAT NOT NULL,3>": {write: "non-zero length null components"},
}

// pypaimon cuts these to microseconds when it merges files.
var nanosecondTypes = []string{"TIMESTAMP(7)", "TIMESTAMP(9)", "TIMESTAMP_LTZ(9)", "ARRAY<TIMESTAMP(9)>"}

// layouts returns an append table and a keyed one, both with partitions, over the columns
// id, part and those given.
func layouts(columns string) map[string]Table {
	columns = "id BIGINT NOT NULL, part STRING NOT NULL, " + columns
	return map[string]Table{
		"append": {Columns: columns, PartitionBy: []string{"part"}, Options: map[string]string{}},
		"keyed":  {Columns: columns, PartitionBy: []string{"part"}, Key: []string{"part", "id"}, Options: map[string]string{"bucket": "3"}},
	}
}

func layoutRow(id int, values ...any) Row {
	return append(Row{strconv.Itoa(id), []string{"east", "west"}[id%2]}, values...)
}

func TestEveryType(t *testing.T) {
	t.Parallel()
	eachType(t, slices.Concat(scalarTypes, nestedTypes), func(t *testing.T, sql string, typ types.Type) {
		var rows []Row
		for id, v := range newGenerator().samples(typ, 150) {
			rows = append(rows, layoutRow(id, v))
		}
		// The keys of the two commits interleave, so a keyed read must merge them.
		var commits [2]Commit
		for i, row := range rows {
			commits[i/2%2].Rows = append(commits[i/2%2].Rows, row)
		}
		for name, table := range layouts("v " + sql) {
			faults := typeFaults[sql]
			if table.Key != nil && slices.Contains(nanosecondTypes, sql) {
				faults.read = wrongRows
			}
			t.Run(name, func(t *testing.T) { exchange(t, table, commits[:], rows, faults) })
		}
	})
}

func TestColumnsOfOnlyNulls(t *testing.T) {
	t.Parallel()
	columns, fields := wideColumns(t)
	rows := []Row{layoutRow(0, make(Row, len(fields))...), layoutRow(2, make(Row, len(fields))...)}
	for name, table := range layouts(columns) {
		t.Run(name, func(t *testing.T) { exchange(t, table, []Commit{{Rows: rows}}, rows, pythonFaults{}) })
	}
}

// wideColumns returns a column of each type that all three engines handle.
func wideColumns(t *testing.T) (string, []types.Field) {
	var columns []string
	for i, sql := range slices.Concat(scalarTypes, nestedTypes) {
		if typeFaults[sql] == (pythonFaults{}) {
			columns = append(columns, fmt.Sprintf("c%d %s", i, sql))
		}
	}
	sql := strings.Join(columns, ", ")
	fields, err := types.ParseFields(sql)
	check(t, err)
	return sql, fields
}

func TestCompressionCodecs(t *testing.T) {
	t.Parallel()
	var rows []Row
	for id := range 3000 {
		rows = append(rows, layoutRow(id, strings.Repeat("text ", id%7)+strconv.Itoa(id)))
	}
	for _, codec := range []string{"zstd", "snappy", "gzip", "none"} {
		t.Run(codec, func(t *testing.T) {
			table := layouts("v STRING")["keyed"]
			table.Options["file.compression"] = codec
			exchange(t, table, []Commit{{Rows: rows}}, rows, pythonFaults{})
		})
	}
}

// Each column first repeats a few values, which fill a dictionary, and then stops repeating.
func TestLargeFiles(t *testing.T) {
	t.Parallel()
	const count = 20_000
	g := newGenerator()
	columns, fields := wideColumns(t)
	rows := make([]Row, count)
	for i := range rows {
		if i >= 20 && i < count/2 {
			rows[i] = layoutRow(2*i, rows[g.IntN(20)][2:]...)
		} else {
			rows[i] = layoutRow(2*i, mapped(fields, func(f types.Field) any { return g.value(f.Type) })...)
		}
	}
	table := layouts(columns)["keyed"]
	table.Options = map[string]string{"bucket": "1", "file.block-size": "1 mb", "parquet.page.size": "4096"}
	byTarn, byJava := exchange(t, table, []Commit{{Rows: rows}}, rows, pythonFaults{})
	for _, table := range []Table{byTarn, byJava} {
		if got := shapeOf(t, table); got.rowGroups < 2 || !got.dictionary {
			t.Errorf("%s is too plain to prove anything: %+v", table.Name, got)
		}
		q := where("id", ">=", rows[count-500][0])
		expect(t, table, q, rows[count-500:], java, python, ours)
	}
}

// Java skips pages by their statistics and must stay aligned across columns with other page breaks.
func TestManyPages(t *testing.T) {
	t.Parallel()
	const count = 60_000
	g := newGenerator()
	list := types.Type{Kind: types.Array, Elem: &types.String}
	rows := make([]Row, count)
	for i := range rows {
		rows[i] = layoutRow(2*i, fmt.Sprintf("%06d%s", i, g.hex(40)), g.value(list))
	}
	table := layouts("token STRING, words ARRAY<STRING>")["append"]
	byTarn, byJava := exchange(t, table, []Commit{{Rows: rows}}, rows, pythonFaults{})
	for _, table := range []Table{byTarn, byJava} {
		if got := shapeOf(t, table); got.pages < 3 {
			t.Errorf("%s is too plain to prove anything: %+v", table.Name, got)
		}
		q := Query{Where: []Condition{{"token", ">=", Row{"041000"}}, {"token", "<", Row{"041100"}}}}
		expect(t, table, q, rows[41_000:41_100], java, python, ours)
	}
}

// shape holds the most row groups in any file, and the most data pages in any column chunk.
type shape struct {
	rowGroups, pages int
	dictionary       bool
}

func shapeOf(t *testing.T, table Table) (s shape) {
	for _, f := range planned(t, table, Query{}) {
		reader, err := file.OpenParquetFile(f.Path, false)
		check(t, err)
		s.rowGroups = max(s.rowGroups, reader.NumRowGroups())
		for g := range reader.NumRowGroups() {
			s.add(t, reader.RowGroup(g))
		}
		check(t, reader.Close())
	}
	return s
}

func (s *shape) add(t *testing.T, group *file.RowGroupReader) {
	for c := range group.NumColumns() {
		pages, err := group.GetColumnPageReader(c)
		check(t, err)
		count := 0
		for pages.Next() {
			if _, ok := pages.Page().(*file.DictionaryPage); ok {
				s.dictionary = true
			} else {
				count++
			}
		}
		check(t, pages.Err())
		s.pages = max(s.pages, count)
	}
}
