package interop

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// pypaimon takes -0.0 and 0.0 for one key. Only as DOUBLE do they share a bucket here.
var keyFaults = map[string]pythonFaults{"DOUBLE": {write: wrongRows}}

// keyRows returns rows (k, version) with distinct values of k, edge values among them, out of order.
func keyRows(t types.Type) []Row {
	g := newGenerator()
	rows := mapped(g.distinct(t, ladder(t), 60), func(k string) Row { return Row{k, "1"} })
	g.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

// expectSamePlacement checks that both tables hold as many rows in each partition and bucket.
func expectSamePlacement(t *testing.T, byTarn, byJava Table) {
	t.Helper()
	placement := func(table Table) map[string]int64 {
		splits, err := java.Plan(t.Context(), table, Query{})
		check(t, err)
		rows := map[string]int64{}
		for _, split := range splits {
			for _, f := range split.Files {
				rows[spell(Row{split.Partition, split.Bucket})] += f.Rows
			}
		}
		return rows
	}
	if got, want := placement(byTarn), placement(byJava); !maps.Equal(got, want) {
		t.Errorf("rows by partition and bucket:\nTarn %v\nJava %v", got, want)
	}
}

// crossUpsert has Java and Tarn each update and delete rows in the other's table. A key that they
// hash or sort differently survives twice. The last column of a row is a version.
func crossUpsert(t *testing.T, byTarn, byJava Table, rows []Row) {
	t.Helper()
	var change Commit
	var want []Row
	for i, row := range rows {
		switch i % 4 {
		case 0, 2:
			row = append(slices.Clone(row[:len(row)-1]), "2")
			change.add(updateAfter, row)
		case 1:
			change.add(deletion, row)
			continue
		}
		want = append(want, row)
	}
	check(t, java.Write(t.Context(), byTarn, change))
	check(t, ours.Write(t.Context(), byJava, change))
	for _, table := range []Table{byTarn, byJava} {
		expect(t, table, Query{}, want, java, ours)
		check(t, java.Compact(t.Context(), table, true))
		expect(t, table, Query{}, want, java, ours)
	}
}

func TestEveryScalarAsKey(t *testing.T) {
	t.Parallel()
	eachType(t, scalarTypes, func(t *testing.T, sql string, typ types.Type) {
		table := Table{Columns: "k " + sql + " NOT NULL, version INT", Key: []string{"k"}, Options: map[string]string{"bucket": "3"}}
		rows := keyRows(typ)
		// TestNaNKeyFromPypaimon shows why pypaimon is given no NaN.
		numbers := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool {
			return row[0] == floatValue(float32(math.NaN())) || row[0] == doubleValue(math.NaN())
		})
		byTarn, byJava := exchange(t, table, []Commit{{Rows: numbers}}, numbers, keyFaults[sql])
		if len(numbers) < len(rows) {
			byTarn, byJava = create(t, ours, table, Commit{Rows: rows}), create(t, java, table, Commit{Rows: rows})
			expect(t, byTarn, Query{}, rows, java, python, ours)
		}
		expectSamePlacement(t, byTarn, byJava)
		for _, k := range ladder(typ) {
			expect(t, byTarn, where("k", "=", k), []Row{{k, "1"}}, java)
		}
		crossUpsert(t, byTarn, byJava, rows)
	})
}

// pypaimon sorts NaN first and Paimon last, so its file is out of order and cannot be merged.
func TestNaNKeyFromPypaimon(t *testing.T) {
	t.Parallel()
	nan, one := doubleValue(math.NaN()), doubleValue(1)
	table := Table{Columns: "k DOUBLE NOT NULL, version INT", Key: []string{"k"}, Options: map[string]string{"bucket": "1"}}
	table = create(t, python, table, Commit{Rows: []Row{{one, "1"}, {nan, "1"}}})
	check(t, java.Write(t.Context(), table, Commit{Rows: []Row{{one, "2"}}}))
	expect(t, table, Query{}, []Row{{one, "1"}, {one, "2"}, {nan, "1"}}, java)
	if _, err := ours.Read(t.Context(), table, Query{}); !errors.Is(err, tarn.ErrCorrupt) {
		t.Errorf("Tarn reading: %v, want the file reported as damaged", err)
	}
}

// The bucket key of an append table may be NULL, and is followed here by a column that shows
// whether a NULL reserved the right room.
func TestEveryScalarAsBucketKey(t *testing.T) {
	t.Parallel()
	eachType(t, scalarTypes, func(t *testing.T, sql string, typ types.Type) {
		var rows []Row
		for i, v := range newGenerator().samples(typ, 40) {
			rows = append(rows, Row{"more than seven bytes " + strconv.Itoa(i), v})
		}
		for _, bucketKey := range []string{"k", "k,label"} {
			table := Table{Columns: "label STRING, k " + sql, Options: map[string]string{"bucket": "7", "bucket-key": bucketKey}}
			byTarn, byJava := create(t, ours, table, Commit{Rows: rows}), create(t, java, table, Commit{Rows: rows})
			expectSamePlacement(t, byTarn, byJava)
			expect(t, byTarn, Query{}, rows, java)
			expect(t, byJava, Query{}, rows, ours)
		}
	})
}

func TestBucketFunctions(t *testing.T) {
	t.Parallel()
	functions := map[string][]string{
		"mod": {"INT", "BIGINT"},
		"hive": {
			"BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(9,2)", "DECIMAL(18,4)", "DECIMAL(38,10)",
			"CHAR(8)", "STRING", "BYTES", "DATE", "TIME(3)",
		},
	}
	for function, sqls := range functions {
		t.Run(function, func(t *testing.T) {
			eachType(t, sqls, func(t *testing.T, sql string, typ types.Type) {
				options := map[string]string{"bucket": "5", "bucket-function.type": function}
				table := Table{Columns: "k " + sql + " NOT NULL, version INT", Key: []string{"k"}, Options: options}
				shareKeyedTable(t, table, keyRows(typ))
			})
		})
	}
}

func shareKeyedTable(t *testing.T, table Table, rows []Row) {
	t.Helper()
	byTarn, byJava := create(t, ours, table, Commit{Rows: rows}), create(t, java, table, Commit{Rows: rows})
	expectSamePlacement(t, byTarn, byJava)
	crossUpsert(t, byTarn, byJava, rows)
}

// Key, bucket key and partitions each list the columns in an order of their own.
func TestCompositeKeys(t *testing.T) {
	t.Parallel()
	var rows []Row
	for i := range 300 {
		rows = append(rows, Row{strconv.Itoa(i%7 - 3), strconv.Itoa(i % 2), "item-" + strconv.Itoa(i%50), scaled(int64(i)-150, 1e3), "1"})
	}
	for name, options := range map[string]map[string]string{
		"whole key":  {},
		"bucket key": {"bucket-key": "at,shop"},
		"hive":       {"bucket-key": "item,shop", "bucket-function.type": "hive"},
		"mod":        {"bucket-key": "shop", "bucket-function.type": "mod"},
		"thin":       {"data-file.thin-mode": "true"},
	} {
		t.Run(name, func(t *testing.T) {
			options["bucket"] = "4"
			shareKeyedTable(t, Table{
				Columns:     "shop INT NOT NULL, day DATE NOT NULL, item STRING NOT NULL, at TIMESTAMP(6) NOT NULL, version INT",
				Key:         []string{"item", "day", "shop", "at"},
				PartitionBy: []string{"day"},
				Options:     options,
			}, rows)
		})
	}
}
